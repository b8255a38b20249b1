"""Schedules the background audio analysis of the library."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Event

import numpy as np

from pats_protocol.errors import PatsError
from patsd.audio import FEATURES_VERSION
from patsd.audio.embedding.installation import install_model, is_model_installed
from patsd.jukebox.analysis_pass import AnalysisPass
from patsd.jukebox.library_manager import LibraryManager
from patsd.jukebox.playback_tracker import PlaybackTracker
from patsd.jukebox.tasks import run_in_thread, spawn_task
from patsd.library.mpd_index import MpdIndex
from patsd.player.queries import get_music_directory
from patsd.store.database import Database

MIN_RETRY_S, MAX_RETRY_S = 15.0, 3600.0
PRIORITY_ENTRY_COUNT = 20
SHUTDOWN_TIMEOUT_S = 3.0  # a pass may be blocked on an unresponsive disk

log = logging.getLogger(__name__)


class AnalysisScheduler:
    """Runs one `AnalysisPass` at a time, for descriptors and then for embeddings. Restarts when MPD's songs change."""

    def __init__(
        self,
        database: Database,
        library_manager: LibraryManager,
        tracker: PlaybackTracker,
        music_directory: Path | None,
        model_directory: Path | None,
    ) -> None:
        """Without a `model_directory`, no embeddings are computed."""
        self.music_directory = music_directory
        """As configured, or as MPD last reported it. None if unknown."""
        self._is_configured = music_directory is not None
        self._database, self._library_manager, self._tracker = database, library_manager, tracker
        self._wake_event, self._stop_event = asyncio.Event(), Event()
        self._mpd_index: MpdIndex | None = None
        self._candidate_uris: set[str] | None = None
        """The only songs that may need analysis; None means any."""
        self._last_message: str | None = None
        self._internal_errors: dict[str, str] = {}
        self._model_directory = model_directory
        self._download_task: asyncio.Task[None] | None = None
        self._failed_embedding_uris: set[str] = set()
        library_manager.snapshot_listeners.append(self._on_library_snapshot)

    def restart_pass(self, uris: Iterable[str] | None = None) -> None:
        """Check `uris` again, or with None all songs."""
        candidates = self._candidate_uris
        self._candidate_uris = None if uris is None or candidates is None else candidates.union(uris)
        self._wake_event.set()
        self._stop_event.set()

    async def run_passes(self) -> None:
        retry_s: float | None = None
        try:
            while True:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._wake_event.wait(), retry_s)
                self._wake_event.clear()
                try:
                    is_complete = await self._analyse_library()
                except Exception as error:  # playback continues without analysis
                    log.warning("analysis postponed: %s", error, exc_info=not isinstance(error, PatsError | OSError))
                    is_complete = False
                retry_s = None if is_complete else min(2 * retry_s, MAX_RETRY_S) if retry_s else MIN_RETRY_S
        finally:
            self._stop_event.set()
            if self._download_task:
                self._download_task.cancel()

    def _on_library_snapshot(self) -> None:
        previous, self._mpd_index = self._mpd_index, self._library_manager.snapshot.mpd_index
        if previous is None:
            self.restart_pass()
        elif previous.library is not self._mpd_index.library:
            self.restart_pass(self._mpd_index.find_changed_uris(previous))

    async def _analyse_library(self) -> bool:
        """Return False if some files were unavailable."""
        if not self._is_configured:
            self.music_directory = await run_in_thread(lambda: get_music_directory(self._tracker.client.address))
        if (directory := self.music_directory) is None:
            self._log_once("songs are not analysed, since MPD does not say where its files are; --music does")
            return True
        has_all_descriptors = await self._compute_descriptors(directory)
        return await self._compute_embeddings(directory) and has_all_descriptors

    async def _compute_descriptors(self, directory: Path) -> bool:
        current = self._create_pass(directory)
        await self._run_pass(current, partial(current.analyse_songs, uris=self._candidate_uris))
        if not (current.stop_event.is_set() or current.unavailable_count):
            self._candidate_uris = set()
        if (current.result_count or current.unavailable_count) and not current.stop_event.is_set():
            counts, unavailable_count = self._library_manager.get_counts(), current.unavailable_count
            suffix = f"; {unavailable_count:,} cannot be read in {directory} for now" if unavailable_count else ""
            self._log_once(f"analysed: {counts.analysed:,} of {counts.songs:,} songs{suffix}")
        return not current.unavailable_count

    async def _compute_embeddings(self, directory: Path) -> bool:
        if (model_directory := self._model_directory) is None or not (uris := self._find_unembedded_uris()):
            return True
        if not await run_in_thread(lambda: is_model_installed(model_directory)):
            if not self._download_task or self._download_task.done():
                self._download_task = spawn_task(self._download_model(model_directory))
            return True
        if self._wake_event.is_set():  # new songs get their descriptors first
            return True
        current = self._create_pass(directory)
        await self._run_pass(current, partial(current.embed_songs, uris=uris, model_directory=model_directory))
        self._failed_embedding_uris |= current.failed_uris
        if current.result_count and not current.stop_event.is_set():
            known_mask = self._library_manager.library.get_embeddings().known_mask
            log.info("%s", f"embedded: {known_mask.sum():,} of {len(known_mask):,} songs")
        return not current.unavailable_count

    def _find_unembedded_uris(self) -> list[str]:
        library = self._library_manager.library
        is_analysed = library.get_numeric_column("_features_version") == FEATURES_VERSION
        indices = np.flatnonzero(is_analysed & ~library.get_embeddings().known_mask).tolist()
        return [uri for index in indices if (uri := library.uris[index]) not in self._failed_embedding_uris]

    async def _download_model(self, model_directory: Path) -> None:
        """Runs beside the passes, so that a slow network does not delay the descriptors of new songs."""
        retry_s = MIN_RETRY_S
        while True:
            try:
                await run_in_thread(lambda: install_model(model_directory))
            except PatsError as error:
                level = logging.WARNING if retry_s == MIN_RETRY_S else logging.DEBUG
                log.log(level, "%s; songs are analysed without it until a later attempt succeeds", error)
                await asyncio.sleep(retry_s := min(4 * retry_s, MAX_RETRY_S))
            else:
                return self._wake_event.set()

    def _create_pass(self, directory: Path) -> AnalysisPass:
        mpd_index = self._library_manager.snapshot.mpd_index
        current = AnalysisPass(directory, mpd_index, self._get_queued_uris, self._internal_errors)
        self._stop_event = current.stop_event
        return current

    async def _run_pass(self, current: AnalysisPass, run: Callable[[Database, Callable[[], object]], None]) -> None:
        """Call `run`, a method of `current`, in a thread. Return when the snapshot includes its results."""
        on_result = partial(asyncio.get_running_loop().call_soon_threadsafe, self._library_manager.schedule_rebuild)
        task = asyncio.create_task(run_in_thread(partial(run, self._database, on_result)))
        try:
            await asyncio.shield(task)
        except asyncio.CancelledError:
            current.stop_event.set()
            await asyncio.wait([task], timeout=SHUTDOWN_TIMEOUT_S)  # otherwise the worker briefly outlives the daemon
            raise
        if current.result_count:
            await self._library_manager.rebuild_snapshot()

    def _log_once(self, message: str) -> None:
        if message != self._last_message:
            log.info("%s", message)
        self._last_message = message

    def _get_queued_uris(self) -> list[str]:
        snapshot = self._tracker.snapshot  # immutable, so the pass's thread may read it
        start = snapshot.positions[snapshot.current.id] if snapshot.current else 0
        return [entry.uri for entry in snapshot.queue[start : start + PRIORITY_ENTRY_COUNT]]
