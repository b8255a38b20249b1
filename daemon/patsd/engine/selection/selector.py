"""Selects the next songs: generates candidates, scores them, and applies the diversity rules."""

from typing import NamedTuple

import numpy as np

from patsd.engine.arrays import BoolArray, FloatArray, IndexArray, get_sorted_union, get_top_indices
from patsd.engine.models.ranker import Ranker
from patsd.engine.selection import candidates, exploration
from patsd.engine.selection.diversity import DiversityRules, SelectionConstraints
from patsd.engine.swarm.simulation import Swarm

CANDIDATE_COUNT = 700
MAX_SOURCES = 40
"""The number of seeds and likes, by weight and then recency, from which the candidate search starts."""
MIN_SOURCE_WEIGHT = 0.035
"""Just above the weight of a like that precedes a change point."""
MAX_RECENT_SONGS = 400
MIN_COOLDOWN_SONGS, MAX_COOLDOWN_SONGS = 50, 200
"""Bounds on the gap, an eighth of the library, after which a liked song may repeat."""
MAX_REPEAT_SCORE = 0.25
ARTIST_COOLDOWN_COUNT, ARTIST_COOLDOWN_WINDOW = 10, 250
MAX_FAMILIAR_SONGS = 6
"""Songs per artist window that the context has played before, at adventure 0. It falls to none at adventure 1."""
RERANK_COUNT = 100
DISTANT_PROXIMITY, NEAR_PROXIMITY, MIN_NEAR_ARTISTS = 0.2, 0.5, 20
MAX_ARTIST_PENALTY, SPREAD_RANKS = 1.5, (3, 50)
"""For an artist who has just played often, in units of the difference between the scores at the two ranks."""


class SelectionRequest(NamedTuple):
    song_count: int
    preceding_indices: IndexArray  # oldest first
    recent_indices: IndexArray  # played or judged in the context, newest first
    allowed_mask: BoolArray
    theme_mask: BoolArray
    adventure: float
    smooth_loudness: bool


class Selector:
    def __init__(self, swarm: Swarm, diversity: DiversityRules, use_swarm: bool, seed: int) -> None:
        self._swarm, self._diversity, self._use_swarm = swarm, diversity, use_swarm
        self._rng = np.random.default_rng(seed)

    def select_songs(self, ranker: Ranker, request: SelectionRequest) -> list[int]:
        count, preceding, history, allowed_mask, theme_mask, adventure, smooth_loudness = request
        swarm, liked = self._swarm, ranker.liked_examples
        recent, eligible_mask = history[: min(MAX_RECENT_SONGS, len(swarm) // 2)], allowed_mask & theme_mask
        repeatable = recent[np.clip(len(swarm) // 8, MIN_COOLDOWN_SONGS, MAX_COOLDOWN_SONGS) :]
        repeatable = repeatable[np.isin(repeatable, liked.song_indices) & eligible_mask[repeatable]]
        eligible_mask[recent] = eligible_mask[preceding] = False
        constraints = SelectionConstraints(
            count,
            preceding.tolist(),
            allowed_mask,
            theme_mask,
            recent_indices=recent[~np.isin(recent, repeatable)],
            cooldown_artists=self._find_cooldown_artists(preceding, history),
            familiar_indices=history[len(recent) :],
            max_familiar_count=round(MAX_FAMILIAR_SONGS * (1 - adventure)),
            smooth_loudness=smooth_loudness,
        )
        newest = liked[liked.sample_weight > MIN_SOURCE_WEIGHT][::-1]
        sources = newest.song_indices[np.argsort(-newest.sample_weight.round(1), kind="stable")[:MAX_SOURCES]]
        sources = sources if len(sources) else self._rng.choice(np.flatnonzero(allowed_mask), 1)
        pool = exploration.sample_candidates(swarm, eligible_mask, self._rng)
        exploration_picks = exploration.select_picks(ranker, pool, count, self._rng)

        def select_from(indices: IndexArray) -> tuple[list[int], int]:
            indices = get_sorted_union(indices, repeatable)
            scores = _score_candidates(ranker, indices, repeatable, preceding)
            scores[np.searchsorted(indices, exploration_picks)] = np.inf
            return self._diversity.select_songs(indices, scores, constraints)

        pool = get_sorted_union(pool, candidates.sample_by_rule(ranker, eligible_mask, CANDIDATE_COUNT // 4))
        if self._use_swarm and swarm.is_settled:
            # The seeds get a search of their own, or many likes would leave few candidates near them.
            groups = [ranker.seed_indices, sources] if 0 < len(ranker.seed_indices) < len(sources) else [sources]
            limit = CANDIDATE_COUNT // len(groups)
            pool = get_sorted_union(
                pool, *(candidates.search_swarm(swarm, group, eligible_mask, limit) for group in groups)
            )
            picks, violation_cost = select_from(pool)
            if len(picks) == count and not violation_cost and not _lacks_near_candidates(ranker, picks, pool):
                return picks
        # The swarm is unsettled, or its candidates violate a rule or are unlike the seeds: scan, with recent songs.
        limit, sample = CANDIDATE_COUNT + count, self._use_swarm and not swarm.is_settled
        pool = np.concatenate(
            [pool, candidates.scan_library(swarm, sources, eligible_mask, limit, sample), recent, preceding]
        )
        if np.count_nonzero(eligible_mask) < count:
            pool = np.append(pool, candidates.scan_library(swarm, sources, allowed_mask, limit, sample=False))
        return select_from(pool[allowed_mask[pool]])[0]

    def _find_cooldown_artists(self, preceding: IndexArray, history: IndexArray) -> IndexArray:
        features = self._swarm.features
        window = get_sorted_union(preceding[-ARTIST_COOLDOWN_WINDOW:], history[:ARTIST_COOLDOWN_WINDOW])
        artists, counts = np.unique(features.artist_indices[window], return_counts=True)
        # With few artists, the threshold rises to twice the uniform count.
        threshold = max(ARTIST_COOLDOWN_COUNT, 2 * len(window) / len(features.artist_song_counts))
        return artists[counts >= threshold].astype(np.intp)


def sample_seed(ranker: Ranker, allowed_mask: BoolArray, rng: np.random.Generator) -> int:
    """Sample an allowed liked song in proportion to weight * score**2, or else any allowed song uniformly."""
    liked = ranker.liked_examples[allowed_mask[ranker.liked_examples.song_indices]]
    if not len(liked):
        return int(rng.choice(np.flatnonzero(allowed_mask)))
    weights = (liked.sample_weight * np.maximum(ranker(liked.song_indices), 0.01) ** 2).astype(np.float64)
    return int(rng.choice(liked.song_indices, p=weights / weights.sum()))


def _lacks_near_candidates(ranker: Ranker, picks: list[int], pool: IndexArray) -> bool:
    """Return whether a pick is unlike the seeds while `pool` has few artists like them."""
    neighborhood = ranker.neighborhood
    if neighborhood is None or neighborhood.compute_proximities(np.array(picks)).max(1).min() >= DISTANT_PROXIMITY:
        return False
    near = pool[neighborhood.compute_proximities(pool).max(1) >= NEAR_PROXIMITY]
    return len(np.unique(ranker.features.artist_indices[near])) < MIN_NEAR_ARTISTS


def _score_candidates(ranker: Ranker, indices: IndexArray, repeatable: IndexArray, preceding: IndexArray) -> FloatArray:
    if not len(indices):
        return np.empty(0, np.float32)
    scores, slots = ranker(indices), np.searchsorted(indices, repeatable)
    scores[slots] = np.minimum(scores[slots], MAX_REPEAT_SCORE + 1e-4 * np.arange(len(repeatable)))  # oldest first
    top, artists = get_top_indices(scores, RERANK_COUNT), ranker.features.artist_indices
    high, low = scores[top.take(SPREAD_RANKS, mode="clip")]
    repeat_counts = (artists[preceding[~np.isin(preceding, ranker.seed_indices)], None] == artists[indices]).sum(0)
    scores -= MAX_ARTIST_PENALTY * (high - low) * (1 - 0.5**repeat_counts)
    if ranker.neighborhood:
        top = get_top_indices(scores, RERANK_COUNT)
        hub_penalties = ranker.neighborhood.compute_hub_penalties(indices[top])
        penalties = np.full_like(scores, hub_penalties.max())  # for the songs that are not reranked
        penalties[top] = hub_penalties
        scores -= penalties - hub_penalties.mean()
    return scores
