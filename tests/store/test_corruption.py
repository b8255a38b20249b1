"""Detection of a changed byte, and recovery from a backup and the redo log."""

import asyncio
import os
import random
import shutil
from contextlib import closing

import psutil
import pytest

from patsd.engine import Limits, Signal
from patsd.service.backup_scheduler import BackupScheduler
from patsd.store import redo_log
from patsd.store.attributes import write_rows
from patsd.store.backup_file import write_backup
from patsd.store.database import DATABASE_FILE_NAME, CorruptStoreError, Database, StoreError
from patsd.store.history import HistoryStore
from patsd.store.lookup_cache import LookupCache
from patsd.store.ratings import RatedPlaylist, RatingStore
from patsd.store.recovery import (
    create_automatic_backup,
    is_backup_due,
    list_archived_stores,
    list_automatic_backups,
    open_store,
)
from patsd.store.redo_log import REDO_LOG_DIRECTORY, list_numbered_paths
from patsd.store.restrictions import RestrictionStore
from tests.store.library_state import CONTEXT, LibraryState, build_entry
from tests.system.stores import dump_store, load_liked_uris, store_likes


def dump_rows(directory):
    """SQLite recomputes an AUTOINCREMENT counter that is too low, and one that is too high is harmless."""
    return [line for line in dump_store(directory) if "sqlite_sequence" not in line]


def replace_bytes(path, old, new):
    content = path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new))


@pytest.fixture(scope="module")
def populated_directory(tmp_path_factory):
    """Every table has rows. Most changes, including cascaded deletions, are newer than the backup."""
    with closing(LibraryState(tmp_path_factory.mktemp("populated"))) as state:
        state.scan_entries(*(build_entry(f"old/{title}", title) for title in "abc"))
        state.history.add_context("deleted")
        state.add_user_data("old/a", context="deleted")
        create_automatic_backup(state.directory)
        state.history.delete_context("deleted")
        state.add_user_data("old/b", "é")
        state.save_fingerprint("old/b", "f1")
        state.results.import_features({"old/c": {"energy": 0.5, "_features_version": 3.0}})
        state.restrictions.save_limits(CONTEXT, Limits(folders=("old",)))
        state.restrictions.set_ban("artist", "Rust", lift=False)
        RatingStore(state.database).add_ratings(CONTEXT, [RatedPlaylist("mix", ["old/a", "old/c"], True)])
        LookupCache(state.database).save_result("key", "found", {"label": ("Verve",)})
        state.database.set_value("context", CONTEXT)
        state.scan_entries(*(build_entry(f"new/{title}", title) for title in "abc"))
    return state.directory


@pytest.mark.parametrize("trial_count", [80, pytest.param(3000, marks=[pytest.mark.slow, pytest.mark.timeout(1800)])])
def test_any_changed_byte_is_recovered_or_has_no_effect(populated_directory, tmp_path, trial_count):
    rng, expected_rows = random.Random(0), dump_rows(populated_directory)
    content = (populated_directory / DATABASE_FILE_NAME).read_bytes()
    # Bytes 60 to 63 are the format number. Raising it is indistinguishable from a newer patsd, which is refused.
    offsets = [offset for offset, value in enumerate(content) if value and offset not in range(60, 64)]
    recovery_count = 0
    for offset in rng.sample(offsets, trial_count):
        directory = shutil.copytree(populated_directory, tmp_path / str(offset))
        changed_byte = bytes([content[offset] ^ rng.randrange(1, 256)])
        (directory / DATABASE_FILE_NAME).write_bytes(content[:offset] + changed_byte + content[offset + 1 :])
        open_store(directory).close()
        assert dump_rows(directory) == expected_rows, offset
        recovery_count += len(list_archived_stores(directory))
        shutil.rmtree(directory)
    assert recovery_count > trial_count / 3


@pytest.mark.parametrize("old_bytes", [b"liked", b'"note"', b"\0\0\0?", b"Verve", b"mix", b'"adventure"'])
def test_changed_value_never_enters_a_backup(populated_directory, tmp_path, old_bytes):
    directory = shutil.copytree(populated_directory, tmp_path / "state")
    replace_bytes(directory / DATABASE_FILE_NAME, old_bytes, old_bytes[:1] + b"x" + old_bytes[2:])
    with pytest.raises(CorruptStoreError, match="checksum"):
        write_backup(directory, tmp_path / "backup.zip")
    assert not (tmp_path / "backup.zip").exists()
    open_store(directory).close()
    assert dump_rows(directory) == dump_rows(populated_directory)


def test_undecodable_row_is_reported_as_corruption_at_run_time(populated_directory, tmp_path):
    directory = shutil.copytree(populated_directory, tmp_path / "state")
    replace_bytes(directory / DATABASE_FILE_NAME, b'"adventure":', b'"adventure";')

    async def load_limits(database):
        scheduler = BackupScheduler(database)
        with pytest.raises(CorruptStoreError):
            await database.run_async(RestrictionStore(database).load_limits, CONTEXT)
        with pytest.raises(CorruptStoreError, match="next start"):
            await scheduler.raise_on_corruption()

    with closing(Database(directory / DATABASE_FILE_NAME)) as database:
        asyncio.run(load_limits(database))


def test_commits_that_a_corrupt_wal_drops_are_replayed(state, tmp_path_factory):
    for uri in "abc":
        state.add_user_data(uri)
    directory = shutil.copytree(state.directory, tmp_path_factory.mktemp("crashed") / "state")
    replace_bytes(directory / f"{DATABASE_FILE_NAME}-wal", b"liked", b"lixed")
    assert load_liked_uris(directory) == ["a", "b", "c"]


def test_failed_commit_is_not_replayed(state):
    with pytest.raises(StoreError, match="FOREIGN KEY"), state.database.begin_transaction() as connection:
        connection.execute("INSERT INTO named_values (name, value) VALUES ('refused', '1')")
        connection.execute("PRAGMA defer_foreign_keys=ON")  # the violation is reported by the commit
        connection.execute("INSERT INTO bans (song_id) VALUES (99)")
    state.restart()
    assert state.database.get_value("refused", int) is None


@pytest.mark.parametrize("damage", ["truncated", "changed", "deleted"])
def test_damaged_redo_log_is_superseded_by_a_backup(tmp_path, damage):
    store_likes(tmp_path, "first")
    (segment,) = list_numbered_paths(tmp_path / REDO_LOG_DIRECTORY)
    match damage:
        case "truncated":
            os.truncate(segment, segment.stat().st_size - 3)
        case "changed":
            replace_bytes(segment, b"dinner", b"winner")
        case "deleted":
            segment.unlink()
    store_likes(tmp_path, "second")
    (tmp_path / DATABASE_FILE_NAME).write_bytes(b"")
    assert load_liked_uris(tmp_path) == ["first", "second"]


def test_redo_log_is_kept_back_to_the_oldest_backup(tmp_path, monkeypatch):
    monkeypatch.setattr(redo_log, "SEGMENT_BYTES", 1)
    for uri in (uris := list("abcdef")):
        store_likes(tmp_path, uri)
        create_automatic_backup(tmp_path)
    assert len(list_numbered_paths(tmp_path / REDO_LOG_DIRECTORY)) == 2
    for path in (*list_automatic_backups(tmp_path)[1:], tmp_path / DATABASE_FILE_NAME):
        path.write_bytes(b"")
    assert load_liked_uris(tmp_path) == uris


def test_large_store_is_not_rewritten_for_a_verdict_and_a_restart(state):
    def write_table(source):
        with state.database.begin_transaction() as connection:
            write_rows(connection, source, ((str(index), {"text": ("x" * 3000,)}) for index in range(2000)))

    async def like_and_stop():
        scheduler = BackupScheduler(state.database)
        await state.database.run_async(state.history.add_feedback_batch, CONTEXT, [Signal("1", "liked")], False)
        await scheduler.close()

    write_table("table")
    create_automatic_backup(state.directory)
    state.restart()
    written_bytes = psutil.Process().io_counters().write_chars
    asyncio.run(like_and_stop())
    state.restart()
    assert psutil.Process().io_counters().write_chars - written_bytes < 200_000
    write_table("table")
    state.restart()
    assert is_backup_due(state.directory, state.database.get_sequence())


def test_second_writer_is_refused_and_a_snapshot_changes_nothing(state):
    state.add_user_data("a")
    with pytest.raises(StoreError, match="already open for writing"):
        Database(state.database.path)
    with closing(Database(state.database.path, snapshot=True)) as snapshot:
        HistoryStore(snapshot).delete_song_signals(CONTEXT, "a")
    assert state.history.get_verdicts(CONTEXT) == {"a": "liked"}
