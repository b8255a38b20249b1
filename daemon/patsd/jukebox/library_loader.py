"""Loads the library by merging MPD's listing with the stored attributes. All methods block."""

import logging
from collections.abc import Iterable
from functools import cached_property

from pats_protocol.errors import describe_error
from patsd.library import Library
from patsd.library.merge import SOURCE_PRIORITY, Layers, Source, merge_columns, replace_songs
from patsd.library.metadata.derived import add_derived_attributes
from patsd.library.metadata.tags import Tags
from patsd.library.mpd_index import MpdIndex
from patsd.store.attributes import read_changed_uris, read_layers
from patsd.store.database import Database
from patsd.store.song_tracker import SongTracker

MPD_INDEX_FILE_NAME = "listing.cache"

log = logging.getLogger(__name__)


def merge_layers(layers: Layers) -> Library:
    """Return the songs of the `mpd` layer, with the attributes of all `layers` and the derived attributes."""
    ordered_layers = [layers[source] for source in SOURCE_PRIORITY if source in layers]
    return add_derived_attributes(merge_columns(layers["mpd"].index, ordered_layers))


class LibraryLoader:
    """Caches one immutable layer per source, so that each stored row is read once. Not thread-safe."""

    def __init__(self, database: Database) -> None:
        self._database, self.song_tracker = database, SongTracker(database)
        self._stored_layers: Layers = {}
        # The listing and the last `attributes` row that `_stored_layers` reflects.
        self._loaded_index, self._loaded_row_id = MpdIndex(), 0

    @cached_property
    def mpd_index(self) -> MpdIndex:
        """Initially the index that the previous process saved."""
        return self._saved_index

    @cached_property
    def _saved_index(self) -> MpdIndex:
        return MpdIndex.load(self._database.path.with_name(MPD_INDEX_FILE_NAME))

    def update_mpd_index(self, entries: Iterable[Tags], key: str) -> bool:
        """Apply MPD's complete listing `entries` and detect moved files. Return whether any song has changed."""
        previous = self.mpd_index
        self.mpd_index = previous.apply_listing(entries, key)
        return self.confirm_mpd_index() or self.mpd_index.library is not previous.library

    def confirm_mpd_index(self) -> bool:
        """Call when `mpd_index` is known to equal MPD's database. Return whether any stored data has changed URI."""
        self.song_tracker.track_songs(current := self.mpd_index, saved := self._saved_index)
        if not self.song_tracker.is_deferred and (current.library is not saved.library or current.key != saved.key):
            try:
                current.save(self._database.path.with_name(MPD_INDEX_FILE_NAME))
                self._saved_index = current
            except OSError as error:
                log.warning("could not save the listing cache: %s", describe_error(error))
        return self.song_tracker.has_changed_uris

    def load_library(self) -> Library:
        """Return a new library for the current `mpd_index` and store."""
        mpd_layer = self.mpd_index.library
        self.song_tracker.link_successors()
        stored_uris, row_id = read_changed_uris(self._database, self._loaded_row_id)
        changed_uris = stored_uris.union(
            self.song_tracker.pop_changed_uris(), self.mpd_index.find_changed_uris(self._loaded_index)
        )
        changed_songs = Library.from_uris(filter(changed_uris.__contains__, mpd_layer.uris))
        updates = read_layers(self._database, changed_songs)
        layers: dict[Source, Library] = {}
        for source in {*self._stored_layers, *updates} - {"mpd"}:
            # For a source without rows in `updates`, the empty rows of `changed_songs` clear the previous values.
            previous_layer = self._stored_layers.get(source, Library())
            layers[source] = replace_songs(mpd_layer.index, previous_layer, updates.get(source, changed_songs))
        self._stored_layers, self._loaded_index, self._loaded_row_id = layers, self.mpd_index, row_id
        return merge_layers({**layers, "mpd": mpd_layer})
