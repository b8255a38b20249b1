"""Playlist features for the classifier (thesis section 3.4.1)."""

from collections.abc import Callable

import numpy as np

from patsd.engine.arrays import FloatArray, IndexArray
from patsd.engine.journeys.metric_space import MetricSpace

RUN_LENGTH = 10
"""The playlist length in the thesis. Longer playlists are split into runs of about this length."""
DIFFERENCE_OFFSET_STD = 0.05
"""Keeps the logarithm finite when adjacent songs have equal values."""


def split_runs(playlist: IndexArray) -> list[IndexArray]:
    run_count = round(len(playlist) / RUN_LENGTH)
    return np.array_split(playlist, run_count) if run_count > 1 else [playlist]


def compute_mean_differences(get_values: Callable[[IndexArray], FloatArray], runs: list[IndexArray]) -> FloatArray:
    """Return the mean absolute difference between adjacent songs, of shape (n_runs, n_numeric_features)."""
    sources, targets = _get_adjacent_pairs(runs)
    differences = np.abs(get_values(sources) - get_values(targets))
    return DIFFERENCE_OFFSET_STD + compute_segment_means(differences, [len(run) - 1 for run in runs])


def compute_run_features(
    space: MetricSpace, runs: list[IndexArray], fold_lifts: list[FloatArray], run_folds: IndexArray
) -> FloatArray:
    """Return one row per run: transition features, then mean song features. Run i uses `fold_lifts[run_folds[i]]`.

    The thesis divides each feature's differences by that of the endpoints, which diverges when they are similar.
    This takes logarithms instead, of both z-scores and ranks, because many features are far from Gaussian.
    """
    song_indices, lengths = np.concatenate(runs), [len(run) for run in runs]
    differences = [compute_mean_differences(get_values, runs) for get_values in (space.get_z_scores, space.get_ranks)]
    log_differences = np.log(np.hstack([*differences, *(d.mean(1, keepdims=True) for d in differences if d.size)]))
    tags = space.features.tag_matrix[song_indices]
    tag_scores = np.choose(np.repeat(run_folds, lengths), [tags @ lifts for lifts in fold_lifts])
    song_means = compute_segment_means(np.column_stack([space.get_ranks(song_indices), tag_scores]), lengths)
    return np.hstack([log_differences, _compute_agreement(space, runs), song_means])


def compute_segment_means(rows: FloatArray, lengths: list[int]) -> FloatArray:
    """Average consecutive segments of `rows` with the given `lengths`."""
    return np.asarray(np.add.reduceat(rows, np.cumsum(lengths) - lengths) / np.array(lengths)[:, None])


def _compute_agreement(space: MetricSpace, runs: list[IndexArray]) -> FloatArray:
    """Return the mean cosine of adjacent songs in each categorical attribute, and in the audio embedding if any."""
    features, (sources, targets) = space.features, _get_adjacent_pairs(runs)
    products = features.tag_matrix[sources].multiply(features.tag_matrix[targets]).tocoo()
    agreement = np.zeros((len(sources), len(features.categorical_names)))
    np.add.at(agreement, (products.row, features.tag_attribute_indices[products.col]), products.data)
    if features.has_embeddings:
        cosines = (space.get_sound_vectors(sources) * space.get_sound_vectors(targets)).sum(1)
        agreement = np.column_stack([agreement, cosines])
    return compute_segment_means(agreement, [len(run) - 1 for run in runs])


def _get_adjacent_pairs(runs: list[IndexArray]) -> tuple[IndexArray, IndexArray]:
    return np.concatenate([run[:-1] for run in runs]), np.concatenate([run[1:] for run in runs])
