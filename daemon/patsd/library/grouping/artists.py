"""Artist identity."""

from collections.abc import Sequence

import numpy as np

from patsd.library.columns import IndexArray
from patsd.library.hashing import Hashes, combine_hashes, factorize_hashes, hash_strings
from patsd.library.library import Library, memoize_by_columns
from patsd.library.metadata.featuring import split_featured_artists
from patsd.library.normalization import fold_texts


def build_artist_keys(names: Sequence[str]) -> list[str]:
    """Return keys that ignore case, accents, punctuation and the article."""
    return [name.removeprefix("the ").removesuffix(" the") for name in fold_texts(names)]


@memoize_by_columns("artist")
def get_artist_name_hashes(library: Library) -> Hashes:
    """Hash each song's main artist. `The Roots`, `Roots, The` and `The Roots feat. Erykah Badu` are equal."""
    column = library.get_categorical_column("artist")
    keys = build_artist_keys([split_featured_artists(name)[0] for name in column.values])
    return column.get_first_hashes(hash_strings(keys))


@memoize_by_columns("artist", "_artist_id")
def get_artist_ids(library: Library) -> IndexArray:
    """Return an artist id per song, counting from 0. Each song without an artist gets its own id.

    A name with several MusicBrainz ids is split by id; its songs without an id form one more artist.
    """
    names, musicbrainz_ids = get_artist_name_hashes(library), library.get_value_hashes("_artist_id")
    pairs, has_id = combine_hashes(names, musicbrainz_ids), (musicbrainz_ids != 0) & (names != 0)
    _, pair_indices = np.unique(pairs[has_id], return_index=True)
    identified_names, id_counts = np.unique(names[has_id][pair_indices], return_counts=True)
    return factorize_hashes(np.where(np.isin(names, identified_names[id_counts > 1]), pairs, names))
