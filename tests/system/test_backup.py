"""`patsd backup` and `patsd restore`, on generated stores."""

import io
import os
import sqlite3
import stat
import threading
from contextlib import closing
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pats_protocol.errors import PatsError
from patsd.engine import Signal
from patsd.service.commands import backup, restore
from patsd.service.state_directory import lock_state_directory
from patsd.store.backup_file import PLAYLIST_DIRECTORY, InvalidBackupError, extract_backup, write_backup
from patsd.store.database import DATABASE_FILE_NAME, Database
from patsd.store.history import HistoryStore
from patsd.store.recovery import create_automatic_backup, list_archived_stores, list_automatic_backups
from tests.system.stores import corrupt_root_page, dump_store, load_liked_uris, read_files, store_likes


@pytest.fixture(autouse=True)
def isolate_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


def run_cli(command, backup_file, state):
    command.main([str(backup_file), "--state", str(state)])


def add_playlist(state, text):
    (state / PLAYLIST_DIRECTORY).mkdir(parents=True)
    (state / PLAYLIST_DIRECTORY / "Été.m3u").write_text(text)
    os.utime(state / PLAYLIST_DIRECTORY / "Été.m3u", (0, 0))  # saved before the clock was set


def test_backup_is_private_and_restore_archives_the_previous_store(tmp_path):
    old, new, backup_file = tmp_path / "old ?#%", tmp_path / "new", tmp_path / "jukebox.zip"
    store_likes(old, "first", "second")
    add_playlist(old, "first\n")
    (old / "access.json").write_text("a secret")
    run_cli(backup, backup_file, old)
    assert stat.S_IMODE(backup_file.stat().st_mode) == 0o600
    assert ZipFile(backup_file).namelist() == [DATABASE_FILE_NAME, "mpd/playlists/Été.m3u"]

    store_likes(new, "other")
    add_playlist(new, "other\n")
    create_automatic_backup(new)
    run_cli(restore, backup_file, new)
    assert (dump_store(new), (new / PLAYLIST_DIRECTORY / "Été.m3u").read_text()) == (dump_store(old), "first\n")
    (archive,) = list_archived_stores(new)
    assert (load_liked_uris(archive), (archive / PLAYLIST_DIRECTORY / "Été.m3u").read_text()) == (["other"], "other\n")
    assert (len(list_automatic_backups(archive)), list_automatic_backups(new)) == (1, [])


def test_backup_is_consistent_during_concurrent_writes(tmp_path):
    store_likes(tmp_path, "a", "b")
    stop_event = threading.Event()

    def write_verdicts():
        with closing(Database(tmp_path / DATABASE_FILE_NAME)) as database:
            while not stop_event.wait(0.001):
                HistoryStore(database).add_feedback_batch(
                    "dinner", [Signal(os.urandom(9).hex(), "liked") for _ in range(2)], False
                )

    writer = threading.Thread(target=write_verdicts)
    writer.start()
    counts = set()
    try:
        while len(counts) < 4 and writer.is_alive():
            write_backup(tmp_path, tmp_path / "backup.zip")
            with (
                (tmp_path / "backup.zip").open("rb") as backup_file,
                extract_backup(backup_file, tmp_path) as directory,
            ):
                counts.add(len(load_liked_uris(directory)))
    finally:
        stop_event.set()
        writer.join()
    assert [count % 2 for count in counts] == [0] * 4


def build_zip(members):
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_invalid_backup_is_refused_and_the_state_is_unchanged(tmp_path):
    source, state = tmp_path / "source", tmp_path / "state"
    store_likes(source, "first")
    valid_store = (source / DATABASE_FILE_NAME).read_bytes()
    with closing(sqlite3.connect(tmp_path / "foreign")) as foreign:
        foreign.executescript("CREATE TABLE recipes (name); PRAGMA user_version=1")
    corrupt_root_page(source / DATABASE_FILE_NAME, "signals")
    cases = [
        (b"", "not a valid patsd backup"),
        (valid_store, "not a valid patsd backup"),
        (build_zip({DATABASE_FILE_NAME: valid_store})[:-30], "not a valid patsd backup"),
        (build_zip({"photo.jpg": b""}), "contains no store"),
        (build_zip({DATABASE_FILE_NAME: valid_store, "../access.json": b""}), "contains '../access.json'"),
        (build_zip({DATABASE_FILE_NAME: b""}), "corrupt store"),
        (build_zip({DATABASE_FILE_NAME: (tmp_path / "foreign").read_bytes()}), "corrupt store"),
        (build_zip({DATABASE_FILE_NAME: (source / DATABASE_FILE_NAME).read_bytes()}), "corrupt store"),
        (build_zip({DATABASE_FILE_NAME: valid_store[:63] + b"\x63" + valid_store[64:]}), "newer patsd"),
    ]
    store_likes(state, "mine")
    (state / "lock").touch()
    before = read_files(state)
    for content, expected_message in cases:
        (tmp_path / "bad.zip").write_bytes(content)
        with pytest.raises(InvalidBackupError, match=expected_message):
            run_cli(restore, tmp_path / "bad.zip", state)
        assert read_files(state) == before


@pytest.fixture(scope="module")
def sample_state(tmp_path_factory):
    state = tmp_path_factory.mktemp("sample")
    store_likes(state, "first", "second")
    write_backup(state, state / "backup.zip")
    return state


@given(offset=st.integers(-120, 60) | st.integers(0, 10**6), xor_mask=st.integers(1, 255))
def test_changed_byte_is_refused_or_has_no_effect(sample_state, offset, xor_mask):
    content = bytearray((sample_state / "backup.zip").read_bytes())
    content[offset % len(content)] ^= xor_mask
    backup_file = io.BytesIO(content)
    backup_file.name = "changed.zip"
    try:
        with extract_backup(backup_file, sample_state) as directory:
            assert dump_store(directory) == dump_store(sample_state)
    except InvalidBackupError as error:
        assert "changed.zip" in str(error)


def test_errors_state_their_cause(tmp_path):
    state = tmp_path / "state"
    with pytest.raises(PatsError, match="no store in"):
        run_cli(backup, tmp_path, state)
    store_likes(state, "first")
    with pytest.raises(PatsError, match="is not a backup"):
        run_cli(backup, state / DATABASE_FILE_NAME, state)
    with pytest.raises(PatsError, match="No such file"):
        run_cli(backup, tmp_path / "no" / "directory.zip", state)
    with pytest.raises(PatsError, match="No such file"):
        run_cli(restore, tmp_path / "none.zip", state)
    run_cli(backup, tmp_path, state)
    (backup_file,) = tmp_path.glob("patsd-*.zip")
    with lock_state_directory(state), pytest.raises(PatsError, match="stop it first"):
        run_cli(restore, backup_file, state)
