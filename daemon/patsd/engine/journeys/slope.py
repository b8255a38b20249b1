"""Journeys with a direction: energy is monotonic from the start to the end, as a hard constraint."""

from itertools import pairwise

import numpy as np

from pats_protocol.errors import BadArgument
from patsd.engine.arrays import BoolArray, FloatArray, IndexArray
from patsd.library import Library

DIRECTION_SIGNS = {"down": -1, "up": 1}
MIN_BIN_SIZE = 12
LOUDNESS_COST_PER_DB = 1.5


class Slope:
    """`energies` and `loudnesses_db` have shape (n_songs,), and are signed so that the journey ascends in both."""

    def __init__(self, library: Library, direction: str) -> None:
        if direction not in DIRECTION_SIGNS:
            raise BadArgument(f"direction must be `down` or `up`, not {direction!r}")
        self.direction, sign = direction, DIRECTION_SIGNS[direction]
        self.energies, self.loudnesses_db = (sign * library.get_numeric_column(name) for name in ("energy", "loudness"))
        self.known_mask = np.isfinite(self.energies)

    def get_range_mask(self, start: int, end: int | None = None) -> BoolArray:
        """Return the songs with an energy from that of `start`, or the mean if it is unknown, to that of `end`."""
        if not self.known_mask.any():
            return self.known_mask
        minimum = self.energies[start] if self.known_mask[start] else self.energies[self.known_mask].mean(dtype=float)
        mask = self.known_mask & (self.energies >= minimum)
        return np.asarray(mask if end is None else mask & (self.energies <= self.energies[end]))

    def split_into_bins(self, song_indices: IndexArray, bin_count: int) -> list[IndexArray]:
        """Partition the positions in `song_indices` by ascending energy, so that one song per bin is monotonic.

        Bins have equal widths, except as needed for a minimum size. `bin_count` is at most `len(song_indices)`.
        """
        order = np.argsort(self.energies[song_indices], kind="stable")
        energies = self.energies[song_indices[order]].astype(np.float64)
        offsets = min(len(order) // bin_count, MIN_BIN_SIZE) * np.arange(bin_count + 1)
        slack = np.searchsorted(energies, np.linspace(energies[0], energies[-1], bin_count + 1)) - offsets
        edges = offsets + np.clip(np.maximum.accumulate(slack), 0, len(order) - offsets[-1])
        return [order[first:last] for first, last in pairwise([*edges[:-1], len(order)])]

    def compute_reversal_costs(self, source_indices: IndexArray, target_indices: IndexArray) -> FloatArray:
        """Return the cost of each change in loudness against the direction; shape (n_sources, n_targets)."""
        reversals_db = self.loudnesses_db[source_indices, None] - self.loudnesses_db[target_indices]
        return np.asarray(LOUDNESS_COST_PER_DB * np.fmax(reversals_db, 0))
