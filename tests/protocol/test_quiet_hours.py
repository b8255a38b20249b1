from datetime import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pats_protocol.commands import parse_command
from pats_protocol.quiet_hours import normalize_quiet_hours, parse_quiet_hours


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, "22:00-07:00") for text in ("22:00 - 07:00", "22-7", "10pm-7am", "22.00-07.00", "2200–0700")),
        *((text, "22:00-07:00") for text in ("from 10 P.M. to 7 A.M.", "22h-7h", "22:00:00-07:00:00", "22-7am")),
        *((text, "none") for text in ("none", "None", " OFF ")),
        ("12am-12:30pm", "00:00-12:30"),
        ("midnight until 6", "00:00-06:00"),
        ("22-24", "22:00-00:00"),
    ],
)
def test_speech_verb_normalizes_quiet_hours(text, expected):
    assert parse_command("speech", f'{{"quiet_hours": "{text}"}}'.encode()).quiet_hours == expected


@pytest.mark.parametrize("text", ["", "22", "25-7", "22:60-7", "13pm-7am", "10-7am", "1-2-3", "24:30-7", "night"])
def test_invalid_or_ambiguous_range_is_rejected(text):
    with pytest.raises(ValueError):
        parse_quiet_hours(text)


TIMES = st.builds(time, st.integers(0, 23), st.integers(0, 59))


@given(TIMES, TIMES, st.sampled_from(["%H:%M", "%H.%M", "%H%M", "%I:%M %p"]), st.sampled_from(["-", " - ", " to "]))
def test_formatted_range_round_trips(start, end, time_format, separator):
    text = f"{start:{time_format}}{separator}{end:{time_format}}"
    assert parse_quiet_hours(text) == parse_quiet_hours(normalize_quiet_hours(text)) == (start, end)
