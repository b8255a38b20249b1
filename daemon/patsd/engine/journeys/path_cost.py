"""Transition and position costs of a journey, in nats: a cost of 1 equals a song that is e times less likely to fit."""

import copy
from typing import Self

import numpy as np

from patsd.engine.arrays import FloatArray, IndexArray
from patsd.engine.journeys.metric_space import MetricSpace

DISTANCE_WEIGHT, EXCESS_DISTANCE_WEIGHT = 0.6, 12.0
EXCESS_DISTANCE_THRESHOLD = 0.05
"""Distance above this threshold has a quadratic cost, so that one large transition costs more than several small."""
PROGRESS_WEIGHT, ENERGY_WEIGHT, REVERSAL_WEIGHT = 1.0, 0.5, 5.0
MIN_ENERGY_CHANGE_STD = 1.0
"""If the endpoints differ by less, energy is unconstrained."""


def compute_transition_costs(distances: FloatArray) -> FloatArray:
    excess_distances = np.maximum(distances - EXCESS_DISTANCE_THRESHOLD, 0)
    return np.asarray(DISTANCE_WEIGHT * np.maximum(distances, 0) + EXCESS_DISTANCE_WEIGHT * excess_distances**2)


class PathCost:
    """Arrays have one element per song: of the whole library, or of the argument of `select_songs`."""

    def __init__(self, space: MetricSpace, start: int, end: int) -> None:
        self._start_distances, self._end_distances = space.compute_library_distances(np.array([start, end]))
        self._endpoint_distance = max(float(self._start_distances[end]), 0.0)
        self._energies = energies = space.energy_z_scores
        self._start_energy, self._energy_change = float(energies[start]), float(energies[end] - energies[start])
        self._energy_scale = float(np.fmax(abs(self._energy_change) - MIN_ENERGY_CHANGE_STD, 0))

    def select_songs(self, indices: IndexArray) -> Self:
        subset = copy.copy(self)
        subset._start_distances, subset._end_distances = self._start_distances[indices], self._end_distances[indices]
        subset._energies = self._energies[indices]
        return subset

    def compute_deviation_costs(self, progress: float) -> FloatArray:
        """Return each song's cost of deviating from the point at fraction `progress` between the endpoints."""
        offsets = (self._start_distances - self._end_distances) / 2 + (0.5 - progress) * self._endpoint_distance
        costs = PROGRESS_WEIGHT / max(self._endpoint_distance, 1.0) * offsets**2
        if self._energy_scale:
            errors = np.nan_to_num(self._energies - (self._start_energy + progress * self._energy_change), nan=1.0)
            costs += ENERGY_WEIGHT * self._energy_scale * errors**2
        return np.asarray(costs)

    def estimate_transition_costs(self, steps_from_start: float, steps_to_end: float) -> FloatArray:
        """Estimate the cost of each song's incoming and outgoing transitions, assuming equal steps."""
        incoming_costs = compute_transition_costs(self._start_distances / steps_from_start)
        return incoming_costs + compute_transition_costs(self._end_distances / steps_to_end)

    def compute_reversal_costs(self, source_indices: IndexArray, target_indices: IndexArray) -> FloatArray | float:
        """Return the cost of each transition against the overall energy change; shape (n_sources, n_targets)."""
        if not self._energy_scale:
            return 0.0
        decreases = self._energies[source_indices, None] - self._energies[target_indices]
        reversals = np.fmax(decreases if self._energy_change > 0 else -decreases, 0)
        return np.asarray(REVERSAL_WEIGHT * self._energy_scale * reversals)
