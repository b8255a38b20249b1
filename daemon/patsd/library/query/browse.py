"""Paged, sorted lists of artists, albums, genres and songs."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from patsd.library.columns import IndexArray, normalize_value
from patsd.library.grouping.albums import get_album_hashes, get_album_name_hashes
from patsd.library.grouping.artists import get_artist_name_hashes
from patsd.library.grouping.credits import get_credits
from patsd.library.grouping.discs import sort_by_album_order
from patsd.library.library import Library
from patsd.library.query.sort_index import UNKNOWN_NAMES, sort_by_album, sort_by_artist, sort_by_genre, sort_by_title
from patsd.library.song import Song

type BrowseKind = Literal["artists", "albums", "genres", "songs"]


@dataclass(frozen=True, slots=True)
class BrowseEntry:
    name: str
    song_count: int
    song: Song
    """The group's first song. Its URI identifies the album and the cover."""
    artist: str = ""
    """Set for albums and songs."""


@dataclass(frozen=True, slots=True)
class BrowsePage:
    entries: list[BrowseEntry]
    offset: int
    total: int
    letters: dict[str, int]
    """The offset of each initial, with `#` for digits and symbols. Empty for songs in album order."""


class Browser:
    def __init__(self, library: Library) -> None:
        self.library = library
        self._artist_hashes, self._album_hashes = get_artist_name_hashes(library), get_album_hashes(library)
        self._sort_indices = {
            "artists": sort_by_artist(library),
            "albums": sort_by_album(library),
            "genres": sort_by_genre(library),
            "songs": sort_by_title(library),
        }

    def get_page(
        self, kind: BrowseKind, mask: NDArray[np.bool_], *, by_track: bool = False, offset: int = 0, limit: int = 50
    ) -> BrowsePage:
        """Return one page of the groups of the songs in `mask`. With `by_track`, songs are in album order."""
        if kind == "songs" and by_track:
            song_indices = sort_by_album_order(self.library, np.flatnonzero(mask).astype(np.int32))
            songs = map(self.library.get_song, song_indices[offset : offset + limit].tolist())
            entries = [BrowseEntry(song.title, 1, song, song.artist) for song in songs]
            return BrowsePage(entries, offset, len(song_indices), {})

        index = self._sort_indices[kind]
        is_selected = mask.take(index.song_indices)
        song_indices, group_ids = index.song_indices[is_selected], index.group_ids[is_selected]
        group_starts = np.flatnonzero(np.diff(group_ids, prepend=-1))
        bounds = np.append(group_starts, len(group_ids))[offset : offset + limit + 1].tolist()
        entries = [
            self.build_entry(kind, index.names[group_ids[start]], song_indices[start:stop])
            for start, stop in pairwise(bounds)
        ]
        return BrowsePage(entries, offset, len(group_starts), _index_initials(index.initials[group_ids[group_starts]]))

    def select_songs(
        self, artist: str | None = None, album: str | None = None, genre: str | None = None
    ) -> NDArray[np.bool_]:
        """Return a mask of the songs that match all given filters. `album` is a name or the URI of one of its songs."""
        library, mask = self.library, np.ones(len(self.library), np.bool_)
        if album is not None and album in library:
            mask, album = self._album_hashes == self._album_hashes[library.index[album]], None
        for name, value in (("artist", artist), ("album", album), ("genre", genre)):
            if value is not None:
                is_unknown = normalize_value(value) == normalize_value(UNKNOWN_NAMES[name])
                matches = self._match_artist(value) if name == "artist" else library.match_values(name, [value])
                if name == "album":
                    matches |= get_album_name_hashes(library) == hash(normalize_value(value))
                mask &= matches | (~library.get_categorical_column(name).get_known_mask() & is_unknown)
        return mask

    def _match_artist(self, text: str) -> NDArray[np.bool_]:
        """`text` is a label, a name, an id or a whole joint credit. A name that is also a label selects that label."""
        credits = get_credits(self.library)
        codes = credits.find_codes(text)
        codes = [code for code in codes if credits.column.values[code] == credits.artists[code].name] or codes
        if not codes:
            return self.library.match_values("artist", [text])
        return credits.column.match_codes(np.isin(np.arange(len(credits.artists)), codes))

    def build_entry(self, kind: BrowseKind, name: str, song_indices: IndexArray) -> BrowseEntry:
        if kind != "albums":
            song = self.library.get_song(int(song_indices.min()))
            return BrowseEntry(name, len(song_indices), song, song.artist if kind == "songs" else "")
        is_album = self._album_hashes[song_indices[0]] != 0
        song = self.library.get_song(
            (sort_by_album_order(self.library, song_indices) if is_album else song_indices).item(0)
        )
        is_compilation = (self._artist_hashes[song_indices] != self._artist_hashes[song_indices[0]]).any()
        artist = song.get_text("_album_artist") or ("Various" if is_compilation else song.artist)
        return BrowseEntry(name, len(song_indices), song, artist)


def _index_initials(initials: NDArray[np.str_]) -> dict[str, int]:
    offsets: dict[str, int] = {}
    for offset in np.flatnonzero(np.diff(initials.view(np.uint32), prepend=0)).tolist():
        offsets.setdefault(str(initials[offset]), offset)
    return offsets
