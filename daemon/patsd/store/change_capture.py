"""Captures row changes with triggers, for the redo log and for the store's checksum.

SQLite verifies only its own structures, not the values in them. The checksum is the sum of the CRC-32 of every row,
so a transaction updates it from its changed rows alone.
"""

import sqlite3
from collections.abc import Iterable
from typing import Any
from zlib import crc32

import msgspec

_encode = msgspec.msgpack.Encoder().encode
_decode_changes = msgspec.msgpack.Decoder(list[tuple[str, int | list[Any]]]).decode
"""Each change is a table name, and the id of a deleted row or the values of a new or updated row."""


class ChangeCapture:
    """Requires that the first column of each table is its integer primary key `id`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._changes: list[msgspec.Raw] = []
        self._checksum_delta = 0
        connection.execute("PRAGMA recursive_triggers=ON")  # otherwise REPLACE fires no delete trigger
        connection.create_function("capture_old_row", -1, self._capture_old_row)
        connection.create_function("capture_new_row", -1, self._capture_new_row)
        for table in _list_tables(connection):
            columns = [name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", (table,))]
            old, new = (", ".join(f"{row}.{column}" for column in columns) for row in ("old", "new"))
            for event, calls in {
                "INSERT": f"capture_new_row('{table}', {new})",
                "UPDATE": f"capture_old_row(NULL, {old}), capture_new_row('{table}', {new})",
                "DELETE": f"capture_old_row('{table}', {old})",
            }.items():
                connection.execute(
                    f"CREATE TEMP TRIGGER {table}_{event} AFTER {event} ON {table} BEGIN SELECT {calls}; END"
                )

    def discard_changes(self) -> None:
        self._changes, self._checksum_delta = [], 0

    def finish_record(self) -> tuple[int, bytes] | None:
        """Update `store_state` in the open transaction. Return the sequence number and the changes, if any."""
        if not self._changes:
            return None
        record = self._advance_state(), _encode(self._changes)
        self.discard_changes()
        return record

    def replay_record(self, payload: bytes) -> None:
        """Foreign keys must be off: cascaded deletions are in the record, and REPLACE would cause further ones."""
        for table, row in _decode_changes(payload):
            if isinstance(row, int):
                self._connection.execute(f"DELETE FROM {table} WHERE id = ?", (row,))
            else:
                self._connection.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        self._advance_state()
        self.discard_changes()

    def _advance_state(self) -> int:
        statement = "UPDATE store_state SET sequence = sequence + 1, checksum = checksum + 1 + ?"
        self._connection.execute(statement, (self._checksum_delta,))
        return get_sequence(self._connection)

    def _capture_old_row(self, table: str | None, *row: Any) -> None:
        self._checksum_delta -= crc32(_encode(row))
        if table:
            self._changes.append(msgspec.Raw(_encode((table, row[0]))))

    def _capture_new_row(self, table: str, *row: Any) -> None:
        self._checksum_delta += crc32(_encode(row))
        self._changes.append(msgspec.Raw(_encode((table, row))))


def get_sequence(connection: sqlite3.Connection) -> int:
    """Return the sequence number of the last transaction."""
    sequence: int = connection.execute("SELECT sequence FROM store_state").fetchone()[0]
    return sequence


def compute_checksum(connection: sqlite3.Connection) -> int:
    """Read every row. The checksum also covers the schema and the sequence number."""
    queries = [f"SELECT * FROM {table}" for table in _list_tables(connection)]
    queries.append("SELECT type, name, tbl_name, sql FROM sqlite_schema")
    return get_sequence(connection) + sum(_sum_crcs(connection.execute(query)) for query in queries)


def _sum_crcs(rows: Iterable[tuple[Any, ...]]) -> int:
    return sum(map(crc32, map(_encode, rows)))


def _list_tables(connection: sqlite3.Connection) -> list[str]:
    query = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('sqlite_sequence', 'store_state')"
    return [name for (name,) in connection.execute(query).fetchall()]
