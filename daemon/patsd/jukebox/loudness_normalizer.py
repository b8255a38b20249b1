"""Normalizes loudness with MPD's mixer, since MPD accepts a gain per song only from the file's own tags.

A command is not synchronized with the audio. So the gain falls before a song starts, and rises only afterwards.
"""

import asyncio
import logging
import re
import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from pats_protocol.errors import PatsError
from patsd.jukebox.album_detector import AlbumDetector
from patsd.jukebox.library_manager import LibraryManager
from patsd.jukebox.playback_tracker import PlaybackTracker, PlayerChange
from patsd.jukebox.song_gain import SongGains
from patsd.jukebox.synchronizer import MpdSynchronizer
from patsd.jukebox.tasks import spawn_task
from patsd.player.connection import Command, MpdCommandError
from patsd.player.end_reason import EndReason
from patsd.player.mixer import MixerState
from patsd.player.replay_gain import REPLAY_GAIN_LUFS
from patsd.player.snapshot import PlayerSnapshot, QueueEntry
from patsd.store.database import Database, StoreError

STATE_KEY = "loudness"
MIN_RAMP_S, RAMP_MARGIN_S = 0.5, 0.2
STEP_INTERVAL_S = 0.05
MAX_RISE_DB_PER_S = 15.0
MAX_EXCESS_DB = 3.0
SONG_START_S = 1.0
TAG_TIMEOUT_S = 0.2
OUTPUT_BUFFER_BYTES = 64 * 4096
MIN_OUTPUT_BUFFER_S, MAX_OUTPUT_BUFFER_S = 1.5, 3.0

log = logging.getLogger(__name__)


class SavedState(Struct, frozen=True):
    mixer: MixerState | None = None
    is_album_mode_set: bool = False
    """patsd has changed MPD's ReplayGain mode from `track` to `album`."""


def discard_saved_state(database: Database) -> None:
    """Call when normalization is off, or the saved volume would return when it is turned on again."""
    if database.get_value(STATE_KEY, SavedState) not in (None, SavedState()):
        database.run_async(_write_state, database, SavedState())


class LoudnessNormalizer:
    def __init__(
        self,
        database: Database,
        synchronizer: MpdSynchronizer,
        tracker: PlaybackTracker,
        library_manager: LibraryManager,
        albums: AlbumDetector,
        gains: SongGains,
        is_private_mpd: bool,
    ) -> None:
        self._database, self._synchronizer, self._tracker = database, synchronizer, tracker
        self._library_manager, self._albums, self._mixer = library_manager, albums, tracker.mixer
        self._gains = gains
        self._saved = database.get_value(STATE_KEY, SavedState) or SavedState()
        self._is_album_mode_set = self._saved.is_album_mode_set
        self._mode_key: tuple[int | None, bool] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._updated_at = 0.0
        if self._saved.mixer:
            self._mixer.restore_state(self._saved.mixer, is_private_mpd)
        gains.load_listeners.append(lambda: self._schedule_poll(0.0))
        tracker.poll_listeners.append(self._handle_poll)
        tracker.song_change_listeners.append(self._lower_gain)

    def get_speech_lufs(self, entry: QueueEntry | None) -> float | None:
        """Return the loudness at which speech matches the music under the gain of `entry`; None without a mixer."""
        if (state := self._get_mixer_state()) is None:
            return None
        return REPLAY_GAIN_LUFS - (self._gains.compute_gain_db(entry) if entry else state.effective_gain_db)

    def _get_mixer_state(self) -> MixerState | None:
        is_ready = self._tracker.snapshot.volume is not None and self._library_manager.is_loaded
        return self._mixer.state if is_ready else None

    async def _lower_gain(self, entry: QueueEntry) -> None:
        """patsd is about to start `entry`, and has perhaps not yet queued the rest of its album."""
        if state := self._get_mixer_state():
            await asyncio.wait([self._gains.load_tags(entry.uri)], timeout=TAG_TIMEOUT_S)
            gain_db = min(self._gains.compute_gain_db(entry, as_album=as_album) for as_album in (False, True))
            if state.gain_db is None or gain_db < state.gain_db:
                await self._set_gain(gain_db)

    async def _handle_poll(self, change: PlayerChange) -> None:
        if state := self._get_mixer_state():
            await self._update_gain(change, state)
        saved = SavedState(self._mixer.state or self._saved.mixer, self._is_album_mode_set)
        if saved != self._saved:
            self._saved = saved
            self._database.run_async(_write_state, self._database, saved)

    async def _update_gain(self, change: PlayerChange, state: MixerState) -> None:
        snapshot, gains = change.after, self._gains
        entry = snapshot.current or next(iter(snapshot.queue), None)  # what `play` would start
        following = snapshot.get_entry(snapshot.next_id) if snapshot.playing else None
        if snapshot.opening_since is None:  # on an unreachable disk, `readcomments` would block all of MPD
            for queued in filter(None, (entry, following)):
                gains.load_tags(queued.uri)
        is_starting = change.started_entry is not None or snapshot.elapsed_s < SONG_START_S
        if entry and gains.get_tags(entry.uri) is None and not is_starting:
            return  # after a restart, the gain is already right
        gains.pin_loudness(snapshot.playing)
        mode = self._select_mode(snapshot)
        commands: list[Command] = [("replay_gain_mode", mode)] * (mode != snapshot.replay_gain_mode)
        if entry is None:
            await self._set_gain(None, commands)
            return
        gain_db = gains.compute_gain_db(entry, mode)
        if following and entry.duration_s and (next_gain_db := gains.compute_gain_db(following, mode)) < gain_db:
            gain_db = self._ramp_gain_down(gain_db, next_gain_db, entry, entry.duration_s)
        if snapshot.state == "play" and snapshot.opening_since is None:
            if _has_started_too_loud(change, state, gain_db):
                # A seek discards the sound card's buffer. It is relative, so that another client's seek holds.
                commands.append(("seekcur", f"-{SONG_START_S}"))
            is_crossfaded = change.end_reason is EndReason.FINISHED and change.before.crossfade_s > 0
            if (is_crossfaded or not is_starting) and not commands and state.gain_db is not None:
                gain_db = self._limit_rise(state.gain_db, gain_db)
        self._updated_at = time.monotonic()
        await self._set_gain(gain_db, commands)

    def _limit_rise(self, previous_db: float, gain_db: float) -> float:
        limit_db = previous_db + MAX_RISE_DB_PER_S * min(time.monotonic() - self._updated_at, 2 * STEP_INTERVAL_S)
        if gain_db > limit_db:
            self._schedule_poll(STEP_INTERVAL_S)
        return min(gain_db, limit_db)

    def _select_mode(self, snapshot: PlayerSnapshot) -> str:
        """Return `album` in place of `track` during a tagged album. Another client's change holds for the song."""
        entry, mode = snapshot.playing, snapshot.replay_gain_mode
        tags = self._gains.get_tags(entry.uri) if entry and self._albums.is_in_album(entry) else None
        needs_album_mode = bool(tags and tags.album)
        key, previous_key = (entry.id if entry else None, needs_album_mode), self._mode_key
        self._mode_key = key
        if key != previous_key and needs_album_mode and mode == "track":
            self._is_album_mode_set = True
            return "album"
        if self._is_album_mode_set and not needs_album_mode:
            self._is_album_mode_set = False
            return "track" if mode == "album" else mode
        return mode

    def _ramp_gain_down(self, gain_db: float, next_gain_db: float, entry: QueueEntry, duration_s: float) -> float:
        """Return the gain at the current position in `entry`, and schedule the next step of the ramp."""
        snapshot, lead_s = self._tracker.snapshot, _get_output_buffer_s(entry) + RAMP_MARGIN_S
        ramp_s = max(snapshot.crossfade_s - lead_s, MIN_RAMP_S)
        delay_s = duration_s - lead_s - ramp_s - snapshot.get_position_s(time.monotonic())
        if snapshot.state == "play" and not snapshot.is_interrupted and delay_s > -ramp_s:
            # MPD's clock jumps soon after a song's start, by the sound card's buffer or by the crossfade.
            self._schedule_poll(max(min(delay_s / 2, snapshot.elapsed_s + SONG_START_S), STEP_INTERVAL_S))
        return gain_db + (next_gain_db - gain_db) * min(max(-delay_s / ramp_s, 0.0), 1.0)

    async def _set_gain(self, gain_db: float | None, commands: Sequence[Command] = ()) -> None:
        if commands or not self._mixer.has_gain(gain_db):
            with suppress(MpdCommandError):  # such as a mixer that has closed; the next poll retries
                await self._tracker.run_blocking(self._mixer.set_gain, gain_db, commands)

    def _schedule_poll(self, delay_s: float) -> None:
        loop = asyncio.get_running_loop()
        if self._timer is None or loop.time() + delay_s < self._timer.when():
            if self._timer:
                self._timer.cancel()
            self._timer = loop.call_later(delay_s, lambda: spawn_task(self._poll_state()))

    async def _poll_state(self) -> None:
        self._timer = None
        with suppress(PatsError):  # the synchronizer reports an outage
            await self._synchronizer.synchronize_state()


def _has_started_too_loud(change: PlayerChange, state: MixerState, gain_db: float) -> bool:
    """Return whether a seekable song has just started well above `gain_db`, as after another client's `next`."""
    entry, snapshot = change.started_entry, change.after
    if entry is None or not entry.duration_s or "://" in entry.uri or snapshot.is_interrupted:
        return False
    applied_db = state.effective_gain_db if state.gain_db is None else min(state.gain_db, state.effective_gain_db)
    return snapshot.elapsed_s < SONG_START_S and applied_db - gain_db > MAX_EXCESS_DB


def _get_output_buffer_s(entry: QueueEntry) -> float:
    """Once the rest of a song is in MPD's output buffer, concurrent `status` commands can block MPD until its end."""
    if not (match := re.fullmatch(r"(\d+):(\w+):(\d+)", entry.audio_format)):
        return MIN_OUTPUT_BUFFER_S
    bytes_per_s = int(match[1]) * (2 if match[2] == "16" else 4) * int(match[3])
    return min(max(OUTPUT_BUFFER_BYTES / bytes_per_s, MIN_OUTPUT_BUFFER_S), MAX_OUTPUT_BUFFER_S)


def _write_state(database: Database, state: SavedState) -> None:
    try:
        database.set_value(STATE_KEY, state, durable=False)
    except StoreError as error:
        log.warning("%s", error)
