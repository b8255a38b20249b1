"""Candidate generation. Each function returns about `limit` indices at most, all within `eligible_mask`."""

import numpy as np

from patsd.engine.arrays import NO_INDICES, BoolArray, IndexArray, get_sorted_union, get_top_indices, subsample_evenly
from patsd.engine.models.predicates import compute_coverage
from patsd.engine.models.ranker import Ranker
from patsd.engine.swarm.simulation import Swarm

MAX_SEARCH_DEPTH = 6
MIN_RULE_WEIGHT = 0.4
RULE_SAMPLE_SIZE = 4000
SCAN_SAMPLE_SIZE = 30_000
MAX_SCAN_SOURCES = 3


def search_swarm(swarm: Swarm, sources: IndexArray, eligible_mask: BoolArray, limit: int) -> IndexArray:
    """Take songs by the artists of `sources`, then search the neighbor graph breadth-first from `sources`."""
    artists = swarm.features.artist_indices
    is_visited, is_source_artist = np.zeros((2, len(swarm)), np.bool_)
    is_source_artist[artists[sources]] = True
    same_artist = np.flatnonzero(is_source_artist.take(artists) & eligible_mask)
    results = [same_artist[:: 1 + 3 * len(same_artist) // limit]]
    is_visited[results[0]] = True
    frontier = np.concatenate([sources, swarm.get_flock(sources[0])])
    for _ in range(MAX_SEARCH_DEPTH):
        results.append(frontier[eligible_mask[frontier] & ~is_visited[frontier]])
        is_visited[frontier] = True
        if sum(map(len, results)) >= limit:
            break
        frontier = swarm.get_adjacent_songs(frontier)
        frontier = frontier[~is_visited[frontier]]
    return get_sorted_union(np.concatenate(results)[:limit])


def sample_by_rule(ranker: Ranker, eligible_mask: BoolArray, limit: int) -> IndexArray:
    """Sample the songs that the most probable rule prefers, if the ensemble has at least `MIN_RULE_WEIGHT`."""
    if ranker.rule_weight < MIN_RULE_WEIGHT:
        return NO_INDICES
    sample, rule = subsample_evenly(np.flatnonzero(eligible_mask), RULE_SAMPLE_SIZE), ranker.ensemble.rules[0]
    is_covered = compute_coverage(ranker.features, rule.paths, sample).sum(0) > 0.5
    return subsample_evenly(sample[is_covered == (rule.lift > 0)], limit)


def scan_library(swarm: Swarm, sources: IndexArray, eligible_mask: BoolArray, limit: int, sample: bool) -> IndexArray:
    """Find the nearest neighbors of the first `sources` by brute force, among `SCAN_SAMPLE_SIZE` songs if `sample`."""
    indices, sources = np.flatnonzero(eligible_mask), sources[:MAX_SCAN_SOURCES]
    indices = subsample_evenly(indices, SCAN_SAMPLE_SIZE) if sample else indices
    if len(indices) <= limit:
        return indices
    nearest = (get_top_indices(swarm.similarity(source, indices), limit // len(sources)) for source in sources)
    return indices[get_sorted_union(*nearest)]
