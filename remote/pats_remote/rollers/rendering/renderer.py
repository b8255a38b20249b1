"""Render the controller's state. A widget is redrawn only when its draw arguments change."""

from collections.abc import Callable
from functools import partial

from pygame import BLEND_RGB_MULT, Rect, Surface

from pats_remote.rollers.input.gestures import Command
from pats_remote.rollers.model.actions import get_player_state
from pats_remote.rollers.model.controller import GROUP_ROLLER_INDEX, Controller
from pats_remote.rollers.model.roller import Card, Roller
from pats_remote.rollers.rendering import theme
from pats_remote.rollers.rendering.cover_cache import CoverCache
from pats_remote.rollers.rendering.frame_renderer import DisplayText, FrameRenderer
from pats_remote.rollers.rendering.layout import Layout
from pats_remote.rollers.rendering.roller_renderer import CardView, RollerRenderer, RollerView
from pats_remote.room_client import CONNECTING_MESSAGE

MAX_LEGIBLE_CARDS_PER_FRAME = 1.2
IDLE_TINT = (110, 100, 90)


class Renderer:
    def __init__(self, screen: Surface, controller: Controller) -> None:
        self.layout = Layout(*screen.size)
        self.roller_renderer = RollerRenderer(self.layout)
        self._screen, self._controller = screen, controller
        self._frame_renderer = FrameRenderer(screen, self.layout)
        self._covers = CoverCache(controller.room, self.layout.cover_px)
        self._drawn_arguments: dict[tuple[int, ...], object] = {}
        """By widget area."""
        self._dirty_areas: list[Rect] = []
        self._is_dimmed: bool | None = None
        self._previous_positions = [0.0] * len(self.layout.viewports)

    def render_frame(self, pressed_button: Command | None = None) -> list[Rect]:
        """Update the screen surface, and return the areas that changed."""
        dirty_areas, is_dimmed = self._update_widgets(pressed_button), self._controller.is_idle
        # Cards that only scroll past need no cover, and the server should answer for the fourth roller first.
        is_deferred = self._controller.is_animating or self._controller.roller_set.is_awaiting_recommendations
        self._covers.fetch_missing_cover(is_deferred)
        if is_dimmed == self._is_dimmed and not (is_dimmed and dirty_areas):
            return dirty_areas
        self._is_dimmed, self._drawn_arguments = is_dimmed, {}
        self._frame_renderer.clear_area(self.layout.screen)
        self._update_widgets(pressed_button)
        if is_dimmed:
            self._screen.fill(IDLE_TINT, special_flags=BLEND_RGB_MULT)
        return [self.layout.screen]

    def _update_widgets(self, pressed_button: Command | None) -> list[Rect]:
        layout, frame, controller = self.layout, self._frame_renderer, self._controller
        for index, roller in enumerate(controller.visible_rollers):
            viewport, is_focused = layout.viewports[index], index == controller.focus_index
            bezel_area, has_menu = frame.get_bezel_area(index), index == GROUP_ROLLER_INDEX
            if self._update_widget(bezel_area, frame.draw_bezel, index, roller.name, is_focused, has_menu):
                self._drawn_arguments.pop(tuple(viewport), None)
            draw_roller = partial(self.roller_renderer.draw_roller, self._screen.subsurface(viewport))
            self._update_widget(viewport, draw_roller, self._build_roller_view(index, roller))
        self._update_widget(layout.header, frame.draw_display, layout.header, self._build_header(), True)
        self._update_widget(layout.now_playing, frame.draw_display, layout.now_playing, self._build_status(), False)
        self._update_widget(layout.lever, frame.draw_lever, controller.lever.position)
        for command, label in self._get_button_labels().items():
            self._update_widget(layout.buttons[command], frame.draw_button, command, label, command == pressed_button)
        dirty_areas, self._dirty_areas = self._dirty_areas, []
        return dirty_areas

    def _update_widget[*Ts](self, area: Rect, draw: Callable[[*Ts], None], *arguments: *Ts) -> bool:
        """Call `draw(*arguments)` unless `area` was last drawn with equal arguments. Return whether it was called."""
        if self._drawn_arguments.get(tuple(area)) == arguments:
            return False
        draw(*arguments)
        self._drawn_arguments[tuple(area)] = arguments
        self._dirty_areas.append(area)
        return True

    def _build_roller_view(self, index: int, roller: Roller) -> RollerView:
        controller, scroll, card = self._controller, roller.scroll, roller.selected_card
        speed = abs(scroll.position - self._previous_positions[index])
        is_blurred = scroll.is_coasting and speed > MAX_LEGIBLE_CARDS_PER_FRAME and not (card and card.is_letter)
        self._previous_positions[index] = scroll.position
        cards = {
            slot: self._build_card_view(None if is_blurred else roller.get_card(card_index), roller)
            for slot in self.roller_renderer.get_visible_slots(scroll.position)
            if (card_index := scroll.get_index_at(slot)) is not None
        }
        is_focused, is_menu = index == controller.focus_index, roller is controller.menu
        hint = "" if scroll.item_count else roller.empty_hint
        return RollerView(cards, scroll.position, is_focused, is_focused and controller.is_pressed, is_menu, hint)

    def _build_card_view(self, card: Card | None, roller: Roller) -> CardView:
        if card is None or card.song is None:
            return CardView(
                card, cover=self._covers.get_image(card) if card and self.roller_renderer.has_covers else None
            )
        playlist = self._controller.roller_set.playlist
        is_starred = roller is not playlist and card.song.uri in playlist.uris
        return CardView(card, get_player_state(self._controller.room.state, card.song), is_starred)

    def _build_header(self) -> DisplayText:
        roller, card = self._controller.focused_roller, self._controller.focused_roller.selected_card
        if message := self._controller.error_message:
            return DisplayText(message, color=theme.DISPLAY_TEXT if message == CONNECTING_MESSAGE else theme.ERROR_TEXT)
        if self._controller.notice:
            return DisplayText(self._controller.notice, color=theme.MENU_TEXT)
        if not roller.scroll.item_count:
            return DisplayText(roller.name, roller.empty_hint)
        position = f"{roller.scroll.selected_index + 1:,} of {roller.scroll.item_count:,}"
        if card is None or roller.visible_roller.scroll.is_coasting:
            return DisplayText(roller.name, detail=position)
        details = (card.song.artist, card.song.album, card.song.year) if card.song else (card.subtitle,)
        subtitle, cover = "  ·  ".join(str(detail) for detail in details if detail), self._covers.get_image(card)
        return DisplayText(card.title, subtitle, position, has_cover=card.cover_uri is not None, cover=cover)

    def _build_status(self) -> DisplayText:
        state = self._controller.room.state
        if self._controller.room.connection_error or state is None:
            return DisplayText("Not connected", "Trying again", color=theme.DISPLAY_SUBTEXT)
        color = theme.DISPLAY_TEXT if state.song and state.player == "play" else theme.DISPLAY_SUBTEXT
        card = Card("Nothing is playing", "Press a song, or pull the lever")
        if state.song and state.player != "stop":
            card = Card.from_song(state.song)
        subtitle, cover = state.problem or card.subtitle, self._covers.get_image(card)
        return DisplayText(card.title, subtitle, f"for {state.context}", color, card.song is not None, cover)

    def _get_button_labels(self) -> dict[Command, str]:
        controller = self._controller
        state, card = controller.room.state, controller.focused_roller.selected_card
        return {
            "toggle": "Pause" if state and state.player == "play" else "Play",
            "like": "Liked" if state and state.verdict == "liked" else "Like",
            "reject": "Not this",
            "add": "Remove" if card and card.song and card.song.uri in controller.roller_set.playlist.uris else "Add",
            "menu": "Close" if controller.menu else "Menu",
        }
