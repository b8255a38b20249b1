"""Atomic file replacement: after a crash or power loss, a path has either its old or its complete new content."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def open_atomic(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Yield a temporary file with permissions `mode`, which replaces `path` unless the block raises."""
    target = path.resolve()
    temporary_path = target.with_name(f".{target.name}.part")
    temporary_path.unlink(missing_ok=True)
    try:
        with open(temporary_path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
        replace_atomically(temporary_path, target)
    finally:
        temporary_path.unlink(missing_ok=True)


def replace_atomically(source: Path, target: Path) -> None:
    """Rename `source` to `target`, on the same file system, and flush both its content and the directory entry."""
    flush_to_disk(source)
    source.replace(target)
    flush_to_disk(target.parent)


def flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
