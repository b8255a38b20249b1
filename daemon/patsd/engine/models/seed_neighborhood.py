"""Weights a context's feedback by its relevance to the seeds, and scores songs by their proximity to them."""

from collections.abc import Callable

import numpy as np

from patsd.engine.arrays import FloatArray, IndexArray
from patsd.engine.models.feedback import LIKED, MAX_EXAMPLES, NO_SEED, Examples
from patsd.engine.models.style_similarity import StyleSimilarity

NEAR_FRACTION, MIN_NEAR_COUNT = 0.01, 5
"""The part of the reference sample, nearest to a seed, whose mean similarity is a proximity of 1."""
SONG_RELEVANCE_RAMP, SEED_RELEVANCE_RAMP = (0.5, 1.1), (0.4, 0.9)
"""The proximities of an example's song, and of its seed, between which its relevance rises from 0 to 1."""
MIN_RELEVANCE = 0.02
TRANSFER_RAMP = (0.45, 0.8)
"""The quantiles of the seeds' score in the context between which distant examples become relevant."""
TRANSFER_HALVING_VERDICTS = 15

MAX_SLOPE = 0.6
"""Score per unit of proximity, in a context without feedback."""
SLOPE_HALVING_VERDICTS = 2
SLOPE_DECAY_PER_EXAMPLE, MAX_SLOPE_DECAY = 0.3, 2.0
"""For examples from other seeds, which never remove the slope."""
PENALTY_RAMP = (0.0, 0.5)
"""The proximities between which the penalty falls to 0."""
BASE_PENALTY, PENALTY_HALVING_LIKES = 0.15, 2
"""Keeps rejections from repelling the radio from its seeds, until likes show what is expected."""
MAX_ADDED_PENALTY = 0.25
"""It applies once for feedback from other seeds, and once for many likes, which dilute a seed."""
DILUTION_MIDPOINT_LIKES = 40
HUB_WEIGHT = 0.5


class SeedNeighborhood:
    """A song's proximity to a seed is their style similarity, scaled to 0 for the median song and 1 for the nearest.

    `examples` are the relevant ones, reweighted. `rank_seeds` returns the quantile of the seeds' score without seeds.
    """

    def __init__(
        self, style: StyleSimilarity, seeds: IndexArray, examples: Examples, rank_seeds: Callable[[], float]
    ) -> None:
        self._style, self.seed_indices, reference = style, seeds, style.reference_indices
        self._median = np.median(similarity := style(reference, seeds), axis=0)
        ranked = np.sort(np.where(reference[:, None] == seeds, self._median, similarity), axis=0)
        near = ranked[-max(MIN_NEAR_COUNT, int(NEAR_FRACTION * len(reference))) :].mean(0)
        self._range = np.maximum(near - self._median, 1e-3)

        # A rejection under an unrelated seed says only that the song did not go with that seed.
        has_seed, is_liked = examples.seed_indices != NO_SEED, examples.is_liked
        by_song = np.interp(self.compute_proximities(examples.song_indices).max(1), SONG_RELEVANCE_RAMP, (0, 1))
        by_seed = self._compute_seed_relevance(examples.seed_indices)
        relevance = np.where(has_seed & ~is_liked, by_seed, np.maximum(by_song, by_seed))
        weights, own_weights = examples.sample_weight, examples.sample_weight * by_seed
        own_verdicts, own_likes = (
            own_weights[mask].sum() for mask in (examples.is_explicit | ~is_liked, examples.kinds == LIKED)
        )
        liked, rejected = (float((weights * (1 - relevance))[mask].sum()) for mask in (is_liked, ~is_liked))
        # Distant examples apply as far as the seeds suit their taste. Likes alone would only attract other music.
        if liked and rejected:
            transfer = np.interp(rank_seeds(), TRANSFER_RAMP, (0, 1)) * min(1, 2 * rejected / liked)
            relevance += (1 - relevance) * transfer * _compute_decay(own_verdicts, TRANSFER_HALVING_VERDICTS)
        self.examples = examples.scale_weights(relevance)[relevance >= MIN_RELEVANCE].select_top(MAX_EXAMPLES)

        decay = min(SLOPE_DECAY_PER_EXAMPLE * float(weights @ (relevance - by_seed)), MAX_SLOPE_DECAY)
        self._slope = MAX_SLOPE / (1 + decay) * _compute_decay(own_verdicts, SLOPE_HALVING_VERDICTS)
        foreign_fraction = float((weights.sum() - own_weights.sum()) / (weights.sum() + 1))
        dilution = 1 - _compute_decay(float(weights[is_liked].sum()), DILUTION_MIDPOINT_LIKES)
        self._penalty = BASE_PENALTY * _compute_decay(own_likes, PENALTY_HALVING_LIKES)
        self._penalty += MAX_ADDED_PENALTY * (foreign_fraction + dilution)

    def compute_proximities(self, song_indices: IndexArray) -> FloatArray:
        """Return shape (n_songs, n_seeds)."""
        return np.asarray((self._style(song_indices, self.seed_indices) - self._median) / self._range)

    def score_songs(self, song_indices: IndexArray) -> FloatArray:
        """Return the term that is added to the probability of a like."""
        proximity = self.compute_proximities(song_indices).max(1)
        return np.interp(proximity, PENALTY_RAMP, (-self._penalty, 0)) + self._slope * (proximity - PENALTY_RAMP[1])

    def compute_hub_penalties(self, song_indices: IndexArray) -> FloatArray:
        """Cross-domain similarity local scaling (Conneau et al., 2018): a song that is near many others loses score."""
        return np.asarray(HUB_WEIGHT * self._slope / self._range.mean() * self._style.compute_densities(song_indices))

    def _compute_seed_relevance(self, example_seeds: IndexArray) -> FloatArray:
        seeds, inverse = np.unique(example_seeds, return_inverse=True)
        relevance, is_known = np.zeros(len(seeds)), seeds != NO_SEED
        relevance[is_known] = np.interp(self.compute_proximities(seeds[is_known]).max(1), SEED_RELEVANCE_RAMP, (0, 1))
        relevance[np.isin(seeds, self.seed_indices)] = 1
        return relevance[inverse]


def _compute_decay(weight: float, halving_weight: float) -> float:
    """Fall from 1 to 0 as `weight` grows, slowly at first."""
    return float(1 / (1 + (weight / halving_weight) ** 2))
