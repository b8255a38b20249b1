"""Verifies a store of any supported format."""

import sqlite3
from contextlib import closing

from patsd.store.change_capture import compute_checksum
from patsd.store.migrations import FIRST_CHECKSUM_FORMAT, MIGRATIONS, get_format_version


def find_corruption(connection: sqlite3.Connection) -> str | None:
    """Return the cause if the store is corrupt. One read transaction isolates the checks from concurrent commits."""
    connection.execute("BEGIN")
    try:
        return _run_checks(connection)
    except UnicodeDecodeError:  # SQLite's error message quotes the corrupt schema
        return "the schema is not UTF-8 text"
    except sqlite3.OperationalError as error:
        if getattr(error, "sqlite_errorname", "") != "SQLITE_ERROR":  # an I/O error or a lock is not corruption
            raise
        return f"the schema is invalid: {error}"
    finally:
        connection.rollback()


def _run_checks(connection: sqlite3.Connection) -> str | None:
    (check_result,) = connection.execute("PRAGMA main.integrity_check(1)").fetchone()
    if check_result != "ok":
        return str(check_result).splitlines()[-1]
    if (version := get_format_version(connection)) >= FIRST_CHECKSUM_FORMAT:
        stored_checksums = connection.execute("SELECT checksum FROM store_state WHERE id = 1").fetchall()
        is_valid = bool(stored_checksums) and stored_checksums == [(compute_checksum(connection),)]
        return None if is_valid else "its rows do not match their checksum"
    with closing(sqlite3.connect(":memory:")) as reference:
        reference.executescript(MIGRATIONS[0])
        is_valid = version == 1 and _describe_schema(reference) <= _describe_schema(connection)
    return None if is_valid else "its schema is incomplete"


def _describe_schema(connection: sqlite3.Connection) -> set[tuple[object, ...]]:
    query = """SELECT t.type, t.name, t.tbl_name, c.name, c.type, c.pk
        FROM sqlite_schema AS t LEFT JOIN pragma_table_info(t.name) AS c"""
    return set(connection.execute(query))
