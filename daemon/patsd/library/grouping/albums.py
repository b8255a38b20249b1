"""Album identity. A name is not unique, and one album can span several directories."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patsd.library.columns import IndexArray, freeze_array, normalize_value
from patsd.library.grouping.discs import get_album_directory, strip_album_disc
from patsd.library.hashing import Hashes, combine_hashes, hash_strings
from patsd.library.library import Library, memoize_by_columns
from patsd.library.metadata.tags import VARIOUS_ARTISTS

ALBUM_COLUMNS = (
    "album",
    "_album_artist",
    "artist",
    "_album_id",
    "_compilation",
    "_disc",
    "_side",
    "_track",
    "year",
    "title",
)

_MAX_COMPARISONS = 16
"""Per fragment. Bounds the time if thousands of directories share one name and album artist."""


@dataclass(slots=True)
class _Fragment:
    """The songs of one album name in one album directory, or several such groups after merging."""

    song_indices: list[int]
    ids: set[int]
    years: set[int]
    """Empty for a compilation, whose songs have their own years."""
    titles_by_position: dict[tuple[int, ...], int]
    """A position is (disc, side, track), with the title's hash for an unknown track."""
    album_root: str
    """The parent directory, if that is named after the album."""

    def is_compatible(self, other: _Fragment) -> bool:
        if self.ids and other.ids and self.ids.isdisjoint(other.ids):
            return False
        titles, other_titles = self.titles_by_position, other.titles_by_position
        if collisions := titles.keys() & other_titles.keys():
            is_copy = any(titles[position] == other_titles[position] for position in collisions)
            return not is_copy and self.album_root == other.album_root != ""
        shares_disc = not {position[0] for position in titles}.isdisjoint(position[0] for position in other_titles)
        has_other_year = self.years and other.years and self.years.isdisjoint(other.years)
        return bool(self.ids & other.ids) or not (shares_disc and has_other_year)

    def absorb_fragment(self, other: _Fragment) -> None:
        self.song_indices += other.song_indices
        self.ids |= other.ids
        self.years |= other.years
        self.titles_by_position |= other.titles_by_position


@memoize_by_columns()
def encode_directories(library: Library) -> tuple[IndexArray, list[str]]:
    """Return a directory code per song, and the directories indexed by code."""
    codes_by_directory: dict[str, int] = {}
    codes = [codes_by_directory.setdefault(uri.rpartition("/")[0], len(codes_by_directory)) for uri in library.uris]
    return freeze_array(np.array(codes, np.int32)), list(codes_by_directory)


@memoize_by_columns("album")
def get_album_name_hashes(library: Library) -> Hashes:
    """Hash each song's normalized album name, without a disc marker."""
    column = library.get_categorical_column("album")
    return column.get_first_hashes(hash_strings(normalize_value(strip_album_disc(name)) for name in column.values))


@memoize_by_columns(*ALBUM_COLUMNS)
def get_album_hashes(library: Library) -> Hashes:
    """Return hashes that are equal for the songs of one album. 0 means no album.

    Songs are grouped by name, album directory and album artist. Groups in different directories are then merged if
    they share a MusicBrainz id or an artist, unless they are copies or have conflicting ids, tracks or years.
    """
    codes, directories = encode_directories(library)
    directories = list(map(get_album_directory, directories))
    directory_hashes, names = hash_strings(directories)[codes], get_album_name_hashes(library)
    album_artists, artists, ids = map(library.get_value_hashes, ("_album_artist", "artist", "_album_id"))
    is_compilation = (library.get_numeric_column("_compilation") == 1) | library.match_values(
        "_album_artist", VARIOUS_ARTISTS
    )
    lacks_owner = (album_artists == 0) & ~is_compilation
    hashes = combine_hashes(names, directory_hashes, album_artists, artists * (lacks_owner & (directory_hashes == 0)))
    years = np.nan_to_num(library.get_numeric_column("year")).clip(0, 9999).astype(np.int64) * ~is_compilation
    positions = np.nan_to_num([library.get_numeric_column(name) for name in ("_disc", "_side", "_track")]).astype(
        np.int64
    )
    positions[:2] = np.maximum(positions[:2], 1)
    release_hashes = np.where(ids, ids, combine_hashes(years, artists * lacks_owner))
    hashes = _split_releases(hashes * (names != 0), codes, release_hashes, (positions == 1).all(0))

    has_several_artists = np.isin(hashes, _find_mixed_groups(hashes[lacks_owner], artists[lacks_owner]))
    parent_hashes = hash_strings(directory.rpartition("/")[0] + "/" for directory in directories)[codes]
    owners = np.select(
        [album_artists != 0, is_compilation, has_several_artists], [album_artists, 1, parent_hashes], artists
    )
    years *= ~has_several_artists
    for keys in (ids, owners):
        keys = combine_hashes(names, keys) * ((names != 0) & (keys != 0))
        fragment_indices: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for song_index in np.flatnonzero(np.isin(keys, _find_mixed_groups(keys, hashes))).tolist():
            fragment_indices[keys.item(song_index)][hashes.item(song_index)].append(song_index)
        for group in fragment_indices.values():
            for album in _merge_fragments(
                [_build_fragment(library, indices, ids, years, positions) for indices in group.values()]
            ):
                hashes[album.song_indices] = hashes[album.song_indices[0]]
    return hashes


def _find_mixed_groups(groups: Hashes, values: NDArray[Any]) -> Hashes:
    """Return the nonzero `groups` that have more than one distinct value."""
    is_known = groups != 0
    order = np.argsort(groups := groups[is_known])
    groups, values = groups[order], values[is_known][order]
    return np.unique(groups[1:][(groups[1:] == groups[:-1]) & (values[1:] != values[:-1])])


def _split_releases(
    hashes: Hashes, directory_codes: IndexArray, releases: Hashes, is_opener: NDArray[np.bool_]
) -> Hashes:
    """Split albums of one name in one directory by `releases`, if each of them has its own first track."""
    groups = combine_hashes(hashes, directory_codes) * (hashes != 0)
    indices = np.flatnonzero(np.isin(groups, _find_mixed_groups(groups[is_opener], releases[is_opener])))
    split_hashes = combine_hashes(hashes[indices], releases[indices])
    lacks_opener = ~np.isin(split_hashes, split_hashes[is_opener[indices]])
    hashes[indices] = np.where(np.isin(groups[indices], groups[indices][lacks_opener]), hashes[indices], split_hashes)
    return hashes


def _build_fragment(
    library: Library, indices: list[int], ids: Hashes, years: Hashes, positions: NDArray[np.int64]
) -> _Fragment:
    titles, albums, artists = map(library.get_categorical_column, ("title", "album", "artist"))
    names = [hash(titles.get_values(index) or library.uris[index].rpartition("/")[2]) for index in indices]
    entries = zip(positions[:, indices].T.tolist(), names, strict=True)
    album = albums.get_values(indices[0])[0]
    parent = library.uris[indices[0]].rpartition("/")[0].rpartition("/")[0]
    is_album_root = album.lower() in parent.rpartition("/")[2].lower() and album not in artists.get_values(indices[0])
    return _Fragment(
        indices,
        set(ids[indices].tolist()) - {0},
        set(years[indices].tolist()) - {0},
        {(disc, side, track or name): name for (disc, side, track), name in entries},
        parent if is_album_root else "",
    )


def _merge_fragments(fragments: list[_Fragment]) -> list[_Fragment]:
    albums: list[_Fragment] = []
    for fragment in fragments:
        if album := next(filter(fragment.is_compatible, albums[-_MAX_COMPARISONS:]), None):
            album.absorb_fragment(fragment)
        else:
            albums.append(fragment)
    return albums
