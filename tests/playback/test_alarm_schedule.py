"""Weekday arguments and due times, across daylight saving."""

import time
from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pats_protocol.errors import BadArgument
from pats_protocol.messages import AlarmSetting
from patsd.jukebox.alarm_schedule import get_next_due_time, parse_weekdays

ALL_DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


@pytest.fixture(autouse=True)
def central_european_time():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def list_due_times(clock_time, days, start, count):
    alarm, times = AlarmSetting(clock_time, days, "default", None, 60, None), [start.timestamp()]
    for _ in range(count):
        times.append(get_next_due_time(alarm, times[-1]))
    return list(map(datetime.fromtimestamp, times[1:]))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Weekdays"], ALL_DAYS[:5]),
        (["weekends"], ["sat", "sun"]),
        (["daily"], ALL_DAYS),
        (["fri-mon"], ["mon", "fri", "sat", "sun"]),
        (["Tues, Thursdays", "su"], ["tue", "thu", "sun"]),
    ],
)
def test_weekday_spellings(texts, expected):
    assert parse_weekdays(texts) == expected


def test_unknown_weekday_is_named():
    with pytest.raises(BadArgument, match="'someday'"):
        parse_weekdays(["someday"])


def test_skipped_and_repeated_times_are_due_once():
    spring, autumn = (list_due_times("02:30", [], datetime(2027, *day), 3) for day in ((3, 27), (10, 30)))
    assert [f"{due:%d %H:%M}" for due in spring] == ["27 02:30", "28 03:30", "29 02:30"]
    assert [f"{due:%d %H:%M}" for due in autumn] == ["30 02:30", "31 02:30", "01 02:30"]


@given(st.sets(st.sampled_from(ALL_DAYS), min_size=1), st.integers(4, 23), st.integers(0, 365))
def test_alarm_is_due_at_its_local_time_on_each_of_its_days(days, hour, day_offset):
    start = datetime(2027, 1, 1) + timedelta(day_offset)
    due_times = list_due_times(f"{hour:02}:15", sorted(days), start, 2 * len(days))
    candidates = (start + timedelta(offset, hours=hour, minutes=15) for offset in range(14))
    assert due_times == [due for due in candidates if ALL_DAYS[due.weekday()] in days]
