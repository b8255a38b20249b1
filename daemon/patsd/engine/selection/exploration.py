"""Exploration after a run of negative feedback, when ranking alone would stay near the outdated likes."""

import numpy as np

from patsd.engine.arrays import NO_INDICES, BoolArray, IndexArray
from patsd.engine.models.ranker import Ranker
from patsd.engine.swarm.simulation import Swarm

SAMPLE_SIZE = 150
FAILURE_THRESHOLD = 7
"""Exploration starts above this many consecutive failures. Its rate rises linearly to `MAX_EXPLORATION_RATE`."""
MAX_EXPLORATION_RATE = 0.85
MIN_FAILURES_NEAR_SEED, NEAR_SEED_PROXIMITY = 3, 0.55
TOURNAMENT_SIZE = 5
"""Candidates per exploration pick. A larger tournament selects outliers, which represent few other songs."""


def sample_candidates(swarm: Swarm, eligible_mask: BoolArray, rng: np.random.Generator) -> IndexArray:
    """Sample flock roots, with probability proportional to flock size."""
    roots = swarm.find_flock_roots(rng.integers(len(swarm), size=SAMPLE_SIZE))
    return np.asarray(roots[eligible_mask[roots]])


def find_failure_run(ranker: Ranker) -> IndexArray:
    """Return the songs rejected or skipped since the last positive example, if they trigger exploration."""
    examples = ranker.fitted.examples
    failures = examples.song_indices[np.flatnonzero(examples.is_liked).max(initial=-1) + 1 :]
    if len(failures) <= FAILURE_THRESHOLD:
        return NO_INDICES
    if ranker.neighborhood is None:
        return failures
    near_count = np.count_nonzero(ranker.neighborhood.compute_proximities(failures).max(1) >= NEAR_SEED_PROXIMITY)
    return failures if near_count >= MIN_FAILURES_NEAR_SEED else NO_INDICES


def select_picks(ranker: Ranker, candidates: IndexArray, count: int, rng: np.random.Generator) -> IndexArray:
    """Return up to `count` of `candidates` that are far from the failures and from each other."""
    if not len(failures := find_failure_run(ranker)):
        return NO_INDICES
    pick_count = rng.binomial(count, min(len(failures) / FAILURE_THRESHOLD - 1, MAX_EXPLORATION_RATE))
    picks = NO_INDICES
    for start in range(0, len(candidates), TOURNAMENT_SIZE)[:pick_count]:
        tournament = candidates[start : start + TOURNAMENT_SIZE]
        similarity = ranker.kernel(tournament, np.append(failures, picks)).exponential_similarity.max(1)
        picks = np.append(picks, tournament[similarity.argmin()])
    return picks
