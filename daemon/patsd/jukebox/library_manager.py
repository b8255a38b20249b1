"""Publishes immutable library snapshots, which are rebuilt in a thread when MPD's database or the store changes."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

import numpy as np
import psutil

from pats_protocol.errors import PatsError, describe_error
from pats_protocol.messages import LibraryCounts
from patsd.audio import FEATURES_VERSION
from patsd.engine import Curator
from patsd.jukebox.library_loader import LibraryLoader
from patsd.jukebox.tasks import run_in_thread
from patsd.library import Library
from patsd.library.mpd_index import MpdIndex
from patsd.library.query.browse import Browser
from patsd.library.query.search import SearchIndex
from patsd.player.address import MpdAddress
from patsd.player.connection import MpdClient, MpdUnavailableError
from patsd.player.queries import list_songs
from patsd.store.database import Database

LISTING_TIMEOUT_S = 60.0
RETRY_DELAY_S = 5.0
FIRST_SCAN_TIMEOUT_S = 8.0
"""After this time, MPD's first scan is published while incomplete: a large library can take an hour."""
SYNC_DEBOUNCE_S = 0.2
"""A rescan ends with several idle events, which share one listing."""
MIN_BATCH_DELAY_S = 1.0
MAX_BACKGROUND_CPU_FRACTION = 0.01
"""Scheduled rebuilds, such as those for new audio features, are batched to stay below this fraction of one core."""

log = logging.getLogger(__name__)


class LibrarySnapshot(NamedTuple):
    """A library and the indices over it. Only the `curator`'s contexts and swarm have mutable state."""

    library: Library
    curator: Curator
    search: SearchIndex
    browser: Browser
    mpd_index: MpdIndex
    counts: LibraryCounts


def build_snapshot(loader: LibraryLoader) -> LibrarySnapshot:
    library = loader.load_library()
    analysed_count = int(np.count_nonzero(library.get_numeric_column("_features_version") == FEATURES_VERSION))
    counts = LibraryCounts(len(library), analysed_count, int(np.count_nonzero(library.get_known_mask("_failure"))))
    return LibrarySnapshot(library, Curator(library), SearchIndex(library), Browser(library), loader.mpd_index, counts)


class LibraryManager:
    """The current snapshot serves requests while the next one is built. Changes made meanwhile share one rebuild."""

    def __init__(self, address: MpdAddress, database: Database, on_snapshot: Callable[[], None]) -> None:
        self.snapshot_listeners = [on_snapshot]
        self._address = address
        self._database, self._loader = database, LibraryLoader(database)
        self._snapshot: LibrarySnapshot | None = None
        self._wakeup, self._idle = asyncio.Event(), asyncio.Event()
        self._published_move_count = 0
        self._needs_sync = self._force_listing = self._needs_rebuild = False
        self._first_scan_start_s: float | None = None
        self._rebuild_waiters: list[asyncio.Future[None]] = []
        self._rebuild_timer: asyncio.TimerHandle | None = None
        self._retry_timer: asyncio.TimerHandle | None = None
        self._batch_delay_s = MIN_BATCH_DELAY_S
        self._error_message: str | None = None

    @property
    def is_loaded(self) -> bool:
        return self._snapshot is not None

    @property
    def snapshot(self) -> LibrarySnapshot:
        if self._snapshot is None:
            raise PatsError(
                self._error_message or "the library is still being read; try again in a moment", "not_ready"
            )
        return self._snapshot

    @property
    def library(self) -> Library:
        """The current snapshot's library, or an empty one before the first snapshot."""
        return self._snapshot.library if self._snapshot else Library()

    def get_counts(self) -> LibraryCounts:
        return self._snapshot.counts if self._snapshot else LibraryCounts(songs=0, analysed=0)

    def request_mpd_sync(self, force: bool = True) -> None:
        """List MPD's database again. Without `force`, only if MPD's statistics have changed."""
        self._needs_sync, self._force_listing = True, self._force_listing or force
        self._wakeup.set()

    def schedule_rebuild(self) -> None:
        """Rebuild after a delay, so that further changes to the store are batched."""
        if self._rebuild_timer is None:
            self._rebuild_timer = asyncio.get_running_loop().call_later(self._batch_delay_s, self._request_rebuild)

    async def rebuild_snapshot(self) -> None:
        """Return when the snapshot includes the store's current contents, or when the rebuild has failed."""
        self._rebuild_waiters.append(waiter := asyncio.get_running_loop().create_future())
        self._request_rebuild()
        await waiter

    async def wait_for_moves(self) -> None:
        """If the store has URIs of moved files that the snapshot lacks, wait for the rebuild in progress."""
        if self._loader.song_tracker.move_count != self._published_move_count:
            await self._idle.wait()

    async def run(self) -> None:
        while True:
            await self._wakeup.wait()
            self._wakeup.clear()
            self._idle.clear()
            waiters, self._rebuild_waiters = self._rebuild_waiters, []
            try:
                if self._needs_sync:
                    await self._sync_with_mpd()
                if self._needs_rebuild:
                    self._needs_rebuild = False
                    await self._publish_snapshot()
                    await run_in_thread(psutil.heap_trim)  # returns the previous snapshot's memory to the system
            except Exception as error:  # the previous snapshot remains valid
                self._record_error(error)
                asyncio.get_running_loop().call_later(RETRY_DELAY_S, self._request_rebuild)
            if self._loader.song_tracker.is_deferred:
                if self._retry_timer:
                    self._retry_timer.cancel()
                self._retry_timer = asyncio.get_running_loop().call_later(RETRY_DELAY_S, self.request_mpd_sync, False)
            self._idle.set()
            for waiter in waiters:
                if not waiter.cancelled():
                    waiter.set_result(None)

    def _request_rebuild(self) -> None:
        if self._rebuild_timer:
            self._rebuild_timer.cancel()
        self._rebuild_timer, self._needs_rebuild = None, True
        self._wakeup.set()

    async def _sync_with_mpd(self) -> None:
        if self.is_loaded:
            await asyncio.sleep(SYNC_DEBOUNCE_S)
        force, self._needs_sync, self._force_listing = self._force_listing, False, False
        loop, had_songs = asyncio.get_running_loop(), await run_in_thread(lambda: bool(self._loader.mpd_index.library))
        try:
            has_changed, is_scanning = await run_in_thread(lambda: self._fetch_listing(force))
        except PatsError as error:
            self._record_error(error)
            loop.call_later(RETRY_DELAY_S, self.request_mpd_sync, force)
            return
        if not is_scanning:
            self._first_scan_start_s = None
        elif self._first_scan_start_s is None and not had_songs:
            self._first_scan_start_s = loop.time()
        if self._first_scan_start_s is not None:
            loop.call_later(self._batch_delay_s, self.request_mpd_sync, False)
            has_timed_out = loop.time() - self._first_scan_start_s >= FIRST_SCAN_TIMEOUT_S
            if not self.is_loaded and not (has_timed_out and self._loader.mpd_index.library):
                return
        self._needs_rebuild |= has_changed or not self.is_loaded

    def _fetch_listing(self, force: bool) -> tuple[bool, bool]:
        """Update the loader's index. Return whether any song has changed and whether MPD is still scanning."""
        with closing(MpdClient(self._address, LISTING_TIMEOUT_S)) as mpd:
            status, stats = mpd.run_command_list([("status",), ("stats",)])
            key = f"{self._address} {stats.get('db_update')} {stats.get('songs')} {stats.get('db_playtime')}"
            is_scanning = "updating_db" in status
            if key == self._loader.mpd_index.key and not force:
                return self._loader.confirm_mpd_index(), is_scanning
            # A listing taken during a scan is inconsistent, so it gets no key.
            return self._loader.update_mpd_index(list_songs(mpd), "" if is_scanning else key), is_scanning

    async def _publish_snapshot(self) -> None:
        previous = self._snapshot
        snapshot, cpu_time_s = await run_in_thread(self._build_next_snapshot)
        if previous:
            snapshot.curator.inherit_state(previous.curator)
            self._batch_delay_s = max(MIN_BATCH_DELAY_S, cpu_time_s / MAX_BACKGROUND_CPU_FRACTION)
        if not previous or len(previous.library) != len(snapshot.library):
            log.info("library: %s songs", f"{len(snapshot.library):,}")
        self._snapshot, self._error_message = snapshot, None
        self._published_move_count = self._loader.song_tracker.move_count
        for listener in self.snapshot_listeners:
            listener()

    def _build_next_snapshot(self) -> tuple[LibrarySnapshot, float]:
        """Return the snapshot and the CPU time of the build, in seconds."""
        start_s = time.thread_time()
        with self._database.verify_on_error():
            snapshot = build_snapshot(self._loader)
        cpu_time_s = time.thread_time() - start_s
        if snapshot.library and not self.library:  # compile or load the numba kernels off the event loop
            snapshot.curator.step_swarm(1)
            snapshot.curator.playlist(snapshot.library.uris[0])
        return snapshot, cpu_time_s

    def _record_error(self, error: Exception) -> None:
        cause = describe_error(error) if isinstance(error, PatsError | OSError) else "an internal error; see the log"
        message = f"could not read the library: {cause}"
        if message != self._error_message and not isinstance(error, MpdUnavailableError):
            log.warning("%s", message, exc_info=not isinstance(error, PatsError))
        self._error_message = message
