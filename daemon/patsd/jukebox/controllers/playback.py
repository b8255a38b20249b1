"""Transport commands, and the state that remotes display."""

import time
from contextlib import suppress
from typing import Literal, cast

from mpd import FailureResponseCode

from pats_protocol.errors import BadArgument, PatsError
from pats_protocol.messages import NextAlarm, SleepTimer, State
from patsd.jukebox.context_registry import ContextRegistry
from patsd.jukebox.library_manager import LibraryManager
from patsd.jukebox.output_status import OutputStatus
from patsd.jukebox.playback_tracker import PlaybackTracker
from patsd.jukebox.radio import Radio
from patsd.jukebox.serializers import format_duration, serialize_entry
from patsd.jukebox.synchronizer import MpdSynchronizer
from patsd.player.connection import MpdCommandError, MpdUnavailableError
from patsd.player.end_reason import EndReason
from patsd.store.database import Database

RESTART_THRESHOLD_S = 5.0
_MUTE_KEY = "volume before mute"


class PlaybackController:
    def __init__(
        self,
        database: Database,
        synchronizer: MpdSynchronizer,
        tracker: PlaybackTracker,
        radio: Radio,
        contexts: ContextRegistry,
        library_manager: LibraryManager,
        output: OutputStatus,
    ) -> None:
        self._synchronizer, self._tracker, self._radio = synchronizer, tracker, radio
        self._contexts, self._library_manager, self._output = contexts, library_manager, output
        self._database, self._volume_before_mute = database, database.get_value(_MUTE_KEY, int) or 0
        self.sleep_timer: SleepTimer | None = None
        self.next_alarm: NextAlarm | None = None
        """These two are set by their controllers, for `get_state`."""

    def get_state(self) -> State:
        """Return the state as of the last poll."""
        snapshot = self._tracker.snapshot
        verdict = self._contexts.active_verdicts.get(snapshot.playing.uri) if snapshot.playing else None
        return State(
            player=snapshot.state,
            song=serialize_entry(snapshot.playing, self._library_manager.library) if snapshot.playing else None,
            elapsed=round(snapshot.get_position_s(time.monotonic()), 3),
            at=round(time.time(), 3),
            volume=snapshot.volume,
            context=self._contexts.active,
            mode=self._radio.mode,
            mpd=not self._tracker.connection_error,
            library=self._library_manager.get_counts(),
            verdict=cast(Literal["liked", "rejected"] | None, verdict),
            problem=self._get_problem(),
            source=self._radio.get_source(self._library_manager.library),
            muted=snapshot.volume == 0 and self._volume_before_mute > 0,
            sleep=self.sleep_timer,
            alarm=self.next_alarm,
        )

    async def refresh_state(self) -> None:
        with suppress(MpdUnavailableError):  # the state reports it
            await self._synchronizer.synchronize_state()

    async def start_playback(self) -> None:
        async with self._synchronizer.run_user_command():
            snapshot = self._tracker.snapshot
            if not snapshot.queue:
                raise PatsError("the queue is empty; `start` picks some music", "nothing_playing")
            queue = self._radio.queue
            first_ids = [entry_id for entry_id in queue.staged_ids if entry_id in snapshot.positions]
            if snapshot.current is None:  # `play` would start from the entries already played
                first_ids += [entry.id for entry in queue.get_pending_entries(snapshot)[:1]]
            if first_ids:
                await self._tracker.prepare_entry(first_ids[0])
                await self._tracker.send_command("playid", first_ids[0])
            else:
                await self._tracker.send_command("play")

    async def halt_playback(self, command: Literal["pause", "stop"]) -> None:
        async with self._tracker.lock.acquire():
            if self._tracker.clip_id is not None:
                await self._tracker.run_blocking(self._tracker.clip_injector.pause_on_resume)
            async with self._synchronizer.run_user_command():
                if command == "pause":
                    await self._tracker.send_command("pause", 1)
                else:
                    self._radio.may_resume = False
                    await self._tracker.send_command("stop")

    async def toggle_playback(self) -> None:
        async with self._tracker.lock.acquire():
            await self._synchronizer.synchronize_state()
            await (self.halt_playback("pause") if self._tracker.snapshot.state == "play" else self.start_playback())

    async def change_track(self, direction: Literal["next", "previous"]) -> None:
        end_reason = EndReason.SKIPPED if direction == "next" else EndReason.INTERRUPTED
        async with self._synchronizer.run_user_command(end_reason):
            entry, position_s = (
                self._tracker.get_playing_entry(),
                self._tracker.snapshot.get_position_s(time.monotonic()),
            )
            if (
                direction == "previous"
                and position_s > RESTART_THRESHOLD_S
                and entry.duration_s
                and "://" not in entry.uri
            ):
                await self._tracker.send_command("seekid", entry.id, 0)
            else:
                await self._tracker.change_track(direction)

    async def seek_song(self, amount: float, is_fraction: bool, is_relative: bool) -> None:
        """`amount` is in seconds, or with `is_fraction` a fraction of the song's duration."""
        async with self._synchronizer.run_user_command():
            entry = self._tracker.get_playing_entry()
            if not entry.duration_s or "://" in entry.uri:
                raise BadArgument("a stream has no position to seek to")
            target_s = amount * entry.duration_s if is_fraction else amount
            if is_relative:
                target_s += self._tracker.snapshot.get_position_s(time.monotonic())
            elif target_s > entry.duration_s + 1:
                raise BadArgument(f"the song is only {format_duration(entry.duration_s)} long")
            await self._tracker.send_command("seekid", entry.id, f"{max(0, min(target_s, entry.duration_s - 0.5)):.3f}")

    async def set_volume(self, percent: int, is_relative: bool) -> None:
        async with self._synchronizer.run_user_command(keep_speech=True):
            if is_relative:
                if self._tracker.snapshot.volume is None:
                    raise PatsError("MPD has no mixer, so the volume cannot be changed from here", "no_mixer")
                percent += self._tracker.snapshot.volume
            # Another client can set a level above the listener's 100, which `+5` must not lower.
            if not (is_relative and percent >= 100 == self._tracker.snapshot.volume):
                await self._write_volume(max(0, min(percent, 100)))

    async def _write_volume(self, percent: int) -> None:
        try:
            await self._tracker.run_blocking(self._tracker.mixer.set_volume, percent)
        except MpdCommandError as error:
            if error.failure_code is FailureResponseCode.PERMISSION:
                raise
            raise PatsError(f"MPD has no mixer, so the volume cannot be set. {error}", "no_mixer") from None

    def get_unmuted_volume(self) -> int:
        return self._tracker.snapshot.volume or self._volume_before_mute

    async def set_muted(self, is_muted: bool | None) -> None:
        """None toggles. The volume to return to is stored, so it survives a restart."""
        async with self._synchronizer.run_user_command(keep_speech=True):
            volume = self.get_unmuted_volume()
            is_muted = not self.get_state().muted if is_muted is None else is_muted
            self._volume_before_mute = volume if is_muted else 0
            await self._write_volume(0 if is_muted else volume)
            await self._database.run_async(
                lambda: self._database.set_value(_MUTE_KEY, self._volume_before_mute, durable=False)
            )

    def _get_problem(self) -> str | None:
        if self._tracker.connection_error:
            return self._output.problem or self._tracker.connection_error
        if not self._library_manager.is_loaded:
            return "reading the library"
        if not self._library_manager.library:
            return "the library is empty: MPD has found no music"
        return self._radio.problem or self._tracker.snapshot.error or self._output.problem
