"""Analysis results and fingerprints, per song file."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from patsd.audio import FEATURES_VERSION
from patsd.audio.analysis_result import AnalysisResult
from patsd.library import Row, Song
from patsd.store.attributes import write_rows
from patsd.store.database import Database
from patsd.store.songs import ensure_song_id

UNKNOWN_METADATA_DIGEST = -1
"""Marks imported features whose file has not been opened on this machine."""

_PAGE_ROW_COUNT = 5000
_SELECT_RECORDS = "SELECT uri, metadata_digest, fingerprint, features_version FROM songs CROSS JOIN files USING (id)"
_REPLACE_FILE = "REPLACE INTO files VALUES (?, ?, ?, ?)"


class FileRecord(NamedTuple):
    uri: str
    metadata_digest: int
    fingerprint: str | None
    version: int


class AnalysisResultStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._last_signal_id = 0

    def iter_records(self, uris: Iterable[str] | None = None) -> Iterator[FileRecord]:
        if uris is not None:
            for uri in uris:
                yield from map(FileRecord._make, self._database.fetch_rows(f"{_SELECT_RECORDS} WHERE uri = ?", uri))
            return
        last_uri, query = "", f"{_SELECT_RECORDS} WHERE uri > ? ORDER BY uri LIMIT {_PAGE_ROW_COUNT}"
        while rows := self._database.fetch_rows(query, last_uri):
            yield from map(FileRecord._make, rows)
            last_uri = rows[-1][0]

    def poll_new_verdict_uris(self) -> list[str]:
        """Return the songs that received a verdict since the previous call, oldest first."""
        previous_id = self._last_signal_id
        ((self._last_signal_id,),) = self._database.fetch_rows("SELECT ifnull(max(id), 0) FROM signals")
        query = """SELECT uri FROM signals CROSS JOIN song_uris USING (song_id)
            WHERE id > ? AND batch_id NOT NULL AND uri NOT NULL ORDER BY id"""
        return [uri for (uri,) in self._database.fetch_rows(query, previous_id)]

    def has_missing_files(self) -> bool:
        """Return whether a song with a fingerprint is missing from MPD's listing."""
        query = f"{_SELECT_RECORDS} WHERE missing_since NOT NULL AND fingerprint NOT NULL LIMIT 1"
        return bool(self._database.fetch_rows(query))

    def save_result(self, uri: str, metadata_digest: int, result: AnalysisResult, tags: Row) -> bool:
        """Store `result` and the `tags` that MPD omits. Return True if the song needs no further analysis."""
        row: Row = {}
        if result.features:
            row = _strip_fingerprint(result.features.to_row())
        elif result.failure:
            row = {"_failure": (result.failure,)}
        with self._database.begin_transaction(durable=False) as connection:
            song_id = ensure_song_id(connection, uri)
            duplicate_id, version = (
                (None, FEATURES_VERSION) if row else self._find_analysed_duplicate(song_id, result.fingerprint)
            )
            connection.execute(_REPLACE_FILE, (song_id, metadata_digest, result.fingerprint, version))
            if tags or self._has_attributes(song_id, "file"):
                write_rows(connection, "file", [(uri, tags)])
            if duplicate_id and duplicate_id != song_id:
                connection.execute(
                    """REPLACE INTO attributes (song_id, source, layout_id, numbers, categories)
                    SELECT ?, source, layout_id, numbers, categories FROM attributes
                    WHERE song_id = ? AND source = 'analysis'""",
                    (song_id, duplicate_id),
                )
            elif not duplicate_id and (row or self._has_attributes(song_id, "analysis")):
                write_rows(connection, "analysis", [(uri, row)])
        return version == FEATURES_VERSION

    def import_features(self, rows_by_uri: Mapping[str, Row]) -> None:
        """Store features from a song table."""
        with self._database.begin_transaction() as connection:
            for uri, row in rows_by_uri.items():
                song, song_id = Song(uri, row), ensure_song_id(connection, uri)
                fingerprint, version = song.get_text("_fingerprint") or None, song.get_number("_features_version")
                connection.execute(_REPLACE_FILE, (song_id, UNKNOWN_METADATA_DIGEST, fingerprint, int(version or 0)))
            write_rows(connection, "analysis", ((uri, _strip_fingerprint(row)) for uri, row in rows_by_uri.items()))

    def _find_analysed_duplicate(self, song_id: int, fingerprint: str | None) -> tuple[int | None, int]:
        """Return the id and features version of an analysed song with this audio, preferring `song_id` itself."""
        base_query = """SELECT song_id, features_version FROM files CROSS JOIN attributes ON song_id = files.id
            WHERE features_version BETWEEN 1 AND ?1 AND source = 'analysis' AND length(numbers)"""
        own_query = (
            f"{base_query} AND files.id = ?3 AND (fingerprint = ?2 OR fingerprint IS NULL AND metadata_digest = ?4)"
        )
        query = f"{own_query} UNION ALL {base_query} AND fingerprint = ?2 LIMIT 1"  # sorting would read every copy
        rows = self._database.fetch_rows(query, FEATURES_VERSION, fingerprint, song_id, UNKNOWN_METADATA_DIGEST)
        return (rows[0][0], rows[0][1]) if rows else (None, 0)

    def _has_attributes(self, song_id: int, source: str) -> bool:
        query = "SELECT 1 FROM attributes WHERE song_id = ? AND source = ?"
        return bool(self._database.fetch_rows(query, song_id, source))


def _strip_fingerprint(row: Row) -> Row:
    return {name: value for name, value in row.items() if name != "_fingerprint"}
