"""The sleep timer."""

import asyncio
import logging
import math
import time
from contextlib import suppress
from itertools import takewhile
from typing import Literal

from msgspec import Struct

from pats_protocol.errors import BadArgument, PatsError
from pats_protocol.messages import SleepTimer
from patsd.jukebox.controllers.playback import PlaybackController
from patsd.jukebox.events import EventBus
from patsd.jukebox.library_manager import LibraryManager
from patsd.jukebox.playback_tracker import PlaybackTracker
from patsd.jukebox.session_recovery import get_uptime_s, read_boot_id
from patsd.jukebox.volume_ramp import STEP_INTERVAL_S, VolumeRamp
from patsd.library.grouping.albums import get_album_hashes
from patsd.player.snapshot import QueueEntry
from patsd.store.database import Database

TIMED_FADE_S = 30.0
SONG_END_FADE_S = 8.0
SILENCE_S = 0.3  # the fade ends this early, so that buffered audio is silent when MPD pauses

log = logging.getLogger(__name__)


class StoredTimer(Struct, frozen=True):
    boot_id: str = ""
    after: Literal["song", "album"] | None = None
    deadline_s: float | None = None
    """In time since boot, which setting the clock does not change."""
    fade_s: float = SONG_END_FADE_S
    entry_ids: list[int] = []
    """With `after`: the queue entries to play before pausing."""


class SleepController:
    def __init__(
        self,
        database: Database,
        playback: PlaybackController,
        tracker: PlaybackTracker,
        library_manager: LibraryManager,
        ramp: VolumeRamp,
        events: EventBus,
    ) -> None:
        self._database, self._playback, self._tracker = database, playback, tracker
        self._library_manager, self._ramp, self._events = library_manager, ramp, events
        self._boot_id, self._wake_event, self._is_fading = read_boot_id(), asyncio.Event(), False
        self._fade_s = 0.0
        stored = database.get_value("sleep", StoredTimer)
        self._apply_timer(stored if stored and stored.boot_id == self._boot_id else None)
        events.state_changed.subscribe(self._wake_event.set)

    async def start_timer(self, minutes: float | None, after: Literal["song", "album"] | None) -> None:
        """Replace the timer. Without `minutes` and `after`, cancel it."""
        if minutes and after:
            raise BadArgument("sleep takes `minutes` or `after`, not both")
        async with self._tracker.lock.acquire():
            await self._playback.refresh_state()
            timer = None
            if minutes:
                timer = StoredTimer(self._boot_id, None, get_uptime_s() + 60 * minutes, min(TIMED_FADE_S, 30 * minutes))
            elif after:
                timer = StoredTimer(self._boot_id, after, entry_ids=[entry.id for entry in self._list_entries(after)])
            await self._replace_timer(timer)

    async def run_timer(self) -> None:
        is_recovering = True
        while True:
            self._wake_event.clear()
            delay_s = math.inf
            try:
                async with self._tracker.lock.acquire():
                    if not self._tracker.connection_error:
                        if is_recovering:  # a crash may have interrupted a fade or an alarm's rise
                            await self._ramp.end_ramp()
                            is_recovering = False
                        delay_s = await self._advance_timer(self._timer) if self._timer else math.inf
            except PatsError as error:
                log.warning("sleep timer: %s", error)
                await asyncio.sleep(delay_s := 1.0)
            if self._is_fading:  # each step changes the state, so the event is no limit on the rate
                await asyncio.sleep(min(delay_s, STEP_INTERVAL_S))
            else:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._wake_event.wait(), None if delay_s == math.inf else delay_s)

    async def _advance_timer(self, timer: StoredTimer) -> float:
        """Return the time until the next step is due."""
        remaining_s, is_playing = self._get_remaining_s(timer), self._tracker.snapshot.state == "play"
        if remaining_s <= 0:
            if is_playing and (self._is_fading or not timer.after or self._tracker.snapshot.elapsed_s < 1):
                await self._playback.halt_playback("pause")
                if timer.after and self._tracker.get_playing_entry().duration_s:
                    await self._playback.seek_song(0, is_fraction=False, is_relative=False)
            await self._replace_timer(None)
        elif remaining_s > timer.fade_s or not is_playing:
            await self._stop_fade()
            return remaining_s - timer.fade_s if is_playing else remaining_s if not timer.after else math.inf
        else:
            if not self._is_fading:
                await self._ramp.begin_ramp()
                self._is_fading, self._fade_s = True, max(remaining_s - SILENCE_S, STEP_INTERVAL_S)
            if not await self._ramp.set_fraction(min(max(remaining_s - SILENCE_S, 0) / self._fade_s, 1)):
                await self._replace_timer(None)  # whoever changes the volume is awake
        return max(remaining_s, STEP_INTERVAL_S / 10)

    def _get_remaining_s(self, timer: StoredTimer) -> float:
        if timer.deadline_s is not None:
            return timer.deadline_s - get_uptime_s()
        snapshot = self._tracker.snapshot
        if snapshot.playing is None or snapshot.playing.id not in timer.entry_ids:
            return 0.0
        later_ids = timer.entry_ids[timer.entry_ids.index(snapshot.playing.id) :]
        duration_s = sum(entry.duration_s or 0 for entry in map(snapshot.get_entry, later_ids) if entry)
        return max(duration_s - snapshot.get_position_s(time.monotonic()), 0.001)

    def _list_entries(self, after: Literal["song", "album"]) -> list[QueueEntry]:
        """Return the playing entry, and for `album` the consecutive entries of its album."""
        playing, library = self._tracker.get_playing_entry(), self._library_manager.library
        if not playing.duration_s:
            raise BadArgument("a stream has no end; give `minutes`")
        if after == "song" or playing.uri not in library:
            return [playing]
        hashes = get_album_hashes(library)
        album = hashes[library.index[playing.uri]]

        def is_on_album(entry: QueueEntry) -> bool:
            return bool(album and entry.uri in library and hashes[library.index[entry.uri]] == album)

        return [playing, *takewhile(is_on_album, self._tracker.snapshot.following_entries)]

    async def _stop_fade(self) -> None:
        if self._is_fading:
            await self._ramp.end_ramp()
            self._is_fading = False

    async def _replace_timer(self, timer: StoredTimer | None) -> None:
        await self._stop_fade()
        self._apply_timer(timer)
        self._events.state_changed.emit()
        await self._database.run_async(self._database.set_value, "sleep", timer or StoredTimer())

    def _apply_timer(self, timer: StoredTimer | None) -> None:
        self._timer, deadline_s = timer, timer and timer.deadline_s
        deadline = round(time.time() + deadline_s - get_uptime_s(), 1) if deadline_s else None
        self._playback.sleep_timer = SleepTimer(deadline, timer.after) if timer else None
