"""Song attributes from every source except MPD. Numbers are packed as float32 arrays for fast loading."""

import sqlite3
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from patsd.library import Library, Row, Value
from patsd.library.merge import SOURCE_PRIORITY, Layers, Source
from patsd.library.metadata.legacy_features import mask_unreliable_tempos
from patsd.store.database import Database
from patsd.store.songs import SONG_IDS_SQL, ensure_song_id

_PAGE_ROW_COUNT = 2000
_MAX_URI_QUERY_COUNT = 15_000
_FLOAT_DTYPE = np.dtype("<f4")
_CATEGORICAL_DECODER = msgspec.json.Decoder(dict[str, tuple[str, ...]])
_SELECT_OWN = """SELECT attributes.id, source, layout_id, uri, numbers, categories
    FROM attributes JOIN songs ON songs.id = song_id"""
_SELECT_INHERITED = """SELECT max(attributes.id), source, layout_id, songs.uri, numbers, categories
    FROM songs JOIN songs AS missing ON missing.resolved_id = songs.id JOIN attributes ON song_id = missing.id
    WHERE source NOT IN ('analysis', 'file') AND {}
    AND NOT EXISTS (SELECT 1 FROM attributes AS own WHERE own.song_id = songs.id AND own.source = attributes.source)
    GROUP BY songs.id, source"""
"""Without its own row for a source, a song gets the newest row of the missing songs that it succeeds."""


def write_rows(connection: sqlite3.Connection, source: Source, rows: Iterable[tuple[str, Row]]) -> None:
    """Replace each song's whole row for `source`. An empty row clears it."""
    layouts: dict[tuple[str, ...], int] = {}
    for uri, row in rows:
        numbers = {name: value for name, value in row.items() if not isinstance(value, tuple)}
        categorical_json = msgspec.json.encode(
            {name: value for name, value in row.items() if name not in numbers}
        ).decode()
        if (names := tuple(numbers)) not in layouts:
            names_json = msgspec.json.encode(names).decode()
            connection.execute("INSERT OR IGNORE INTO layouts (names) VALUES (?)", (names_json,))
            (layouts[names],) = connection.execute("SELECT id FROM layouts WHERE names = ?", (names_json,)).fetchone()
        packed_numbers = np.array(list(numbers.values()), _FLOAT_DTYPE).tobytes()
        connection.execute(
            "REPLACE INTO attributes (song_id, source, layout_id, numbers, categories) VALUES (?, ?, ?, ?, ?)",
            (ensure_song_id(connection, uri), source, layouts[names], packed_numbers, categorical_json),
        )


def update_rows(
    connection: sqlite3.Connection, source: Source, changes: Mapping[str, Mapping[str, Value | None]]
) -> None:
    """Merge `changes` into each song's row for `source`. A value of None deletes the attribute."""
    rows = []
    for uri, change in changes.items():
        row = {**_read_row(connection, source, uri), **change}
        rows.append((uri, {name: value for name, value in row.items() if value is not None}))
    write_rows(connection, source, rows)


def _read_row(connection: sqlite3.Connection, source: Source, uri: str) -> Row:
    query = f"""SELECT names, numbers, categories FROM attributes JOIN layouts ON layouts.id = layout_id
        WHERE song_id IN {SONG_IDS_SQL} AND source = ?2 ORDER BY song_id = ?3 DESC, attributes.id DESC LIMIT 1"""
    song_id = ensure_song_id(connection, uri)
    ((current_uri,),) = connection.execute("SELECT uri FROM song_uris WHERE song_id = ?", (song_id,))
    for names, packed_numbers, categorical_json in connection.execute(query, (current_uri, source, song_id)).fetchall():
        numbers = zip(msgspec.json.decode(names), np.frombuffer(packed_numbers, _FLOAT_DTYPE).tolist(), strict=True)
        return {**dict(numbers), **_CATEGORICAL_DECODER.decode(categorical_json)}
    return {}


class _LayerBuilder:
    """Accumulates one source's rows into columns."""

    def __init__(self, index: Mapping[str, int], layouts: dict[int, list[str]]) -> None:
        self._index, self._layouts = index, layouts
        self._numeric_columns: dict[str, NDArray[np.float32]] = {}
        self._category_set_ids = {"{}": 0}
        """By JSON text, so each is decoded once: the songs of an album share their credits."""
        self._song_category_set_ids = np.zeros(len(index), np.int32)

    def add_rows(self, layout: int, rows: list[Any]) -> None:
        _, _, _, uris, packed_numbers, categorical_jsons = zip(*rows, strict=True)
        song_indices, names = np.array([self._index[uri] for uri in uris]), self._layouts[layout]
        matrix = np.frombuffer(b"".join(packed_numbers), _FLOAT_DTYPE).reshape(len(song_indices), len(names))
        for name, values in zip(names, matrix.T, strict=True):
            if name not in self._numeric_columns:
                self._numeric_columns[name] = np.full(len(self._index), np.nan, np.float32)
            self._numeric_columns[name][song_indices] = values
        self._song_category_set_ids[song_indices] = [
            self._category_set_ids.setdefault(categorical_json, len(self._category_set_ids))
            for categorical_json in categorical_jsons
        ]

    def build_library(self) -> Library:
        category_sets = Library(
            (categorical_json, _CATEGORICAL_DECODER.decode(categorical_json))
            for categorical_json in self._category_set_ids
        )
        categorical_columns = {
            name: column.take_rows(self._song_category_set_ids)
            for name, column in category_sets.categorical_columns.items()
        }
        return Library.from_columns(self._index, mask_unreliable_tempos(self._numeric_columns), categorical_columns)


def read_layers(database: Database, mpd_layer: Library, sources: Container[Source] = SOURCE_PRIORITY) -> Layers:
    """Return one layer per source for the songs of `mpd_layer`."""
    layouts: dict[int, list[str]] = {}
    layers: dict[Source, _LayerBuilder] = defaultdict(lambda: _LayerBuilder(mpd_layer.index, layouts))
    for page in _read_pages(database, mpd_layer):
        row_groups = defaultdict(list)
        for row in page:
            if row[1] in sources and row[3] in mpd_layer.index:
                row_groups[row[1:3]].append(row)
        for (source, layout), rows in row_groups.items():
            if layout not in layouts:
                layouts[layout] = msgspec.json.decode(
                    database.fetch_rows("SELECT names FROM layouts WHERE id = ?", layout)[0][0]
                )
            layers[source].add_rows(layout, rows)
    return {source: layer.build_library() for source, layer in layers.items()} | {"mpd": mpd_layer}


def read_changed_uris(database: Database, after_row_id: int) -> tuple[set[str], int]:
    """Return the URIs of the rows written after `after_row_id`, and the highest row id."""
    query = "SELECT uri, id FROM attributes CROSS JOIN song_uris USING (song_id) WHERE id > ? ORDER BY id"
    rows = database.fetch_rows(query, after_row_id)
    return {uri for uri, _ in rows}, rows[-1][1] if rows else after_row_id


def _read_pages(database: Database, mpd_layer: Library) -> Iterator[list[Any]]:
    """Yield the rows of these songs. Above `_MAX_URI_QUERY_COUNT` songs, yield the whole table."""
    if len(mpd_layer) <= _MAX_URI_QUERY_COUNT:
        for start in range(0, len(mpd_layer), _PAGE_ROW_COUNT):
            uris = msgspec.json.encode(mpd_layer.uris[start : start + _PAGE_ROW_COUNT]).decode()
            condition = "songs.uri IN (SELECT value FROM json_each(?1))"
            yield database.fetch_rows(
                f"{_SELECT_OWN} WHERE {condition} UNION ALL {_SELECT_INHERITED.format(condition)}", uris
            )
        return
    yield database.fetch_rows(_SELECT_INHERITED.format("missing.resolved_id NOT NULL"))
    last_row_id, query = 0, f"{_SELECT_OWN} WHERE attributes.id > ? ORDER BY attributes.id LIMIT {_PAGE_ROW_COUNT}"
    while rows := database.fetch_rows(query, last_row_id):
        yield rows
        last_row_id = rows[-1][0]
