"""64-bit hashes that identify strings and tuples of strings. 0 means unknown.

They depend on the process's hash seed, so they are only compared for equality and are never stored.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.int64]

_MULTIPLIER = np.int64(6364136223846793005)


def hash_strings(strings: Iterable[str]) -> Hashes:
    """Return one hash per string. The empty string hashes to 0."""
    return np.fromiter(map(hash, strings), np.int64)


def combine_hashes(*components: NDArray[np.integer[Any]]) -> Hashes:
    """Return element-wise hashes that are equal where all `components` are equal."""
    hashes = np.zeros(len(components[0]), np.int64)
    for component in components:
        hashes = (hashes + component) * _MULTIPLIER
    return hashes


def find_hash_indices(hashes: Hashes, targets: Hashes) -> NDArray[np.intp]:
    """Return the indices of the nonzero `hashes` that occur in `targets`."""
    return np.flatnonzero(np.isin(hashes, targets[targets != 0]))


def factorize_hashes(hashes: Hashes) -> NDArray[np.int32]:
    """Return a code per hash, counting from 0 in order of first occurrence. Each 0 hash gets its own code."""
    keys = np.where(hashes == 0, np.arange(len(hashes)), hashes)
    _, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_indices)).astype(np.int32)[inverse]
