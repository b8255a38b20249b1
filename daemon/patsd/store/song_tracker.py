"""Runs move detection, and defers it while the store cannot be written."""

import logging
from collections import deque
from functools import partial

from patsd.library import Library
from patsd.library.mpd_index import MpdIndex
from patsd.store.database import Database, StoreError
from patsd.store.move_detection import reconcile_songs
from patsd.store.successors import link_successors

log = logging.getLogger(__name__)


class SongTracker:
    """A deferred update runs before the next transaction, in that thread, so no write uses an outdated URI."""

    def __init__(self, database: Database) -> None:
        self.is_deferred = False
        self.move_count = 0
        """The number of URIs that have gained or lost stored data since the start."""
        self._database = database
        self._reconciled_library: Library | None = None
        self._changed_uris: deque[str] = deque()

    @property
    def has_changed_uris(self) -> bool:
        return bool(self._changed_uris)

    def pop_changed_uris(self) -> list[str]:
        """Return the URIs whose stored data has changed through a move or a successor since the previous call."""
        return [self._changed_uris.popleft() for _ in range(len(self._changed_uris))]

    def track_songs(self, listing: MpdIndex, cached_listing: MpdIndex) -> None:
        if listing.library is not self._reconciled_library or self.is_deferred:
            self._run_update(listing, cached_listing)

    def link_successors(self) -> None:
        """Call after new fingerprints were stored."""
        if not self.is_deferred:
            self._run_update()

    def _run_update(self, *listings: MpdIndex) -> None:
        try:
            self._database.run_ordered_write(partial(self._update_songs, *listings))
        except StoreError as error:  # a full disk must not prevent the library from loading
            if not self.is_deferred:
                log.warning("changes to the library are not stored yet: %s", error)
            self.is_deferred = True

    def _update_songs(self, *listings: MpdIndex) -> None:
        with self._database.begin_transaction(durable=False) as connection:
            changed_uris = reconcile_songs(connection, *listings) if listings else set()
            changed_uris |= link_successors(connection)
        self.move_count += len(changed_uris)
        self._changed_uris.extend(changed_uris)
        if listings:
            self._reconciled_library = listings[0].library
        self.is_deferred = False
