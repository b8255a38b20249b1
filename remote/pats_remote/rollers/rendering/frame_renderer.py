"""Draw the widgets around the rollers: text displays, bezels, buttons and the lever."""

from typing import NamedTuple

from pygame import Rect, Surface

from pats_remote.rollers.input.gestures import Command
from pats_remote.rollers.rendering import theme
from pats_remote.rollers.rendering.layout import Layout
from pats_remote.rollers.rendering.text import MAX_LINE_LENGTH, RGB, draw_label, draw_text, measure_width, wrap_text
from pats_remote.rollers.rendering.theme import draw_box

MIN_ASPECT_RATIO_FOR_COVER = 5  # a narrower display needs its width for the text


class DisplayText(NamedTuple):
    """The content of a text display. `title` may wrap to two lines if `subtitle` and `detail` are empty."""

    title: str
    subtitle: str = ""
    detail: str = ""
    color: RGB = theme.DISPLAY_TEXT
    has_cover: bool = False
    cover: Surface | None = None
    """With `has_cover`, None draws a placeholder."""


_BUTTON_ICONS = {
    "Play": (theme.PLAY_ICON, theme.CARD_TEXT),
    "Pause": (theme.PAUSE_ICON, theme.CARD_TEXT),
    "Like": (theme.HEART_ICON, theme.CARD_SUBTEXT),
    "Liked": (theme.HEART_ICON, theme.RED),
    "Not this": (theme.CROSS_ICON, theme.RED),
    "Add": (theme.STAR_ICON, theme.GOLD),
    "Remove": (theme.STAR_ICON, theme.CARD_SUBTEXT),
    "Menu": (theme.MENU_ICON, theme.CARD_TEXT),
    "Close": (theme.MENU_ICON, theme.MENU_FILL),
}


class FrameRenderer:
    """Each method restores the background of one widget and then draws the widget."""

    def __init__(self, screen: Surface, layout: Layout) -> None:
        self._screen, self._layout, to_px = screen, layout, layout.to_pixels
        self._background = background = theme.create_gradient(screen.size, theme.BACKGROUND_STOPS).convert(screen)
        self._lever_knob = theme.create_sphere(to_px(17), (226, 36, 40))
        for display in (layout.header, layout.now_playing):
            draw_box(background, display, theme.BORDER_STOPS, to_px(9))
            draw_box(background, display.inflate(-2 * to_px(2), -2 * to_px(2)), theme.DISPLAY_STOPS, to_px(7))
        self._lever_pivot = (layout.lever.centerx, layout.lever.top + round(0.56 * layout.lever.height))
        housing = Rect(0, 0, to_px(28), to_px(92)).move_to(center=self._lever_pivot)
        draw_box(background, housing.move(to_px(1), to_px(3)), [theme.SHADOW], to_px(14))
        draw_box(background, housing, theme.ACTIVE_BORDER_STOPS, to_px(14))
        draw_box(background, housing.inflate(-to_px(16), -to_px(18)), theme.DISPLAY_STOPS, to_px(6))

    def draw_display(self, area: Rect, text: DisplayText, is_large: bool) -> None:
        layout, screen = self._layout, self.clear_area(area)
        inner = area.inflate(-2 * layout.to_pixels(14), -2 * layout.to_pixels(7))
        if text.has_cover and area.width >= MIN_ASPECT_RATIO_FOR_COVER * area.height:
            inset = layout.to_pixels(5)
            cover_area = Rect(area.left + inset, area.top + inset, area.height - 2 * inset, area.height - 2 * inset)
            theme.draw_cover(screen, cover_area, text.cover)
            left = cover_area.right + 2 * inset
            inner = inner.move_to(left=left, w=inner.right - left)
        upper = Rect(inner.topleft, (inner.width, inner.height * 0.56))
        lower = Rect(upper.bottomleft, (inner.width, inner.height - upper.height))
        title_style = layout.get_text_style(22 if is_large else 16, bold=True)
        if measure_width(text.title[:MAX_LINE_LENGTH], title_style) > inner.width:
            title_style = layout.get_text_style(16, bold=bool(text.subtitle or text.detail))
        if not (text.subtitle or text.detail):
            lines = wrap_text(text.title, title_style, inner.width, 2)
            for index, line in enumerate(lines):
                y = inner.centery + (index - (len(lines) - 1) / 2) * 1.3 * title_style.size_px
                draw_text(screen, line, title_style, text.color, inner.left, y)
            return
        draw_label(screen, text.title, title_style, text.color, upper)
        subtitle_style = layout.get_text_style(15 if is_large else 13.5)
        for detail in wrap_text(text.detail, subtitle_style, inner.width // 2):
            draw_text(screen, detail, subtitle_style, theme.DISPLAY_SUBTEXT, *lower.midright, align=1)
            lower.width -= measure_width(detail, subtitle_style) + layout.to_pixels(16)
        draw_label(screen, text.subtitle, subtitle_style, theme.DISPLAY_SUBTEXT, lower)

    def draw_bezel(self, index: int, name: str, is_focused: bool, has_menu: bool) -> None:
        """Draw the border of viewport `index` and the label above it. This overwrites the viewport."""
        layout, screen, padding = self._layout, self.clear_area(self.get_bezel_area(index)), 2 * self._layout.bezel_px
        stops = theme.ACTIVE_BORDER_STOPS if is_focused else theme.BORDER_STOPS
        draw_box(screen, layout.viewports[index].inflate(padding, padding), stops, padding)
        color = theme.ACTIVE_LABEL_TEXT if is_focused else theme.LABEL_TEXT
        label, style = layout.labels[index], layout.get_text_style(13.5, bold=True)
        draw_label(screen, name.upper(), style, color, label, 0.5)
        if has_menu:
            x = label.centerx + measure_width(name.upper(), style) / 2 + 0.8 * style.size_px
            icon_area = theme.create_square(round(0.7 * style.size_px), (x, label.centery)).clamp(label)
            theme.draw_icon(screen, icon_area, color, theme.DROP_DOWN_ICON)

    def get_bezel_area(self, index: int) -> Rect:
        layout = self._layout
        return layout.viewports[index].inflate(2 * layout.bezel_px, 2 * layout.bezel_px).union(layout.labels[index])

    def draw_button(self, command: Command, label: str, is_pressed: bool) -> None:
        layout, area = self._layout, self._layout.buttons[command]
        screen, depth = self.clear_area(area), layout.to_pixels(4)
        base = Rect(area.left, area.top + depth, area.width, area.height - depth)
        face = base if is_pressed else base.move(0, -depth)
        draw_box(screen, base, [(112, 90, 62)], 2 * depth)
        draw_box(screen, face, theme.ACTIVE_BORDER_STOPS[:2] if is_pressed else theme.BUTTON_STOPS, 2 * depth)
        icon, color = _BUTTON_ICONS[label]
        style = layout.get_text_style(13, bold=True)
        has_label = measure_width(max(_BUTTON_ICONS, key=len), style) <= face.width
        icon_y = face.top + 0.33 * face.height if has_label else face.centery
        icon_px = round(face.height * (0.32 if has_label else 0.45))
        theme.draw_icon(screen, theme.create_square(icon_px, (face.centerx, icon_y)), color, icon)
        if has_label:
            draw_text(screen, label, style, theme.CARD_TEXT, face.centerx, face.top + 0.74 * face.height, 0.5)

    def draw_lever(self, position: float) -> None:
        """Draw the lever in front projection. `position` is 0 when released and 1 when fully pulled."""
        area, to_px, knob = self._layout.lever, self._layout.to_pixels, self._lever_knob
        screen, (x, pivot_y) = self.clear_area(area), self._lever_pivot
        min_y, max_y = area.top + knob.height / 2, area.bottom - knob.height
        y = round(min_y + position * (max_y - min_y))
        arm = Rect(x - to_px(4), min(y, pivot_y) - to_px(4), 2 * to_px(4), abs(y - pivot_y) + to_px(8))
        draw_box(screen, arm, theme.LEVER_STOPS, to_px(4), horizontal=True)
        screen.blit(knob, knob.get_rect(center=(x, y)))

    def clear_area(self, area: Rect) -> Surface:
        self._screen.blit(self._background, area, area)
        return self._screen
