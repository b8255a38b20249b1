"""The `_embedding` column: an int8 matrix in memory, and one text per song in rows, the store and the song table."""

import base64
from array import array
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from patsd.library.columns import CategoricalColumn, CategoricalColumnBuilder, build_indptr, freeze_array

EMBEDDING_COLUMN = "_embedding"
EMBEDDING_SIZE = 200
QUANTIZATION_STEP = 1 / 24
"""The network's units are batch-normalized, so int8 spans 5.3 standard deviations on either side."""
_TEXT_PREFIX = "m1:"
"""Identifies the model, and prevents a spreadsheet from parsing the text as a number or a formula."""

type EmbeddingMatrix = NDArray[np.int8]


class Embeddings(NamedTuple):
    """Both arrays are read-only."""

    matrix: EmbeddingMatrix
    """Shape (n_songs, EMBEDDING_SIZE), in units of QUANTIZATION_STEP. Unknown rows are 0."""
    known_mask: NDArray[np.bool_]


def encode_embedding(vector: ArrayLike) -> str:
    """Quantize `vector`, of shape (EMBEDDING_SIZE,), and return it as a value of EMBEDDING_COLUMN."""
    return _format_row(np.clip(np.rint(np.asarray(vector) / QUANTIZATION_STEP), -127, 127).astype(np.int8))


def _format_row(row: EmbeddingMatrix) -> str:
    return _TEXT_PREFIX + base64.b64encode(row.tobytes()).decode()


class _EmbeddingTexts(Sequence[str]):
    """Formats rows on demand: as strings, they would take 60% more memory than the matrix, in addition to it."""

    def __init__(self, matrix: EmbeddingMatrix) -> None:
        self._matrix = matrix

    def __len__(self) -> int:
        return len(self._matrix)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _EmbeddingTexts) and np.array_equal(self._matrix, other._matrix)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: int | slice) -> str | Sequence[str]:
        return _EmbeddingTexts(self._matrix[index]) if isinstance(index, slice) else _format_row(self._matrix[index])


class EmbeddingColumn(CategoricalColumn):
    """A song's value code is its row in `matrix`."""

    def __init__(self, matrix: EmbeddingMatrix, known_mask: NDArray[np.bool_]) -> None:
        self.matrix = freeze_array(matrix)
        super().__init__(build_indptr(known_mask), np.flatnonzero(known_mask).astype(np.int32), _EmbeddingTexts(matrix))

    def take_rows(self, rows: NDArray[np.integer[Any]]) -> EmbeddingColumn:
        return EmbeddingColumn(self.matrix[rows], self.get_known_mask()[rows])

    def drop_unused_values(self) -> EmbeddingColumn:
        return self


class EmbeddingColumnBuilder:
    def __init__(self) -> None:
        self._rows, self._data = array("i"), bytearray()

    def add_row(self, row: int, values: Iterable[str]) -> bool:
        """Return False, and leave the row unknown, if the text is invalid or comes from another model."""
        text = "".join(values)
        try:
            data = base64.b64decode(text.removeprefix(_TEXT_PREFIX), validate=True)
        except ValueError:
            return False
        if is_valid := text.startswith(_TEXT_PREFIX) and len(data) == EMBEDDING_SIZE:
            self._rows.append(row)
            self._data += data
        return is_valid

    def build_column(self, row_count: int) -> EmbeddingColumn:
        matrix, known_mask = np.zeros((row_count, EMBEDDING_SIZE), np.int8), np.zeros(row_count, np.bool_)
        matrix[self._rows] = np.frombuffer(self._data, np.int8).reshape(-1, EMBEDDING_SIZE)
        known_mask[self._rows] = True
        return EmbeddingColumn(matrix, known_mask)


def create_column_builder(name: str) -> CategoricalColumnBuilder | EmbeddingColumnBuilder:
    return EmbeddingColumnBuilder() if name == EMBEDDING_COLUMN else CategoricalColumnBuilder(name)
