"""Map the events of every input device to gestures."""

from typing import get_args

from pats_protocol.errors import BadArgument
from pats_protocol.fields import format_suggestion
from pats_remote.rollers.input.event_codes import EVENT_NAMES, normalize_event_name
from pats_remote.rollers.input.gestures import Command, Gesture, GestureRecognizer

RELEASED, PRESSED, REPEATED = 0, 1, 2  # evdev key values
NO_ACTION = "nothing"
AXIS_ACTIONS = ("ball-across", "ball-along", "wheel", "knob", "hop")
KEY_GESTURES = {
    "left": Gesture("hop", -1), "right": Gesture("hop", 1), "up": Gesture("scroll", -1), "down": Gesture("scroll", 1),
    "letter-up": Gesture("letter", -1), "letter-down": Gesture("letter", 1),
    **{command: Gesture(command) for command in get_args(Command)},
}  # fmt: skip
AUTO_REPEAT_KINDS = ("scroll", "letter", "louder", "softer")
WHEEL_VELOCITY_GAIN = 1.5

DEFAULT_BINDINGS = {
    "REL_X": "ball-across", "REL_Y": "ball-along", "REL_WHEEL": "wheel", "REL_HWHEEL": "hop", "REL_DIAL": "knob",
    "BTN_LEFT": "press", "BTN_RIGHT": "reject", "BTN_MIDDLE": "menu", "BTN_SIDE": "pull", "BTN_0": "press",
    "KEY_LEFT": "left", "KEY_RIGHT": "right", "KEY_UP": "up", "KEY_DOWN": "down",
    "KEY_PAGEUP": "letter-up", "KEY_PAGEDOWN": "letter-down",
    "KEY_ENTER": "press", "KEY_SPACE": "press", "KEY_OK": "press", "KEY_SELECT": "press",
    "KEY_A": "add", "KEY_P": "pull", "KEY_M": "menu", "KEY_MENU": "menu", "KEY_L": "like", "KEY_X": "reject",
    "KEY_C": "context", "KEY_R": "play-roller", "KEY_S": "save-roller", "KEY_N": "next",
    "KEY_B": "browse", "KEY_Z": "surprise", "KEY_SHUFFLE": "surprise",
    "KEY_PLAYPAUSE": "toggle", "KEY_NEXTSONG": "next", "KEY_VOLUMEUP": "louder", "KEY_VOLUMEDOWN": "softer",
}  # fmt: skip

type InputReport = list[tuple[str, int]]
"""The (name, value) events that a device sent up to one SYN_REPORT."""


class KeyMap:
    def __init__(self, overrides: dict[str, str], recognizer: GestureRecognizer) -> None:
        self._bindings = DEFAULT_BINDINGS | dict(_validate_binding(name, action) for name, action in overrides.items())
        self._recognizer = recognizer

    def translate_report(self, report: InputReport, now: float) -> list[Gesture]:
        actions = [(self._bindings.get(name, NO_ACTION), value) for name, value in report]
        delta_x, delta_y = (sum(value for action, value in actions if action == axis) for axis in AXIS_ACTIONS[:2])
        gestures = self._recognizer.handle_motion(delta_x, delta_y, now) if delta_x or delta_y else []
        for action, value in actions:
            gestures += self._translate_action(action, value, now)
        return gestures

    def _translate_action(self, action: str, value: int, now: float) -> list[Gesture]:
        if action == "press":
            return self._recognizer.handle_button(value != RELEASED, now)
        if action in ("wheel", "knob") and value:  # positive is upwards for a wheel, and clockwise for a knob
            return self._recognizer.handle_wheel(-value if action == "wheel" else value, now, WHEEL_VELOCITY_GAIN)
        if action == "hop" and value:
            return self._recognizer.handle_key(Gesture("hop", 1 if value > 0 else -1), now)
        gesture = KEY_GESTURES.get(action)
        if gesture and (value == PRESSED or (value == REPEATED and gesture.kind in AUTO_REPEAT_KINDS)):
            return self._recognizer.handle_key(gesture, now)
        return []


def _validate_binding(name: str, action: str) -> tuple[str, str]:
    if (event_name := normalize_event_name(name)) is None:
        hint = format_suggestion(name.upper(), EVENT_NAMES.values(), 0.8) or "; see `pats rollers --show-keys`"
        raise BadArgument(f"unknown key or axis {name!r} in the key map{hint}")
    choices = [*(AXIS_ACTIONS if event_name.startswith("REL") else ("press", *KEY_GESTURES)), NO_ACTION]
    if action not in choices:
        raise BadArgument(f"invalid action {action!r} for {name} in the key map; choose from {', '.join(choices)}")
    return event_name, action
