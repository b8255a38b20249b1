"""The backup format: a zip file with the store and the private MPD's playlists, without passwords or pairings."""

import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pats_protocol.atomic_write import replace_atomically
from pats_protocol.errors import PatsError
from patsd.store.change_capture import get_sequence
from patsd.store.database import (
    DATABASE_FILE_NAME,
    CorruptStoreError,
    UnsupportedStoreVersionError,
    open_verified_connection,
)
from patsd.store.migrations import FIRST_CHECKSUM_FORMAT, get_format_version

PLAYLIST_DIRECTORY = Path("mpd/playlists")
"""Relative to both the state directory and the zip file's root."""
TEMPORARY_PREFIX = ".patsd-draft-"
MAX_BACKUP_BYTES = 4 << 30
MAX_BACKUP_FILE_COUNT = 50_000
RESERVED_DISK_BYTES = 1 << 20  # remains free for verdicts


class InvalidBackupError(PatsError):
    code = "bad_backup"


def write_backup(state: Path, target: Path) -> None:
    """Write a verified, consistent snapshot atomically, with mode 0600. The daemon may be running."""
    _require_free_space(target.parent, 2 * get_store_size_bytes(state))
    with TemporaryDirectory(prefix=TEMPORARY_PREFIX, dir=target.parent) as temporary_directory:
        copy_path, archive_path = Path(temporary_directory, DATABASE_FILE_NAME), Path(temporary_directory, "backup.zip")
        with open_verified_connection(state / DATABASE_FILE_NAME) as connection:
            connection.execute("VACUUM INTO CAST(? AS TEXT)", (os.fsencode(copy_path.absolute()),))  # omits free pages
        with open_verified_connection(copy_path) as connection:
            sequence = get_sequence(connection) if get_format_version(connection) >= FIRST_CHECKSUM_FORMAT else None
        archive_path.touch(mode=0o600)
        # Zip cannot represent times before 1980, and a Pi's clock may start in 1970.
        with ZipFile(archive_path, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            archive.comment = b"" if sequence is None else b"%d" % sequence
            archive.write(copy_path, DATABASE_FILE_NAME)
            for playlist in sorted((state / PLAYLIST_DIRECTORY).glob("*.m3u")):
                if not playlist.is_symlink():  # this may run as root
                    archive.write(playlist, PLAYLIST_DIRECTORY / playlist.name)
        replace_atomically(archive_path, target)


def read_backup_sequence(path: Path) -> int | None:
    """Return the sequence number of the backup's last transaction. It is None for format 1 or an invalid file."""
    try:
        with ZipFile(path) as archive:
            return int(archive.comment)
    except BadZipFile, OSError, RuntimeError, ValueError:
        return None


@contextmanager
def extract_backup(backup: BinaryIO, parent_directory: Path) -> Iterator[Path]:
    """Yield a temporary state directory with the verified contents of `backup`."""
    with TemporaryDirectory(prefix=TEMPORARY_PREFIX, dir=parent_directory) as temporary_directory:
        try:
            _extract_archive(backup, Path(temporary_directory))
            with open_verified_connection(Path(temporary_directory, DATABASE_FILE_NAME)):
                pass
        except UnsupportedStoreVersionError:
            raise InvalidBackupError(f"{backup.name} was made by a newer patsd; upgrade this one first") from None
        except CorruptStoreError:
            raise InvalidBackupError(f"{backup.name} contains a corrupt store") from None
        yield Path(temporary_directory)


def _extract_archive(backup: BinaryIO, directory: Path) -> None:
    try:
        with ZipFile(backup) as archive:
            members = archive.infolist()
            size_bytes = sum(member.file_size for member in members)
            if size_bytes > MAX_BACKUP_BYTES or len(members) > MAX_BACKUP_FILE_COUNT:
                raise InvalidBackupError(
                    f"the limits are {MAX_BACKUP_BYTES >> 30} GB and {MAX_BACKUP_FILE_COUNT:,} files"
                )
            if DATABASE_FILE_NAME not in archive.namelist():
                raise InvalidBackupError("it contains no store")
            for member in members:
                path = Path(member.filename)
                if member.filename != DATABASE_FILE_NAME and (path.parent, path.suffix) != (PLAYLIST_DIRECTORY, ".m3u"):
                    raise InvalidBackupError(f"it contains {member.filename[:100]!r}")
                if member.compress_type > ZIP_DEFLATED or member.header_offset < 0:
                    raise InvalidBackupError("its central directory is corrupt")
            _require_free_space(directory.parent, size_bytes)
            archive.extractall(directory)
    except (InvalidBackupError, BadZipFile, EOFError, RuntimeError, ValueError, zlib.error) as error:
        cause = error if isinstance(error, InvalidBackupError) else "it is truncated, corrupt or not a zip file"
        raise InvalidBackupError(f"{backup.name} is not a valid patsd backup ({cause})") from None


def get_store_size_bytes(state: Path) -> int:
    return sum(
        path.stat().st_size
        for path in (state / DATABASE_FILE_NAME, state / f"{DATABASE_FILE_NAME}-wal")
        if path.exists()
    )


def _require_free_space(directory: Path, size_bytes: int) -> None:
    if shutil.disk_usage(directory).free < size_bytes + RESERVED_DISK_BYTES:
        raise PatsError(
            f"the disk is too full: {(size_bytes + RESERVED_DISK_BYTES) / 1e6:.1f} MB are needed in {directory}"
        )
