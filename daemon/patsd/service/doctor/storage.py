"""Checks of the store, its backups and free disk space."""

import os
import shutil
from collections.abc import Iterator

from patsd.service.doctor.check_result import CheckContext, CheckResult, make_fault, make_note, make_ok
from patsd.store.change_capture import get_sequence
from patsd.store.database import (
    DATABASE_FILE_NAME,
    CorruptStoreError,
    UnsupportedStoreVersionError,
    open_verified_connection,
)
from patsd.store.migrations import FIRST_CHECKSUM_FORMAT, get_format_version
from patsd.store.recovery import list_archived_stores, list_automatic_backups, measure_redo_log
from patsd.store.redo_log import REDO_LOG_DIRECTORY, iter_records

LOW_FREE_BYTES = 200_000_000
MIN_FREE_BYTES = 10_000_000


def check_store(context: CheckContext) -> Iterator[CheckResult]:
    state = context.settings.state
    backups = list_automatic_backups(state)
    remedy = "use `patsd restore` with a backup"
    if is_recoverable := bool(backups or any(iter_records(state / REDO_LOG_DIRECTORY, 0))):
        remedy = f"restart patsd, which restores {backups[-1] if backups else 'it'} and replays the redo log"
    if not (state / DATABASE_FILE_NAME).exists():
        yield make_fault("it is missing", remedy) if is_recoverable else make_ok("none yet; the first start creates it")
        return
    try:
        with open_verified_connection(state / DATABASE_FILE_NAME) as store:
            (context_count,) = store.execute("SELECT count(*) FROM contexts").fetchone()
            sequence = get_sequence(store) if get_format_version(store) >= FIRST_CHECKSUM_FORMAT else None
    except CorruptStoreError as error:
        yield make_fault(str(error), remedy)
    except UnsupportedStoreVersionError as error:
        yield make_fault(str(error), "upgrade patsd, or use `patsd restore` with a backup from this version")
    else:
        yield make_ok(f"intact (contexts: {context_count}, automatic backups: {len(backups)})")
        if sequence and measure_redo_log(state, sequence) is None:
            yield make_note("the latest changes are in no automatic backup or redo log", "run `patsd backup`")
    if archives := list_archived_stores(state):
        yield make_note(f"a corrupt or replaced store is archived in {archives[-1]}", "delete it if nothing is missing")


def check_disk(context: CheckContext) -> Iterator[CheckResult]:
    state = context.settings.state
    directory = next(path for path in (state, *state.parents) if path.exists())
    free_bytes = shutil.disk_usage(directory).free
    text = f"{free_bytes / 1e6:,.0f} MB are free in {directory}"
    remedy = "free some space, for example with: sudo apt clean; sudo journalctl --vacuum-size=50M"
    if not (directory.is_dir() and os.access(directory, os.W_OK)):
        remedy = "correct --state or its owner; an SD card that turns read-only is worn out"
        yield make_fault(f"cannot write in {directory}", remedy)
    elif free_bytes < MIN_FREE_BYTES:
        yield make_fault(f"only {text}", remedy)
    else:
        yield make_note(f"only {text}", remedy) if free_bytes < LOW_FREE_BYTES else make_ok(text)
