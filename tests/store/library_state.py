"""A store and a library loader, driven by listings that the test supplies instead of MPD."""

import resource
from contextlib import contextmanager

from patsd.audio.analysis_result import AnalysisResult
from patsd.engine import Signal
from patsd.jukebox.library_loader import LibraryLoader
from patsd.store.analysis_results import AnalysisResultStore
from patsd.store.attributes import update_rows
from patsd.store.history import HistoryStore
from patsd.store.recovery import open_store
from patsd.store.restrictions import RestrictionStore

CONTEXT = "dinner"


def build_entry(uri, title, modified="2020"):
    return {"file": uri, "duration": "100.5", "last-modified": modified} | ({"title": title} if title else {})


@contextmanager
def fail_disk_writes():
    """Every write to a file fails, as on a full disk, but with EFBIG. Python ignores SIGXFSZ."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


class LibraryState:
    def __init__(self, directory):
        self.directory = directory
        self.open()
        if not self.history.find_context(CONTEXT):
            self.history.add_context(CONTEXT)

    def open(self):
        self.database = database = open_store(self.directory)
        self.history, self.restrictions = HistoryStore(database), RestrictionStore(database)
        self.results, self.loader = AnalysisResultStore(database), LibraryLoader(database)

    def close(self):
        self.database.close()

    def restart(self):
        self.close()
        self.open()

    @property
    def library(self):
        return self.loader.load_library()

    def scan_entries(self, *entries):
        self.loader.update_mpd_index(entries, "key")
        return self.library

    def add_user_data(self, uri, note="mine", context=CONTEXT):
        """Like, edit and ban the song."""
        self.history.add_feedback_batch(context, [Signal(uri, "liked")], is_picked=False)
        with self.database.begin_transaction() as connection:
            update_rows(connection, "edit", {uri: {"note": (note,)}})
        self.restrictions.set_ban("song", uri, lift=False)

    def save_fingerprint(self, uri, fingerprint):
        digest = self.loader.mpd_index.get_metadata_digest(uri)
        return self.results.save_result(uri, digest, AnalysisResult(uri, fingerprint=fingerprint), {})

    def get_notes(self):
        """Return the edited notes by URI, and assert that the verdicts and bans cover the same songs."""
        library = self.library
        notes = {song.uri: song.get_text("note") for song in library if song.get_text("note")}
        liked_uris = {uri for context in self.history.list_contexts() for uri in self.history.get_verdicts(context)}
        assert {uri for uri in liked_uris if uri in library} == set(notes)
        assert {uri for uri in self.restrictions.load_bans()["songs"] if uri in library} == set(notes)
        return notes
