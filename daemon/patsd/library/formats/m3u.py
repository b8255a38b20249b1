"""Parses M3U and M3U8 playlists and matches their entries to songs, without file system access."""

import posixpath
import re
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from pats_protocol.errors import BadArgument
from patsd.library.columns import normalize_value
from patsd.library.formats.text_encoding import decode_text
from patsd.library.library import Library
from patsd.library.normalization import fold_text, fold_texts

_EXTINF = re.compile(r'#EXTINF:(?:"[^"]*"|[^,"])*,(.*)', re.IGNORECASE)
_STREAM_URL = re.compile(r"(?!file:|smb:|nfs:|afp:|content:)[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_ABSOLUTE_PATH = re.compile(r"/|[a-z]+:/", re.IGNORECASE)
_MAX_VERSIONS = 20
_MOPIDY_PREFIX = "local:track:"
_RESERVED_CHAR = re.compile(r'[<>:"|?*]')
"""A copy on Windows or on a phone has an underscore in its place."""
_TRACK_NUMBER = re.compile(r"^(?:\d\d? )?\d{1,3} ")


class PlaylistEntry(NamedTuple):
    location: str
    label: str = ""
    """From `#EXTINF`. By convention, `Artist - Title`; iTunes writes `Title - Artist`."""


def read_m3u(data: bytes, encoding: str | None = None) -> list[PlaylistEntry]:
    if "\0" in (text := decode_text(data, encoding)):
        raise BadArgument("this is not an M3U playlist: it is not text")
    entries, label = [], ""
    for line in map(str.strip, re.split(r"[\r\n]+", text)):
        if match := _EXTINF.fullmatch(line):
            label = match[1].strip()
        elif line and not line.startswith("#"):
            entries.append(PlaylistEntry(line, label))
            label = ""
    return entries


class PlaylistMatcher:
    """Matches paths by case-insensitive suffix, because playlists often come from another machine."""

    def __init__(self, library: Library) -> None:
        self._library = library

    def find_uri(self, entry: PlaylistEntry, playlist_path: str = "") -> str | None:
        """Return None if no song matches `entry`, or if several match equally well."""
        if _STREAM_URL.match(entry.location):
            return None
        directory = posixpath.dirname(playlist_path.replace("\\", "/"))
        # Some players percent-encode even relative paths.
        location = entry.location.removeprefix(_MOPIDY_PREFIX).strip('"')
        paths = [path.replace("\\", "/") for path in dict.fromkeys((location, unquote(location)))]
        resolved_paths = [
            posixpath.join(directory, path) for path in paths if directory and not _ABSOLUTE_PATH.match(path)
        ]
        if not resolved_paths and entry.location in self._library:
            return entry.location
        matches = map(self._match_path, (*resolved_paths, *paths))
        return next(filter(None, matches), None) or self._match_tags(entry.label, paths[-1])

    def _match_tags(self, label: str, path: str) -> str | None:
        """Match the artist and title that `label` gives, or else that the file name and one directory give."""
        stem, *directories, _ = _split_path(path)
        stem, *directories = fold_texts([stem, *directories[:3]])
        titles = dict.fromkeys((stem, _TRACK_NUMBER.sub("", stem)))
        title, _, artist = label.rpartition(" - ")
        keys = [*fold_texts([label, f"{artist} {title}"]), *titles]
        keys += [f"{name} {title}" for name in directories for title in titles]
        uris = next(filter(None, map(self._uris_by_tags.get, keys)), [])
        # All are versions of one song. The one on the entry's album is the likeliest.
        albums = (fold_text(self._library[uri].album) for uri in uris[:_MAX_VERSIONS])
        on_album = (uri for uri, album in zip(uris, albums, strict=False) if album and album in " ".join(directories))
        return next(on_album, uris[0]) if uris else None

    def _match_path(self, path: str) -> str | None:
        """One path must be a suffix of the other, or they must share at least the file name and parent directory.

        The extension only breaks ties, because the file may have been transcoded.
        """
        *parts, extension = _split_path(path)
        uris_by_score = defaultdict(list)
        for song_path, uri in self._paths_by_stem.get(parts[0], ()):
            *uri_parts, uri_extension = _split_path(song_path)
            mismatch = next((i for i, (a, b) in enumerate(zip(parts, uri_parts, strict=False)) if a != b), None)
            if mismatch is None:
                score = min(len(parts), len(uri_parts)), len(parts) >= len(uri_parts), extension == uri_extension
                uris_by_score[score].append(uri)
            elif mismatch >= 2:
                uris_by_score[mismatch, False, extension == uri_extension].append(uri)
        best_uris = uris_by_score[max(uris_by_score)] if uris_by_score else []
        return best_uris[0] if len(best_uris) == 1 else None

    @cached_property
    def _paths_by_stem(self) -> dict[str, list[tuple[str, str]]]:
        """Pairs of path and URI. A CUE track that is a whole file also has that file's path, which MPD hides."""
        paths = defaultdict(list)
        cue_files = self._library.get_categorical_column("_cue_file").iter_values()
        for uri, file_names in zip(self._library.uris, cue_files, strict=True):
            for path in (uri, *(posixpath.normpath(f"{uri}/../../{name}") for name in file_names)):
                paths[_split_path(path.rpartition("/")[2])[0]].append((path, uri))
        return paths

    @cached_property
    def _uris_by_tags(self) -> dict[str, list[str]]:
        """The key is the folded `artist title`, for each of a song's artists and its album artist."""
        titles, uris = self._library.get_categorical_column("title"), defaultdict(list)
        folded_titles, title_codes = fold_texts(titles.values), titles.get_first_codes().tolist()
        for column in map(self._library.get_categorical_column, ("artist", "_album_artist")):
            names = fold_texts(column.values)
            for song_index, code in zip(column.get_row_indices().tolist(), column.codes.tolist(), strict=True):
                if title_codes[song_index] >= 0:
                    uris[f"{names[code]} {folded_titles[title_codes[song_index]]}"].append(
                        self._library.uris[song_index]
                    )
        return uris


def _split_path(path: str) -> list[str]:
    """Return the file's stem, its directories from the innermost outwards, and its extension."""
    root, extension = posixpath.splitext(normalize_value(posixpath.normpath(path)))
    root = _RESERVED_CHAR.sub("_", root)
    return [*([part for part in reversed(root.split("/")) if part not in ("", "..")] or [""]), extension]
