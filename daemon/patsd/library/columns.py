"""Columnar storage for one attribute of all songs."""

import unicodedata
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patsd.library.hashing import Hashes

IndexArray = NDArray[np.int32]
"""Song indices, value codes or group ids. -1 means none."""


def normalize_value(value: str) -> str:
    """Return the key under which spellings of the same value compare equal."""
    if value.isascii():
        return value.lower()
    # Picard writes typographic apostrophes and hyphens; most other taggers do not.
    return unicodedata.normalize("NFKC", value).casefold().replace("\u2019", "'").replace("\u2010", "-")


def get_value_normalizer(name: str) -> Callable[[str], str]:
    """Return the key function for column `name`. Each title keeps its own spelling, for display."""
    return str if name == "title" else normalize_value


def freeze_array[Array: NDArray[Any]](values: Array) -> Array:
    """Make `values` read-only in place, and return it."""
    values.flags.writeable = False
    return values


def build_indptr(lengths: NDArray[np.signedinteger[Any]] | NDArray[np.bool_]) -> IndexArray:
    """Return the CSR index pointer for rows of the given `lengths`."""
    indptr = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, dtype=np.int32, out=indptr[1:])
    return indptr


def concatenate_ranges(starts: IndexArray, lengths: IndexArray) -> IndexArray:
    """Return the concatenation of `range(start, start + length)` for each pair."""
    offsets = np.cumsum(lengths, dtype=np.int32) - lengths
    indices: IndexArray = np.repeat(starts - offsets, lengths) + np.arange(lengths.sum(), dtype=np.int32)
    return indices


@dataclass(frozen=True, slots=True, eq=False)
class CategoricalColumn:
    """An immutable CSR column: row `i` has the value codes `codes[indptr[i]:indptr[i + 1]]`, in tag order."""

    indptr: IndexArray
    codes: IndexArray
    values: Sequence[str]
    """The display spelling of each code."""

    def __post_init__(self) -> None:
        freeze_array(self.indptr)
        freeze_array(self.codes)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, CategoricalColumn)
            and np.array_equal(self.indptr, other.indptr)
            and np.array_equal(self.codes, other.codes)
            and self.values == other.values
        )

    def get_values(self, row: int) -> tuple[str, ...]:
        start, stop = self.indptr.item(row), self.indptr.item(row + 1)
        return tuple([self.values[code] for code in self.codes[start:stop].tolist()])

    def iter_values(self, start: int = 0, stop: int | None = None) -> Iterator[list[str]]:
        """Yield the values of each row from `start` to `stop`. Much faster than `get_values` in a loop."""
        indptr = self.indptr[start : None if stop is None else stop + 1]
        values = [self.values[code] for code in self.codes[indptr[0] : indptr[-1]].tolist()]
        return (values[row_start:row_stop] for row_start, row_stop in pairwise((indptr - indptr[0]).tolist()))

    def take_rows(self, rows: NDArray[np.integer[Any]]) -> CategoricalColumn:
        """Return a column of the given `rows`, with unchanged codes."""
        lengths = self.indptr[rows + 1] - self.indptr[rows]
        codes = self.codes[concatenate_ranges(self.indptr[rows], lengths)]
        return CategoricalColumn(build_indptr(lengths), codes, self.values)

    def drop_unused_values(self) -> CategoricalColumn:
        is_used = np.bincount(self.codes, minlength=len(self.values)) > 0
        if is_used.all():
            return self
        values = [self.values[code] for code in np.flatnonzero(is_used).tolist()]
        return CategoricalColumn(self.indptr, build_indptr(is_used)[self.codes], values)

    def get_row_indices(self) -> IndexArray:
        """Return the row of each element of `codes`."""
        return np.repeat(np.arange(len(self.indptr) - 1, dtype=np.int32), np.diff(self.indptr))

    def get_known_mask(self) -> NDArray[np.bool_]:
        return self.indptr[1:] > self.indptr[:-1]

    def get_first_codes(self, code_map: IndexArray | None = None) -> IndexArray:
        """Return each row's first code, mapped through `code_map` if given, or -1 for an empty row."""
        codes = self.codes if code_map is None else code_map[self.codes]
        return np.where(self.get_known_mask(), np.append(codes, -1)[self.indptr[:-1]], -1).astype(np.int32)

    def get_first_hashes(self, hashes_by_code: Hashes) -> Hashes:
        """Return the hash of each row's first code, or 0 for an empty row."""
        return np.append(hashes_by_code, 0)[self.get_first_codes()]

    def find_rows(self, codes: NDArray[np.integer[Any]]) -> NDArray[np.intp]:
        """Return the rows that contain any of `codes`, once per occurrence."""
        return np.searchsorted(self.indptr, np.flatnonzero(np.isin(self.codes, codes)).astype(np.int32), "right") - 1

    def match_values(self, predicate: Callable[[str], object]) -> NDArray[np.bool_]:
        """Return a mask of the rows with a value that satisfies `predicate`."""
        return self.match_codes(np.array([bool(predicate(value)) for value in self.values], np.bool_))

    def match_codes(self, code_mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Return a mask of the rows with a code that is set in `code_mask`."""
        row_mask = np.zeros(len(self.indptr) - 1, np.bool_)
        row_mask[self.get_row_indices()[code_mask[self.codes]]] = True
        return row_mask


class CategoricalColumnBuilder:
    """Rows must be added in ascending order. The first spelling of a value is kept."""

    def __init__(self, name: str) -> None:
        self._normalize = get_value_normalizer(name)
        self._rows, self._codes = array("i"), array("i")
        self._codes_by_key: dict[str, int] = {}
        self.values: list[str] = []

    def add_row(self, row: int, values: Iterable[str]) -> None:
        row_codes = set()
        for value in values:
            code = self._codes_by_key.setdefault(self._normalize(value), len(self.values))
            if code == len(self.values):
                self.values.append(value)
            if code not in row_codes:
                row_codes.add(code)
                self._rows.append(row)
                self._codes.append(code)

    def build_column(self, row_count: int) -> CategoricalColumn:
        indptr = np.searchsorted(np.asarray(self._rows), np.arange(row_count + 1)).astype(np.int32)
        return CategoricalColumn(indptr, np.array(self._codes, np.int32), self.values)


class NumericColumnBuilder:
    def __init__(self) -> None:
        self._rows, self._values = array("i"), array("f")

    def add_row(self, row: int, value: float) -> None:
        self._rows.append(row)
        self._values.append(value)

    def build_column(self, row_count: int) -> NDArray[np.float32]:
        column = np.full(row_count, np.nan, np.float32)
        column[np.asarray(self._rows)] = self._values
        return column
