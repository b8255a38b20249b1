"""Reuses per-value results between library snapshots, whose columns append their new values."""

from collections.abc import Callable, Sequence
from functools import wraps
from itertools import compress, count
from operator import ne
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patsd.library.columns import freeze_array


def memoize_prefix[Array: NDArray[Any]](compute: Callable[[Sequence[str]], Array]) -> Callable[[Sequence[str]], Array]:
    """Memoize a pure element-wise function, so that it skips the values that equal the start of its last input."""
    last_call: tuple[Sequence[str], Any] | None = None

    @wraps(compute)
    def get_results(values: Sequence[str]) -> Array:
        nonlocal last_call
        previous_values, previous_results = last_call or ((), compute(()))
        mismatches = compress(count(), map(ne, values, previous_values, strict=False))
        start = next(mismatches, min(len(values), len(previous_values)))
        results: Any = freeze_array(np.concatenate([previous_results[:start], compute(values[start:])]))
        if len(values) > 1:  # a query about one song must not evict the library
            last_call = values, results
        return results  # type: ignore[no-any-return]

    return get_results
