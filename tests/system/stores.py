"""Helpers that create, inspect and corrupt small stores."""

import sqlite3
from contextlib import closing

from patsd.engine import Signal
from patsd.store.database import DATABASE_FILE_NAME
from patsd.store.history import HistoryStore
from patsd.store.recovery import open_store


def store_likes(state, *uris):
    state.mkdir(exist_ok=True)
    with closing(open_store(state)) as database:
        history = HistoryStore(database)
        if not history.list_contexts():
            history.add_context("dinner")
        history.add_feedback_batch("dinner", [Signal(uri, "liked") for uri in uris], is_picked=False)


def load_liked_uris(state):
    with closing(open_store(state)) as database:
        return list(HistoryStore(database).get_verdicts("dinner"))


def dump_store(state):
    with closing(sqlite3.connect(state / DATABASE_FILE_NAME)) as connection:
        return list(connection.iterdump())


def read_files(directory):
    return {str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def corrupt_root_page(path, table):
    with closing(sqlite3.connect(path)) as connection:
        (page_number,) = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (table,)).fetchone()
        (page_size,) = connection.execute("PRAGMA page_size").fetchone()
    with path.open("r+b") as file:
        file.seek((page_number - 1) * page_size)
        file.write(b"\xa5" * page_size)
