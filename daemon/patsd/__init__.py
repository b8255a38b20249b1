"""A jukebox that learns."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from patsd.audio import analyse
    from patsd.engine import Curator
    from patsd.library import Library, Song

__all__ = ["Curator", "Library", "Song", "analyse"]

# Loaded on first use, so that `patsd --help` and child processes do not pay for numba and PyAV.
_HOMES = {"Curator": "engine", "Library": "library", "Song": "library", "analyse": "audio"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'patsd' has no attribute {name!r}")
    return getattr(import_module(f"patsd.{_HOMES[name]}"), name)
