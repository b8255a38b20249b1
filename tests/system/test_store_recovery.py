"""Recovery of a corrupt or missing store, refusal of a newer one, and automatic backups."""

import asyncio
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from patsd.service import backup_scheduler
from patsd.service.backup_scheduler import BackupScheduler
from patsd.store.database import DATABASE_FILE_NAME, CorruptStoreError, Database, UnsupportedStoreVersionError
from patsd.store.recovery import create_automatic_backup, list_archived_stores, list_automatic_backups, open_store
from tests.system.stores import corrupt_root_page, load_liked_uris, read_files, run_sql, store_likes

CORRUPTIONS = {
    "not a database": lambda path: path.write_bytes(b"not a database " * 500),
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 2),
    "one page": lambda path: corrupt_root_page(path, "signals"),
    "an index": lambda path: corrupt_root_page(path, "signals_by_song"),
    "dropped table": lambda path: run_sql(path, "DROP TABLE signals"),
    "invalid JSON": lambda path: run_sql(path, "INSERT INTO named_values (name, value) VALUES ('context', '\"din')"),
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupt_store_is_archived_and_the_latest_backup_is_restored(tmp_path, caplog, corruption):
    for uri in ("first", "second"):
        store_likes(tmp_path, uri)
        create_automatic_backup(tmp_path)
    CORRUPTIONS[corruption](tmp_path / DATABASE_FILE_NAME)
    corrupt_bytes = (tmp_path / DATABASE_FILE_NAME).read_bytes()

    assert load_liked_uris(tmp_path) == ["first", "second"]
    (archive,) = list_archived_stores(tmp_path)
    assert read_files(archive) == {DATABASE_FILE_NAME: corrupt_bytes}
    assert "is corrupt" in caplog.text and str(archive) in caplog.text and "000002.zip; later" in caplog.text


def test_repeated_corruption_keeps_every_archive_and_skips_invalid_backups(tmp_path, caplog):
    for uri in ("first", "second"):
        store_likes(tmp_path, uri)
        create_automatic_backup(tmp_path)
    for backup, garbage, expected_uris in zip(
        list_automatic_backups(tmp_path)[::-1], (b"a", b"b"), (["first", "second"],) * 2, strict=True
    ):
        os.truncate(backup, 100)
        (tmp_path / DATABASE_FILE_NAME).write_bytes(garbage * 5000)
        assert load_liked_uris(tmp_path) == expected_uris
    assert [(archive / DATABASE_FILE_NAME).read_bytes()[:1] for archive in list_archived_stores(tmp_path)] == [
        b"a",
        b"b",
    ]
    assert "no valid automatic backup" in caplog.text


def test_missing_store_is_restored_without_replaying_its_wal(tmp_path):
    store_likes(tmp_path, "first")
    create_automatic_backup(tmp_path)
    with closing(open_store(tmp_path)) as database:
        database.set_value("stray", 1)
        log = (tmp_path / f"{DATABASE_FILE_NAME}-wal").read_bytes()
    (tmp_path / DATABASE_FILE_NAME).unlink()
    (tmp_path / f"{DATABASE_FILE_NAME}-wal").write_bytes(log)
    assert load_liked_uris(tmp_path) == ["first"]
    assert read_files(list_archived_stores(tmp_path)[0]) == {f"{DATABASE_FILE_NAME}-wal": log}


@pytest.mark.parametrize("crashed", [False, True])
def test_newer_store_is_refused_and_not_modified(tmp_path, crashed):
    state = tmp_path / "state"
    store_likes(state, "first")
    create_automatic_backup(state)
    with closing(sqlite3.connect(state / DATABASE_FILE_NAME)) as connection:
        connection.execute("PRAGMA user_version=99")
        if crashed:
            state = shutil.copytree(state, tmp_path / "with WAL")
    before = read_files(state)
    with pytest.raises(UnsupportedStoreVersionError, match="newer patsd"):
        open_store(state)
    after = read_files(state)
    assert {name for name in before | after if before.get(name) != after.get(name)} <= {f"{DATABASE_FILE_NAME}-shm"}


def test_backup_order_is_independent_of_modification_times(tmp_path):
    for number in range(5):
        store_likes(tmp_path, f"song {number}")
        create_automatic_backup(tmp_path)
        os.utime(list_automatic_backups(tmp_path)[-1], (0, 1000 - number))
    assert [backup.name for backup in list_automatic_backups(tmp_path)] == ["000003.zip", "000004.zip", "000005.zip"]
    (tmp_path / DATABASE_FILE_NAME).write_bytes(b"")
    assert len(load_liked_uris(tmp_path)) == 5


@pytest.mark.parametrize(("interval_s", "expected_counts"), [(1000, [0, 1, 1, 1, 2]), (0, [0, 1, 2, 2, 2])])
def test_only_a_write_or_a_shutdown_triggers_a_backup(tmp_path, monkeypatch, interval_s, expected_counts):
    monkeypatch.setattr(backup_scheduler, "MIN_BACKUP_INTERVAL_S", interval_s)
    monkeypatch.setattr(backup_scheduler, "WEAR_BYTES_PER_S", 1e15)

    async def count_backups():
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
        return len(list_automatic_backups(tmp_path))

    async def run_scheduler(database):
        scheduler = BackupScheduler(database)
        counts = [await count_backups()]
        for durable in (True, True, False):
            await database.run_async(database.set_value, "note", len(counts), durable)
            counts.append(await count_backups())
        await scheduler.close()
        return [*counts, await count_backups()]

    with closing(open_store(tmp_path)) as database:
        assert asyncio.run(run_scheduler(database)) == expected_counts


@pytest.mark.parametrize("detector", ["a query", "the backup"])
def test_corruption_at_run_time_stops_the_daemon(tmp_path, detector):
    store_likes(tmp_path, "first")
    corrupt_root_page(tmp_path / DATABASE_FILE_NAME, "bans")

    async def run_scheduler(database):
        scheduler = BackupScheduler(database)
        if detector == "a query":
            with pytest.raises(CorruptStoreError):
                database.fetch_rows("SELECT * FROM bans NOT INDEXED")
        else:
            database.set_value("note", 1)
        await asyncio.wait_for(scheduler.raise_on_corruption(), 60)

    with (
        closing(Database(tmp_path / DATABASE_FILE_NAME)) as database,
        pytest.raises(CorruptStoreError, match="next start"),
    ):
        asyncio.run(run_scheduler(database))
    assert list_automatic_backups(tmp_path) == []
