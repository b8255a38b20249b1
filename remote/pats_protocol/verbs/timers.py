"""The sleep timer and alarms."""

from typing import Annotated, Literal

from msgspec import Meta

from pats_protocol.fields import describe_field
from pats_protocol.messages import AlarmSetting, SleepTimer
from pats_protocol.verbs.verb import Name, TextResult, Verb


class SleepResult(TextResult, frozen=True):
    sleep: SleepTimer | None


class Sleep(Verb[SleepResult], frozen=True):
    """Fade out and pause, then restore the volume. With nothing, show the timer."""

    minutes: Annotated[
        Annotated[float, Meta(ge=0, le=1440)] | None, describe_field("from now; 0 cancels the timer")
    ] = None
    after: Annotated[Literal["song", "album"] | None, describe_field("instead of `minutes`: when this ends")] = None
    cancel: Annotated[bool, describe_field("cancel the timer")] = False


class AlarmResult(TextResult, frozen=True):
    alarms: list[AlarmSetting]


class Alarm(Verb[AlarmResult], frozen=True):
    """Start music at a time of day, with a rising volume. With nothing, list the alarms."""

    time: Annotated[Name | None, describe_field("such as `7:00` or `6.30am`; it replaces an alarm at that time")] = None
    days: Annotated[
        list[Name],
        Meta(max_length=7),
        describe_field("such as `mon wed`, `mon-fri`, `weekdays`, `weekends` or `daily` (default: once)"),
    ] = []
    context: Annotated[Name | None, describe_field("what to play (default: the active context)")] = None
    volume: Annotated[
        Annotated[int, Meta(ge=1, le=100)] | None, describe_field("the percent to rise to (default: the volume now)")
    ] = None
    rise: Annotated[float, Meta(ge=0, le=1800), describe_field("seconds that the volume takes to rise")] = 60
    wind_up: Annotated[
        Annotated[float, Meta(gt=0, le=720)] | None, describe_field("go from calm to lively music over so many minutes")
    ] = None
    delete: Annotated[bool, describe_field("delete the alarm at `time`")] = False
