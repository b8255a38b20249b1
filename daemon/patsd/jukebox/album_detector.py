"""Detects queue entries that play as part of an album: consecutive tracks, whoever queued them."""

from functools import lru_cache

import numpy as np

from patsd.jukebox.library_manager import LibraryManager
from patsd.jukebox.playback_tracker import PlaybackTracker, PlayerChange
from patsd.jukebox.radio import Radio
from patsd.library.grouping.albums import get_album_hashes
from patsd.library.grouping.discs import sort_by_album_order
from patsd.player.snapshot import PlayerSnapshot, QueueEntry


class AlbumDetector:
    """Construct it before the other listeners of `tracker`, which read its result."""

    def __init__(self, tracker: PlaybackTracker, radio: Radio, library_manager: LibraryManager) -> None:
        self._radio, self._library_manager = radio, library_manager
        self._album_entry_ids: set[int] = set()
        self._list_tracks = lru_cache(maxsize=8)(self._sort_tracks)
        library_manager.snapshot_listeners.append(self._list_tracks.cache_clear)
        tracker.poll_listeners.append(self._update_entries)

    def is_in_album(self, entry: QueueEntry) -> bool:
        """Valid for the current (else the first) and the next entry of the last poll."""
        return entry.id in self._album_entry_ids

    def get_album_hash(self, uri: str) -> int:
        """Return 0 for a song without an album, or outside the library."""
        library = self._library_manager.library
        return int(get_album_hashes(library)[library.index[uri]]) if uri in library else 0

    def get_track_indices(self, uri: str) -> list[int]:
        """Return the song indices of the album of `uri`, in track order."""
        return self._list_tracks(album_hash) if (album_hash := self.get_album_hash(uri)) else []

    async def _update_entries(self, change: PlayerChange) -> None:
        snapshot = change.after
        current = snapshot.current or next(iter(snapshot.queue), None)  # what `play` would start
        following = snapshot.get_entry(snapshot.next_id)
        ids = {entry.id for entry in (current, following) if entry and self._has_adjacent_track(snapshot, entry)}
        if current and following and self._is_consecutive(current.uri, following.uri):
            ids |= {current.id, following.id}
        # The previous track may have been consumed, and the next one may not be queued yet.
        route = self._radio.route[:1] if self._radio.mode != "off" else []
        if current and (self.is_in_album(current) or any(self._is_consecutive(current.uri, uri) for uri in route)):
            ids.add(current.id)
        self._album_entry_ids = ids

    def _has_adjacent_track(self, snapshot: PlayerSnapshot, entry: QueueEntry) -> bool:
        position = snapshot.positions[entry.id]
        uris = [neighbor.uri for neighbor in snapshot.queue[max(position - 1, 0) : position + 2]]
        return not snapshot.random and any(map(self._is_consecutive, uris[:-1], uris[1:], strict=True))

    def _is_consecutive(self, uri: str, next_uri: str) -> bool:
        if not 0 != self.get_album_hash(uri) == self.get_album_hash(next_uri):
            return False
        tracks, index = self.get_track_indices(uri), self._library_manager.library.index
        return tracks.index(index[next_uri]) == tracks.index(index[uri]) + 1

    def _sort_tracks(self, album_hash: int) -> list[int]:
        library = self._library_manager.library
        indices = np.flatnonzero(get_album_hashes(library) == album_hash).astype(np.int32)
        return list(sort_by_album_order(library, indices).tolist())
