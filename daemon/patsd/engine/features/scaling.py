"""Standardization and 8-bit quantization of numeric columns. NaN marks a missing value."""

import numpy as np

from patsd.engine.arrays import BoolArray, FloatArray, Int8Array, Int32Array

LEVELS_PER_STD = 32
"""Quantization levels per standard deviation in `FeatureMatrix`."""
MAX_Z_SCORE = 3.0
QUANTILE_COUNT = 16
SAMPLE_SIZE = 4096
KNOT_COUNT = 64


def quantize(z_scores: FloatArray, levels_per_std: float = LEVELS_PER_STD) -> Int8Array:
    """Round `z_scores` to levels in [-127, 127]. NaN becomes 0."""
    levels = np.clip(np.rint(z_scores * levels_per_std), -127, 127)
    return np.where(np.isnan(levels), 0, levels).astype(np.int8)


def standardize(column: FloatArray) -> FloatArray:
    """Return float64 z-scores, NaN where `column` is not finite. The column must have variance."""
    values = np.where(np.isfinite(column), column.astype(np.float64), np.nan)
    return np.asarray((values - np.nanmean(values)) / np.nanstd(values))


def standardize_robustly(column: FloatArray) -> FloatArray:
    """Like `standardize`, but average the z-scores of value and rank, so that a long tail does not dominate."""
    values = _draw_sorted_sample(column).astype(np.float64)
    ranks = (np.searchsorted(values, values, "left") + np.searchsorted(values, values, "right")) / 2
    z_scores = _standardize_clipped(_standardize_clipped(values) + _standardize_clipped(ranks))
    knots = np.linspace(0, len(values) - 1, KNOT_COUNT).astype(np.intp)
    return np.where(np.isfinite(column), np.interp(column, values[knots], z_scores[knots]), np.nan)


def compute_split_thresholds(column: FloatArray) -> FloatArray:
    """Return the distinct quantiles of `column` that are below its maximum, or else its minimum."""
    sample = _draw_sorted_sample(column)
    quantiles = np.unique(sample[len(sample) * np.arange(1, QUANTILE_COUNT) // QUANTILE_COUNT])
    return quantiles[quantiles < sample[-1]] if quantiles[0] < sample[-1] else sample[:1]


def compute_group_means(values: FloatArray | Int8Array, group_indices: Int32Array, known_mask: BoolArray) -> FloatArray:
    """Return each group's mean of the known `values`, shape (n_groups,). It is 0 for a group with none."""
    return np.bincount(group_indices, values * known_mask) / np.maximum(np.bincount(group_indices, known_mask), 1)


def has_variance(column: FloatArray) -> bool:
    values = column[np.isfinite(column)]
    return len(values) > 0 and bool(values.min() < values.max())


def _draw_sorted_sample(column: FloatArray) -> FloatArray:
    """Return about `SAMPLE_SIZE` finite values at most, including the minimum and the maximum."""
    values = column[np.isfinite(column)]
    stride = 1 + len(values) // SAMPLE_SIZE
    return np.sort(values if stride == 1 else np.append(values[::stride], [values.min(), values.max()]))


def _standardize_clipped(values: FloatArray) -> FloatArray:
    return np.clip(standardize(values), -MAX_Z_SCORE, MAX_Z_SCORE)
