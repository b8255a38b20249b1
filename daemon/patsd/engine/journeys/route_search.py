"""Selects the candidates for each position of one journey, and runs the beam search over them."""

from dataclasses import dataclass, replace

import numpy as np

from patsd.engine import arrays
from patsd.engine.arrays import BoolArray, FloatArray, IndexArray, Int32Array
from patsd.engine.journeys.beam_search import (
    ARTIST_LIMIT_COST,
    MAX_POSITIVE_FRACTION,
    POSITIVE_LIMIT_COST,
    CandidatePool,
    Stage,
    search_routes,
)
from patsd.engine.journeys.metric_space import MetricSpace
from patsd.engine.journeys.path_cost import PathCost, compute_transition_costs
from patsd.engine.journeys.ratings import Ratings
from patsd.engine.journeys.slope import Slope
from patsd.engine.models.ranker import Ranker
from patsd.library.hashing import Hashes

WAYPOINTS = ((1, 6), (2, 5), (3.5, 3.5), (5, 2), (6, 1))
"""The candidate pool is selected around these points, each given as (steps from the start, steps to the end)."""
CANDIDATES_PER_WAYPOINT, CANDIDATES_PER_STAGE, OTHER_GENRE_CANDIDATES = 200, 120, 40
MIN_ARTIST_COUNT = 24
EXPANSION_FACTOR = 6
MIN_MIXED_GENRE_LENGTH = 5
"""A journey of at least this length must contain more than one genre (thesis section 3.2)."""

MIN_RANKER_WEIGHT, MAX_RANKER_WEIGHT = 1.0, 6.0
HALF_WEIGHT_VERDICT_COUNT = 10
AFFINITY_MIDPOINT = 5.0
"""The affinity at which a song fits with probability 0.5."""
POSITIVE_COST = 0.2
"""Replaces the affinity cost of a song of a good playlist. Above 0, so that the beam saves its quota for wide gaps."""
RECENT_SONG_COST = 1.0


@dataclass(frozen=True)
class JourneyContext:
    """A context's inputs to journey planning."""

    ratings: Ratings
    eligible_mask: BoolArray
    banned_mask: BoolArray
    ranker: Ranker
    """Without seeds, because the path costs already tie the songs to the endpoints."""
    recent_indices: IndexArray
    endpoint_indices: IndexArray
    """Those that were given: none, the start, or both. For replanning, only the end."""
    slope: Slope | None = None

    def with_slope(self, slope: Slope, start: int, end: int) -> JourneyContext:
        return replace(self, eligible_mask=self.eligible_mask & slope.get_range_mask(start, end), slope=slope)

    def get_eligible_indices(self, prefix: IndexArray, end: int) -> IndexArray:
        eligible_mask = self.eligible_mask.copy()
        eligible_mask[prefix] = eligible_mask[end] = False
        return np.flatnonzero(eligible_mask)

    def approximate_affinities(self) -> FloatArray:
        return self.ratings.affinity.approximate_scores(self.endpoint_indices)

    def compute_node_costs(self, song_indices: IndexArray) -> FloatArray:
        """Return the position-independent cost of each song."""
        # Affinity already models the positive examples, so the ranker is weighted by its other training data.
        examples = self.ranker.examples
        is_positive = examples.is_liked & self.ratings.positive_mask[examples.song_indices]
        verdict_count = float(examples.sample_weight[~is_positive].sum())
        weight = max(MIN_RANKER_WEIGHT, MAX_RANKER_WEIGHT * verdict_count / (verdict_count + HALF_WEIGHT_VERDICT_COUNT))
        affinities = self.ratings.affinity.score_songs(song_indices, self.endpoint_indices)
        costs = np.logaddexp(0, AFFINITY_MIDPOINT - affinities)
        costs = np.where(self.ratings.positive_mask[song_indices], POSITIVE_COST, costs)
        costs -= weight * self.ranker(song_indices)
        return np.asarray(costs + RECENT_SONG_COST * np.isin(song_indices, self.recent_indices), np.float32)


class RouteSearch:
    """Finds routes from the last song of `prefix` to `end`, through at most `limit` eligible songs."""

    def __init__(
        self, space: MetricSpace, versions: Hashes, context: JourneyContext, prefix: IndexArray, end: int, limit: int
    ) -> None:
        self._space, self._slope = space, context.slope
        path_cost, fixed_indices = PathCost(space, prefix[-1], end), np.append(prefix, end)
        genre_ids, eligible = np.unique(space.genre_ids[fixed_indices]), context.get_eligible_indices(prefix, end)
        self._sole_genre_id = genre_ids[0] if len(genre_ids) == 1 and genre_ids[0] >= 0 else None
        candidates = self._select_candidates(path_cost.select_songs(eligible), eligible, context, limit)
        self.song_indices = indices = np.append(fixed_indices, candidates)
        """Maps pool indices, which all private attributes use, to library indices."""
        self._prefix, self._end = np.arange(len(prefix)), len(prefix)
        self._candidates = np.arange(len(fixed_indices), len(indices))
        self._path_cost, self._node_costs = path_cost.select_songs(indices), context.compute_node_costs(indices)
        self._embedding = space.embed_songs(indices, context.ratings.weight_factors)
        self._pool = CandidatePool(
            space.features.artist_indices[indices],
            np.unique(versions[indices], return_inverse=True)[1],
            context.ratings.positive_mask[indices],
            space.durations_s[indices],
        )

    def find_routes(self, count: int, target_duration_s: float | None) -> tuple[IndexArray, FloatArray]:
        """Return routes of `count` songs plus the end, of shape (n_routes, count + 1), and their ascending costs."""
        if not count:
            return self.song_indices[None, [self._end]], np.zeros(1)
        stage_candidates = [self._candidates] * count
        if self._slope:
            bins = self._slope.split_into_bins(self.song_indices[self._candidates], count)
            stage_candidates = [self._candidates[positions] for positions in bins]
        routes, costs = self._search_stages(stage_candidates, target_duration_s)
        if self._sole_genre_id is not None and len(self._prefix) + count + 1 >= MIN_MIXED_GENRE_LENGTH:
            is_other_genre = self._is_other_genre(self.song_indices)
            positions = [index for index, indices in enumerate(stage_candidates) if is_other_genre[indices].any()]
            if positions and not is_other_genre[routes[0]].any():
                position = min(positions, key=lambda index: abs(index - count // 2))
                stage_candidates[position] = stage_candidates[position][is_other_genre[stage_candidates[position]]]
                mixed_routes, mixed_costs = self._search_stages(stage_candidates, target_duration_s)
                # The genre constraint has lower priority than the artist and version constraints.
                if len(mixed_routes) and mixed_costs[0] - costs[0] < ARTIST_LIMIT_COST / 2:
                    routes, costs = mixed_routes, mixed_costs
            is_mixed = np.count_nonzero(is_other_genre[routes], axis=1) > 0
            if is_mixed[0]:
                routes, costs = routes[is_mixed], costs[is_mixed]
        return self.song_indices[routes], costs

    def _select_candidates(
        self, path_cost: PathCost, eligible: IndexArray, context: JourneyContext, max_count: int
    ) -> IndexArray:
        affinities, count = context.approximate_affinities()[eligible], CANDIDATES_PER_WAYPOINT + max_count
        artists, is_positive = self._space.features.artist_indices[eligible], context.ratings.positive_mask[eligible]
        selections = []
        for steps_from_start, steps_to_end in WAYPOINTS:
            costs = path_cost.compute_deviation_costs(steps_from_start / (steps_from_start + steps_to_end))
            costs = costs + path_cost.estimate_transition_costs(steps_from_start, steps_to_end) - affinities
            selections.append(_select_lowest_costs(_limit_positives(costs, is_positive, count), artists, count))
            if steps_from_start == steps_to_end and self._sole_genre_id is not None:
                others = np.flatnonzero(self._is_other_genre(eligible))
                selections.append(others[_select_lowest_costs(costs[others], artists[others], OTHER_GENRE_CANDIDATES)])
        return eligible[arrays.drop_duplicates(np.concatenate(selections))]

    def _is_other_genre(self, song_indices: IndexArray) -> BoolArray:
        genre_ids = self._space.genre_ids[song_indices]
        return np.asarray((genre_ids >= 0) & (genre_ids != self._sole_genre_id))

    def _search_stages(self, candidate_sets: list[IndexArray], target_s: float | None) -> tuple[IndexArray, FloatArray]:
        path_cost, step_count = self._path_cost, len(candidate_sets) + 1
        stages, previous, limit = [], self._prefix[-1:], CANDIDATES_PER_STAGE + step_count // 2
        for position, indices in enumerate([*candidate_sets, np.array([self._end])], 1):
            node_costs = self._node_costs + path_cost.compute_deviation_costs(position / step_count)
            if position < step_count:
                estimates = (node_costs + path_cost.estimate_transition_costs(position, step_count - position))[indices]
                estimates = _limit_positives(estimates, self._pool.is_positive[indices], limit)
                indices = indices[_select_lowest_costs(estimates, self._pool.artist_indices[indices], limit)]
            costs = compute_transition_costs(self._embedding.compute_distances(previous, indices))
            costs += path_cost.compute_reversal_costs(previous, indices)
            if self._slope:
                costs += self._slope.compute_reversal_costs(self.song_indices[previous], self.song_indices[indices])
            costs[previous[:, None] == indices] = np.inf
            stages.append(Stage(indices, costs + node_costs[indices]))
            previous = indices
        return search_routes(self._pool, self._prefix, stages, target_s)


def _limit_positives(costs: FloatArray, is_positive: BoolArray, count: int) -> FloatArray:
    """Return `costs` such that the songs of good playlists fill only their quota of the `count` lowest."""
    positives = np.flatnonzero(is_positive)
    limited = costs + np.float32(POSITIVE_LIMIT_COST) * is_positive
    top = positives[arrays.get_top_indices(-costs[positives], int(MAX_POSITIVE_FRACTION * count))]
    limited[top] = costs[top]
    return np.asarray(limited)


def _select_lowest_costs(costs: FloatArray, artists: Int32Array, count: int) -> IndexArray:
    """Return the indices of the `count` lowest costs, plus further artists' lowest if MIN_ARTIST_COUNT is not met."""
    top = expanded = arrays.get_top_indices(-costs, count)
    while len(np.unique(artists[expanded])) < MIN_ARTIST_COUNT and len(expanded) < len(costs):
        expanded = arrays.get_top_indices(-costs, EXPANSION_FACTOR * len(expanded))
    if expanded is top:
        return top
    first_occurrences = np.sort(np.unique(artists[expanded], return_index=True)[1])
    return arrays.get_sorted_union(top, expanded[first_occurrences[: 2 * MIN_ARTIST_COUNT]])
