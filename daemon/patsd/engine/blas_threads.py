"""Limits BLAS to one thread. On the engine's small matrices, multithreading is up to ten times slower."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_get_controller = cache(ThreadpoolController)  # lazy, because it detects only libraries that are already loaded


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Context manager and decorator. Restores the caller's thread count on exit."""
    with _get_controller().limit(limits=1, user_api="blas"):
        yield
