"""Writes the song table: a CSV file with one row per song."""

import csv
import io
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

import numpy as np

from pats_protocol.atomic_write import open_atomic
from patsd.library.formats.csv_cells import escape_formula
from patsd.library.library import Library
from patsd.library.schema import sort_attribute_names
from patsd.library.song import Row, format_number

_CHUNK_ROWS = 500


def write_table(path: str | PathLike[str], rows: Iterable[tuple[str, Row]] | Library) -> None:
    """Replace the file at `path` atomically."""
    library = rows if isinstance(rows, Library) else Library(rows)
    with open_atomic(Path(path)) as file:
        file.writelines(chunk.encode(errors="backslashreplace") for chunk in iter_csv_chunks(library))


def iter_csv_chunks(library: Library) -> Iterator[str]:
    """Yield the table in chunks of complete lines."""
    names = sort_attribute_names(library.column_names)
    yield _format_rows([["uri", *map(escape_formula, names)]])
    for start in range(0, len(library), _CHUNK_ROWS):
        stop = min(start + _CHUNK_ROWS, len(library))
        columns = [_format_cells(library, name, start, stop) for name in names]
        yield _format_rows(zip(map(escape_formula, library.uris[start:stop]), *columns, strict=True))


def _format_cells(library: Library, name: str, start: int, stop: int) -> list[str]:
    cells = [""] * (stop - start)
    if name in library.numeric_columns:
        texts = library.numeric_columns[name][start:stop].astype(np.str_).tolist()
        cells = [
            "" if text == "nan" else format_number(float(text)) if "e+" in text else text.removesuffix(".0")
            for text in texts
        ]
    if column := library.categorical_columns.get(name):
        rows = zip(column.iter_values(start, stop), cells, strict=True)
        cells = [escape_formula("; ".join(values)) or cell for values, cell in rows]
    return cells


def _format_rows(rows: Iterable[Iterable[str]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(rows)
    return buffer.getvalue()
