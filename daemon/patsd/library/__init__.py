"""Songs and their attributes."""

from patsd.library.library import Library
from patsd.library.song import Row, Song, Value

__all__ = ["Library", "Row", "Song", "Value"]
