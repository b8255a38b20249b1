"""Schedules automatic backups of the store, and stops the daemon if the store is corrupt."""

import asyncio
import logging
import math
import time

from pats_protocol.errors import PatsError, describe_error
from patsd.jukebox.tasks import run_in_thread, spawn_task
from patsd.store.backup_file import get_store_size_bytes
from patsd.store.database import CorruptStoreError, Database, open_verified_connection
from patsd.store.recovery import create_automatic_backup, is_backup_due

MIN_BACKUP_INTERVAL_S = 300.0
WEAR_BYTES_PER_S = 2000  # limits SD card wear: a larger store is backed up less often

log = logging.getLogger(__name__)


class BackupScheduler:
    """Only a write or a shutdown triggers a backup, so an idle daemon causes no disk writes."""

    def __init__(self, database: Database) -> None:
        self._database, self._state_directory = database, database.path.parent
        self._due_at = -math.inf
        self._is_dirty = False
        self._backup_task: asyncio.Task[None] | None = None
        self._corruption_errors: asyncio.Queue[CorruptStoreError] = asyncio.Queue()
        call_on_loop = asyncio.get_running_loop().call_soon_threadsafe
        database.on_durable_write.append(lambda: call_on_loop(self._on_write))
        database.on_corruption.append(lambda error: call_on_loop(self._corruption_errors.put_nowait, error))

    async def raise_on_corruption(self) -> None:
        """Never returns. The store can be replaced only at start-up, after systemd restarts the daemon."""
        raise CorruptStoreError(f"{await self._corruption_errors.get()}; the next start restores it")

    async def close(self) -> None:
        if self._backup_task:
            await self._backup_task
        if self._is_dirty:
            await self._create_backup(verify=False)

    def _on_write(self) -> None:
        self._is_dirty = True
        if time.monotonic() >= self._due_at and not self._backup_task:
            self._backup_task = spawn_task(self._create_backup(verify=True))

    async def _create_backup(self, verify: bool) -> None:
        self._is_dirty = False
        try:
            size_bytes = await run_in_thread(lambda: get_store_size_bytes(self._state_directory))
            self._due_at = time.monotonic() + max(MIN_BACKUP_INTERVAL_S, size_bytes / WEAR_BYTES_PER_S)
            await run_in_thread(lambda: self._back_up_if_due(verify))
        except CorruptStoreError as error:
            self._corruption_errors.put_nowait(error)
        except (PatsError, OSError) as error:
            self._is_dirty = True
            log.warning("no automatic backup was made: %s", describe_error(error))
        finally:
            self._backup_task = None

    def _back_up_if_due(self, verify: bool) -> None:
        """A backup verifies the store. With `verify`, that is also done when no backup is due."""
        if is_backup_due(self._state_directory, self._database.get_sequence()):
            create_automatic_backup(self._state_directory)
        elif verify:
            with open_verified_connection(self._database.path):
                pass
