"""Linux event names for trackballs, knobs and infrared remotes. Other codes are named by number, as in `KEY#240`."""

import re

EV_SYN, EV_KEY, EV_REL = 0, 1, 2
_EVENT_TYPES = {"KEY": EV_KEY, "BTN": EV_KEY, "REL": EV_REL}

# (prefix, first code, names of consecutive codes), from linux/input-event-codes.h.
_CODE_RANGES = [
    ("REL", 0, "X Y Z RX RY RZ HWHEEL DIAL WHEEL MISC"),
    ("BTN", 256, "0 1 2 3 4 5 6 7 8 9"),
    ("BTN", 272, "LEFT RIGHT MIDDLE SIDE EXTRA FORWARD BACK"),
    ("KEY", 1, "ESC 1 2 3 4 5 6 7 8 9 0 MINUS EQUAL BACKSPACE TAB Q W E R T Y U I O P"),
    ("KEY", 28, "ENTER LEFTCTRL A S D F G H J K L"),
    ("KEY", 44, "Z X C V B N M"),
    ("KEY", 57, "SPACE CAPSLOCK F1 F2 F3 F4 F5 F6 F7 F8 F9 F10"),
    ("KEY", 102, "HOME UP PAGEUP LEFT RIGHT END DOWN PAGEDOWN INSERT DELETE MACRO MUTE VOLUMEDOWN VOLUMEUP POWER"),
    ("KEY", 119, "PAUSE"),
    ("KEY", 128, "STOP"),
    ("KEY", 139, "MENU"),
    ("KEY", 158, "BACK FORWARD"),
    ("KEY", 163, "NEXTSONG PLAYPAUSE PREVIOUSSONG STOPCD RECORD REWIND"),
    ("KEY", 207, "PLAY FASTFORWARD"),
    ("KEY", 352, "OK SELECT"),
    ("KEY", 358, "INFO"),
    ("KEY", 398, "RED GREEN YELLOW BLUE CHANNELUP CHANNELDOWN"),
    ("KEY", 407, "NEXT"),
    ("KEY", 410, "SHUFFLE BREAK PREVIOUS"),
]
EVENT_NAMES = {
    (_EVENT_TYPES[prefix], code): f"{prefix}_{suffix}"
    for prefix, first_code, suffixes in _CODE_RANGES
    for code, suffix in enumerate(suffixes.split(), first_code)
}


def get_event_name(event_type: int, code: int) -> str:
    return EVENT_NAMES.get((event_type, code)) or f"{'REL' if event_type == EV_REL else 'KEY'}#{code}"


def normalize_event_name(name: str) -> str | None:
    """Return the name that `get_event_name` gives the same event, or None if `name` is unknown."""
    if match := re.fullmatch(r"(KEY|REL)#([0-9]{1,3})", name):
        return get_event_name(_EVENT_TYPES[match[1]], int(match[2]))
    return name if name in EVENT_NAMES.values() else None
