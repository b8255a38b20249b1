"""An append-only log of the store's transactions. A backup plus the records after it reproduces the store.

Records have consecutive sequence numbers. Each segment file is named after the sequence number of its first record.
"""

import errno
import os
import struct
from collections.abc import Iterator
from itertools import count, islice, pairwise
from pathlib import Path
from zlib import crc32

from pats_protocol.atomic_write import flush_to_disk

REDO_LOG_DIRECTORY = "redo-log"
SEGMENT_BYTES = 1 << 20

_HEADER = struct.Struct("<II")
"""The payload's length, and the CRC-32 of the sequence number and the payload."""


class RedoLog:
    """Appends records. Not thread-safe."""

    def __init__(self, directory: Path, sequence: int) -> None:
        """Continue after record `sequence`, and discard any later records."""
        for path in list_numbered_paths(directory):
            if int(path.stem) > sequence + 1:
                path.unlink()
        self._directory, self._offset, self._previous_offset = directory, 0, 0
        last_sequence = 0
        if segments := list_numbered_paths(directory):
            self._path, last_sequence = segments[-1], int(segments[-1].stem) - 1
            for payload in islice(_read_segment(self._path), sequence - last_sequence):
                self._offset, last_sequence = self._offset + _HEADER.size + len(payload), last_sequence + 1
        self.has_gap = last_sequence != sequence
        """Some transactions of the store are not in the log, so only a new backup can cover them."""
        if self.has_gap or not segments:
            self._start_segment(sequence + 1)
        elif self._path.stat().st_size > self._offset:
            os.truncate(self._path, self._offset)

    def append_record(self, sequence: int, payload: bytes, durable: bool) -> None:
        """After an error here or in the commit, the caller must call `discard_record`."""
        self._previous_offset = self._offset
        if self._offset >= SEGMENT_BYTES:
            flush_to_disk(self._path)
            self._start_segment(sequence)
        record = _HEADER.pack(len(payload), _compute_crc(sequence, payload)) + payload
        with self._path.open("r+b", buffering=0) as file:
            if os.pwrite(file.fileno(), record, self._offset) < len(record):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            if durable:
                os.fdatasync(file.fileno())
        self._offset += len(record)

    def discard_record(self) -> None:
        """Revert the last call of `append_record`."""
        self._offset = self._previous_offset
        os.truncate(self._path, self._offset)

    def _start_segment(self, first_sequence: int) -> None:
        path = self._directory / f"{first_sequence:06}.log"
        path.write_bytes(b"")
        self._path, self._offset, self._previous_offset = path, 0, 0
        flush_to_disk(self._directory)


def iter_records(directory: Path, sequence: int) -> Iterator[bytes]:
    """Yield the payloads after record `sequence`, up to the first missing or corrupt one."""
    segments = list_numbered_paths(directory)
    for path, next_path in pairwise([*segments, None]):
        if path is None or int(path.stem) > sequence + 1:
            return
        if next_path is None or int(next_path.stem) > sequence + 1:
            for payload in islice(_read_segment(path), sequence + 1 - int(path.stem), None):
                sequence += 1
                yield payload


def delete_segments(directory: Path, sequence: int) -> None:
    """Delete the segments that have no record after `sequence`. The current segment is never deleted."""
    for path, next_path in pairwise(list_numbered_paths(directory)):
        if int(next_path.stem) <= sequence + 1:
            path.unlink()


def list_numbered_paths(directory: Path) -> list[Path]:
    """Sort by the number in the name, since a Pi's clock is unreliable."""
    return sorted((path for path in directory.glob("*") if path.stem.isdecimal()), key=lambda path: int(path.stem))


def _read_segment(path: Path) -> Iterator[bytes]:
    content, offset = path.read_bytes(), 0
    for sequence in count(int(path.stem)):
        if (start := offset + _HEADER.size) > len(content):
            return
        size_bytes, crc = _HEADER.unpack_from(content, offset)
        payload, offset = content[start : start + size_bytes], start + size_bytes
        if not payload or crc != _compute_crc(sequence, payload):
            return
        yield payload


def _compute_crc(sequence: int, payload: bytes) -> int:
    return crc32(payload, crc32(sequence.to_bytes(8)))
