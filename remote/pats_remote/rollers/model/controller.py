"""Apply gestures to the rollers. The controller is the same with and without a display."""

import logging
import math
from collections.abc import Callable
from functools import partial

from pats_protocol.errors import PatsError
from pats_protocol.verbs.library import Browse
from pats_protocol.verbs.transport import Next, Toggle
from pats_protocol.verbs.verdicts import Like, Reject
from pats_remote.rollers.input.gestures import Gesture, GestureKind
from pats_remote.rollers.model.actions import Actions
from pats_remote.rollers.model.lever import Lever
from pats_remote.rollers.model.menu import Menu, build_browse_menu, build_context_menu, build_main_menu
from pats_remote.rollers.model.playlist_roller import PlaylistRoller
from pats_remote.rollers.model.roller import Roller, format_song_count
from pats_remote.rollers.model.roller_set import RollerSet
from pats_remote.rollers.sound_effects import Effect
from pats_remote.rollers.speech_output import SpeechOutput
from pats_remote.room_client import CONNECTING_MESSAGE, RoomClient, format_sentence

GROUP_ROLLER_INDEX, SONG_ROLLER_INDEX = 1, 2
MENU_PITCH_INDEX = 4
NARRATION_DELAY_S = 0.3  # from the last movement until the selection is spoken
NOTICE_DURATION_S = 4.0
IDLE_TIMEOUT_S = 300.0
MIN_CLICK_INTERVAL_S = 0.025  # at a higher rate, clicks are heard as a continuous tone

type EffectPlayer = Callable[[Effect, int], None]
type Clock = Callable[[], float]

log = logging.getLogger(__name__)


class Controller:
    def __init__(
        self, room: RoomClient, playlist: PlaylistRoller, speech: SpeechOutput, play_effect: EffectPlayer, clock: Clock
    ) -> None:
        self.room = room
        self.roller_set = RollerSet(room, playlist, clock, self._show_notice)
        self.focus_index = SONG_ROLLER_INDEX
        self.menu: Menu | None = None
        self.notice: str | None = None
        self.is_pressed = False
        """Whether a press has started and is not yet classified as single, double or long."""
        self._device_error: str | None = None
        self._speech, self._play_effect, self._clock = speech, play_effect, clock
        self._actions = Actions(room, self.roller_set, speech, self._show_notice, self._announce_notice)
        self.lever = Lever(self.roller_set, self._actions)
        self._last_notice_at = self._last_click_at = -math.inf
        self._narrate_at, self._last_gesture_at = math.inf, clock()
        self._last_narrated_roller: Roller | None = None
        self._last_logged_error: str | None = CONNECTING_MESSAGE

    @property
    def visible_rollers(self) -> list[Roller]:
        """The content of each viewport, from left to right."""
        rollers = [roller.visible_roller for roller in self.roller_set.rollers]
        rollers[self.focus_index] = self.focused_roller.visible_roller
        return rollers

    @property
    def focused_roller(self) -> Roller:
        return self.menu or self.roller_set.rollers[self.focus_index]

    @property
    def error_message(self) -> str | None:
        state = self.room.state
        if message := self.room.connection_error or self._device_error:
            return message
        if state and not state.mpd:
            return format_sentence(state.problem or "the server cannot reach MPD; run patsd doctor there")
        if state and not state.library.songs:
            return "There is no music yet. The server is still reading its music directory, or has found nothing in it."
        return None

    @property
    def is_animating(self) -> bool:
        return self.lever.position > 0 or any(roller.scroll.is_moving for roller in self.visible_rollers)

    @property
    def is_idle(self) -> bool:
        return self._clock() - self._last_gesture_at > IDLE_TIMEOUT_S

    @property
    def next_deadline(self) -> float:
        """The time of the next narration. An overdue one is waiting for a reply, which itself wakes the loop."""
        return self._narrate_at if self._narrate_at > self._clock() else math.inf

    def set_device_error(self, message: str | None) -> None:
        self._device_error = message
        if message:
            self._speech.speak_locally(message)

    def update_state(self) -> None:
        now = self._clock()
        for index, roller in enumerate([*self.roller_set.rollers, *filter(None, [self.menu])]):
            scroll = roller.visible_roller.scroll
            previous_index, was_coasting = scroll.selected_index, scroll.is_coasting
            roller.update_animation(now)
            if was_coasting:
                self._defer_narration(now)
                if scroll.selected_index != previous_index and now - self._last_click_at >= MIN_CLICK_INTERVAL_S:
                    self._play_click("notch", index)
        self.roller_set.update_rollers()
        if self.lever.update_state(now):
            self._narrate_at = math.inf  # it would interrupt the announcement and hold playback
        if now >= self._last_notice_at + NOTICE_DURATION_S:
            self.notice = None
        focused = self.focused_roller
        is_empty = not (focused.scroll.item_count or focused.is_loading)
        if now >= self._narrate_at and (focused.visible_roller.selected_card or is_empty or self.error_message):
            self._narrate_selection()
        if self.error_message != self._last_logged_error:
            self._last_logged_error = self.error_message
            log.warning("%s", self.error_message or "The rollers are ready.")

    def handle_gesture(self, gesture: Gesture) -> None:
        self.is_pressed, self._last_gesture_at = gesture.kind == "button-down", self._clock()
        if self.room.connection_error or (self.room.state and not self.room.state.mpd):
            self._speech.speak_locally(self.error_message or CONNECTING_MESSAGE)
        is_navigation = gesture.kind in ("hop", "scroll", "letter", "fling", "button-down")
        if is_navigation or gesture.kind in ("press", "play-roller", "toggle", "browse"):
            self.lever.cancel_playback()
        try:
            if is_navigation:
                self._handle_navigation(gesture, self._clock())
            else:
                self._handle_command(gesture.kind)
        except PatsError as error:
            self._announce_notice(format_sentence(str(error)))
        self.roller_set.refresh_styles()
        self.roller_set.update_rollers()

    def _handle_navigation(self, gesture: Gesture, now: float) -> None:
        roller, step_count = self.focused_roller, int(gesture.amount)
        self.notice = None
        self._defer_narration(now)
        match gesture.kind:
            case "hop":
                self._move_focus(step_count)
            case "scroll":
                self._play_click("notch" if roller.scroll_by(step_count, now) else "end")
            case "letter":
                self._play_click("notch" if roller.scroll_by_letters(step_count, now) else "end")
            case "fling":
                roller.start_fling(gesture.amount, now)
            case "button-down":
                self._play_click("press")
                self._narrate_at = math.inf
                roller.visible_roller.scroll.stop_coasting(now)

    def _handle_command(self, kind: GestureKind) -> None:
        actions, roller = self._actions, self.roller_set.rollers[self.focus_index]
        menu, self.menu, self._narrate_at = self.menu, None, math.inf
        if kind != "pull":  # the lever waits for a letter index that is still coasting
            self.roller_set.hide_letters()
        handlers: dict[GestureKind, Callable[[], None]] = {
            "press": menu.activate_selection if menu else self._play_selection,
            "add": menu.activate_selection if menu else self._toggle_in_playlist,
            "menu": partial(self._play_click, "hop") if menu else self._open_main_menu,
            "context": self._open_context_menu,
            "browse": self._open_browse_menu,
            "pull": self._pull_lever,
            "surprise": self._play_surprise,
            "play-roller": partial(actions.play_roller, roller),
            "save-roller": partial(actions.save_roller, roller),
            "like": partial(actions.send_feedback, Like()),
            "reject": partial(actions.send_feedback, Reject()),
            "toggle": partial(actions.send_command, Toggle()),
            "next": partial(actions.send_command, Next()),
            "louder": partial(actions.change_volume, 1),
            "softer": partial(actions.change_volume, -1),
        }
        handlers[kind]()

    def _move_focus(self, step_count: int) -> None:
        previous_index, self._last_narrated_roller = self.focus_index, None
        self.focus_index = max(0, min(previous_index + step_count, len(self.roller_set.rollers) - 1))
        self.roller_set.hide_letters()
        is_blocked, self.menu = self.focus_index == previous_index and not self.menu, None
        self._play_click("end" if is_blocked else "hop")

    def _play_selection(self) -> None:
        card = self.focused_roller.selected_card
        if card and card.song:
            self._actions.preview_song(card.song, self.focused_roller)
        elif card and card.query:
            self._actions.start_group(card.query)
        else:
            self._narrate_at = self._clock()

    def _toggle_in_playlist(self) -> None:
        song, playlist = self.focused_roller.selected_song, self.roller_set.playlist
        if song is None:
            self._play_click("end")
            self._announce_notice("Only a song can go into your playlist.")
            return
        effect: Effect = "added" if playlist.toggle_song(song) else "removed"
        playlist.scroll.animate_entry(self._clock())
        self._play_click(effect)
        self._announce_notice(f"{effect.title()}. {format_song_count(len(playlist.cards))} in your playlist.", True)

    def _open_main_menu(self) -> None:
        self._open_menu(build_main_menu(self.focused_roller, self._actions, self.room, self._handle_command))

    def _open_browse_menu(self) -> None:
        card = self.focused_roller.selected_card
        song = self.focused_roller.selected_song or self.roller_set.songs.selected_song
        first_artist = song.artist.partition("; ")[0] if song else None
        artist = (card.query.artist if card and card.query else None) or first_artist
        self.focus_index = GROUP_ROLLER_INDEX
        self._open_menu(build_browse_menu(song, artist, self._select_groups))

    def _select_groups(self, query: Browse | None) -> None:
        self.roller_set.select_groups(query)
        self._narrate_at, self._last_narrated_roller = self._clock(), None

    def _open_context_menu(self) -> None:
        self._open_menu(build_context_menu(self._actions, self.room))

    def _open_menu(self, menu: Menu) -> None:
        self.menu, self.notice, self._narrate_at = menu, None, self._clock()
        menu.scroll.animate_entry(self._clock())
        self._play_click("hop")

    def _pull_lever(self) -> None:
        self.notice = None
        self._play_click("added")
        self.lever.request_playback(self._clock())

    def _play_surprise(self) -> None:
        self.focus_index = SONG_ROLLER_INDEX
        self.lever.spin_songs(self._clock())
        self._pull_lever()

    def _defer_narration(self, now: float) -> None:
        self._speech.interrupt_speech(now)
        self._narrate_at = now + NARRATION_DELAY_S

    def _narrate_selection(self) -> None:
        roller, card = self.focused_roller, self.focused_roller.selected_card
        phrases = [] if roller is self._last_narrated_roller else [roller.name]
        if roller.visible_roller is not roller and (letter_card := roller.visible_roller.selected_card):
            phrases.append(letter_card.title)
        phrases += [card.spoken_text] if card else [] if roller.scroll.item_count else ["Empty", roller.empty_hint]
        self._narrate_at, self._last_narrated_roller = math.inf, roller
        self._speech.narrate_text(self.error_message or " ".join(f"{phrase}." for phrase in phrases if phrase), True)

    def _play_click(self, effect: Effect, pitch_index: int | None = None) -> None:
        self._last_click_at = self._clock()
        default_index = MENU_PITCH_INDEX if self.menu else self.focus_index
        self._play_effect(effect, default_index if pitch_index is None else pitch_index)

    def _show_notice(self, notice: str) -> None:
        self.notice, self._last_notice_at = notice, self._clock()

    def _announce_notice(self, notice: str, hold_playback: bool = False) -> None:
        self._show_notice(notice)
        self._speech.narrate_text(notice, hold_playback)
