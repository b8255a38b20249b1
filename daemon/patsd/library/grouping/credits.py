"""The artists that each song credits, as entities: one per name, or one per MusicBrainz id if a name has several."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from patsd.library.columns import CategoricalColumn, build_indptr
from patsd.library.grouping.artists import build_artist_keys
from patsd.library.hashing import Hashes, combine_hashes, factorize_hashes
from patsd.library.library import Library, memoize_by_columns
from patsd.library.metadata.collaborations import find_band_leader, has_separator, split_collaboration
from patsd.library.metadata.featuring import split_featured_artists
from patsd.library.prefix_cache import memoize_prefix

CREDIT_COLUMNS = ("artist", "_artists", "_artist_id", "_album_artist", "title")

_SHORT_ID_CHARS = 8


class Artist(NamedTuple):
    name: str
    musicbrainz_id: str = ""


@dataclass(frozen=True, slots=True)
class Credits:
    """`artists` and `keys` are indexed by the codes of `column`."""

    column: CategoricalColumn
    """The values are distinct labels: a name, followed by an id in brackets if several artists have that name."""
    artists: list[Artist]
    keys: list[str]

    def find_codes(self, text: str) -> list[int]:
        """Return the artists that have `text` as their name, label or id."""
        (key,), lowered = build_artist_keys([text]), text.strip().lower()
        labels_and_ids = zip(self.column.values, self.artists, self.keys, strict=True)
        return [
            code
            for code, (label, (_, musicbrainz_id), artist_key) in enumerate(labels_and_ids)
            if artist_key == key or (musicbrainz_id and lowered in (musicbrainz_id, label.lower()))
        ]


class _ArtistKeys(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return self.setdefault(name, build_artist_keys([name])[0])


class _CreditParser:
    def __init__(self, library: Library, title_guests: Iterable[str]) -> None:
        columns = map(library.get_categorical_column, ("artist", "_artists", "_album_artist"))
        self._parts = {text: split_featured_artists(text) for column in columns for text in column.values}
        names = list({*title_guests, *(name for main, guests in self._parts.values() for name in (main, *guests))})
        self.keys = _ArtistKeys(zip(names, build_artist_keys(names), strict=True))
        self._known_keys = set(self.keys.values())

    def parse_credits(
        self, texts: list[str], listed_names: list[str], ids: list[str], album_artists: list[str], guests: list[str]
    ) -> list[Artist]:
        """Return the artists of one song, given its values of `CREDIT_COLUMNS`, with the title reduced to `guests`."""
        ids = [part.strip().lower() for text in ids for part in text.split("/")]  # ID3v2.3 joins values with `/`
        main_names = [self._parts[text][0] for text in texts]
        guests = [*(guest for text in texts for guest in self._parts[text][1]), *guests]
        # An `artists` tag that names none of the `artist` tag is left over from earlier tagging.
        if any(name.lower() in text.lower() for name in listed_names for text in texts):
            main_names, guests = listed_names, [name for name in guests if not has_separator(name)]
        else:
            id_count = len(ids) - len(guests) if len(main_names) == 1 else 0
            splits = (split_collaboration(name, self._is_known, id_count, album_artists) for name in main_names)
            main_names = [part for parts in splits for part in parts]
        names = [*main_names, *(part for name in guests for part in split_collaboration(name, self._is_known))]
        if len(ids) not in (len(names), len(main_names)):
            ids = ids[:1] if len(main_names) == 1 else []
        names += filter(None, [find_band_leader(name, self._is_known) for name in names])
        return list(map(Artist, names, [*ids, *[""] * len(names)], strict=False))

    def _is_known(self, name: str) -> bool:
        return self.keys[name] in self._known_keys


@memoize_by_columns(*CREDIT_COLUMNS)
def get_credits(library: Library) -> Credits:
    """Parse each distinct combination of the artist tags once."""
    columns = [*map(library.get_categorical_column, CREDIT_COLUMNS[:-1]), _get_title_guests(library)]
    combination_ids = factorize_hashes(combine_hashes(*map(_hash_rows, columns)) | 1)
    first_rows = np.unique(combination_ids, return_index=True)[1]
    parser = _CreditParser(library, columns[-1].values)
    rows = list(
        map(parser.parse_credits, *(column.take_rows(first_rows).iter_values() for column in columns), strict=True)
    )

    ids_by_key: dict[str, set[str]] = defaultdict(set)
    for name, musicbrainz_id in {artist for row in rows for artist in row if artist.musicbrainz_id}:
        ids_by_key[parser.keys[name]].add(musicbrainz_id)
    codes_by_identity: dict[tuple[str, str], int] = {}
    artists: list[Artist] = []

    def encode_artist(artist: Artist) -> int:
        ids = ids_by_key.get(key := parser.keys[artist.name], ())
        musicbrainz_id = min(ids) if len(ids) == 1 else artist.musicbrainz_id
        if (code := codes_by_identity.setdefault((key, musicbrainz_id), len(artists))) == len(artists):
            artists.append(Artist(artist.name, musicbrainz_id))
        return code

    code_rows = [dict.fromkeys(map(encode_artist, row)) for row in rows]
    keys = [key for key, _ in codes_by_identity]
    labels = [_format_label(artist, ids_by_key.get(key, set())) for artist, key in zip(artists, keys, strict=True)]
    indptr = build_indptr(np.fromiter(map(len, code_rows), np.int32))
    column = CategoricalColumn(indptr, np.array([code for row in code_rows for code in row], np.int32), labels)
    return Credits(column.take_rows(combination_ids), artists, keys)


def _get_title_guests(library: Library) -> CategoricalColumn:
    """Return the artists that each title names after `feat.`."""
    titles = library.get_categorical_column("title")
    lengths, names = np.zeros(len(titles.values) + 1, np.int32), list[str]()
    for code in np.flatnonzero(_match_guest_titles(titles.values)).tolist():
        names += (guests := split_featured_artists(titles.values[code], is_title=True)[1])
        lengths[code] = len(guests)
    column = CategoricalColumn(build_indptr(lengths), np.arange(len(names), dtype=np.int32), names)
    return column.take_rows(titles.get_first_codes() % len(lengths))


@memoize_prefix
def _match_guest_titles(titles: Sequence[str]) -> NDArray[np.bool_]:
    return np.array(["feat" in title or "ft." in title for title in map(str.lower, titles)], np.bool_)


def _hash_rows(column: CategoricalColumn) -> Hashes:
    """Return hashes that are equal for rows with the same codes in the same order."""
    rows = column.get_row_indices()
    terms = combine_hashes(column.codes + 1, np.arange(len(rows)) - column.indptr[rows])
    return np.diff(np.append(0, np.cumsum(terms ^ terms >> 29))[column.indptr])


def _format_label(artist: Artist, ids_of_name: set[str]) -> str:
    if len(ids_of_name) < 2 or not artist.musicbrainz_id:
        return artist.name
    is_prefix_unique = len({text[:_SHORT_ID_CHARS] for text in ids_of_name}) == len(ids_of_name)
    return f"{artist.name} ({artist.musicbrainz_id[: _SHORT_ID_CHARS if is_prefix_unique else None]})"
