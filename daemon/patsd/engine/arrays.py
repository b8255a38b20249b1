"""Array type aliases and index utilities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.floating[Any]]
type Int32Array = NDArray[np.int32]
type Int8Array = NDArray[np.int8]
type BoolArray = NDArray[np.bool_]
type IndexArray = NDArray[np.intp]

NO_INDICES: IndexArray = np.empty(0, np.intp)


def drop_duplicates(indices: IndexArray) -> IndexArray:
    """Return the unique `indices` in order of first occurrence."""
    return indices[np.sort(np.unique(indices, return_index=True)[1])]


def get_sorted_union(*arrays: NDArray[np.integer[Any]]) -> IndexArray:
    """Return the sorted unique values. Faster than the hash-based `np.unique` for a few thousand values."""
    values = np.sort(np.concatenate([NO_INDICES, *arrays]))
    return np.concatenate([values[:1], values[1:][values[1:] != values[:-1]]])


def get_top_indices(scores: FloatArray, count: int) -> IndexArray:
    """Return the indices of the `count` largest `scores`, in descending order of score."""
    top = np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))
    return top[np.argsort(-scores[top], kind="stable")]


def subsample_evenly(indices: IndexArray, limit: int) -> IndexArray:
    """Return at most `limit` of `indices`, at a constant stride."""
    return indices[:: 1 + len(indices) // limit]
