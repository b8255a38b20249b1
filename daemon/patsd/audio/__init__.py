"""Audio analysis: decoding, feature extraction and the worker processes that run them."""

from typing import TYPE_CHECKING

from patsd.audio.features import FEATURES_VERSION, Features

if TYPE_CHECKING:
    from patsd.audio.analysis import analyse

__all__ = ["FEATURES_VERSION", "Features", "analyse"]


def __getattr__(name: str) -> object:
    """Import PyAV, soxr and the numba kernels lazily: only worker processes need them, not the daemon."""
    if name != "analyse":
        raise AttributeError(f"module 'patsd.audio' has no attribute {name!r}")
    from patsd.audio.analysis import analyse

    return analyse
