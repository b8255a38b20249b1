"""Operations on a few hundred CSR rows, where scipy's indexing costs far more than the arithmetic."""

import numpy as np
from scipy import sparse

from patsd.engine.arrays import FloatArray, IndexArray, Int32Array
from patsd.engine.jit import compile_kernel


def find_entries(matrix: sparse.csr_array, rows: IndexArray) -> tuple[IndexArray, IndexArray]:
    """Return, for each stored entry of `rows`, its index into `rows` and its index into `matrix.data`."""
    offsets = matrix.indptr[rows]
    lengths = matrix.indptr[rows + 1] - offsets
    row_indices = np.repeat(np.arange(len(rows)), lengths)
    return row_indices, np.arange(len(row_indices)) + (offsets - np.cumsum(lengths) + lengths)[row_indices]


def get_transposed_block(matrix: sparse.csr_array, rows: IndexArray, columns: IndexArray) -> FloatArray:
    """Return `matrix[rows][:, columns].T` as a dense array. `columns` must be unique."""
    row_indices, entries = find_entries(matrix, rows)
    block = np.zeros((len(columns) + 1, len(rows)), np.float32)
    block[_map_columns(matrix, columns)[matrix.indices[entries]], row_indices] = matrix.data[entries]
    return block[:-1]


def add_dot_products(
    matrix: sparse.csr_array, scales: FloatArray, rows: IndexArray, other_rows: IndexArray, out: FloatArray
) -> None:
    """Add `(matrix[rows] * scales) @ (matrix[other_rows] * scales).T` to `out`."""
    rows, other_rows = np.array(rows, np.intp), np.array(other_rows, np.intp)  # another dtype or layout would recompile
    _add_row_products(matrix.indptr, matrix.indices, matrix.data, scales, rows, other_rows, out)


def _map_columns(matrix: sparse.csr_array, columns: IndexArray) -> Int32Array:
    """Return the index into `columns` of each column of `matrix`, or -1."""
    mapping = np.full(matrix.shape[1], -1, np.int32)
    mapping[columns] = np.arange(len(columns))
    return mapping


@compile_kernel
def _add_row_products(
    indptr: Int32Array,
    indices: Int32Array,
    data: FloatArray,
    scales: FloatArray,
    rows: IndexArray,
    other_rows: IndexArray,
    out: FloatArray,
) -> None:
    """Densify the columns that `other_rows` use into `block`, whose row 0 stands for the unused columns."""
    slots, slot_count = np.zeros(len(scales), np.int32), 1
    for row in other_rows:
        for entry in range(indptr[row], indptr[row + 1]):
            if slots[indices[entry]] == 0 and scales[indices[entry]] != 0:
                slots[indices[entry]] = slot_count
                slot_count += 1
    block = np.zeros((slot_count, len(other_rows)), np.float32)
    for j in range(len(other_rows)):
        for entry in range(indptr[other_rows[j]], indptr[other_rows[j] + 1]):
            block[slots[indices[entry]], j] = data[entry] * scales[indices[entry]] ** 2
    for i in range(len(rows)):
        for entry in range(indptr[rows[i]], indptr[rows[i] + 1]):
            slot, value = slots[indices[entry]], data[entry]
            if slot != 0:
                for j in range(len(other_rows)):
                    out[i, j] += value * block[slot, j]
