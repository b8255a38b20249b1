"""Groups the versions of one song: other formats, compilation copies, remasters and live takes."""

import re

import numpy as np

from patsd.library.columns import IndexArray
from patsd.library.grouping.artists import get_artist_ids, get_artist_name_hashes
from patsd.library.grouping.titles import get_generic_title_mask, get_performance_qualifier, get_title_hashes
from patsd.library.hashing import Hashes, combine_hashes, factorize_hashes, hash_strings
from patsd.library.library import Library, memoize_by_columns

DURATION_TOLERANCE_S = 2.0
"""Exceeds the padding that encoders add."""
MAX_REISSUE_DIFFERENCE_S = 5.0
"""Releases of one recording differ in their gaps and fades."""

_AUDIO_EXTENSION = re.compile(r"\.(?:mp3|flac|og[ga]|opus|m4a|aac|wav|aiff?|wv|ape|wma|dsf|dff)$", re.IGNORECASE)


def get_version_hashes(library: Library) -> Hashes:
    """Return hashes that are equal for songs with the same artist and title, ignoring version qualifiers.

    If the title is generic or the artist unknown, the durations must also match.
    An untitled song matches only a file with the same path and another extension.
    """
    hashes, durations_s = _hash_identifying_tags(library).copy(), library.get_numeric_column("duration")
    ambiguous = np.flatnonzero(get_generic_title_mask(library) | (get_artist_name_hashes(library) == 0))
    ambiguous = ambiguous[np.lexsort((durations_s[ambiguous], hashes[ambiguous]))]
    hashes[ambiguous[1:]] += np.cumsum(~(np.diff(durations_s[ambiguous]) <= DURATION_TOLERANCE_S))
    return hashes


def get_recording_ids(library: Library) -> IndexArray:
    """Return ids that are equal for the files of one recording: formats, copies and remasters, but no other take."""
    ids = factorize_hashes(get_version_hashes(library))
    indices = np.flatnonzero(np.bincount(ids)[ids] > 1)
    titles = library.get_categorical_column("title").take_rows(indices).iter_values()
    qualifiers = hash_strings(get_performance_qualifier("".join(title)) for title in titles)
    artist_ids = get_artist_ids(library) * (get_artist_name_hashes(library) != 0)
    hashes = combine_hashes(
        ids[indices], qualifiers, artist_ids[indices], library.match_values("live", ["yes"])[indices].astype(np.int8)
    )
    order = np.lexsort((durations_s := library.get_numeric_column("duration")[indices], hashes))
    is_boundary = (np.diff(hashes[order]) != 0) | ~(np.diff(durations_s[order]) <= MAX_REISSUE_DIFFERENCE_S)
    ids[indices[order[1:]]] = len(ids) + np.cumsum(is_boundary)
    ids[indices[order[:1]]] = len(ids)
    return ids


@memoize_by_columns("title", "artist", "album")
def _hash_identifying_tags(library: Library) -> Hashes:
    titles, artists = get_title_hashes(library), get_artist_name_hashes(library)
    is_generic = get_generic_title_mask(library)
    # A generic title without an artist, or on another album, is a different song even at equal duration.
    unidentified = np.flatnonzero((titles == 0) | (is_generic & (artists == 0)))
    paths = np.zeros(len(library), np.int64)
    paths[unidentified] = hash_strings(_AUDIO_EXTENSION.sub("", library.uris[i]) for i in unidentified.tolist())
    return combine_hashes(titles, artists, library.get_value_hashes("album") * is_generic, paths)
