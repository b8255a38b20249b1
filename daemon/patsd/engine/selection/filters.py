"""Hard filters: global bans, per-context limits, and content types that are excluded by default."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pats_protocol.errors import BadArgument
from patsd.engine.arrays import BoolArray, IndexArray
from patsd.library import Library
from patsd.library.grouping.artist_bans import match_banned_artists
from patsd.library.grouping.content_types import classify_content
from patsd.library.grouping.genres import match_genre
from patsd.library.grouping.versions import get_recording_ids


@dataclass(frozen=True)
class Limits:
    """A song must be within `years`, have one of `genres` and be below one of `folders`, where those are given."""

    years: tuple[int | None, int | None] = (None, None)
    """Inclusive bounds. Either one excludes songs without a year."""
    genres: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    adventure: float = 0.5
    """From 0, which favors songs similar to the likes, to 1, which favors dissimilar ones."""

    def __post_init__(self) -> None:
        first, last = self.years
        if first is not None and last is not None and first > last:
            raise BadArgument(f"the first year, {first}, is after the last, {last}")
        if not 0 <= self.adventure <= 1:
            raise BadArgument(f"adventure must be from 0 to 1, not {self.adventure}")


class LimitMask(NamedTuple):
    """`Limits` evaluated on one library, with the content types that their genres and directories imply."""

    song_mask: BoolArray
    content_types: tuple[int, ...]


class SongFilter:
    def __init__(self, library: Library) -> None:
        self._library, self.content_types = library, classify_content(library)
        self.banned_mask = np.zeros(len(library), np.bool_)
        self.recording_ids = get_recording_ids(library)
        """Equal for the files of one recording, which share their verdicts and their ban."""

    def set_bans(self, uris: Iterable[str], artists: Iterable[str], directories: Iterable[str]) -> None:
        mask = match_banned_artists(self._library, list(artists)) | self._match_directories(directories)
        indices = np.array([self._library.index[uri] for uri in uris if uri in self._library], np.intp)
        self.banned_mask = mask | self.match_recordings(indices)

    def match_recordings(self, song_indices: IndexArray) -> BoolArray:
        """Return a mask of `song_indices` and the other files of their recordings."""
        is_selected = np.zeros(2 * len(self._library), np.bool_)
        is_selected[self.recording_ids[song_indices]] = True
        return is_selected.take(self.recording_ids)

    def evaluate_limits(self, limits: Limits) -> LimitMask:
        genres = [match_genre(self._library, genre) for genre in limits.genres]
        directories = [self._match_directories([directory]) for directory in limits.folders]
        mask, years = np.ones(len(self._library), np.bool_), self._library.get_numeric_column("year")
        for alternatives in filter(None, (genres, directories)):
            mask &= np.any(alternatives, axis=0)
        if (first := limits.years[0]) is not None:
            mask &= years >= first
        if (last := limits.years[1]) is not None:
            mask &= years <= last
        return LimitMask(mask, tuple(map(self.find_majority_content_type, genres + directories)))

    def find_majority_content_type(self, song_mask: BoolArray) -> int:
        return int(np.bincount(self.content_types[song_mask], minlength=1).argmax())

    def get_allowed_mask(self, limits: LimitMask, content_types: Iterable[int] = ()) -> BoolArray:
        """Return a new mask. Besides ordinary music, it includes `content_types` and those of `limits`."""
        mask = self.content_types == 0
        for content_type in {*limits.content_types, *content_types}:
            mask |= self.content_types == content_type
        return np.asarray(mask & limits.song_mask & ~self.banned_mask)

    def _match_directories(self, directories: Iterable[str]) -> BoolArray:
        if not (prefixes := tuple(f"{directory.rstrip('/')}/".removeprefix("/") for directory in directories)):
            return np.zeros(len(self._library), np.bool_)
        return np.array([uri.startswith(prefixes) for uri in self._library.uris], np.bool_)
