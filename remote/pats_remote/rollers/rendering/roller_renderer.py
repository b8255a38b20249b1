"""Draw a roller by projecting flat card images onto a shaded cylinder."""

import math
from functools import lru_cache
from typing import NamedTuple

import pygame
from pygame import Color, Rect, Surface

from pats_protocol.messages import PlayerState
from pats_remote.rollers.model.roller import Card
from pats_remote.rollers.rendering import theme
from pats_remote.rollers.rendering.layout import Layout
from pats_remote.rollers.rendering.text import TextStyle, draw_text, shrink_to_fit, wrap_text

MAX_VISIBLE_ANGLE_RAD = 1.33  # above and below the selected card
PERSPECTIVE_FACTOR = 0.13  # the fraction of the width that is lost at 90 degrees
CARD_CACHE_SIZE = 72
MIN_WIDTH_FOR_COVERS_PX = 150


class CardView(NamedTuple):
    card: Card | None
    """None draws a placeholder, for a card that is not loaded or that moves too fast to read."""
    player_state: PlayerState = "stop"
    is_starred: bool = False
    cover: Surface | None = None


class RollerView(NamedTuple):
    """All the state that a roller's image depends on."""

    cards_by_slot: dict[int, CardView]
    position: float
    is_focused: bool
    is_pressed: bool
    is_menu: bool
    hint: str


class RollerRenderer:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._width, self._height = layout.viewports[0].size
        self.has_covers = self._width >= MIN_WIDTH_FOR_COVERS_PX
        self._radius = self._height / 2 / math.sin(MAX_VISIBLE_ANGLE_RAD)
        self._card_angle = layout.card_height / self._radius
        self._overlays = {is_focused: self._create_overlay(is_focused) for is_focused in (False, True)}
        self._get_card_image = lru_cache(CARD_CACHE_SIZE)(self._render_card)

    def get_visible_slots(self, position: float) -> range:
        max_offset = MAX_VISIBLE_ANGLE_RAD / self._card_angle + 0.3
        return range(math.ceil(position - max_offset), math.floor(position + max_offset) + 1)

    def get_card_offset(self, y: float) -> float:
        """Convert the viewport coordinate `y` to an offset in cards from the center. Inverse of `_project_offset`."""
        return math.asin(max(-1, min((y - self._height / 2) / self._radius, 1))) / self._card_angle

    def draw_roller(self, viewport: Surface, view: RollerView) -> None:
        viewport.fill(theme.MENU_FILL if view.is_menu else theme.CARD_FILL)
        for slot, card_view in view.cards_by_slot.items():
            top, bottom = (self._project_offset(slot - view.position + half) for half in (-0.5, 0.5))
            image = self._get_card_image(card_view, view.is_menu)
            width = round(self._width * _get_width_scale((slot - view.position) * self._card_angle))
            if (height := bottom - top) > 1:
                if width != image.width or abs(height - image.height) > 3:  # scaling by less would only blur the text
                    image = pygame.transform.smoothscale(image, (width, height))
                viewport.blit(image, image.get_rect(center=(self._width // 2, (top + bottom) // 2)))
        divider_color = theme.MENU_DIVIDER if view.is_menu else theme.CARD_DIVIDER
        for edge in {slot + half for slot in view.cards_by_slot for half in (-0.5, 0.5)}:
            y = self._project_offset(edge - view.position)
            viewport.fill(divider_color, (0, y, self._width, self._layout.to_pixels(1)))
        if view.hint:
            self._draw_hint(viewport, view.hint)
        viewport.blit(self._overlays[view.is_focused])
        if view.is_pressed:
            top, bottom = self._project_offset(-0.5), self._project_offset(0.5)
            viewport.fill((255, 226, 160), (0, top, self._width, bottom - top), pygame.BLEND_RGB_MULT)

    def _project_offset(self, card_offset: float) -> int:
        angle = max(-math.pi / 2, min(card_offset * self._card_angle, math.pi / 2))
        return round(self._height / 2 + self._radius * math.sin(angle))

    def _create_overlay(self, is_focused: bool) -> Surface:
        """Render the static layer above the cards: shading, rims, background and selection marks."""
        to_px, width, height, supersampling = self._layout.to_pixels, self._width, self._height, 3
        overlay = Surface((width * supersampling, height), pygame.SRCALPHA)
        overlay.fill(theme.SHADOW)
        for y in range(height):
            angle = math.asin((y + 0.5 - height / 2) / self._radius)
            brightness = math.cos(angle) ** 1.05
            brightness *= (1 if abs(angle) < self._card_angle / 2 else 0.9) if is_focused else 0.8
            x = round(overlay.width * (1 - _get_width_scale(angle)) / 2) + to_px(1) * supersampling
            specular = min(1, 0.8 * brightness + 0.4 * math.exp(-(((angle + 0.4) / 0.16) ** 2)))
            rim_color = Color(theme.SHADOW).lerp(theme.ACTIVE_BORDER_STOPS[2], specular)
            overlay.fill(rim_color, (x, y, overlay.width - 2 * x, 1))
            shadow = Color(theme.SHADOW).lerp(theme.WARM_SHADOW, brightness)
            for inset, transparency in ((3, 0.55), (1, 1)):  # the groove, then the card area
                x += to_px(inset) * supersampling
                shadow.a = round(255 * (1 - transparency * brightness))
                overlay.fill(shadow, (x, y, overlay.width - 2 * x, 1))
        overlay = pygame.transform.smoothscale(overlay, (width, height))
        if is_focused:
            for half in (-0.5, 0.5):
                overlay.fill(theme.RED, (0, self._project_offset(half) - to_px(2) // 2, width, to_px(2)))
        arrow, color = Rect(0, 0, to_px(9), to_px(16)), theme.RED if is_focused else theme.BORDER_STOPS[3]
        theme.draw_icon(overlay, arrow.move_to(midleft=(0, height // 2)), color, [[(0, 0), (1, 0.5), (0, 1)]])
        theme.draw_icon(overlay, arrow.move_to(midright=(width, height // 2)), color, [[(1, 0), (0, 0.5), (1, 1)]])
        return overlay

    def _render_card(self, view: CardView, is_menu: bool) -> Surface:
        layout, to_px, card, is_current = self._layout, self._layout.to_pixels, view.card, view.player_state != "stop"
        image = Surface((self._width, layout.card_height))
        image.fill(fill_color := theme.MENU_FILL if is_menu else theme.CARD_FILL)
        area, icon_px = image.get_rect().inflate(-2 * to_px(12), 0), max(to_px(11), 8)
        if card is None:
            for width_fraction, y_fraction, height_fraction in ((0.8, 0.38, 0.3), (0.5, 0.68, 0.2)):
                bar = Rect(0, 0, area.width * width_fraction, area.height * height_fraction)
                bar.center = (area.centerx, round(area.height * y_fraction))
                theme.draw_box(image, bar, [fill_color, theme.CARD_DIVIDER, fill_color], to_px(6))
        elif card.is_letter:
            draw_text(image, card.title, TextStyle(round(area.height * 0.7), True), theme.RED, *area.center, align=0.5)
        else:
            if view.cover:
                cover_px = min(layout.cover_px, area.width // 3)
                cover_area = Rect(0, 0, cover_px, cover_px).move_to(midleft=area.midleft)
                theme.draw_cover(image, cover_area, view.cover)
                area = area.move_to(left=cover_area.right + to_px(3), w=area.width - cover_px)
            style = shrink_to_fit(card.title, layout.get_text_style(14.5 if view.cover else 17, bold=True), area.width)
            color = theme.GREEN if is_current else theme.MENU_TEXT if is_menu else theme.CARD_TEXT
            lines = [(line, style, color) for line in wrap_text(card.title, style, area.width, 2)]
            icon_margin = 2 * icon_px if len(lines) > 1 and (is_current or view.is_starred) else 0
            style, color = (
                layout.get_text_style(12 if view.cover else 13.5),
                theme.MENU_SUBTEXT if is_menu else theme.CARD_SUBTEXT,
            )
            lines += [(line, style, color) for line in wrap_text(card.subtitle, style, area.width - icon_margin)]
            y = area.centery - sum(1.22 * style.size_px for _, style, _ in lines) / 2
            for line, style, color in lines:
                draw_text(image, line, style, color, area.centerx, y + 0.61 * style.size_px, 0.5)
                y += 1.22 * style.size_px
        x, y = to_px(7) + icon_px / 2, area.bottom - to_px(4) - icon_px / 2
        if is_current:
            icon = theme.PLAY_ICON if view.player_state == "play" else theme.PAUSE_ICON
            theme.draw_icon(image, theme.create_square(icon_px - 2, (x, y)), theme.GREEN, icon)
        if view.is_starred:
            theme.draw_icon(image, theme.create_square(icon_px + 1, (self._width - x, y)), theme.GOLD, theme.STAR_ICON)
        return image

    def _draw_hint(self, viewport: Surface, hint: str) -> None:
        style = self._layout.get_text_style(15)
        lines = wrap_text(hint, style, self._width - 2 * self._layout.to_pixels(18), 3)
        for index, line in enumerate(lines):
            y = self._height / 2 + (index - (len(lines) - 1) / 2) * 1.25 * style.size_px
            draw_text(viewport, line, style, theme.CARD_SUBTEXT, self._width / 2, y, 0.5)


def _get_width_scale(angle: float) -> float:
    return 1 - PERSPECTIVE_FACTOR * (1 - math.cos(angle))
