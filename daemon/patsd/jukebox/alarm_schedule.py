"""Weekday arguments, and the times at which an alarm is due in the local time zone."""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta

from pats_protocol.errors import BadArgument
from pats_protocol.messages import AlarmSetting

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NAMED_RANGES = {"daily": "mon-sun", "everyday": "mon-sun", "weekday": "mon-fri", "weekend": "sat-sun"}


def parse_weekdays(texts: Iterable[str]) -> list[str]:
    """Return the three-letter names, from Monday, of the days in `texts`: names, ranges or `weekdays` and the like."""
    indices = set()
    for word in " ".join(texts).lower().replace(",", " ").replace("–", "-").split():
        first, _, last = _NAMED_RANGES.get(word.removesuffix("s"), word).partition("-")
        start, stop = _parse_weekday(first), _parse_weekday(last or first)
        indices |= {(start + offset) % 7 for offset in range((stop - start) % 7 + 1)}
    return [WEEKDAYS[index][:3] for index in sorted(indices)]


def _parse_weekday(word: str) -> int:
    for index, name in enumerate(WEEKDAYS):
        if len(word) >= 2 and f"{name}s".startswith(word):
            return index
    raise BadArgument(
        f"`days` takes names such as mon, ranges such as mon-fri, weekdays, weekends or daily; not {word!r}"
    )


def get_next_due_time(alarm: AlarmSetting, after: float) -> float:
    """Return the alarm's first occurrence later than the Unix time `after`.

    A time that daylight saving repeats is due once, the first time. One that it skips is due as much later.
    """
    first_day = date.fromtimestamp(after)
    days = (first_day + timedelta(offset) for offset in range(9))
    times = (
        datetime.combine(day, time.fromisoformat(alarm.time)).timestamp()
        for day in days
        if not alarm.days or WEEKDAYS[day.weekday()][:3] in alarm.days
    )
    return next(due_time for due_time in times if due_time > after)
