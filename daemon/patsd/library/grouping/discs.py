"""Disc markers in directory, file and album names, and the playing order of an album."""

import re

import numpy as np

from patsd.library.columns import IndexArray
from patsd.library.library import Library

_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_ROMAN_NUMERALS = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")
_NUMBER = rf"[ _.#-]*(\d{{1,3}})(?!\d)|[ _.#-]+({'|'.join(_NUMBER_WORDS + _ROMAN_NUMERALS)}|[a-h])\b"
_DISC_WORD = "cd|dis[ck]|disco|disque|диск"
_MEDIUM_WORD = rf"{_DISC_WORD}|side|seite|lp|vinyl|record|digital media|medium|sacd|hdcd|dvd|blu-?ray|cassette|tape"
_MARKER = r"[ _.,:(\[-]*(?<![^\W_])(?:{})(?:{}).*"
_ALBUM_MARKER = re.compile(_MARKER.format(_DISC_WORD, _NUMBER), re.IGNORECASE)
_DIRECTORY_MARKER = re.compile(_MARKER.format(rf'(?:\d+" )?(?:{_MEDIUM_WORD})', _NUMBER), re.IGNORECASE)
# The substring test is several times faster than the patterns above.
_MEDIUM_SUBSTRING = re.compile(_MEDIUM_WORD)
_FILE_PREFIX = re.compile(r"(\d\d?)[-.](\d\d)\b")
_DIGITS = re.compile("[0-9]+")


def strip_album_disc(album: str) -> str:
    """Return `Name` for `Name (Disc 2)` or `Name CD2`."""
    return (_MEDIUM_SUBSTRING.search(album.lower()) and _ALBUM_MARKER.sub("", album)) or album


def get_album_directory(directory: str) -> str:
    """Return `Name` for `Name/CD2`, `Name/Vinyl 02` or `Name (Disc 2)`."""
    parent, separator, name = directory.rpartition("/")
    if not _MEDIUM_SUBSTRING.search(name.lower()):
        return directory
    return f"{parent}{separator}{name}" if (name := _DIRECTORY_MARKER.sub("", name)) else parent or directory


def pad_numbers(text: str) -> str:
    """Return a key that sorts `2` before `10`."""
    return _DIGITS.sub(lambda match: match[0].zfill(6), text)


def sort_by_album_order(library: Library, song_indices: IndexArray) -> IndexArray:
    """Sort `song_indices` by disc, side and track. Names and paths supply what the tags lack."""
    discs, sides, tracks = (library.get_numeric_column(name)[song_indices] for name in ("_disc", "_side", "_track"))
    uris = [library.uris[song_index] for song_index in song_indices.tolist()]
    directories = [uri.rpartition("/")[0] for uri in uris]
    albums, sides = library.get_categorical_column("album").take_rows(song_indices), np.nan_to_num(sides)
    has_distinct_tracks = not np.isnan(tracks).any() and len({*tracks.tolist()}) == len(tracks)
    if has_distinct_tracks and len({*directories}) == len({*albums.codes.tolist()}) == 1:
        return song_indices[np.lexsort((tracks, sides, np.nan_to_num(discs, nan=1)))]

    if np.isnan(discs).any() or len({*discs.tolist()}) == 1:  # a ripper often writes `1/1` on every disc
        inferred = np.fromiter(
            map(_infer_disc, map("".join, albums.iter_values()), uris, tracks, strict=True), np.float32
        )
        discs = np.where(np.isnan(inferred), np.nan_to_num(discs, nan=1), inferred)
    path_ranks = np.unique([pad_numbers(uri.lower()) for uri in uris], return_inverse=True)[1]
    if np.isnan(tracks).any() and np.array_equal(
        np.argsort(path_ranks[known := ~np.isnan(tracks)]), np.argsort(tracks[known])
    ):
        tracks = np.zeros_like(tracks)  # the file names agree with the tagged songs, and also order the others
    positions = {*zip(discs.tolist(), sides.tolist(), tracks.tolist(), strict=True)}
    directory_ranks = np.unique([pad_numbers(name.lower()) for name in directories], return_inverse=True)[1]
    return song_indices[np.lexsort((path_ranks, tracks, sides, directory_ranks * (len(positions) < len(uris)), discs))]


def _infer_disc(album: str, uri: str, track: float) -> float:
    directory, _, file_name = uri.rpartition("/")
    if match := _ALBUM_MARKER.search(album) or _DIRECTORY_MARKER.search(directory.rpartition("/")[2]):
        if match[1]:
            return int(match[1])
        word = match[2].lower()
        return next(names.index(word) + 1 for names in (_NUMBER_WORDS, _ROMAN_NUMERALS, "abcdefgh") if word in names)
    return int(match[1]) if (match := _FILE_PREFIX.match(file_name)) and int(match[2]) == track else np.nan
