"""Translate touch and mouse pointer events into the trackball's gestures."""

from pygame import Rect

from pats_remote.rollers.input.gestures import Command, Gesture, GestureRecognizer
from pats_remote.rollers.model.controller import Controller
from pats_remote.rollers.rendering.renderer import Renderer

TOUCH_VELOCITY_GAIN = 2.5  # a drag produces far fewer notches a second than a trackball
DRAG_THRESHOLD_CARDS = 0.25

type Point = tuple[float, float]


class PointerHandler:
    def __init__(self, renderer: Renderer, controller: Controller, recognizer: GestureRecognizer) -> None:
        self.pressed_button: Command | None = None
        self._renderer, self._controller, self._recognizer = renderer, controller, recognizer
        self._drag_anchor_y: float | None = None
        """The pointer position that corresponds to the selected card."""
        self._tap_offset: int | None = None
        """Offset of the touched card from the selected card; None once the touch is a drag."""
        self._has_moved_focus = False

    def handle_press(self, point: Point, now: float) -> list[Gesture]:
        layout = self._renderer.layout
        targets: dict[Command, Rect] = {
            **layout.buttons,
            "pull": layout.lever,
            "context": layout.now_playing,
            "browse": layout.browse_target,
        }
        if command := next((command for command, area in targets.items() if area.collidepoint(point)), None):
            self.pressed_button = command
            return self._recognizer.handle_key(Gesture(command), now)
        for index, viewport in enumerate(layout.viewports):
            if viewport.collidepoint(point):
                self._drag_anchor_y = point[1]
                self._tap_offset = round(self._renderer.roller_renderer.get_card_offset(point[1] - viewport.top))
                step_count = index - self._controller.focus_index
                self._has_moved_focus = step_count != 0
                if step_count:
                    return self._recognizer.handle_key(Gesture("hop", step_count), now)
                if self._controller.focused_roller.visible_roller.scroll.is_coasting:
                    self._tap_offset = None
                    return self._recognizer.handle_key(Gesture("scroll", 0), now)  # only stops the coasting
        return []

    def handle_motion(self, point: Point, now: float) -> list[Gesture]:
        if self._drag_anchor_y is None:
            return []
        card_height = self._renderer.layout.card_height
        card_offset = (self._drag_anchor_y - point[1]) / card_height
        if abs(card_offset) > DRAG_THRESHOLD_CARDS:
            self._tap_offset = None
        notch_count = int(card_offset + (0.4 if card_offset > 0 else -0.4))  # a threshold of 0.6 gives hysteresis
        self._drag_anchor_y -= notch_count * card_height
        return self._recognizer.handle_wheel(notch_count, now, TOUCH_VELOCITY_GAIN) if notch_count else []

    def handle_release(self, now: float) -> list[Gesture]:
        tap_offset, self._tap_offset, self._drag_anchor_y, self.pressed_button = self._tap_offset, None, None, None
        if tap_offset:
            return self._recognizer.handle_key(Gesture("scroll", tap_offset), now)
        if tap_offset == 0 and not self._has_moved_focus:
            return self._recognizer.handle_button(True, now) + self._recognizer.handle_button(False, now)
        return []
