"""Parsing of the `quiet_hours` setting."""

import re
from datetime import time
from typing import Annotated

from msgspec import Meta

_DISABLED_VALUES = ("none", "off", "no", "never", "false", "null")
_RANGE_SEPARATOR = re.compile(r"[-–—]|to|until|till")
_CLOCK_TIME = re.compile(r"(?P<hour>\d\d?)(?:[:.h]?(?P<minute>\d\d)(?::00)?)?(?:h|(?P<period>[ap])\.?m\.?)?", re.ASCII)
_NAMED_TIMES = {"midnight": time(0), "noon": time(12)}


def parse_quiet_hours(text: str) -> tuple[time, time] | None:
    """Return the start and end of a range such as `22:00 - 07:00`, `22-7` or `10pm-7am`, or None if disabled.

    Raises ValueError for any other text.
    """
    compact = "".join(text.lower().split())
    if compact in _DISABLED_VALUES:
        return None
    start, end = _RANGE_SEPARATOR.split(compact.removeprefix("from"))
    # In `1-3pm` and `10-7am`, the start could be in either half of the day.
    if re.fullmatch(r"([1-9]|1[0-2])([:.]\d\d)?", start) and end.rstrip(".").endswith("m"):
        raise ValueError(f"{start!r} needs am or pm")
    return parse_clock_time(start), parse_clock_time(end)


def normalize_quiet_hours(text: str) -> str:
    """Return the canonical form of `text`: `HH:MM-HH:MM` or `none`."""
    time_range = parse_quiet_hours(text)
    return "{:%H:%M}-{:%H:%M}".format(*time_range) if time_range else "none"


def parse_clock_time(text: str) -> time:
    """`text` is in lower case, without spaces."""
    if text in _NAMED_TIMES:
        return _NAMED_TIMES[text]
    match = _CLOCK_TIME.fullmatch(text)
    if match is None or (match["period"] and not 1 <= int(match["hour"]) <= 12):
        raise ValueError(f"{text!r} is not a time of day")
    hour, minute = int(match["hour"]), int(match["minute"] or 0)
    if match["period"]:
        hour = hour % 12 + (12 if match["period"] == "p" else 0)
    return time(0) if (hour, minute) == (24, 0) else time(hour, minute)


QuietHours = Annotated[
    str, Meta(title="a time range such as 22:00-07:00 or 10pm-7am, or none", extra={"normalize": normalize_quiet_hours})
]
