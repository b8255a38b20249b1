"""Derives `ensemble_size`, `live` and `standard` from other attributes."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from patsd.library.columns import CategoricalColumn, build_indptr
from patsd.library.grouping.artists import get_artist_name_hashes
from patsd.library.grouping.titles import get_generic_title_mask, get_title_hashes
from patsd.library.hashing import combine_hashes, factorize_hashes
from patsd.library.library import Library, memoize_by_columns
from patsd.library.merge import merge_columns
from patsd.library.prefix_cache import memoize_prefix
from patsd.library.schema import ENSEMBLE_SIZES

MIN_STANDARD_ARTISTS = 3
"""The number of artists that must have recorded a work for it to be a standard."""

_LIVE_QUALIFIER = r"(?:[(\[:,]|[-–—] )\s*(?:recorded )?live(?:\s*(?:$|[)\],;/-])| (?:at|in|from|on|version|\d|'\d))"
_LIVE_TITLE = re.compile(_LIVE_QUALIFIER, re.IGNORECASE)
_LIVE_ALBUM = re.compile(
    rf"{_LIVE_QUALIFIER}|\blive (?:at|in|from|\d)|^live\W*$|\blive!|\bunplugged\b|\bin concert\b", re.IGNORECASE
)
# "Solo" in an artist's name does not state a size.
_ENSEMBLE_NAME = re.compile(rf"\b({'|'.join(name for name, size in ENSEMBLE_SIZES.items() if size > 1)})t?e?\b")
_SHARED_REPERTOIRE_GENRE = re.compile(r"jazz|blues|swing|bop\b|bossa|big band", re.IGNORECASE)
_LARGE_ENSEMBLE = re.compile(r"orchest|philharmon|symphon|choir|chorus|big band|ensemble", re.IGNORECASE)


def add_derived_attributes(library: Library) -> Library:
    """Return `library` with derived values wherever it has none."""
    has_title = library.get_categorical_column("title").get_known_mask()
    binary_columns = {
        "live": _build_binary_column(_detect_live_recordings(library), has_title),
        "standard": _build_binary_column(_detect_standards(library), has_title),
    }
    derived = Library.from_columns(library.index, {"ensemble_size": _infer_ensemble_sizes(library)}, binary_columns)
    return merge_columns(library.index, [derived, library])


@memoize_by_columns("artist", "musicians")
def _infer_ensemble_sizes(library: Library) -> NDArray[np.float32]:
    """Take the larger of the size in the artist's name and the musician count. A single credit is seldom complete."""
    artists, musicians = library.get_categorical_column("artist"), library.get_categorical_column("musicians")
    named_sizes = artists.get_first_codes(np.fromiter(map(_parse_ensemble_size, artists.values), np.int32))
    credit_counts = np.diff(musicians.indptr)
    is_countable = (credit_counts > 1) & ~musicians.match_values(_is_ensemble)
    sizes = np.maximum(named_sizes, np.where(is_countable, credit_counts, -1))
    return np.where(sizes > 0, sizes, np.nan).astype(np.float32)


def _parse_ensemble_size(name: str) -> int:
    return ENSEMBLE_SIZES[match[1]] if (match := _ENSEMBLE_NAME.search(name.lower())) else -1


def _is_ensemble(name: str) -> bool:
    return _parse_ensemble_size(name) > 0 or bool(_LARGE_ENSEMBLE.search(name))


@memoize_by_columns("title", "album")
def _detect_live_recordings(library: Library) -> NDArray[np.bool_]:
    titles, albums = library.get_categorical_column("title"), library.get_categorical_column("album")
    return titles.match_codes(_match_live_titles(titles.values)) | albums.match_codes(_match_live_albums(albums.values))


@memoize_prefix
def _match_live_titles(titles: Sequence[str]) -> NDArray[np.bool_]:
    return np.array(["live" in title.lower() and bool(_LIVE_TITLE.search(title)) for title in titles], np.bool_)


@memoize_prefix
def _match_live_albums(albums: Sequence[str]) -> NDArray[np.bool_]:
    return np.array([bool(_LIVE_ALBUM.search(album)) for album in albums], np.bool_)


@memoize_by_columns("title", "artist", "composer", "genre", "_work")
def _detect_standards(library: Library) -> NDArray[np.bool_]:
    """Identify a work by its composer and either its work tag or its title. In jazz and blues, a title suffices."""
    artists, composers = get_artist_name_hashes(library), library.get_value_hashes("composer")
    has_shared_repertoire = library.get_categorical_column("genre").match_values(_SHARED_REPERTOIRE_GENRE.search)
    is_title_specific = ~get_generic_title_mask(library) & ((composers != 0) | has_shared_repertoire)
    is_standard = np.zeros(len(library), np.bool_)
    for names in (library.get_value_hashes("_work"), get_title_hashes(library) * is_title_specific):
        song_indices = np.flatnonzero((names != 0) & (artists != 0))
        work_hashes = combine_hashes(names, composers)[song_indices]
        work_ids = factorize_hashes(work_hashes)
        _, one_per_artist = np.unique(combine_hashes(work_hashes, artists[song_indices]), return_index=True)
        is_standard[song_indices] |= np.bincount(work_ids[one_per_artist])[work_ids] >= MIN_STANDARD_ARTISTS
    return is_standard


def _build_binary_column(flags: NDArray[np.bool_], known_mask: NDArray[np.bool_]) -> CategoricalColumn:
    column = CategoricalColumn(build_indptr(known_mask), flags[known_mask].astype(np.int32), ["no", "yes"])
    return column.drop_unused_values()
