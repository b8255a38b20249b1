"""Beam search for the lowest-cost routes through a trellis, with the diversity rules as soft constraints."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from patsd.engine.arrays import BoolArray, FloatArray, IndexArray, Int32Array, get_top_indices
from patsd.engine.selection.diversity import ARTIST_WINDOW_SIZE, MAX_SONGS_PER_ARTIST

BEAM_WIDTH = 32
MAX_POSITIVE_FRACTION = 0.25
"""Limit on the fraction of intermediate songs that come from playlists rated good."""
DURATION_TOLERANCE_S = 60.0
DURATION_COST_PER_S2, DURATION_MISS_COST = 1 / DURATION_TOLERANCE_S**2, 20.0

# Constraints are relaxed in ascending order of cost.
POSITIVE_LIMIT_COST, ARTIST_LIMIT_COST, ADJACENT_ARTIST_COST, DUPLICATE_VERSION_COST = 100.0, 1e4, 2e4, 1e5


class Stage(NamedTuple):
    """The candidates for one position in the journey."""

    pool_indices: IndexArray
    transition_costs: FloatArray
    """Shape (n_previous_candidates, n_candidates). Includes each candidate's node cost."""


@dataclass(frozen=True)
class CandidatePool:
    """Each array has shape (pool_size,). Version indices are less than pool_size."""

    artist_indices: Int32Array
    version_indices: IndexArray
    is_positive: BoolArray
    durations_s: FloatArray


def search_routes(
    pool: CandidatePool, prefix: IndexArray, stages: list[Stage], target_duration_s: float | None
) -> tuple[IndexArray, FloatArray]:
    """Return routes that continue `prefix`, of shape (n_routes, n_stages), and their costs in ascending order.

    The last stage contains only the end song. `target_duration_s` is for the other stages together. The cost-to-go
    heuristic is exact apart from the constraints, so a narrow beam suffices.
    """
    end_index, intermediate_count = stages[-1].pool_indices[0], len(stages) - 1
    routes, costs, last_columns = prefix[None], np.zeros(1), np.zeros(1, np.intp)
    used_songs, used_versions = np.zeros((2, 1, len(pool.artist_indices)), np.bool_)
    used_songs[0, [*prefix, end_index]] = used_versions[0, pool.version_indices[[*prefix, end_index]]] = True
    for position, (stage, costs_to_go) in enumerate(zip(stages[:-1], _compute_costs_to_go(stages), strict=True)):
        candidates, selected, steps_to_end = stage.pool_indices, routes[:, len(prefix) :], intermediate_count - position
        is_at_limit = pool.is_positive[selected].sum(1) + 1 > MAX_POSITIVE_FRACTION * intermediate_count
        totals = costs[:, None] + stage.transition_costs[last_columns]
        totals += _compute_artist_costs(pool, routes, candidates, end_index, steps_to_end)
        totals += POSITIVE_LIMIT_COST * np.outer(is_at_limit, pool.is_positive[candidates])
        totals += DUPLICATE_VERSION_COST * used_versions[:, pool.version_indices[candidates]]
        totals[used_songs[:, candidates]] = np.inf
        estimates = totals + costs_to_go
        if target_duration_s is not None:
            elapsed_s = pool.durations_s[selected].sum(1)[:, None] + pool.durations_s[candidates]
            errors_s = elapsed_s - target_duration_s * (position + 1) / intermediate_count
            estimates += DURATION_COST_PER_S2 * errors_s**2 / steps_to_end**2
            estimates += DURATION_MISS_COST * (steps_to_end == 1) * (np.abs(errors_s) > DURATION_TOLERANCE_S)
        top_indices = get_top_indices(-estimates.ravel(), BEAM_WIDTH)
        top_indices = top_indices[np.isfinite(estimates.flat[top_indices])]
        parent_rows, last_columns = np.divmod(top_indices, len(candidates))
        rows, appended = np.arange(len(top_indices)), candidates[last_columns]
        routes, costs = np.column_stack([routes[parent_rows], appended]), totals.flat[top_indices]
        used_songs, used_versions = used_songs[parent_rows], used_versions[parent_rows]
        used_songs[rows, appended] = used_versions[rows, pool.version_indices[appended]] = True
    return np.column_stack([routes[:, len(prefix) :], np.full(len(routes), end_index)]), estimates.flat[top_indices]


def _compute_costs_to_go(stages: list[Stage]) -> list[FloatArray]:
    """Return, for each stage but the last, each candidate's minimum unconstrained cost to the end."""
    costs_to_go: list[FloatArray] = [np.zeros(1, np.float32)]
    for stage in stages[:0:-1]:
        costs_to_go.append((stage.transition_costs + costs_to_go[-1]).min(1))
    return costs_to_go[:0:-1]


def _compute_artist_costs(
    pool: CandidatePool, routes: IndexArray, candidates: IndexArray, end_index: int, steps_to_end: int
) -> FloatArray:
    """Return the cost of the artist constraints, of shape (n_routes, n_candidates)."""
    artists, end_artist = pool.artist_indices[candidates], pool.artist_indices[end_index]
    window = pool.artist_indices[routes[:, 1 - ARTIST_WINDOW_SIZE :]]
    matches = window.T[:, :, None] == artists
    costs = ARTIST_LIMIT_COST * (matches.sum(0, np.int8) >= MAX_SONGS_PER_ARTIST) + ADJACENT_ARTIST_COST * matches[-1]
    if steps_to_end < ARTIST_WINDOW_SIZE:
        # The end song is fixed, so it already counts against its artist's limit in the final window.
        final_window = window[:, max(0, window.shape[1] - (ARTIST_WINDOW_SIZE - 1 - steps_to_end)) :]
        is_full = (final_window == end_artist).sum(1) + 1 >= MAX_SONGS_PER_ARTIST
        end_artist_costs = ARTIST_LIMIT_COST * is_full + ADJACENT_ARTIST_COST * (steps_to_end == 1)
        costs += np.outer(end_artist_costs, artists == end_artist)
    return np.asarray(costs)
