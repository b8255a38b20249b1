"""Alarms: the only thing that starts music without a command."""

import asyncio
import logging
import time
from contextlib import suppress
from copy import replace

from msgspec import Struct

from pats_protocol.errors import BadArgument, PatsError
from pats_protocol.messages import AlarmSetting, NextAlarm
from pats_protocol.verbs.journeys import Journey
from pats_protocol.verbs.playlists import Start
from patsd.jukebox.alarm_schedule import get_next_due_time
from patsd.jukebox.context_registry import ContextRegistry
from patsd.jukebox.controllers.journeys import JourneyController
from patsd.jukebox.controllers.playback import PlaybackController
from patsd.jukebox.controllers.radio import RadioController
from patsd.jukebox.events import EventBus
from patsd.jukebox.volume_ramp import STEP_INTERVAL_S, VolumeRamp
from patsd.store.database import Database

MAX_ALARMS = 50
MAX_LATENESS_S = 60.0
"""A later alarm is skipped: the daemon was down, or the clock has just been set."""
CLOCK_POLL_INTERVAL_S = 15.0
RETRY_INTERVAL_S = 2.0

log = logging.getLogger(__name__)


class StoredAlarms(Struct, frozen=True):
    alarms: list[AlarmSetting] = []
    handled_until: float = 0.0
    """The Unix time of the last edit or occurrence. Nothing up to it rings, even if the clock is set back."""


class AlarmController:
    def __init__(
        self,
        database: Database,
        playback: PlaybackController,
        radio: RadioController,
        journeys: JourneyController,
        contexts: ContextRegistry,
        ramp: VolumeRamp,
        events: EventBus,
    ) -> None:
        self._database, self._playback, self._radio, self._journeys = database, playback, radio, journeys
        self._contexts, self._ramp, self._events = contexts, ramp, events
        self._stored = database.get_value("alarms", StoredAlarms) or StoredAlarms()
        self._wake_event, self._lock = asyncio.Event(), asyncio.Lock()
        contexts.rename_listeners.append(self._on_context_renamed)

    def list_alarms(self) -> list[AlarmSetting]:
        return self._stored.alarms

    async def set_alarm(self, alarm: AlarmSetting) -> None:
        """Replace any alarm at the same time. The current context and volume are the defaults."""
        context = self._contexts.resolve_name(alarm.context or None)
        alarm = replace(alarm, context=context, volume=alarm.volume or self._playback.get_unmuted_volume() or None)
        async with self._lock:
            others = [other for other in self._stored.alarms if other.time != alarm.time]
            if len(others) >= MAX_ALARMS:
                raise BadArgument(f"there are {MAX_ALARMS} alarms, which is the limit; delete one first")
            await self._save_alarms([*others, alarm], time.time())

    async def delete_alarm(self, clock_time: str) -> None:
        async with self._lock:
            others = [alarm for alarm in self._stored.alarms if alarm.time != clock_time]
            if len(others) == len(self._stored.alarms):
                raise BadArgument(f"there is no alarm at {clock_time}")
            await self._save_alarms(others, self._stored.handled_until)

    async def _on_context_renamed(self, old_name: str, new_name: str) -> None:
        async with self._lock:
            alarms = [
                replace(alarm, context=new_name) if alarm.context == old_name else alarm
                for alarm in self._stored.alarms
            ]
            await self._save_alarms(alarms, self._stored.handled_until)

    async def run_alarms(self) -> None:
        while True:
            self._wake_event.clear()
            delay_s = None
            if upcoming := self._find_next_alarm():
                due_time, alarm = upcoming
                if (delay_s := min(due_time - time.time(), CLOCK_POLL_INTERVAL_S)) <= 0:
                    try:
                        await self._ring_alarm(alarm, due_time)
                    except PatsError as error:  # retried until `MAX_LATENESS_S`, as MPD may be restarting
                        log.warning("the alarm at %s failed: %s", alarm.time, error)
                        delay_s = RETRY_INTERVAL_S
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake_event.wait(), delay_s)

    def _find_next_alarm(self) -> tuple[float, AlarmSetting] | None:
        """Also publishes it in the state."""
        now, handled_until = time.time(), self._stored.handled_until
        # A `handled_until` far in the future was recorded under a wrong clock.
        after = max(now - MAX_LATENESS_S, handled_until if handled_until < now + 86400 else 0)
        occurrences = [(get_next_due_time(alarm, after), alarm) for alarm in self._stored.alarms]
        upcoming = min(occurrences, key=lambda occurrence: occurrence[0], default=None)
        next_alarm = upcoming and NextAlarm(upcoming[0], upcoming[1].time, upcoming[1].context)
        if next_alarm != self._playback.next_alarm:
            self._playback.next_alarm = next_alarm
            self._events.state_changed.emit()
        return upcoming

    async def _ring_alarm(self, alarm: AlarmSetting, due_time: float) -> None:
        """Music that is already playing is left alone."""
        await self._playback.refresh_state()
        if is_silent := self._playback.get_state().player != "play":
            try:
                await self._ramp.begin_ramp(alarm.volume)
                await self._ramp.set_fraction(0)
                await self._start_music(alarm)
            except PatsError:
                await self._ramp.end_ramp()
                raise
        async with self._lock:
            remaining = [other for other in self._stored.alarms if other != alarm or alarm.days]
            self._stored = StoredAlarms(remaining, due_time)  # it must not ring again if the write fails
            with suppress(PatsError):
                await self._save_alarms(remaining, due_time)
        if is_silent:
            self._find_next_alarm()
            await self._raise_volume(alarm.rise)

    async def _start_music(self, alarm: AlarmSetting) -> None:
        if alarm.wind_up:
            try:
                command = Journey(direction="up", minutes=alarm.wind_up, context=alarm.context, play=True)
                await self._playback.halt_playback("stop")  # otherwise it would start from the paused song
                await self._journeys.plan_journey(command)
                return
            except PatsError as error:
                log.warning("the alarm plays radio instead of winding up: %s", error)
        await self._radio.start_radio(Start(context=alarm.context))

    async def _raise_volume(self, rise_s: float) -> None:
        started_at = time.monotonic()
        while (elapsed_s := time.monotonic() - started_at) < rise_s and self._playback.get_state().player == "play":
            if not await self._ramp.set_fraction(elapsed_s / rise_s):
                break
            await asyncio.sleep(max(STEP_INTERVAL_S, rise_s / 200))
        await self._ramp.end_ramp()

    async def _save_alarms(self, alarms: list[AlarmSetting], handled_until: float) -> None:
        stored = StoredAlarms(sorted(alarms, key=lambda alarm: alarm.time), handled_until)
        await self._database.run_async(self._database.set_value, "alarms", stored)
        self._stored = stored
        self._find_next_alarm()
        self._wake_event.set()
