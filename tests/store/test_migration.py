"""Repairs during the migration from format 1. tests/system/test_released_state.py covers an intact store."""

import random
import shutil
import sqlite3
from contextlib import closing
from zipfile import ZipFile

import pytest

from patsd.engine import Limits
from patsd.store.database import DATABASE_FILE_NAME, StoreError
from patsd.store.recovery import list_archived_stores, open_store
from tests.store.library_state import LibraryState, fail_disk_writes
from tests.system.released_state import DATA_DIRECTORY, JAZZ, METAL, MOVED_URI
from tests.system.stores import dump_store, run_sql

EXPECTED_VERDICTS = {JAZZ[0]: "liked", METAL[0]: "rejected", MOVED_URI: "liked", JAZZ[2]: "rejected"}


@pytest.fixture
def store_path(tmp_path):
    with ZipFile(DATA_DIRECTORY / "state.zip") as archive:
        archive.extractall(tmp_path)
    return tmp_path / DATABASE_FILE_NAME


def test_duplicated_verdicts_are_removed(store_path, tmp_path):
    columns = "context, uri, kind, at, deed"
    run_sql(store_path, f"INSERT INTO signals ({columns}) SELECT {columns} FROM signals WHERE deed NOT NULL;" * 13)
    duplicated_size = store_path.stat().st_size
    with closing(LibraryState(tmp_path)) as state:
        assert (len(state.history.load_signals("Dîner")), state.history.get_verdicts("Dîner")) == (8, EXPECTED_VERDICTS)
        assert [signal.uri for signal in state.history.pop_last_feedback_batch("Dîner")] == [JAZZ[2]]
    assert store_path.stat().st_size < duplicated_size / 10


def test_undecodable_rows_are_omitted(store_path, tmp_path):
    run_sql(
        store_path,
        f"""UPDATE signals SET kind = 'skipqed' WHERE kind = 'skipped';
        UPDATE contexts SET limits = '{{"years":[1990,1969]}}', name = CAST(x'44ff' AS TEXT) WHERE limits NOT NULL;
        UPDATE attributes SET words = '{{"shelf":["top"' WHERE uri = '{JAZZ[0]}' AND source = 'table';
        UPDATE attributes SET numbers = x'00' WHERE uri = '{JAZZ[1]}' AND source = 'analysis';
        UPDATE notes SET value = '"Dîn' WHERE name = 'context'""",
    )
    with closing(LibraryState(tmp_path)) as state:
        assert (len(state.history.load_signals("Dîner")), state.history.get_verdicts("Dîner")) == (7, EXPECTED_VERDICTS)
        assert (state.restrictions.load_limits("Dîner"), state.database.get_value("context", str)) == (Limits(), None)
        assert [state.library[uri].get_number("stars") for uri in (JAZZ[0], MOVED_URI)] == [None, 2]
        assert [record.uri for record in state.results.iter_records() if not record.version] == [JAZZ[1]]
    assert list_archived_stores(tmp_path) == []


def test_failed_migration_leaves_format_1_intact(store_path, tmp_path):
    expected_rows = dump_store(tmp_path)
    with closing(sqlite3.connect(store_path)) as connection:  # creates the shared-memory file while that is possible
        connection.execute("SELECT * FROM bans").fetchall()
        with fail_disk_writes(), pytest.raises(StoreError):
            open_store(tmp_path)
    assert dump_store(tmp_path) == expected_rows


@pytest.mark.parametrize("is_migrated", [False, True])
def test_corrupt_store_is_recovered_around_the_migration(store_path, tmp_path, is_migrated):
    expected_verdicts = dict(EXPECTED_VERDICTS)
    if is_migrated:
        with closing(LibraryState(tmp_path)) as state:
            state.add_user_data(JAZZ[5], context="Dîner")
        expected_verdicts[JAZZ[5]] = "liked"
    store_path.write_bytes(b"")
    with closing(LibraryState(tmp_path)) as state:
        assert state.history.get_verdicts("Dîner") == expected_verdicts


@pytest.mark.parametrize("trial_count", [60, pytest.param(1000, marks=[pytest.mark.slow, pytest.mark.timeout(1800)])])
def test_changed_byte_in_format_1_never_prevents_loading(store_path, tmp_path, tmp_path_factory, trial_count):
    rng, content = random.Random(0), store_path.read_bytes()
    offsets = [offset for offset, value in enumerate(content) if value and offset not in range(60, 64)]
    for offset in rng.sample(offsets, trial_count):
        directory = shutil.copytree(tmp_path, tmp_path_factory.mktemp("changed") / str(offset))
        changed_byte = bytes([content[offset] ^ rng.randrange(1, 256)])
        (directory / DATABASE_FILE_NAME).write_bytes(content[:offset] + changed_byte + content[offset + 1 :])
        with closing(LibraryState(directory)) as state:
            state.loader.confirm_mpd_index()
            assert (len(state.library), state.loader.song_tracker.is_deferred) == (11, False)
            assert len(state.history.get_verdicts("Dîner").items() & EXPECTED_VERDICTS.items()) >= 3
            assert 0 <= state.restrictions.load_limits("Dîner").adventure <= 1
        shutil.rmtree(directory)
