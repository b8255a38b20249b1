"""Reads the song table, as patsd writes it or as a spreadsheet saves it. An ambiguous table is rejected entirely."""

import csv
import io
from array import array
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import batched, chain, islice
from os import PathLike
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
from numpy.typing import NDArray

from pats_protocol.errors import BadArgument
from patsd.library.columns import CategoricalColumn, CategoricalColumnBuilder
from patsd.library.embeddings import EMBEDDING_COLUMN, EmbeddingColumn, EmbeddingColumnBuilder
from patsd.library.formats import csv_cells
from patsd.library.formats.text_encoding import detect_encoding

MAX_TABLE_BYTES = 1 << 30
MAX_COLUMNS = 2000
MAX_CELLS = 100_000_000
MAX_LINES = 2_000_000
MAX_LINE_CHARS = 1_000_000
MAX_LINES_ABOVE_HEADER = 30
# The memory cost of a song and of a distinct string, in cells.
_CELLS_PER_SONG, _CELLS_PER_VALUE = 40, 20
_BATCH_ROWS, _BATCH_CELLS = 2000, 25_000
_SPOOL_MEMORY_BYTES = 4 << 20
_RESAVE_HINT = "save the sheet as CSV, in UTF-8"
_WORKBOOK_SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0")

type Columns = tuple[dict[str, int], dict[str, NDArray[np.float32]], dict[str, CategoricalColumn]]
"""The arguments of `Library.from_columns`."""
type _NumberedRows = Iterator[tuple[int, list[str]]]


class _SpooledTable:
    """Holds cells in a temporary file, by column and batch: millions of small strings would not fit in a Pi's RAM."""

    def __init__(self, names: list[str], spool: IO[bytes]) -> None:
        self.names, self._spool = names, spool
        self.index: dict[str, int] = {}
        self.row_numbers = array("i")
        self._extents: list[list[tuple[int, int]]] = [[] for _ in names]

    def add_batch(self, rows: tuple[list[str], ...]) -> None:
        for extents, cells in zip(self._extents, zip(*rows, strict=True), strict=True):
            extents.append((self._spool.tell(), self._spool.write("\0".join(cells).encode())))

    def iter_batches(self, column_index: int) -> Iterator[str]:
        """Yield each batch of a column's cells, joined by NUL."""
        for offset, size in self._extents[column_index]:
            self._spool.seek(offset)
            yield self._spool.read(size).decode()

    def join_cells(self, column_index: int) -> str:
        return "\0".join(self.iter_batches(column_index))

    def iter_cells(self, column_index: int) -> Iterator[str]:
        return chain.from_iterable(batch.split("\0") for batch in self.iter_batches(column_index))


def read_table(path: str | PathLike[str], encoding: str | None = None) -> Columns:
    try:
        if Path(path).stat().st_size > MAX_TABLE_BYTES:
            raise BadArgument(f"a song table can be {MAX_TABLE_BYTES >> 30} GiB at most")
        return parse_table(io.BytesIO(Path(path).read_bytes()), encoding)  # `path` may be an unseekable pipe
    except OSError as error:
        raise BadArgument(f"cannot read {path}: {error.strerror}") from None
    except BadArgument as error:
        raise BadArgument(f"{path}: {error}") from None


def parse_table(file: IO[bytes], encoding: str | None = None, max_cells: int = MAX_CELLS) -> Columns:
    """Read `file` from its start, and close it."""
    (index, numeric_columns, categorical_columns), *parts = iter_table_columns(file, encoding, max_cells)
    for _, numeric_part, categorical_part in parts:
        numeric_columns |= numeric_part
        categorical_columns |= categorical_part
    return index, numeric_columns, categorical_columns


def iter_table_columns(
    file: IO[bytes], encoding: str | None, max_cells: int, intern_uri: Callable[[str], str] = str
) -> Iterator[Columns]:
    """Yield the songs without columns, and then with one column at a time. `intern_uri` may deduplicate strings."""
    file.seek(0)
    is_workbook = file.read(4) in _WORKBOOK_SIGNATURES
    file.seek(0)
    if is_workbook or not (encoding := encoding or detect_encoding(file.read())):
        raise BadArgument(f"this is not a text file; {_RESAVE_HINT}")
    file.seek(0)
    with SpooledTemporaryFile(_SPOOL_MEMORY_BYTES) as spool:
        try:
            with io.TextIOWrapper(file, encoding, newline="") as text:
                table = _spool_table(_iter_lines(text), spool, max_cells, intern_uri)
        except LookupError, UnicodeError:
            raise BadArgument(
                f"this is not text in the encoding {encoding!r}; name another with --encoding, or {_RESAVE_HINT}"
            ) from None
        yield table.index, {}, {}
        yield from _parse_columns(table, max_cells // _CELLS_PER_VALUE)


def _iter_lines(text: io.TextIOWrapper) -> Iterator[str]:
    for line_number, line in enumerate(iter(partial(text.readline, MAX_LINE_CHARS + 1), ""), 1):
        if len(line) > MAX_LINE_CHARS:
            raise BadArgument(f"line {line_number}: a line can have {MAX_LINE_CHARS:,} characters at most")
        if line_number > MAX_LINES:
            raise BadArgument(f"a song table can have {MAX_LINES:,} lines at most")
        yield line.replace("\0", "").lstrip("\ufeff")


def _find_header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """Return the header's row number, the delimiter and the column names."""
    is_empty = True
    for row_number, line in enumerate(islice(lines, MAX_LINES_ABOVE_HEADER + 1), 1):
        is_empty = is_empty and not line.strip()
        for delimiter in sorted(",;\t|", key=line.count, reverse=True) if "uri" in line.lower() else ():
            _, headings = next(_iter_rows(iter([line]), delimiter, row_number, strict=False))
            if "uri" in (names := [csv_cells.normalize_column_name(heading) for heading in headings]):
                return row_number, delimiter, names
    raise BadArgument("the table is empty" if is_empty else "no header row with a column `uri` was found")


def _iter_rows(lines: Iterator[str], delimiter: str, row_number: int, strict: bool = True) -> _NumberedRows:
    try:
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict):
            yield row_number, row
            row_number += 1
    except csv.Error:
        raise BadArgument(
            f"row {row_number}: a quotation mark is misplaced, or a cell exceeds {csv.field_size_limit():,} characters"
        ) from None


def _spool_table(
    lines: Iterator[str], spool: IO[bytes], max_cells: int, intern_uri: Callable[[str], str]
) -> _SpooledTable:
    header_row, delimiter, names = _find_header(lines)
    while not names[-1]:
        names.pop()
    if len(names) > MAX_COLUMNS:
        raise BadArgument(f"row {header_row}: a song table can have {MAX_COLUMNS} columns at most")
    if duplicate := next((name for name in names if name and names.count(name) > 1), None):
        raise BadArgument(f"row {header_row}: there are two columns `{duplicate}`")
    for column_index, name in enumerate(names):
        if (standard_name := csv_cells.COLUMN_ALIASES.get(name, name)) not in names:
            names[column_index] = standard_name
    table = _SpooledTable(names, spool)
    song_rows = _index_song_rows(table, _iter_rows(lines, delimiter, header_row + 1), intern_uri)
    for batch in batched(song_rows, min(_BATCH_ROWS, _BATCH_CELLS // len(names)), strict=False):
        if len(table.index) * len(names) > max_cells:
            raise BadArgument(f"a song table can have {max_cells:,} cells at most")
        if len(table.index) > max_cells // _CELLS_PER_SONG:
            raise BadArgument(f"a song table can have {max_cells // _CELLS_PER_SONG:,} songs at most")
        table.add_batch(batch)
    return table


def _index_song_rows(
    table: _SpooledTable, rows: _NumberedRows, intern_uri: Callable[[str], str]
) -> Iterator[list[str]]:
    """Add each distinct song to `table.index`, and yield its row, padded to the header's width."""
    width, uri_column = len(table.names), table.names.index("uri")
    row_hashes = array("q")
    for row_number, row in rows:
        if len(row) != width:
            if "".join(row[width:]).strip():
                raise BadArgument(f"row {row_number} has more cells than the header; is a separator not in quotes?")
            if len(row) == 1 < width and row[0].strip():
                raise BadArgument(f"row {row_number} has only one cell, {row[0][:40]!r}, and the header has {width}")
            row = (row + [""] * width)[:width]
        uri = csv_cells.unescape_formula(row[uri_column].strip())
        if not uri and "".join(row).strip():
            raise BadArgument(f"row {row_number} has no uri")
        if uri.lower() in ("total", "totals", "sum"):
            raise BadArgument(f"row {row_number} looks like a row of totals; delete it")
        if (song_index := table.index.get(uri)) is not None:
            if row_hashes[song_index] != hash(tuple(row)):
                raise BadArgument(
                    f"rows {table.row_numbers[song_index]} and {row_number} have conflicting values for {uri!r}"
                )
        elif uri:
            table.index[intern_uri(uri)] = len(row_hashes)
            table.row_numbers.append(row_number)
            row_hashes.append(hash(tuple(row)))
            yield row


def _parse_columns(table: _SpooledTable, max_values: int) -> Iterator[Columns]:
    numeric_indices, remaining_values, has_commas = [], max_values, False
    for column_index, name in enumerate(table.names):
        if name == EMBEDDING_COLUMN:
            yield table.index, {}, {name: _parse_embedding_column(table, column_index)}
            continue
        joined_cells = table.join_cells(column_index)
        if name == "uri" or not joined_cells.replace("\0", "").strip():
            continue
        if not name:
            raise BadArgument(f"column {column_index + 1} has values but no name in the header")
        distinct_cells = (cell for batch in table.iter_batches(column_index) for cell in set(batch.split("\0")))
        if csv_cells.is_numeric_column(name, distinct_cells, joined_cells):
            numeric_indices.append(column_index)
            has_commas |= "," in joined_cells
        elif column := _parse_categorical_column(table, column_index, remaining_values):
            remaining_values -= len(column.values)
            yield table.index, {}, {name: column}
        else:
            raise BadArgument(f"column `{name}`: a song table can have {max_values:,} different texts at most")
    separators: set[str] = set()
    if has_commas:  # otherwise the decimal separator is a period
        separators.update(*map(csv_cells.detect_decimal_separators, map(table.join_cells, numeric_indices)))
    for column_index in numeric_indices:
        name = table.names[column_index]
        try:
            values = csv_cells.check_bounds(name, _parse_numeric_column(table, column_index, separators))
        except csv_cells.InvalidCellError as error:
            raise BadArgument(f"row {table.row_numbers[error.row_index]}, column `{name}`: {error}") from None
        yield table.index, {name: values}, {}


def _parse_categorical_column(table: _SpooledTable, column_index: int, max_values: int) -> CategoricalColumn | None:
    """Return None if the column has more than `max_values` distinct values."""
    builder = CategoricalColumnBuilder(name := table.names[column_index])
    parse_cell = lru_cache(_BATCH_ROWS)(partial(csv_cells.parse_categorical_cell, name))
    for song_index, cell in enumerate(table.iter_cells(column_index)):
        builder.add_row(song_index, parse_cell(cell))
        if len(builder.values) > max_values:
            return None
    return builder.build_column(len(table.index))


def _parse_embedding_column(table: _SpooledTable, column_index: int) -> EmbeddingColumn:
    builder = EmbeddingColumnBuilder()
    for song_index, cell in enumerate(table.iter_cells(column_index)):
        if (text := cell.strip()) and not builder.add_row(song_index, [text]):
            raise BadArgument(
                f"row {table.row_numbers[song_index]}, column `{EMBEDDING_COLUMN}`: {text[:20]!r} is not an embedding "
                "from `patsd analyse`; leave the cell empty to have it computed again"
            )
    return builder.build_column(len(table.index))


def _parse_numeric_column(table: _SpooledTable, column_index: int, separators: set[str]) -> NDArray[np.float32]:
    name = table.names[column_index]
    if len(separators) > 1:
        separators = csv_cells.detect_decimal_separators(table.join_cells(column_index))
    if name != "year":
        separator = "," if separators == {","} else "."
        batches = [csv_cells.parse_simple_numbers(batch, separator) for batch in table.iter_batches(column_index)]
        if len(parsed_batches := [batch for batch in batches if batch is not None]) == len(batches):
            return np.concatenate(parsed_batches)
    return csv_cells.parse_numeric_cells(name, list(table.iter_cells(column_index)), separators)
