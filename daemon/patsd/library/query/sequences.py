"""Finds albums, works and artists by name, as sequences of songs in playing order."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pats_protocol.errors import PatsError
from pats_protocol.fields import format_suggestion
from patsd.library.grouping.albums import get_album_hashes
from patsd.library.grouping.discs import sort_by_album_order
from patsd.library.grouping.works import get_work_hashes
from patsd.library.query.browse import BrowseEntry, Browser
from patsd.library.query.inverted_index import tokenize_texts
from patsd.library.query.search import SearchIndex
from patsd.library.song import Song

CANDIDATE_COUNT = 200
MAX_GROUP_MATCHES = 5
_EXTENSION = re.compile(r"\.\w+$")
_STOP_WORDS = {"the", "by", "and", "from"}


class SongSequence(NamedTuple):
    kind: Literal["album", "work", "artist", "playlist"]
    name: str
    uris: Sequence[str]


@dataclass(frozen=True)
class SequenceFinder:
    search: SearchIndex
    browser: Browser

    def find_album(self, text: str) -> SongSequence:
        """`text` is the URI of one of the album's songs, or words of its name and artist."""
        library = self.search.library
        if text in library and library[text].album:
            return self._build_album(library.index[text])
        candidates = self.search.find_song_indices(text, CANDIDATE_COUNT)
        for exact in (True, False):
            for index in self._match_albums(text, candidates, exact):
                return self._build_album(index)
        suggestion = format_suggestion(text, {self._get_text("album", index) for index in candidates})
        raise PatsError(f"no album matches {text[:100]!r}{suggestion}", "unknown_album")

    def find_artist(self, text: str) -> SongSequence:
        candidates = self.search.find_song_indices(text, CANDIDATE_COUNT)
        for name in (text, *self._match_artists(text, candidates)):
            if sequence := self._build_artist(name):
                return sequence
        suggestion = format_suggestion(text, {self._get_text("artist", index) for index in candidates})
        raise PatsError(f"no artist matches {text[:100]!r}{suggestion}", "unknown_artist")

    def find_exact_match(self, text: str) -> SongSequence | str | None:
        """Return the URI of a song with the title `text`, or else the album, work or artist of that name."""
        candidates, tokens = self.search.find_song_indices(text, CANDIDATE_COUNT), _tokenize_text(text)
        if not candidates:
            return None
        for index, title_tokens in self._tokenize_attribute("title", candidates):
            if title_tokens == tokens:
                return self.search.library.uris[index]
        for index in self._match_albums(text, candidates, exact=True):
            return self._build_album(index)
        if (work := self._build_work(candidates[0])) and _tokenize_text(work.name) == tokens:
            return work
        names = [name for name in self._match_artists(text, candidates) if _tokenize_text(name) == tokens]
        return next(filter(None, map(self._build_artist, [text, *names])), None)

    def find_partial_match(self, text: str) -> SongSequence | None:
        """Return the work or album of the best match for `text`, if the words describe it and not the one song."""
        if not (candidates := self.search.find_song_indices(text, CANDIDATE_COUNT)):
            return None
        best_index, tokens = candidates[0], _tokenize_text(text)
        title_tokens = _tokenize_text(self._get_text("title", best_index))
        if (work := self._build_work(best_index)) and not tokens & (title_tokens - _tokenize_text(work.name)):
            return work
        is_album = not tokens & title_tokens and best_index in self._match_albums(text, [best_index])
        return self._build_album(best_index) if is_album else None

    def search_library(self, text: str, limit: int) -> tuple[list[Song], list[BrowseEntry], list[BrowseEntry]]:
        """Return up to `limit` songs that match `text`, and the albums and the artists whose names do."""
        ranked, library = self.search.find_song_indices(text, max(limit, CANDIDATE_COUNT)), self.search.library
        songs, candidates = [*map(library.get_song, ranked[:limit])], ranked[:CANDIDATE_COUNT]
        hashes = get_album_hashes(library)
        albums = [
            self.browser.build_entry("albums", self._get_text("album", index), _get_indices(hashes == hashes[index]))
            for index in islice(self._match_albums(text, candidates), MAX_GROUP_MATCHES)
        ]
        artist_songs = {
            name: _get_indices(self.browser.select_songs(artist=name))
            for name in self._match_artists(text, candidates)[:MAX_GROUP_MATCHES]
        }
        artists = [self.browser.build_entry("artists", *item) for item in artist_songs.items() if len(item[1])]
        return songs, albums, artists

    def list_directory(self, directory: str) -> list[str]:
        """Return the songs below `directory`: subdirectories by path, and each album in album order."""
        library, prefix = self.search.library, directory.strip("/") + "/"
        indices = sorted(
            (index for uri, index in library.index.items() if uri.startswith(prefix)), key=library.uris.__getitem__
        )
        hashes, albums = get_album_hashes(library), dict[object, list[int]]()
        for index in indices:
            albums.setdefault(hashes.item(index) or library.uris[index].rpartition("/")[0], []).append(index)
        return [uri for album in albums.values() for uri in self._sort_tracks(np.array(album))]

    def _match_albums(self, text: str, candidates: list[int], exact: bool = False) -> Iterator[int]:
        """Yield one of `candidates` for each album that `text` names, optionally with its artist."""
        tokens, hashes = _tokenize_text(text), get_album_hashes(self.search.library)
        indices_by_album = {hashes.item(index): index for index in reversed(candidates) if hashes[index]}
        indices = sorted(indices_by_album.values(), key=candidates.index)
        for index, name_tokens in self._tokenize_attribute("album", indices):
            unmatched = tokens - name_tokens if exact else _remove_prefixes(tokens, name_tokens)
            if name_tokens <= tokens if exact else unmatched != tokens:
                names = " ".join(self._get_text(name, index) for name in ("artist", "_album_artist", "composer"))
                credits = _tokenize_text(names)
                if unmatched <= credits if exact else not _remove_prefixes(unmatched, credits):
                    yield index

    def _match_artists(self, text: str, candidates: list[int]) -> list[str]:
        column, tokens = self.search.library.get_categorical_column("artist"), _tokenize_text(text)
        names = [*dict.fromkeys(name for index in candidates for name in column.get_values(index))]
        pairs = zip(names, _tokenize_texts(names), strict=True)
        return sorted((name for name, name_tokens in pairs if not _remove_prefixes(tokens, name_tokens)), key=len)

    def _tokenize_attribute(self, attribute: str, song_indices: list[int]) -> Iterator[tuple[int, set[str]]]:
        column = self.search.library.get_categorical_column(attribute)
        texts = [" ".join(column.get_values(index)) for index in song_indices]
        return zip(song_indices, _tokenize_texts(texts), strict=True)

    def _build_album(self, song_index: int) -> SongSequence:
        hashes = get_album_hashes(self.search.library)
        return SongSequence(
            "album",
            self._get_text("album", song_index),
            self._sort_tracks(np.flatnonzero(hashes == hashes[song_index])),
        )

    def _build_work(self, song_index: int) -> SongSequence | None:
        library = self.search.library
        hashes = get_work_hashes(library)
        if not hashes[song_index] or len(uris := self._sort_tracks(np.flatnonzero(hashes == hashes[song_index]))) < 2:
            return None
        # The titles' common prefix ends within the first movement number, as in `Symphony No. 5: I`.
        titles = [self._get_text("title", library.index[uri]) for uri in uris]
        prefix = os.path.commonprefix(titles)  # noqa: RUF071 (titles, not paths)
        name = prefix.rpartition(" ")[0].rstrip(" :;,-–—/") or self._get_text("_work", song_index)
        return SongSequence("work", name or self._get_text("album", song_index), uris)

    def _build_artist(self, name: str) -> SongSequence | None:
        """Albums are ordered by their earliest year, and songs without an album come last."""
        library = self.search.library
        if not len(indices := np.flatnonzero(self.browser.select_songs(artist=name))):
            return None
        hashes, years = get_album_hashes(library), np.nan_to_num(library.get_numeric_column("year"), nan=np.inf)
        indices = indices[np.argsort(hashes[indices], kind="stable")]
        albums = np.split(indices, np.flatnonzero(np.diff(hashes[indices])) + 1)
        albums.sort(key=lambda album: (not hashes[album[0]], years[album].min(), library.uris[album[0]]))
        uris = [uri for album in albums for uri in self._sort_tracks(album)]
        spellings = library.get_categorical_column("artist").get_values(indices.item(0))
        return SongSequence(
            "artist", next((text for text in spellings if _tokenize_text(text) == _tokenize_text(name)), name), uris
        )

    def _sort_tracks(self, indices: NDArray[np.intp]) -> list[str]:
        """Return the URIs in album order. A track that exists in several file formats is listed once."""
        library = self.search.library
        uris = [library.uris[index] for index in sort_by_album_order(library, indices.astype(np.int32)).tolist()]
        return [next(group) for _, group in groupby(uris, key=lambda uri: _EXTENSION.sub("", uri))]

    def _get_text(self, attribute: str, song_index: int) -> str:
        return " ".join(self.search.library.get_categorical_column(attribute).get_values(song_index))


def _get_indices(mask: NDArray[np.bool_]) -> NDArray[np.int32]:
    return np.flatnonzero(mask).astype(np.int32)


def _tokenize_text(text: str) -> set[str]:
    return _tokenize_texts([text])[0]


def _tokenize_texts(texts: Sequence[str]) -> list[set[str]]:
    return [tokens - _STOP_WORDS or tokens for tokens in map(set, tokenize_texts(texts))]


def _remove_prefixes(tokens: set[str], name_tokens: set[str]) -> set[str]:
    """Return those of `tokens` that start none of `name_tokens`."""
    return {token for token in tokens if not any(name.startswith(token) for name in name_tokens)}
