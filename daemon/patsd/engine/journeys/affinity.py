"""Affinity: the approximate log density ratio of a song between the positive examples and the library.

The positive examples are the songs of playlists rated good. Affinity is the sum of per-tag log lifts, a Gaussian
log likelihood ratio and a kernel ridge regression.
"""

from functools import cached_property

import numpy as np

from patsd.engine.arrays import FloatArray, IndexArray, get_sorted_union
from patsd.engine.journeys.metric_space import MetricSpace

ARTIST_WEIGHT, TAG_WEIGHT, REGRESSION_WEIGHT, GAUSSIAN_WEIGHT = 1.0, 0.4, 3.0, 0.25
ARTIST_COVERAGE_WEIGHT = 6.0
"""For the fraction of an artist's songs that are positive examples, which the smoothed lift underrates."""
TAG_PSEUDOCOUNT = 0.2
"""Additive smoothing of both the observed and the expected count of a tag."""
ENDPOINT_WEIGHT = 2
"""The tags of a journey's endpoints count as this many positive examples each."""

MAX_POSITIVE_COUNT, MAX_POSITIVE_LANDMARKS = 500, 250
BACKGROUND_COUNT, BACKGROUND_LANDMARKS = 1200, 50
POSITIVE_WEIGHT_FRACTION = 0.25
RIDGE_ALPHA = 0.3

MIN_LOG_LIKELIHOOD_RATIO = -6.0
MIN_VARIANCE = 0.05
PRIOR_SAMPLE_COUNT = 10


class Affinity:
    """All scores are 0 if there are no positive examples."""

    def __init__(self, space: MetricSpace, positive_indices: IndexArray) -> None:
        self._space, self._positive_indices = space, positive_indices
        self._positive_sample = _subsample(positive_indices, MAX_POSITIVE_COUNT)

    def score_songs(self, song_indices: IndexArray, endpoint_indices: IndexArray) -> FloatArray:
        if not len(self._positive_indices):
            return np.zeros(len(song_indices), np.float32)
        landmark_indices, dual_coefficients = self._regression
        predictions = self._space.kernel(song_indices, landmark_indices).exponential_similarity @ dual_coefficients
        tag_scores = self._space.features.tag_matrix[song_indices] @ self._compute_tag_lifts(endpoint_indices)
        return np.asarray(REGRESSION_WEIGHT * predictions + self._gaussian_scores[song_indices] + tag_scores)

    def approximate_scores(self, endpoint_indices: IndexArray) -> FloatArray:
        """Score the whole library for candidate selection, with the Gaussian model standing in for the regression."""
        if not len(self._positive_indices):
            return np.zeros(len(self._space.features), np.float32)
        tag_scores = self._space.features.tag_matrix @ self._compute_tag_lifts(endpoint_indices)
        return np.asarray(2 * self._gaussian_scores + tag_scores)

    def precompute_models(self) -> None:
        if len(self._positive_indices):
            _ = self._regression, self._gaussian_scores

    def _compute_tag_lifts(self, endpoint_indices: IndexArray) -> FloatArray:
        return compute_tag_lifts(self._space, np.r_[self._positive_indices, endpoint_indices.repeat(ENDPOINT_WEIGHT)])

    @cached_property
    def _regression(self) -> tuple[IndexArray, FloatArray]:
        """Landmarks and dual coefficients of a Nyström ridge regression of positive against background songs."""
        positives, background = self._positive_sample, self._space.background_indices[:BACKGROUND_COUNT]
        landmarks = get_sorted_union(_subsample(positives, MAX_POSITIVE_LANDMARKS), background[:BACKGROUND_LANDMARKS])
        positive_kernel, background_kernel, landmark_kernel = (
            self._space.kernel(rows, landmarks).exponential_similarity for rows in (positives, background, landmarks)
        )
        background_weight = (1 / POSITIVE_WEIGHT_FRACTION - 1) * len(positives) / len(background)
        gram = positive_kernel.T @ positive_kernel + background_weight * (background_kernel.T @ background_kernel)
        # The identity term keeps the system non-singular if landmarks are identical.
        penalty = RIDGE_ALPHA * (landmark_kernel + 0.1 * np.eye(len(landmarks)))
        targets = (1 - POSITIVE_WEIGHT_FRACTION) * positive_kernel.sum(0)
        targets -= POSITIVE_WEIGHT_FRACTION * background_weight * background_kernel.sum(0)
        return landmarks, np.linalg.solve(gram + penalty, targets).astype(np.float32)

    @cached_property
    def _gaussian_scores(self) -> FloatArray:
        """The log likelihood ratio of Gaussians fitted to the positive and the background ranks; shape (n_songs,)."""
        space = self._space
        background, positives = space.get_ranks(space.background_indices), space.get_ranks(self._positive_sample)
        # Shrinkage towards the background, because there may be fewer positive examples than features.
        prior_weight = (PRIOR_SAMPLE_COUNT + background.shape[1]) / len(background)
        sample_weight = np.append(np.ones(len(positives)), np.full(len(background), prior_weight))
        positive_terms = _fit_gaussian(np.vstack([positives, background]), sample_weight)
        terms = zip(positive_terms, _fit_gaussian(background, np.ones(len(background))), strict=True)
        quadratic, linear, constant = (np.asarray(a - b, np.float32) for a, b in terms)
        rank_chunks = map(space.get_ranks, space.iter_chunks())
        ratios = np.concatenate([np.einsum("ij,ij->i", ranks @ quadratic + linear, ranks) for ranks in rank_chunks])
        return np.asarray(GAUSSIAN_WEIGHT * np.maximum(ratios + constant, MIN_LOG_LIKELIHOOD_RATIO))


def compute_tag_lifts(space: MetricSpace, positive_indices: IndexArray) -> FloatArray:
    """Return each tag's weighted log ratio of observed to expected count in `positive_indices`; shape (n_tags,)."""
    features, library_counts = space.features, space.features.tag_counts
    observed = np.bincount(features.tag_matrix[positive_indices].indices, minlength=len(library_counts))
    expected = library_counts * (len(positive_indices) / len(features))
    is_artist = (np.array(features.categorical_names, str) == "artist")[features.tag_attribute_indices]
    # One positive example is weaker evidence for an artist who has many songs.
    pseudocounts = TAG_PSEUDOCOUNT * np.where(is_artist, np.sqrt(np.maximum(library_counts, 1)), 1)
    log_lifts = np.log((observed + pseudocounts) / (expected + pseudocounts))
    artist_scores = ARTIST_WEIGHT * log_lifts + ARTIST_COVERAGE_WEIGHT * np.minimum(observed / library_counts, 1)
    return np.asarray(np.where(is_artist, artist_scores, TAG_WEIGHT * log_lifts), np.float32)


def _subsample(indices: IndexArray, limit: int) -> IndexArray:
    return indices[np.linspace(0, len(indices), min(limit, len(indices)), endpoint=False, dtype=np.intp)]


def _fit_gaussian(samples: FloatArray, sample_weight: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the quadratic, linear and constant terms of the log density."""
    weights = sample_weight / sample_weight.sum()
    mean = weights @ samples
    covariance = (weights * (samples - mean).T) @ (samples - mean) + MIN_VARIANCE * np.eye(len(mean))
    precision = np.linalg.inv(covariance)
    return -precision / 2, precision @ mean, -(mean @ precision @ mean + np.linalg.slogdet(covariance)[1]) / 2
