"""Caches MusicBrainz results, so that no request is repeated."""

import time

import msgspec

from patsd.library import Row, Value
from patsd.library.metadata.recording_matcher import LookupStatus
from patsd.store.database import Database

CACHE_TTL_S = 90 * 86400
"""Entries expire because MusicBrainz's data grows."""


class LookupCache:
    def __init__(self, database: Database) -> None:
        self._database = database

    def load_result(self, key: str) -> tuple[LookupStatus, Row] | None:
        query = "SELECT status, attributes FROM lookups WHERE key = ? AND created_at > ?"
        for status, row_json in self._database.fetch_rows(query, key, time.time() - CACHE_TTL_S):
            return status, msgspec.json.decode(row_json, type=dict[str, Value])
        return None

    def save_result(self, key: str, status: LookupStatus, row: Row) -> None:
        with self._database.begin_transaction(durable=False) as connection:
            record = key, status, msgspec.json.encode(row).decode(), int(time.time())
            connection.execute("REPLACE INTO lookups (key, status, attributes, created_at) VALUES (?, ?, ?, ?)", record)
