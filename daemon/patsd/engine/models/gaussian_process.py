"""Gaussian process regression of a context's likes (1) and rejections (0)."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from patsd.engine.arrays import FloatArray, IndexArray
from patsd.engine.features.sparse_ops import find_entries
from patsd.engine.models.covariance import LINEAR_WEIGHT, CovarianceKernel
from patsd.engine.models.feedback import SEED, Examples

PRIOR_MEAN, PRIOR_MEAN_STD = 0.15, 0.45
"""Of the probability of a like."""
ARTIST_SIZE_SLOPE_STD = 0.07
"""The slope on the log of the artist's song count has prior mean 0: only feedback can favor prolific artists."""
LIKE_NOISE_VARIANCE, REJECTION_NOISE_VARIANCE = 1.0, 1.5
"""A rejection has more possible causes than a like, so it is less informative about similar songs."""
MAX_PREDICTED_PROBABILITY = 0.85
"""Predictions of verdicts are clipped to allow for label noise."""
CHANGE_POINT_ODDS = 1 / 300
"""Prior odds, per verdict, that the listener's preference changes."""
MIN_DISCOUNT_FACTOR = 0.03


class GaussianProcessModel:
    """Posterior mean: `predict_baseline(songs) + kernel(songs, examples).covariance @ dual_coefficients`."""

    def __init__(self, kernel: CovarianceKernel, examples: Examples, cached_indices: IndexArray) -> None:
        """`cached_indices` are the examples that the next fit will share: all but the seeds."""
        self._kernel, self._song_indices = kernel, examples.song_indices
        basis = _evaluate_basis(kernel, self._song_indices)
        basis[examples.kinds == SEED, 1] = 0  # a seed says nothing about the size of artists
        gram = kernel.compute_gram_matrix(self._song_indices, cached_indices) + basis @ basis.T
        factor, innovations = _factorize_covariance(gram, examples)
        self.dual_coefficients = solve_triangular(factor, innovations, lower=True, trans="T").astype(np.float32)
        self._basis_coefficients = self.dual_coefficients @ basis
        self.log_evidence = float(_compute_log_likelihoods(factor, innovations, examples).sum())

    def predict_baseline(self, song_indices: IndexArray) -> FloatArray:
        """Return the posterior mean that the songs would have with zero covariance to every example."""
        return np.asarray(PRIOR_MEAN + _evaluate_basis(self._kernel, song_indices) @ self._basis_coefficients)

    def compute_linear_coefficients(self) -> tuple[FloatArray, FloatArray]:
        """Return the slopes of the linear term along the kernel's song vectors, shapes (n_numeric,) and (n_tags,)."""
        vectors, indices = self._kernel.song_vectors, self._song_indices
        duals = LINEAR_WEIGHT * self.dual_coefficients
        tags, scales = vectors.tag_matrix, vectors.scales
        rows, entries = find_entries(tags, indices)
        tag_sums = np.bincount(tags.indices[entries], tags.data[entries] * duals[rows], len(scales.tags))
        numeric_slopes = duals @ vectors.quantized_values[indices] * scales.numeric
        return numeric_slopes, tag_sums * scales.tags - duals.sum() * scales.tag_mean


def apply_change_point_discount(kernel: CovarianceKernel, examples: Examples, cached_indices: IndexArray) -> Examples:
    """Discount each example's weight by the probability that the preference has changed since.

    A change point is likely where the later examples have a higher likelihood without the earlier ones.
    One forward and one backward factorization give that likelihood ratio at every index.
    """
    if len(examples) < 2:
        return examples
    basis = _evaluate_basis(kernel, examples.song_indices)
    gram = kernel.compute_gram_matrix(examples.song_indices, cached_indices) + basis @ basis.T
    backward = examples[::-1]
    given_past = _compute_log_likelihoods(*_factorize_covariance(gram, examples), examples)[::-1]
    given_future = _compute_log_likelihoods(*_factorize_covariance(gram[::-1, ::-1], backward), backward)
    is_evidence = backward.is_explicit | ~backward.is_liked  # an implicit like never overturns a verdict
    log_odds = np.cumsum((given_future - given_past) * is_evidence)[::-1] + np.log(
        CHANGE_POINT_ODDS * examples.sample_weight
    )
    log_odds[0] = 0  # the hypothesis of no change
    odds = np.exp(log_odds - log_odds.max())
    # The factor 2 ignores change probabilities below 0.5. Otherwise every run of rejections would erode old examples.
    discount = np.clip(2 * np.cumsum(odds) / odds.sum(), MIN_DISCOUNT_FACTOR, 1)
    return examples.scale_weights(discount)


def _evaluate_basis(kernel: CovarianceKernel, song_indices: IndexArray) -> FloatArray:
    """Return the basis functions of the mean, scaled by the prior deviation of their coefficients, shape (n, 2)."""
    features = kernel.features
    log_sizes = np.log(features.artist_song_counts[features.artist_indices[song_indices]], dtype=np.float32)
    slopes = ARTIST_SIZE_SLOPE_STD * (log_sizes - features.mean_log_artist_size)
    return np.column_stack([np.full_like(slopes, PRIOR_MEAN_STD), slopes])


def _factorize_covariance(gram: FloatArray, examples: Examples) -> tuple[FloatArray, FloatArray]:
    """Return the lower Cholesky factor of `gram` plus noise, and the standardized innovations of the labels."""
    noise = np.where(examples.is_liked, LIKE_NOISE_VARIANCE, REJECTION_NOISE_VARIANCE) / examples.sample_weight
    factor = cholesky(gram + np.diag(noise), lower=True, check_finite=False)
    return factor, solve_triangular(factor, examples.is_liked - PRIOR_MEAN, lower=True, check_finite=False)


def _compute_log_likelihoods(factor: FloatArray, innovations: FloatArray, examples: Examples) -> FloatArray:
    """Return the weighted log probability of each label given the preceding ones, shape (n,)."""
    predictions = examples.is_liked - innovations * np.diag(factor)
    predictions = np.clip(predictions, 1 - MAX_PREDICTED_PROBABILITY, MAX_PREDICTED_PROBABILITY)
    return np.asarray(examples.sample_weight * np.log(np.where(examples.is_liked, predictions, 1 - predictions)))
