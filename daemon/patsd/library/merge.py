"""Merges per-source layers of attributes into one library. Inputs are never modified."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pats_protocol.errors import BadArgument
from patsd.library.columns import CategoricalColumn, build_indptr, concatenate_ranges
from patsd.library.embeddings import EMBEDDING_COLUMN, EMBEDDING_SIZE, EmbeddingColumn
from patsd.library.hashing import find_hash_indices
from patsd.library.library import Library
from patsd.library.schema import get_attribute
from patsd.library.song import Row, Value

Source = Literal["analysis", "lookup", "mpd", "file", "table", "edit"]
type Layers = Mapping[Source, Library]

SOURCE_PRIORITY: tuple[Source, ...] = ("analysis", "lookup", "mpd", "file", "table", "edit")
"""In ascending precedence. `file` holds only the tags that MPD omits or reports incompletely."""

MAX_ATTRIBUTES = 200
"""In the daemon's library. Each attribute costs memory and time for every song."""

type _RowMap = NDArray[np.intp]
"""For each output song, its index in a layer, or -1."""


class _Selection(NamedTuple):
    """The rows of one column that a layer contributes to the output."""

    layer: Library
    source_rows: NDArray[np.intp]
    target_rows: NDArray[np.intp]


def get_attribute_sources(layers: Layers) -> dict[str, str]:
    """Return the source of each attribute of the single song in `layers`. Derived attributes are omitted."""
    rows = ((source, layers[source].get_song(0).attributes) for source in SOURCE_PRIORITY if source in layers)
    return {name: "tag" if source in ("mpd", "file") else source for source, row in rows for name in row}


def select_file_only_tags(file_row: Row, mpd_row: Row) -> dict[str, Value]:
    """Return the values of `file_row` that belong in the `file` layer."""
    return {
        name: value
        for name, value in file_row.items()
        if name not in mpd_row
        or (value != mpd_row[name] and (get_attribute(name).prefers_file_tags or _is_garbled(mpd_row[name])))
    }


def _is_garbled(value: Value) -> bool:
    """MPD replaces each byte that is not UTF-8, as in a CUE sheet in a legacy encoding, with `?`."""
    return isinstance(value, tuple) and any("?" in text for text in value)


def check_attribute_limit(library: Library, new_names: Iterable[str]) -> None:
    """Raise BadArgument if adding the columns `new_names` would exceed `MAX_ATTRIBUTES`."""
    names = set(library.column_names)
    if len(names.union(new_names)) > max(MAX_ATTRIBUTES, len(names)):
        raise BadArgument(f"a library can have {MAX_ATTRIBUTES} attributes at most, and this one has {len(names)}")


def merge_columns(index: Mapping[str, int], layers: Sequence[Library]) -> Library:
    """Return the songs of `index`, with each value taken from the last of `layers` that has one."""
    return _merge_mapped_layers(index, [(layer, _map_rows(index, layer)) for layer in layers])


def replace_songs(index: Mapping[str, int], previous: Library, updates: Library) -> Library:
    """Return the songs of `index`, with the whole row from `updates` if the song is there, else from `previous`."""
    update_rows = _map_rows(index, updates)
    previous_rows = np.where(update_rows < 0, _map_rows(index, previous), -1)
    return _merge_mapped_layers(index, [(previous, previous_rows), (updates, update_rows)])


def reindex_columns(index: Mapping[str, int], songs: Library, parts: Iterable[Library]) -> Iterator[Library]:
    """Yield each of `parts`, which have the row order of `songs`, as a library of the songs of `index`."""
    row_map = _map_rows(index, songs)
    return (_merge_mapped_layers(index, [(part, row_map)]) for part in parts)


def _map_rows(index: Mapping[str, int], layer: Library) -> _RowMap:
    if layer.index is index:
        return np.arange(len(index))
    row_map = np.full(len(index) + 1, -1)  # the extra element absorbs songs that are not in `index`
    row_map[[index.get(uri, -1) for uri in layer.index]] = np.arange(len(layer))
    return row_map[:-1]


def _merge_mapped_layers(index: Mapping[str, int], layers: list[tuple[Library, _RowMap]]) -> Library:
    layers = [(layer, row_map) for layer, row_map in layers if (row_map >= 0).any()]
    numeric_columns, categorical_columns = {}, {}
    for name in dict.fromkeys(name for layer, _ in layers for name in layer.column_names):
        is_missing = np.ones(len(index), np.bool_)
        numeric_selections: list[_Selection] = []
        categorical_selections: list[_Selection] = []
        for layer, row_map in reversed(layers):
            known_masks = []
            if name in layer.numeric_columns:
                known_masks.append((numeric_selections, ~np.isnan(layer.numeric_columns[name])))
            if name in layer.categorical_columns:
                known_masks.append((categorical_selections, layer.categorical_columns[name].get_known_mask()))
            for selections, is_known in known_masks:
                if (target_rows := np.flatnonzero(is_missing & (row_map >= 0) & is_known[row_map])).size:
                    is_missing[target_rows] = False
                    selections.insert(0, _Selection(layer, row_map[target_rows], target_rows))
            if "_blanked" in layer.categorical_columns:
                is_missing &= (row_map < 0) | ~layer.match_values("_blanked", [name])[row_map]
            if described_name := get_attribute(name).describes:
                is_missing &= (row_map < 0) | ~_find_overrides(layer, described_name)[row_map]
        if numeric_selections:
            numeric_columns[name] = _gather_numeric(name, len(index), numeric_selections)
        if categorical_selections:
            categorical_columns[name] = _gather_categorical(name, len(index), categorical_selections)
    return Library.from_columns(index, numeric_columns, categorical_columns)


def _find_overrides(layer: Library, name: str) -> NDArray[np.bool_]:
    return layer.get_known_mask(name) | layer.match_values("_blanked", [name])


def _gather_numeric(name: str, row_count: int, selections: list[_Selection]) -> NDArray[np.float32]:
    """Return the merged column, or the first layer's column if that is equal, so that memory is shared."""
    merged = np.full(row_count, np.nan, np.float32)
    for layer, source_rows, target_rows in selections:
        merged[target_rows] = layer.numeric_columns[name][source_rows]
    base = selections[0].layer.numeric_columns[name]
    return base if merged.tobytes() == base.tobytes() else merged


def _gather_categorical(name: str, row_count: int, selections: list[_Selection]) -> CategoricalColumn:
    """Like `_gather_numeric`. Where layers spell a value differently, the last spelling is kept."""
    base, source_rows, target_rows = selections[0].layer.categorical_columns[name], *selections[0][1:]
    is_complete = len(base.indptr) == row_count + 1 and len(source_rows) == np.count_nonzero(base.get_known_mask())
    if len(selections) == 1 and is_complete and np.array_equal(source_rows, target_rows):
        return base
    if name == EMBEDDING_COLUMN:
        return _gather_embeddings(row_count, selections)

    lengths = np.zeros(row_count, np.int32)
    for layer, source_rows, target_rows in selections:
        lengths[target_rows] = np.diff(layer.categorical_columns[name].indptr)[source_rows]
    indptr = build_indptr(lengths)
    codes = np.empty(indptr[-1], np.int32)
    values, code_maps = _merge_vocabularies(name, [selection.layer for selection in selections])
    for (layer, source_rows, target_rows), code_map in zip(selections, code_maps, strict=True):
        source_codes = layer.categorical_columns[name].take_rows(source_rows).codes
        codes[concatenate_ranges(indptr[target_rows], lengths[target_rows])] = code_map[source_codes]
    return CategoricalColumn(indptr, codes, values).drop_unused_values()


def _gather_embeddings(row_count: int, selections: list[_Selection]) -> EmbeddingColumn:
    matrix, known_mask = np.zeros((row_count, EMBEDDING_SIZE), np.int8), np.zeros(row_count, np.bool_)
    for layer, source_rows, target_rows in selections:
        matrix[target_rows], known_mask[target_rows] = layer.get_embeddings().matrix[source_rows], True
    return EmbeddingColumn(matrix, known_mask)


def _merge_vocabularies(name: str, layers: list[Library]) -> tuple[list[str], list[NDArray[np.intp]]]:
    """Return the union of the layers' values for column `name`, and each layer's map from old to new codes."""
    base, *overlays = layers
    values = list(base.categorical_columns[name].values)
    code_maps = [np.arange(len(values))]
    codes_by_hash: dict[int, int] = {}
    for overlay in overlays:
        base_hashes, hashes = base.get_code_hashes(name), overlay.get_code_hashes(name)
        shared_codes = find_hash_indices(base_hashes, hashes)
        codes_by_hash |= zip(base_hashes[shared_codes].tolist(), shared_codes.tolist(), strict=True)
        code_map = []
        for value_hash, value in zip(hashes.tolist(), overlay.categorical_columns[name].values, strict=True):
            code_map.append(code := codes_by_hash.setdefault(value_hash, len(values)))
            values[code : code + 1] = [value]
        code_maps.append(np.array(code_map, np.intp))
    return values, code_maps
