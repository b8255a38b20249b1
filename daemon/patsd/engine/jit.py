"""The compilation options of the engine's numba kernels."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit


def compile_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Inlining lets numba remove the reference counting of array arguments, which nearly doubles the swarm's speed."""
    return cast(Function, njit(nogil=True, cache=True, fastmath=True, forceinline=True, error_model="numpy")(function))
