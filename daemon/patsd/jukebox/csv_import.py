"""Imports a song table. Only values that differ from the library are stored, so later retagging stays visible."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pats_protocol.errors import BadArgument
from patsd.audio import FEATURES_VERSION, Features
from patsd.jukebox.library_loader import merge_layers
from patsd.library import Library, Row, Value
from patsd.library.columns import CategoricalColumn, get_value_normalizer
from patsd.library.embeddings import EMBEDDING_COLUMN
from patsd.library.grouping.artist_bans import build_ban_rows
from patsd.library.merge import SOURCE_PRIORITY, check_attribute_limit, reindex_columns
from patsd.library.metadata.legacy_features import LEGACY_FEATURES_VERSION
from patsd.store.analysis_results import AnalysisResultStore
from patsd.store.attributes import read_layers, update_rows
from patsd.store.database import Database
from patsd.store.restrictions import RestrictionStore

type Mask = NDArray[np.bool_]

_TRANSACTION_SONGS = 250
"""Bounds the time for which another writer, such as a verdict, waits for the store."""
_IGNORED_COLUMNS = ("_fingerprint", "_features_version", "_failure", EMBEDDING_COLUMN, "_artist_bans", "_blanked")
"""These belong to the analysis or to edits, so they are never stored as values of the table."""
_FEATURE_NAMES = {field.name for field in fields(Features)}


class ImportResult(NamedTuple):
    songs: int
    analysed: int
    """The number of songs whose audio features were taken from the table."""
    values: int
    """The number of other values that are new or changed."""
    outranked: int
    """How many of `values` an edit overrides."""
    unknown: list[str]
    """URIs that are not in the library."""
    ignored_durations: int
    """The number of durations that differ from the measured ones, which are kept."""


def import_table(
    database: Database, parts: Iterator[Library], library: Library, mpd_layer: Library, replace: bool
) -> ImportResult:
    """Import `parts`, as `iter_table_columns` yields them. With `replace`, previously imported values are deleted."""
    layers = dict(read_layers(database, mpd_layer, SOURCE_PRIORITY if replace else ["edit"]))
    if previous_table := layers.pop("table", Library()):
        library = merge_layers(layers)
    table_songs = _normalize_uris(next(parts), library)
    unknown_uris = [uri for uri in table_songs.uris if uri not in library]
    if table_songs and len(unknown_uris) == len(table_songs):
        example = f", such as {library.uris[0]!r}" if library else ""
        raise BadArgument(
            f"no uri of the table is in the library: {unknown_uris[0]!r} should be a path as MPD has it{example}"
        )
    has_embedding = library.get_embeddings().known_mask
    is_unanalysed = (library.get_numeric_column("_features_version") != FEATURES_VERSION) | ~has_embedding
    table = _drop_unchanged_columns(reindex_columns(library.index, table_songs, parts), library, is_unanalysed)

    versions = table.get_numeric_column("_features_version")
    is_supported = np.isin(versions, (LEGACY_FEATURES_VERSION, FEATURES_VERSION))
    imports_analysis = is_supported & ~(library.get_numeric_column("_features_version") >= versions)
    # An import replaces all of a song's features, so an embedding is taken only together with its descriptors.
    adds_embedding = table.get_embeddings().known_mask & table.get_known_mask("energy") & ~has_embedding
    imports_analysis |= adds_embedding & (versions == FEATURES_VERSION)
    overrides_features = ~imports_analysis & (np.isnan(versions) | (versions == FEATURES_VERSION))
    changed_masks = {
        name: _find_changed_values(name, table, library) & (overrides_features | (not _is_feature(name)))
        for name in table.column_names
        if name not in _IGNORED_COLUMNS
    }
    is_duration_ignored = changed_masks.get("duration", False) & mpd_layer.get_known_mask("duration")
    if "duration" in changed_masks:
        changed_masks["duration"] &= ~is_duration_ignored
    analysis_names = [*filter(_is_feature, table.column_names), "_features_version", "_fingerprint"]
    for batch in _iter_row_batches(table, dict.fromkeys(analysis_names, imports_analysis)):
        AnalysisResultStore(database).import_features(batch)
    deleted_masks = {name: previous_table.get_known_mask(name) for name in previous_table.column_names}
    for batch in _iter_row_batches(previous_table, deleted_masks):
        with database.begin_transaction() as connection:
            update_rows(connection, "table", {uri: dict.fromkeys(row) for uri, row in batch.items()})
    renamed_uris = compress(library.uris, changed_masks.get("artist", ()))
    ban_rows = build_ban_rows(library, RestrictionStore(database).load_bans()["artists"], renamed_uris)
    for batch in _iter_row_batches(table, changed_masks):
        with database.begin_transaction() as connection:
            update_rows(connection, "table", {uri: {**row, **ban_rows.get(uri, {})} for uri, row in batch.items()})
    edits = layers.get("edit") or Library.from_columns(library.index, {}, {})
    return ImportResult(
        songs=len(table_songs) - len(unknown_uris),
        analysed=int(imports_analysis.sum()),
        values=sum(int(mask.sum()) for mask in changed_masks.values()),
        outranked=sum(int((mask & edits.get_known_mask(name)).sum()) for name, mask in changed_masks.items()),
        unknown=unknown_uris,
        ignored_durations=int(is_duration_ignored.sum()),
    )


def _drop_unchanged_columns(parts: Iterator[Library], library: Library, is_unanalysed: Mask) -> Library:
    """Bounds memory: most columns of an exported and edited table equal those of `library`."""
    numeric_columns: dict[str, NDArray[np.float32]] = {}
    categorical_columns: dict[str, CategoricalColumn] = {}
    for part in parts:
        for name in part.column_names:
            is_analysis = (_is_feature(name) or name == "_fingerprint") and part.get_known_mask(name)[
                is_unanalysed
            ].any()
            if name == "_features_version" or is_analysis or _find_changed_values(name, part, library).any():
                numeric_columns.update(part.numeric_columns)
                categorical_columns.update(part.categorical_columns)
                check_attribute_limit(library, [*numeric_columns, *categorical_columns])
    return Library.from_columns(library.index, numeric_columns, categorical_columns)


def _is_feature(name: str) -> bool:
    return name.rstrip("0123456789").rstrip("_") in _FEATURE_NAMES or name == EMBEDDING_COLUMN


def _normalize_uris(table: Library, library: Library) -> Library:
    """Return the songs of `table` with `library`'s spelling of each URI: macOS uses NFD, and Windows backslashes."""

    def normalize_uri(uri: str) -> str:
        return unicodedata.normalize("NFC", uri).replace("\\", "/")

    if all(uri in library for uri in table.uris):
        return table
    unmatched_uris = {normalize_uri(uri): uri for uri in library.uris if uri not in table}
    return Library.from_uris(
        uri if uri in library else unmatched_uris.pop(normalize_uri(uri), uri) for uri in table.uris
    )


def _find_changed_values(name: str, table: Library, library: Library) -> Mask:
    """Return a mask of the songs for which `table` has a value of `name` that differs from `library`'s."""
    if name in table.numeric_columns:
        # Durations vary slightly between decoders, and features between processors.
        tolerance = 1.0 if name == "duration" else 1e-3 if _is_feature(name) else 0.0
        is_close = np.isclose(
            table.numeric_columns[name], library.get_numeric_column(name), tolerance / 1000, tolerance
        )
        return table.get_known_mask(name) & ~is_close
    key = get_value_normalizer(name)
    rows = zip(*(songs.get_categorical_column(name).iter_values() for songs in (table, library)), strict=True)
    return np.array([bool(new) and new != old and set(map(key, new)) != set(map(key, old)) for new, old in rows])


def _iter_row_batches(library: Library, masks: dict[str, Mask]) -> Iterator[dict[str, Row]]:
    """Yield the known values of `library` that `masks` selects for each column, as batches of rows by URI."""
    for start in range(0, len(library), _TRANSACTION_SONGS):
        rows: dict[str, dict[str, Value]] = defaultdict(dict)
        for name, mask in masks.items():
            song_indices = start + np.flatnonzero(mask[start : start + _TRANSACTION_SONGS])
            if (numbers := library.numeric_columns.get(name)) is not None:
                for song_index in song_indices[~np.isnan(numbers[song_indices])].tolist():
                    rows[library.uris[song_index]][name] = numbers.item(song_index)
            if column := library.categorical_columns.get(name):
                for song_index in song_indices.tolist():
                    if values := column.get_values(song_index):
                        rows[library.uris[song_index]][name] = values
        if rows:
            yield dict(rows)
