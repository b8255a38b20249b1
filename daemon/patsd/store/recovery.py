"""Opens, recovers and restores the store, and manages its automatic backups and archived stores."""

import logging
import shutil
from pathlib import Path
from typing import BinaryIO

from pats_protocol.atomic_write import replace_atomically
from pats_protocol.errors import PatsError, describe_error
from patsd.store.backup_file import (
    PLAYLIST_DIRECTORY,
    TEMPORARY_PREFIX,
    InvalidBackupError,
    extract_backup,
    get_store_size_bytes,
    read_backup_sequence,
    write_backup,
)
from patsd.store.database import DATABASE_FILE_NAME, CorruptStoreError, Database, open_verified_connection
from patsd.store.redo_log import REDO_LOG_DIRECTORY, delete_segments, iter_records, list_numbered_paths

BACKUP_DIRECTORY = "backups"
ARCHIVE_DIRECTORY = "set-aside"
MAX_AUTOMATIC_BACKUP_COUNT = 3
SMALL_STORE_BYTES = 2 << 20
"""Up to this size, any change makes a backup due."""

# The database file is moved last: an orphaned write-ahead log would be replayed into its replacement.
_STORE_FILE_NAMES = [DATABASE_FILE_NAME + suffix for suffix in ("-shm", "-wal", "-journal", "")]

log = logging.getLogger(__name__)


def open_store(state: Path) -> Database:
    """Replace a corrupt store with the latest valid backup and the redo log. The caller holds the directory's lock."""
    for temporary_directory in [
        *state.glob(f"{TEMPORARY_PREFIX}*"),
        *(state / BACKUP_DIRECTORY).glob(f"{TEMPORARY_PREFIX}*"),
    ]:
        shutil.rmtree(temporary_directory, ignore_errors=True)
    path = state / DATABASE_FILE_NAME
    if path.exists():
        try:
            with open_verified_connection(path):
                pass
        except CorruptStoreError as error:
            log.warning("%s; it is kept in %s", error, _archive_files(state, _STORE_FILE_NAMES))
            _restore_latest_backup(state)
    elif list_automatic_backups(state):
        log.warning("the store %s is missing", path)
        _restore_latest_backup(state)
    database = Database(path)
    if database.redo_log and database.redo_log.has_gap:
        try:
            create_automatic_backup(state)
        except (PatsError, OSError) as error:
            log.warning("no automatic backup was made: %s", describe_error(error))
    return database


def _restore_latest_backup(state: Path) -> None:
    for backup in reversed(list_automatic_backups(state)):
        try:
            with backup.open("rb") as file, extract_backup(file, state) as directory:
                _archive_files(state, _STORE_FILE_NAMES)
                replace_atomically(directory / DATABASE_FILE_NAME, state / DATABASE_FILE_NAME)
        except InvalidBackupError as error:
            log.warning("%s", error)
        else:
            log.warning("restored the backup %s; later changes are replayed as far as the redo log has them", backup)
            return
    log.warning("there is no valid automatic backup, so only the redo log is replayed; see `patsd restore`")


def restore_backup(backup: BinaryIO, state: Path) -> Path | None:
    """Return the archive of the replaced files, if any. The caller holds the state directory's lock."""
    with extract_backup(backup, state) as directory:
        playlists = [str(path.relative_to(directory)) for path in (directory / PLAYLIST_DIRECTORY).glob("*")]
        # The automatic backups and the redo log belong to the previous store, and must not alter the restored one.
        archive_directory = _archive_files(
            state, [BACKUP_DIRECTORY, REDO_LOG_DIRECTORY, *playlists, *_STORE_FILE_NAMES]
        )
        for name in (DATABASE_FILE_NAME, *playlists):
            (state / name).parent.mkdir(parents=True, exist_ok=True)
            replace_atomically(directory / name, state / name)
    return archive_directory


def create_automatic_backup(state: Path) -> None:
    (state / BACKUP_DIRECTORY).mkdir(mode=0o700, exist_ok=True)
    previous_backups = list_automatic_backups(state)
    write_backup(state, state / BACKUP_DIRECTORY / f"{_get_next_number(previous_backups)}.zip")
    for backup in previous_backups[: 1 - MAX_AUTOMATIC_BACKUP_COUNT]:
        backup.unlink()
    backups = list_automatic_backups(state)
    if len(backups) == MAX_AUTOMATIC_BACKUP_COUNT and (sequence := read_backup_sequence(backups[0])):
        delete_segments(state / REDO_LOG_DIRECTORY, sequence)


def measure_redo_log(state: Path, sequence: int) -> int | None:
    """Return the bytes to replay after the latest backup, or None if they do not reach transaction `sequence`."""
    backups = list_automatic_backups(state)
    if (backup_sequence := read_backup_sequence(backups[-1]) if backups else 0) is None:
        return None
    sizes = [*map(len, iter_records(state / REDO_LOG_DIRECTORY, backup_sequence))]
    return sum(sizes) if backup_sequence + len(sizes) >= sequence else None


def is_backup_due(state: Path, sequence: int) -> bool:
    """A large store is copied only when the redo log has grown to half its size, which bounds write amplification."""
    size_bytes = measure_redo_log(state, sequence)
    if size_bytes is None or not list_automatic_backups(state):
        return True
    return size_bytes > max(0, (get_store_size_bytes(state) - SMALL_STORE_BYTES) / 2)


def list_automatic_backups(state: Path) -> list[Path]:
    """Return the paths, oldest first."""
    return list_numbered_paths(state / BACKUP_DIRECTORY)


def list_archived_stores(state: Path) -> list[Path]:
    """Return the paths, oldest first."""
    return list_numbered_paths(state / ARCHIVE_DIRECTORY)


def _archive_files(state: Path, names: list[str]) -> Path | None:
    existing_names = [name for name in names if (state / name).exists()]
    if not existing_names:
        return None
    directory = state / ARCHIVE_DIRECTORY / _get_next_number(list_archived_stores(state))
    for name in existing_names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (state / name).rename(directory / name)
    return directory


def _get_next_number(numbered_paths: list[Path]) -> str:
    return f"{int(numbered_paths[-1].stem) + 1 if numbered_paths else 1:06}"
