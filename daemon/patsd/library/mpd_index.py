"""The songs in MPD's database, with a digest per song to detect changes and a cache file for fast restarts."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from io import TextIOWrapper
from itertools import batched
from pathlib import Path
from zipfile import ZipFile, ZipInfo
from zlib import crc32

import msgspec
import numpy as np
from numpy.typing import NDArray

from pats_protocol.atomic_write import open_atomic
from patsd.library.columns import CategoricalColumn, freeze_array
from patsd.library.library import Library
from patsd.library.merge import replace_songs
from patsd.library.metadata.tags import Tags, parse_mpd_entry
from patsd.library.song import Row

PARSER_VERSION = 6
"""Increment whenever the same tags produce a different row, so that cached songs are parsed again."""

_MIN_CACHE_VERSION = 4
"""The oldest version with the current file layout and digest function."""
_KEY_MEMBER_PREFIX = "key of format "
_CONTENT_DIGEST_BYTES = 6  # fewer would collide among 100,000 songs
_MTIME_DIGEST_BITS = 15
_WRITE_BATCH_LINES = 4000


def get_content_digest(metadata_digest: int) -> int:
    """Return the part of `metadata_digest` that covers tags and duration, which a move or copy preserves."""
    return metadata_digest >> _MTIME_DIGEST_BITS


@dataclass(frozen=True, slots=True, eq=False)
class MpdIndex:
    library: Library = field(default_factory=Library)
    metadata_digests: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    """Per song, a digest of MPD's entry without the path. It changes when the file changes."""
    key: str = ""
    """Identifies the MPD server and the state of its database. Empty if unknown."""
    parser_version: int = PARSER_VERSION

    def __post_init__(self) -> None:
        freeze_array(self.metadata_digests)

    def get_metadata_digest(self, uri: str) -> int | None:
        return int(self.metadata_digests[self.library.index[uri]]) if uri in self.library else None

    def find_changed_uris(self, previous: MpdIndex) -> list[str]:
        """Return the URIs that are new or modified since `previous`, which may be any earlier index."""
        if self.library is previous.library:
            return []
        previous_indices = [previous.library.index.get(uri, -1) for uri in self.library.uris]
        is_changed = np.append(previous.metadata_digests, -1)[previous_indices] != self.metadata_digests
        return [self.library.uris[song_index] for song_index in np.flatnonzero(is_changed).tolist()]

    def apply_listing(self, entries: Iterable[Tags], key: str) -> MpdIndex:
        """Return the index of MPD's complete listing `entries`. Only new and modified entries are parsed.

        The result shares this index's `library` if no song has changed.
        """
        previous, index, digests = self.library, dict[str, int](), array("q")

        def parse_changed_entries() -> Iterator[tuple[str, Row]]:
            for entry in entries:
                previous_index = previous.index.get(uri := str(entry["file"]))
                if uri in index:  # a concurrent rescan has shifted the pages
                    continue
                if previous_index is not None:
                    uri = previous.uris[previous_index]  # shares the string
                index[uri] = len(index)
                digests.append(digest := _compute_metadata_digest(entry))
                is_unchanged = previous_index is not None and self.metadata_digests.item(previous_index) == digest
                if not is_unchanged or self.parser_version != PARSER_VERSION:
                    yield uri, parse_mpd_entry(entry)

        updates = Library(parse_changed_entries())
        if len(updates) == len(index) > 0:
            library = updates
        elif index == previous.index:
            library = replace_songs(previous.index, previous, updates) if updates else previous
        else:
            library = replace_songs(index, previous, updates)
        return MpdIndex(library, np.array(digests, np.int64), key)

    def save(self, path: Path) -> None:
        with open_atomic(path) as file, ZipFile(file, "w") as archive:
            for name, column in self.library.categorical_columns.items():
                archive.writestr(ZipInfo(f"starts/{name}"), column.indptr.tobytes())
                archive.writestr(ZipInfo(f"codes/{name}"), column.codes.tobytes())
                _write_lines(archive, f"values/{name}", column.values)
            for name, values in self.library.numeric_columns.items():
                archive.writestr(ZipInfo(f"numbers/{name}"), values.tobytes())
            archive.writestr(ZipInfo("stamps"), self.metadata_digests.tobytes())
            _write_lines(archive, "uris", self.library.uris)
            archive.writestr(ZipInfo(f"{_KEY_MEMBER_PREFIX}{self.parser_version}"), self.key)

    @classmethod
    def load(cls, path: Path) -> MpdIndex:
        """Return an empty index if the file is missing, corrupt or unsupported: MPD can be queried again."""
        try:
            with ZipFile(path) as archive:
                return cls._read_archive(archive)
        except Exception:  # zipfile reports corruption with many exception types
            return cls()

    @classmethod
    def _read_archive(cls, archive: ZipFile) -> MpdIndex:
        (key_member,) = (member for member in archive.namelist() if member.startswith(_KEY_MEMBER_PREFIX))
        version = int(key_member.removeprefix(_KEY_MEMBER_PREFIX))
        if not _MIN_CACHE_VERSION <= version <= PARSER_VERSION:
            return cls()
        numeric_columns, categorical_columns = {}, {}
        for directory, _, name in (member.partition("/") for member in archive.namelist()):
            if directory == "numbers":
                numeric_columns[name] = np.frombuffer(archive.read(f"numbers/{name}"), np.float32)
            elif directory == "values":
                indptr = np.frombuffer(archive.read(f"starts/{name}"), np.int32)
                codes = np.frombuffer(archive.read(f"codes/{name}"), np.int32)
                categorical_columns[name] = CategoricalColumn(indptr, codes, _read_lines(archive, f"values/{name}"))
        index = {uri: song_index for song_index, uri in enumerate(_read_lines(archive, "uris"))}
        library = Library.from_columns(index, numeric_columns, categorical_columns)
        # An empty key forces a new listing. The old digests remain valid for move detection.
        key = archive.read(key_member).decode() if version == PARSER_VERSION else ""
        return cls(library, np.frombuffer(archive.read("stamps"), np.int64), key, version)


def _write_lines(archive: ZipFile, member: str, lines: Sequence[str]) -> None:
    """MPD's URIs and tags cannot contain a newline."""
    with archive.open(member, "w") as file:
        for batch in batched(lines, _WRITE_BATCH_LINES, strict=False):
            file.write("\n".join([*batch, ""]).encode())


def _read_lines(archive: ZipFile, member: str) -> list[str]:
    with TextIOWrapper(archive.open(member), "utf-8", newline="\n") as file:
        return [line[:-1] for line in file]


def _compute_metadata_digest(entry: Tags) -> int:
    """Digests are persisted in the store: changing this function makes every song appear modified."""
    tags = dict(entry)
    del tags["file"]
    tags.pop("added", None)
    # An untitled file needs its modification time in the content digest to differ from others of equal duration.
    mtime = tags.pop("last-modified", "") if "title" in tags else ""
    content_digest = int.from_bytes(blake2b(msgspec.msgpack.encode(tags), digest_size=_CONTENT_DIGEST_BYTES).digest())
    return content_digest << _MTIME_DIGEST_BITS | crc32(str(mtime).encode()) % (1 << _MTIME_DIGEST_BITS)
