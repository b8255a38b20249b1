"""One pass of audio analysis over the songs that need it. Each result is stored as it arrives."""

import logging
import os
import random
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from pathlib import Path
from threading import Event

import numpy as np

from patsd.audio import FEATURES_VERSION
from patsd.audio.analysis_result import AnalysisResult
from patsd.audio.worker_pool import analyse_files
from patsd.library.merge import select_file_only_tags
from patsd.library.mpd_index import MpdIndex
from patsd.player.encoding import uri_to_path
from patsd.store.analysis_results import AnalysisResultStore
from patsd.store.database import Database

DISK_STALL_THRESHOLD_S = 10.0

type UriStack = dict[str, None]
"""An ordered set; the last URI is analysed first."""

log = logging.getLogger(__name__)


class AnalysisPass:
    """Blocks the calling thread, and decodes in a worker process."""

    def __init__(
        self,
        music_directory: Path,
        mpd_index: MpdIndex,
        get_priority_uris: Callable[[], list[str]],
        internal_errors: dict[str, str] | None = None,
    ) -> None:
        """`internal_errors` collects, by URI, failures that are bugs in patsd. Those songs are then skipped."""
        self.stop_event = Event()
        self.result_count = self.unavailable_count = 0
        self.failed_uris: set[str] = set()
        self._music_directory, self._mpd_index, self._get_priority_uris = music_directory, mpd_index, get_priority_uris
        self._internal_errors = {} if internal_errors is None else internal_errors
        self._current_uri = ""

    def analyse_songs(
        self, database: Database, on_result: Callable[[], object], uris: Collection[str] | None = None
    ) -> None:
        store = AnalysisResultStore(database)
        fingerprint_uris, analysis_uris = self._find_pending_uris(store, uris)
        # A fingerprint costs 2% of an analysis, and often identifies audio whose features are stored.
        for compute_features, pending in ((False, fingerprint_uris), (True, analysis_uris)):
            paths = self._iter_paths(pending, AnalysisResultStore(database))
            with closing(analyse_files(paths, compute_features=compute_features, stop=self.stop_event)) as results:
                for result in filter(self._is_conclusive, results):
                    if not self._save_result(store, result):
                        analysis_uris[self._current_uri] = None
                    self.result_count += 1
                    on_result()

    def embed_songs(
        self, database: Database, on_result: Callable[[], object], uris: list[str], model_directory: Path
    ) -> None:
        """Analyse `uris` again, with the model. A song that fails keeps its descriptors, and joins `failed_uris`."""
        pending = dict.fromkeys(random.sample(uris, len(uris)))
        store = AnalysisResultStore(database)
        paths = self._iter_paths(pending, store)
        with closing(analyse_files(paths, model_directory=model_directory, stop=self.stop_event)) as results:
            for result in filter(self._is_conclusive, results):
                if result.features and result.features.embedding:
                    self._save_result(store, result)
                    self.result_count += 1
                    on_result()
                else:
                    log.info("%r has no embedding: %s", self._current_uri, result.failure or "the model is missing")
                    self.failed_uris.add(self._current_uri)

    def _is_conclusive(self, result: AnalysisResult) -> bool:
        """A failure is stored only if the file itself caused it."""
        if result.is_internal_error and result.failure:
            if result.failure not in self._internal_errors.values():
                log.warning("%r %s; it is tried again after a restart", self._current_uri, result.failure)
            self._internal_errors[self._current_uri] = sys.intern(result.failure)
            return False
        if result.is_retryable or (result.failure and _is_disk_stalled(result.path)):
            log.debug("%r %s", self._current_uri, result.failure)
            self.unavailable_count += 1
            return False
        return True

    def _find_pending_uris(self, store: AnalysisResultStore, uris: Collection[str] | None) -> tuple[UriStack, UriStack]:
        """Return the songs to fingerprint and those to analyse, among `uris` or all."""
        library, digests = self._mpd_index.library, self._mpd_index.metadata_digests
        is_new = np.full(len(library), uris is None)
        is_new[[library.index[uri] for uri in uris or () if uri in library]] = True
        changed_indices, outdated_indices = [], []
        for record in store.iter_records(uris):
            if (index := library.index.get(record.uri)) is not None:
                is_new[index] = False
                if record.metadata_digest != digests.item(index):
                    changed_indices.append(index)
                elif record.version != FEATURES_VERSION:
                    outdated_indices.append(index)
        (changed_indices if store.has_missing_files() else outdated_indices).extend(np.flatnonzero(is_new).tolist())
        random.shuffle(outdated_indices)  # so that a partial analysis covers all artists evenly
        return {library.uris[i]: None for i in changed_indices}, {library.uris[i]: None for i in outdated_indices}

    def _iter_paths(self, pending: UriStack, store: AnalysisResultStore) -> Iterator[Path]:
        """Yield queued songs first, then those with verdicts. The single worker requests one path at a time."""
        while pending and not self.stop_event.is_set():
            for uri in (*store.poll_new_verdict_uris(), *reversed(self._get_priority_uris())):
                if uri in pending:
                    pending[uri] = pending.pop(uri)
            self._current_uri, _ = pending.popitem()
            path = uri_to_path(self._current_uri)
            if path.is_absolute() or ".." in path.parts or self._current_uri in self._internal_errors:
                continue
            if os.access(_get_container_path(self._music_directory / path), os.R_OK):
                yield self._music_directory / path
            else:
                self.unavailable_count += 1

    def _save_result(self, store: AnalysisResultStore, result: AnalysisResult) -> bool:
        """Return True if the song needs no further analysis."""
        uri, library = self._current_uri, self._mpd_index.library
        if result.failure:
            log.info("%r %s", uri, result.failure)
        digest = int(self._mpd_index.metadata_digests[library.index[uri]])
        return store.save_result(uri, digest, result, select_file_only_tags(result.tags, library[uri].attributes))


def _get_container_path(path: Path) -> Path:
    """Return the CUE sheet for one of its tracks, and otherwise `path`."""
    return path.parent if path.parent.suffix.lower() == ".cue" else path


def _is_disk_stalled(path: Path) -> bool:
    """Return whether reading the file fails or blocks, in which case its content did not cause the failure."""
    started_at = time.monotonic()
    try:
        with (path if path.is_file() else _get_container_path(path)).open("rb") as file:
            file.read(1)
            file.seek(file.seek(0, os.SEEK_END) // 2)
            file.read(1)
    except OSError:
        return True
    return time.monotonic() - started_at > DISK_STALL_THRESHOLD_S
