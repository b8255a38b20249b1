"""Selects the first and the last song of a journey that has a direction."""

import numpy as np

from pats_protocol.errors import UnknownSong
from patsd.engine.arrays import FloatArray, IndexArray, get_top_indices
from patsd.engine.journeys.ceiling import TARGET_POOL_SIZE
from patsd.engine.journeys.metric_space import MetricSpace
from patsd.engine.journeys.path_cost import compute_transition_costs
from patsd.engine.journeys.route_search import JourneyContext
from patsd.engine.journeys.slope import LOUDNESS_COST_PER_DB, Slope

START_QUANTILES = {"up": (0.0, 0.1), "down": (0.5, 0.6)}
"""Of signed energy. A wind-down from silence starts at the median, because it must not open with a loud song."""
END_FRACTION = 0.1
"""The end is within this fraction of the library, counted from the extreme of energy."""
MIN_SONGS_PER_POSITION = 1.5
CANDIDATE_COUNT = 150
TYPICAL_STEP_COUNT = 10


def select_start_song(context: JourneyContext, slope: Slope) -> int:
    if not len(indices := np.flatnonzero(context.eligible_mask & slope.known_mask)):
        raise UnknownSong("no analysed song may play in this context, so the journey needs a `start`")
    energies = slope.energies[indices]
    minimum, maximum = np.quantile(energies, START_QUANTILES[slope.direction], method="lower")
    indices = indices[(energies >= minimum) & (energies <= maximum)]
    indices, costs = _shortlist_songs(context, indices, np.zeros(len(indices), np.float32))
    return int(indices[costs.argmin()])


def select_end_song(
    space: MetricSpace, context: JourneyContext, slope: Slope, prefix: IndexArray, intermediate_count: int
) -> int | None:
    """Return a song of extreme energy to follow `prefix`, or None if every eligible song would reverse `slope`."""
    start = int(prefix[-1])
    eligible = context.get_eligible_indices(prefix, start)
    if not len(reachable := eligible[slope.get_range_mask(start)[eligible]]):
        return None
    # The end is also at least halfway to the extreme, and leaves enough songs for the positions before it.
    tail_size = max(1, int(END_FRACTION * np.count_nonzero(slope.known_mask[eligible])))
    min_rank = max(len(reachable) - tail_size, len(reachable) // 2, int(MIN_SONGS_PER_POSITION * intermediate_count))
    energies, min_rank = slope.energies[reachable], min(min_rank, len(reachable) - 1)
    indices = reachable[energies >= np.partition(energies, min_rank)[min_rank]]
    distances = space.compute_library_distances(prefix[-1:])[0, indices]
    indices, costs = _shortlist_songs(context, indices, compute_transition_costs(distances / TYPICAL_STEP_COUNT))
    loudnesses_db = slope.loudnesses_db[indices]
    if len(known_db := loudnesses_db[np.isfinite(loudnesses_db)]):
        costs += LOUDNESS_COST_PER_DB * np.fmax(np.median(known_db) - loudnesses_db, 0)
    artists, is_reversal = space.features.artist_indices, loudnesses_db < slope.loudnesses_db[start]
    # The radio after a wind-down needs songs that are as calm as the end.
    deficits = np.maximum(
        TARGET_POOL_SIZE * (slope.direction == "down") - _count_successors(slope, indices, reachable), 0
    )
    return int(indices[np.lexsort((costs, artists[indices] == artists[start], is_reversal, deficits))[0]])


def _shortlist_songs(context: JourneyContext, indices: IndexArray, costs: FloatArray) -> tuple[IndexArray, FloatArray]:
    """Return the most promising of `indices`, and their `costs` plus their node costs."""
    top = get_top_indices(context.approximate_affinities()[indices] - costs, CANDIDATE_COUNT)
    return indices[top], costs[top] + context.compute_node_costs(indices[top])


def _count_successors(slope: Slope, end_indices: IndexArray, song_indices: IndexArray) -> IndexArray:
    """Return, for each end, a lower bound on the number of songs that would be below its `Ceiling`."""
    extremes = song_indices[get_top_indices(slope.energies[song_indices], CANDIDATE_COUNT)]
    is_beyond = slope.energies[extremes] >= slope.energies[end_indices, None]
    return np.asarray((is_beyond & (slope.compute_reversal_costs(end_indices, extremes) == 0)).sum(1))
