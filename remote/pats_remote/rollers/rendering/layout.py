"""Widget geometry for any screen size and aspect ratio."""

from pygame import Rect

from pats_remote.rollers.input.gestures import Command
from pats_remote.rollers.model.controller import GROUP_ROLLER_INDEX
from pats_remote.rollers.rendering.text import TextStyle

BUTTONS: tuple[Command, ...] = ("toggle", "like", "reject", "add", "menu")
MIN_FONT_SIZE_PX = 11


class Layout:
    def __init__(self, width: int, height: int) -> None:
        self.screen = Rect(0, 0, width, height)
        is_portrait, to_px = width < height, self.to_pixels
        self._scale = width / 640 if is_portrait else min(width / 800, height / 480)
        margin, gap = to_px(12), to_px(10)
        button_height = max(to_px(54), min(height // 7, 46))
        self.header = Rect(margin, margin, width - 2 * margin, max(to_px(62), 44))
        footer = Rect(margin, height - margin - button_height, width - 2 * margin, button_height)

        # In portrait orientation the buttons take the whole footer, and `now_playing` is above it.
        stride = (footer.width + gap) // len(BUTTONS) if is_portrait else max(to_px(84), min(width // 8, 60))
        left = footer.right + gap - stride * len(BUTTONS)
        button = Rect(left, footer.top, stride - gap, button_height)
        self.buttons = {command: button.move(index * stride, 0) for index, command in enumerate(BUTTONS)}
        self.now_playing = footer.move(0, -footer.h - gap) if is_portrait else footer.move_to(w=left - gap - margin)

        label_height = max(to_px(30), 20)
        top, bottom = self.header.bottom + to_px(3) + label_height, self.now_playing.top - gap - to_px(4)
        self.lever = Rect(width - to_px(50), 0, to_px(50), min(bottom - top, to_px(340)))
        self.lever.centery = (top + bottom) // 2
        self.bezel_px = to_px(4)
        left = margin + self.bezel_px
        stride = (self.lever.left - self.bezel_px - left + to_px(14)) // 4
        self.viewports = [Rect(left + index * stride, top, stride - to_px(14), bottom - top) for index in range(4)]
        self.labels = [area.move_to(top=top - label_height, h=label_height - self.bezel_px) for area in self.viewports]
        label = self.labels[GROUP_ROLLER_INDEX]
        self.browse_target = label.union(label.move_to(top=self.header.centery))  # the label alone is too low to touch
        self.cover_px = self.header.height - 2 * to_px(5)
        self.card_height = max(to_px(76), 54, (bottom - top) // 7)

    def to_pixels(self, reference_px: float) -> int:
        """Scale a length from the 800x480 reference screen to this screen."""
        return max(1, round(reference_px * self._scale))

    def get_text_style(self, reference_px: float, bold: bool = False) -> TextStyle:
        """Scale a font size like `to_pixels`, but sublinearly on smaller screens, for legibility."""
        scale = self._scale if self._scale >= 1 else self._scale**0.6
        return TextStyle(max(round(reference_px * scale), MIN_FONT_SIZE_PX), bold)
