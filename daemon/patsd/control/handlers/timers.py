"""Handlers for `sleep` and `alarm`."""

import time
from dataclasses import dataclass

from pats_protocol.errors import BadArgument
from pats_protocol.messages import AlarmSetting, SleepTimer
from pats_protocol.quiet_hours import parse_clock_time
from pats_protocol.verbs import timers as verbs
from patsd.jukebox.alarm_schedule import parse_weekdays
from patsd.jukebox.controllers.alarms import AlarmController
from patsd.jukebox.controllers.playback import PlaybackController
from patsd.jukebox.controllers.sleep import SleepController
from patsd.jukebox.serializers import format_duration


@dataclass
class TimerHandler:
    sleep: SleepController
    alarms: AlarmController
    playback: PlaybackController

    async def handle_sleep(self, command: verbs.Sleep) -> verbs.SleepResult:
        if command.cancel:
            await self.sleep.start_timer(None, None)
        elif command.minutes is not None or command.after:
            await self.sleep.start_timer(command.minutes, command.after)
        timer = self.playback.get_state().sleep
        return verbs.SleepResult(timer, text=format_sleep_timer(timer) if timer else "No sleep timer is set.")

    async def handle_alarm(self, command: verbs.Alarm) -> verbs.AlarmResult:
        if command.time is None:
            if command != verbs.Alarm():
                raise BadArgument("alarm needs a `time`, such as 7:00")
        elif command.delete:
            await self.alarms.delete_alarm(_parse_time(command.time))
        else:
            days, context = parse_weekdays(command.days), command.context or ""
            alarm = AlarmSetting(
                _parse_time(command.time), days, context, command.volume, command.rise, command.wind_up
            )
            await self.alarms.set_alarm(alarm)
        upcoming, text = self.playback.get_state().alarm, "No alarm is set."
        if upcoming:
            text = f"The next alarm is on {time.strftime('%A at %H:%M', time.localtime(upcoming.at))}."
        return verbs.AlarmResult(self.alarms.list_alarms(), text=text)


def format_sleep_timer(timer: SleepTimer) -> str:
    if timer.at is None:
        return f"The music stops after this {timer.after}."
    return f"The music stops in {format_duration(max(round(timer.at - time.time()), 0))}."


def _parse_time(text: str) -> str:
    try:
        return f"{parse_clock_time(''.join(text.lower().split())):%H:%M}"
    except ValueError:
        raise BadArgument(f"`time` must be a time of day such as 7:00 or 6.30am, not {text!r}") from None
