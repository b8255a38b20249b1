"""The mixer gain that brings a song, or its album, to `REPLAY_GAIN_LUFS`."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from pats_protocol.errors import PatsError
from patsd.jukebox.album_detector import AlbumDetector
from patsd.jukebox.library_manager import LibraryManager
from patsd.jukebox.playback_tracker import PlaybackTracker
from patsd.jukebox.tasks import run_in_thread, spawn_task
from patsd.player.replay_gain import REPLAY_GAIN_LUFS, ReplayGainTags, read_replay_gain_tags
from patsd.player.snapshot import QueueEntry

DEFAULT_MUSIC_LUFS = -14.0
DUAL_MONO_GAIN_DB = 3.0  # analysis measures a mono file as one channel, but it plays on two
MAX_GAIN_DB = 15.0
MAX_CACHED_TAGS = 16


class SongGains:
    def __init__(
        self,
        tracker: PlaybackTracker,
        library_manager: LibraryManager,
        albums: AlbumDetector,
        get_music_directory: Callable[[], Path | None],
    ) -> None:
        self._tracker, self._library_manager, self._albums = tracker, library_manager, albums
        self._get_music_directory = get_music_directory
        self.load_listeners: list[Callable[[], object]] = []
        self._tag_tasks: dict[str, asyncio.Task[ReplayGainTags]] = {}
        self._pinned_lufs: dict[int | str, float] = {}
        """The loudness of the playing song by URI, or of its album by hash. New analysis results do not change it."""

    def load_tags(self, uri: str) -> asyncio.Task[ReplayGainTags]:
        """Start reading the tags of `uri`, unless they are cached."""
        task = self._tag_tasks.pop(uri) if uri in self._tag_tasks else spawn_task(self._read_tags(uri))
        self._tag_tasks[uri] = task  # in order of last use
        if len(self._tag_tasks) > MAX_CACHED_TAGS:
            del self._tag_tasks[next(iter(self._tag_tasks))]
        return task

    def get_tags(self, uri: str) -> ReplayGainTags | None:
        """Return None until `load_tags` has finished."""
        task = self._tag_tasks.get(uri)
        return task.result() if task and task.done() else None

    def pin_loudness(self, entry: QueueEntry | None) -> None:
        if entry is None:
            self._pinned_lufs = {}
        elif self.get_tags(entry.uri) is not None:
            as_album = self._albums.is_in_album(entry)
            self._pinned_lufs = {self._get_key(entry, as_album): self._get_lufs(entry, as_album)}

    def compute_gain_db(self, entry: QueueEntry, mode: str | None = None, as_album: bool | None = None) -> float:
        """Return the gain that remains after MPD's own in the ReplayGain `mode` (default: the current one)."""
        snapshot, tags = self._tracker.snapshot, self.get_tags(entry.uri)
        lufs = self._get_lufs(entry, self._albums.is_in_album(entry) if as_album is None else as_album)
        if tags is None:  # the lower of the gains for an untagged and a tagged song
            return min(REPLAY_GAIN_LUFS - lufs, 0.0)
        applied_db = tags.get_applied_gain_db(mode or snapshot.replay_gain_mode, snapshot.random)
        return min(REPLAY_GAIN_LUFS - lufs - applied_db, MAX_GAIN_DB)

    def _get_key(self, entry: QueueEntry, as_album: bool) -> int | str:
        return (as_album and self._albums.get_album_hash(entry.uri)) or entry.uri

    def _get_lufs(self, entry: QueueEntry, as_album: bool) -> float:
        if (key := self._get_key(entry, as_album)) in self._pinned_lufs:
            return self._pinned_lufs[key]
        tags, library = self.get_tags(entry.uri) or ReplayGainTags(), self._library_manager.library
        if key != entry.uri:
            tag, indices = tags.album, self._albums.get_track_indices(entry.uri)
        else:
            tag, indices = tags.track or tags.album, [library.index[entry.uri]] if entry.uri in library else []
        if tag:
            return tag.lufs
        lufs = library.get_numeric_column("loudness")[indices].astype(float)
        if not (is_known := np.abs(lufs) < 100).any():
            return DEFAULT_MUSIC_LUFS
        durations_s = np.fmax(library.get_numeric_column("duration")[indices][is_known], 1)
        power = np.average(10 ** (lufs[is_known] / 10), weights=durations_s)
        return 10 * math.log10(power) + DUAL_MONO_GAIN_DB * entry.audio_format.endswith(":1")

    async def _read_tags(self, uri: str) -> ReplayGainTags:
        tags, address, directory = ReplayGainTags(), self._tracker.client.address, self._get_music_directory()
        with suppress(PatsError):  # MPD's outage is reported elsewhere
            tags = await run_in_thread(lambda: read_replay_gain_tags(address, uri, directory))
        for listener in self.load_listeners:
            listener()
        return tags
