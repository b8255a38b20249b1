"""Songs grouped and sorted by artist, genre, album or title."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from patsd.library.columns import CategoricalColumn, IndexArray, freeze_array
from patsd.library.grouping.albums import ALBUM_COLUMNS, get_album_hashes
from patsd.library.grouping.credits import CREDIT_COLUMNS, get_credits
from patsd.library.grouping.discs import get_album_directory, pad_numbers, strip_album_disc
from patsd.library.library import Library, memoize_by_columns
from patsd.library.normalization import fold_texts
from patsd.library.prefix_cache import memoize_prefix
from patsd.library.song import Song

UNKNOWN_NAMES = {"artist": "Unknown artist", "album": "Unknown album", "genre": "Unknown genre"}
"""The groups of songs without the tag, so that browsing reaches every song."""


class SortIndex(NamedTuple):
    """Entry `i` is song `song_indices[i]` in group `group_ids[i]`. Group ids ascend in sort order."""

    song_indices: IndexArray
    group_ids: IndexArray
    names: list[str]
    """The display name of each group."""
    initials: NDArray[np.str_]
    """The index letter of each group."""


@memoize_by_columns(*CREDIT_COLUMNS)
def sort_by_artist(library: Library) -> SortIndex:
    return _sort_by_values(get_credits(library).column, "artist")


@memoize_by_columns("genre")
def sort_by_genre(library: Library) -> SortIndex:
    return _sort_by_values(library.get_categorical_column("genre"), "genre")


@memoize_by_columns(*ALBUM_COLUMNS)
def sort_by_album(library: Library) -> SortIndex:
    """Albums with equal names are ordered by directory."""
    _, first_indices, group_ids = np.unique(get_album_hashes(library), return_index=True, return_inverse=True)
    column = library.get_categorical_column("album")
    names = [
        strip_album_disc(values[0]) if values else UNKNOWN_NAMES["album"]
        for values in column.take_rows(first_indices).iter_values()
    ]
    directories = (get_album_directory(library.uris[i].rpartition("/")[0]) for i in first_indices.tolist())
    keys = [f"{key}\0{directory}" for key, directory in zip(_build_sort_keys(names), directories, strict=True)]
    return _build_sort_index(np.arange(len(library)), group_ids, names, keys)


@memoize_by_columns("title")
def sort_by_title(library: Library) -> SortIndex:
    """Each song is its own group."""
    column = library.get_categorical_column("title")
    codes = column.get_first_codes()
    untitled = np.flatnonzero(codes < 0)
    codes[untitled] = len(column.values) + np.arange(len(untitled))
    file_names = [Song(library.uris[song_index]).title for song_index in untitled.tolist()]
    names, keys = (
        [*column.values, *file_names],
        [*_build_title_keys(column.values).tolist(), *_build_sort_keys(file_names)],
    )
    names, keys = ([texts[code] for code in codes.tolist()] for texts in (names, keys))
    return _build_sort_index(np.arange(len(library)), np.arange(len(library)), names, keys)


@memoize_prefix
def _build_title_keys(titles: Sequence[str]) -> NDArray[Any]:
    return np.array(_build_sort_keys(titles), np.dtypes.StringDType())  # more compact than a list


def _sort_by_values(column: CategoricalColumn, name: str) -> SortIndex:
    """A song with several values of attribute `name` has one entry per value."""
    untagged = np.flatnonzero(~column.get_known_mask())
    group_ids = np.append(column.codes, np.full(len(untagged), len(column.values), np.intp))
    names = [*column.values, UNKNOWN_NAMES[name]]
    return _build_sort_index(np.append(column.get_row_indices(), untagged), group_ids, names, _build_sort_keys(names))


def _build_sort_index(
    song_indices: NDArray[np.intp], group_ids: NDArray[Any], names: list[str], keys: list[str]
) -> SortIndex:
    """`names` and `keys` are indexed by group id."""
    group_order = sorted(range(len(keys)), key=keys.__getitem__)
    ranks = np.argsort(group_order).astype(np.int32)[group_ids]
    entry_order = np.argsort(ranks, kind="stable")
    first_chars, char_codes = np.unique(np.array(keys, "U1"), return_inverse=True)
    return SortIndex(
        freeze_array(song_indices[entry_order].astype(np.int32)),
        freeze_array(ranks[entry_order]),
        [names[group_id] for group_id in group_order],
        freeze_array(np.array(list(map(_get_initial, first_chars.tolist())), "U1")[char_codes][group_order]),
    )


def _build_sort_keys(names: Sequence[str]) -> list[str]:
    """Return natural-sort keys that ignore case, accents and a leading `The`."""
    keys = pad_numbers("\n".join(fold_texts(names))).split("\n") if names else []
    return [key if key[:1].isalpha() else f"#{key}" for key in (key.removeprefix("the ") for key in keys)]


def _get_initial(key: str) -> str:
    """CJK characters share one initial, because there are too many to list."""
    return "字" if key[0] >= "\u3400" else key[0].upper()[0]
