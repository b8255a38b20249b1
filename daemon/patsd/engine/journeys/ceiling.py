"""The upper bound on energy and loudness for the radio that follows a wind-down."""

from typing import NamedTuple, Self

import numpy as np

from patsd.engine.arrays import BoolArray, get_top_indices
from patsd.library import Library

TARGET_POOL_SIZE, EXCESS_TOLERANCE = 12, 0.04
"""A smaller pool is extended to this size by songs that exceed the ceiling by at most this energy, or 1 dB."""
MIN_POOL_SIZE = 5
"""Holds regardless of the ceiling, so that the playing song and the pending ones are distinct."""
DB_PER_UNIT_ENERGY = 25.0
"""Makes an excess of loudness comparable to one of energy: about the ratio of their standard deviations."""


class Ceiling(NamedTuple):
    """None means no bound. Sessions store this, so it holds values rather than a song that may be removed."""

    energy: float | None
    loudness_db: float | None

    @classmethod
    def from_song(cls, library: Library, uri: str) -> Self:
        values = (float(library.get_numeric_column(name)[library.index[uri]]) for name in ("energy", "loudness"))
        return cls(*(value if np.isfinite(value) else None for value in values))

    def restrict_mask(self, library: Library, mask: BoolArray) -> BoolArray:
        """Return the songs of `mask` below the ceiling, or those that exceed it least. Unanalysed songs rank last."""
        if self.energy is None:
            return mask
        indices = np.flatnonzero(mask)
        excess = np.nan_to_num(library.get_numeric_column("energy")[indices] - self.energy, nan=np.inf)
        if self.loudness_db is not None:
            excess_db = library.get_numeric_column("loudness")[indices] - self.loudness_db
            excess = np.fmax(excess, excess_db / DB_PER_UNIT_ENERGY)
        top, restricted = get_top_indices(-excess, TARGET_POOL_SIZE), np.zeros_like(mask)
        top = top[: max(MIN_POOL_SIZE, int(np.count_nonzero(excess <= EXCESS_TOLERANCE)))]
        restricted[indices[excess <= 0]] = restricted[indices[top]] = True
        return restricted
