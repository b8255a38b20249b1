"""A background job that looks songs up on MusicBrainz. It runs only on request."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from threading import Event

from pats_protocol.errors import PatsError
from patsd.jukebox.library_manager import LibraryManager
from patsd.jukebox.tasks import run_in_thread, spawn_task
from patsd.library.metadata.musicbrainz import MusicBrainzClient
from patsd.library.metadata.recording_matcher import build_lookup_key, look_up_song
from patsd.store.attributes import write_rows
from patsd.store.database import Database
from patsd.store.lookup_cache import LookupCache

log = logging.getLogger(__name__)


class LookupJob:
    """Starts on construction."""

    def __init__(
        self, database: Database, library_manager: LibraryManager, uris: Sequence[str], server_url: str, contact: str
    ) -> None:
        self.stop_event = Event()
        self.song_count = len(uris)
        self.status_counts: Counter[str] = Counter(found=0, doubtful=0, unknown=0)
        self.error: PatsError | None = None
        self._database, self._library_manager = database, library_manager
        self._client = MusicBrainzClient(contact, server_url, self.stop_event)
        self.task = spawn_task(self._run_job(uris))

    async def _run_job(self, uris: Sequence[str]) -> None:
        loop, schedule_rebuild = asyncio.get_running_loop(), self._library_manager.schedule_rebuild
        try:
            await run_in_thread(lambda: self._look_up_songs(uris, lambda: loop.call_soon_threadsafe(schedule_rebuild)))
        except PatsError as error:
            if not self.stop_event.is_set():
                self.error = error
                log.warning("%s", error)
        if self.status_counts["found"]:
            await self._library_manager.rebuild_snapshot()

    def _look_up_songs(self, uris: Sequence[str], on_row_written: Callable[[], object]) -> None:
        cache = LookupCache(self._database)
        for uri in uris:
            if self.stop_event.is_set():
                return
            if uri not in (library := self._library_manager.library):
                self.status_counts["unknown"] += 1
                continue
            if not (result := cache.load_result(key := build_lookup_key(library[uri]))):
                cache.save_result(key, *(result := look_up_song(self._client, library[uri])))
            status, row = result
            if status == "found":
                with self._database.begin_transaction(durable=False) as connection:
                    write_rows(connection, "lookup", [(uri, row)])
                on_row_written()
            self.status_counts[status] += 1
