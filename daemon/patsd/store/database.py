"""The SQLite connection: transactions, the redo log, verification and error translation."""

import asyncio
import errno
import fcntl
import logging
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from pats_protocol.errors import PatsError, describe_error
from patsd.store.change_capture import ChangeCapture, get_sequence
from patsd.store.integrity import find_corruption
from patsd.store.migrations import MIGRATIONS, apply_migrations, get_format_version
from patsd.store.redo_log import REDO_LOG_DIRECTORY, RedoLog, iter_records

DATABASE_FILE_NAME = "patsd.sqlite"
MAX_IDLE_WAL_BYTES = 8 << 20

log = logging.getLogger(__name__)


class StoreError(PatsError):
    code = "store_failed"


class CorruptStoreError(StoreError):
    pass


class UnsupportedStoreVersionError(StoreError):
    pass


class Database:
    """The store's only writable connection, which all threads share. Listeners run in the thread of the query.

    SQLite 3.7.0 to 3.51.2 can corrupt a database in WAL mode if two connections write or checkpoint at the same time.
    A file lock therefore refuses a second instance, also in another process.
    """

    def __init__(self, path: Path, snapshot: bool = False) -> None:
        """With `snapshot`, query a verified in-memory copy, which is possible while a daemon has the store open."""
        self.path, self._lock = path, threading.RLock()
        self._executor = ThreadPoolExecutor(1, "store")
        self.on_durable_write: list[Callable[[], object]] = []
        self.on_corruption: list[Callable[[CorruptStoreError], object]] = []
        self._deferred_write: Callable[[], None] | None = None
        self.redo_log: RedoLog | None = None
        with self._translate_errors(), ExitStack() as stack:
            if not snapshot:
                stack.enter_context(_lock_directory(path.with_name(REDO_LOG_DIRECTORY)))
            self._connection = sqlite3.connect(":memory:" if snapshot else path, check_same_thread=False)
            stack.callback(self._connection.close)
            if snapshot:
                with open_verified_connection(path) as source:
                    source.backup(self._connection)
            _require_supported_format(self._connection, path)
            apply_migrations(self._connection)
            # Each statement that fires a trigger has a statement journal, which is otherwise a temporary file.
            self._connection.execute("PRAGMA temp_store=MEMORY")
            self._capture = ChangeCapture(self._connection)
            if not snapshot:
                self._connection.executescript(
                    f"PRAGMA journal_mode=WAL; PRAGMA journal_size_limit={MAX_IDLE_WAL_BYTES}"
                )
                self._open_redo_log(path.with_name(REDO_LOG_DIRECTORY))
            # Spilling would write a page once per change instead of once per transaction.
            self._connection.executescript("PRAGMA foreign_keys=ON; PRAGMA cache_spill=OFF")
            self._exit_stack = stack.pop_all()

    def _open_redo_log(self, directory: Path) -> None:
        """Apply the records that the database lacks, as after a crash or the restore of an automatic backup."""
        record_count = 0
        try:
            with self._connection:
                for payload in iter_records(directory, sequence := get_sequence(self._connection)):
                    record_count += 1
                    self._capture.replay_record(payload)
        except sqlite3.OperationalError:
            # A single record was never committed, so it was not acknowledged and must not prevent a start.
            if record_count > 1 or any(iter_records(directory, sequence + 1)):
                raise
        self.redo_log = RedoLog(directory, get_sequence(self._connection))

    def run_async[*Ts, R](self, function: Callable[[*Ts], R], *arguments: *Ts) -> asyncio.Future[R]:
        """Queue `function` for the store's worker thread, which runs calls in order. For use on the event loop."""
        return asyncio.wrap_future(self._executor.submit(self.verify_on_error()(function), *arguments))

    def fetch_rows(self, query: str, *parameters: object) -> list[Any]:
        with self._lock, self._translate_errors():
            return self._connection.execute(query, parameters).fetchall()

    @contextmanager
    def begin_transaction(self, durable: bool = True) -> Iterator[sqlite3.Connection]:
        """Commit atomically. The commit survives a crash, and with `durable` also a power loss."""
        with self._lock:
            self.retry_deferred_write()
            with self._translate_errors(), self._connection:
                self._capture.discard_changes()
                self._connection.execute(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
                yield self._connection
                if (record := self._capture.finish_record()) and self.redo_log:
                    try:
                        self.redo_log.append_record(*record, durable)
                        self._connection.commit()
                    except BaseException:
                        self.redo_log.discard_record()
                        raise
        if durable and record:
            for listener in self.on_durable_write:
                listener()

    def run_ordered_write(self, write: Callable[[], None]) -> None:
        """Run `write`. If it fails, it replaces any deferred write, and must succeed before any other transaction."""
        with self._lock:
            self._deferred_write = None
            try:
                write()
            except StoreError:
                self._deferred_write = write
                raise

    def retry_deferred_write(self) -> None:
        with self._lock:
            if self._deferred_write:
                self.run_ordered_write(self._deferred_write)

    def get_value[T](self, name: str, value_type: type[T]) -> T | None:
        """Return the value of `name` in the key-value table, or None if it is absent or not of `value_type`."""
        for (value_json,) in self.fetch_rows("SELECT value FROM named_values WHERE name = ?", name):
            try:
                return msgspec.json.decode(value_json, type=value_type)
            except msgspec.DecodeError as error:
                log.warning("ignoring the stored value %r: %s", name, describe_error(error))
        return None

    def set_value(self, name: str, value: object, durable: bool = True) -> None:
        with self.begin_transaction(durable) as connection:
            connection.execute(
                "INSERT INTO named_values (name, value) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2",
                (name, msgspec.json.encode(value).decode()),
            )

    @contextmanager
    def verify_on_error(self) -> Iterator[None]:
        """Verify the store after an unexpected exception, since decoding a corrupt row can raise any type."""
        try:
            yield
        except PatsError:
            raise
        except Exception:
            with self._lock, self._translate_errors():
                _require_integrity(self._connection, self.path)
            raise

    def get_sequence(self) -> int:
        with self._lock, self._translate_errors():
            return get_sequence(self._connection)

    def close(self) -> None:
        self._executor.shutdown()
        with self._lock:
            self._exit_stack.close()

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            with _translate_errors(self.path):
                yield
        except CorruptStoreError as error:
            for listener in self.on_corruption:
                listener(error)
            raise


@contextmanager
def open_verified_connection(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield a connection for reading, after a full integrity check. A store that fails it is not modified."""
    # Closing a writable connection would checkpoint the write-ahead log. Without a log, only a writable one
    # can roll back an interrupted migration, and it leaves no empty log behind.
    mode = "ro" if Path(f"{path}-wal").exists() else "rw"
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    with _translate_errors(path), closing(sqlite3.connect(uri, uri=True)) as connection:
        _require_integrity(connection, path)
        yield connection


def _require_integrity(connection: sqlite3.Connection, path: Path) -> None:
    _require_supported_format(connection, path)
    if cause := find_corruption(connection):
        raise CorruptStoreError(f"the store {path} is corrupt ({cause})")


def _require_supported_format(connection: sqlite3.Connection, path: Path) -> None:
    if (version := get_format_version(connection)) > len(MIGRATIONS):
        raise UnsupportedStoreVersionError(
            f"{path} has format {version}, from a newer patsd; this one knows formats up to {len(MIGRATIONS)}"
        )


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    directory.mkdir(mode=0o700, exist_ok=True)
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except BlockingIOError:
        raise StoreError(f"the store {path} is already open for writing") from None
    except (sqlite3.Error, OSError) as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or "unsupported file format" in str(error):
            raise CorruptStoreError(f"the store {path} is corrupt ({error})") from error
        if str(error).startswith("Could not decode to UTF-8"):
            raise CorruptStoreError(f"the store {path} is corrupt (a row is not UTF-8 text)") from error
        if name in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE") or getattr(error, "errno", None) == errno.ENOSPC:
            raise StoreError(f"cannot write to the store {path}: the disk is full") from error
        raise StoreError(f"the store {path} failed: {describe_error(error)}") from error
