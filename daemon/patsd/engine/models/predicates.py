"""Boolean predicates on a song's features, from which trees and rules are built."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from patsd.engine.arrays import FloatArray, IndexArray, get_sorted_union, get_top_indices
from patsd.engine.features.feature_matrix import FeatureMatrix
from patsd.engine.features.sparse_ops import find_entries, get_transposed_block

MAX_TAG_CANDIDATES = 200


class Predicate(NamedTuple):
    """The song has the tag `column` or, given a `threshold`, the numeric feature `column` exceeds it."""

    column: int
    threshold: float | None = None

    @property
    def is_tag(self) -> bool:
        return self.threshold is None


type Condition = tuple[Predicate, bool]
"""A predicate and its required outcome."""
type Conjunction = tuple[Condition, ...]
type ConditionKey = tuple[bool, int, bool]


def get_key(condition: Condition) -> ConditionKey:
    """Return a key that is equal for conditions that differ only in threshold."""
    return condition[0].is_tag, condition[0].column, condition[1]


def evaluate_predicates(features: FeatureMatrix, predicates: Sequence[Predicate], indices: IndexArray) -> FloatArray:
    """Return shape (n_predicates, n_songs): 1 if true, 0 if false, 0.5 if missing. `predicates` must be unique."""
    outcomes = np.zeros((len(predicates), len(indices)), np.float32)
    if tag_rows := [row for row, predicate in enumerate(predicates) if predicate.is_tag]:
        tags = np.array([predicates[row].column for row in tag_rows])
        outcomes[tag_rows] = get_transposed_block(features.tag_matrix, indices, tags) > 0
    for row, (column, threshold) in enumerate(predicates):
        if threshold is not None:
            outcomes[row] = _compare_values(features.numeric_columns[column][indices], threshold)
    return outcomes


def compute_coverage(features: FeatureMatrix, paths: Sequence[Conjunction], indices: IndexArray) -> FloatArray:
    """Return the degree in [0, 1] to which each song satisfies each conjunction, shape (n_paths, n_songs)."""
    rows = {predicate: row for row, predicate in enumerate({p: None for path in paths for p, _ in path})}
    outcomes = evaluate_predicates(features, list(rows), indices)
    table = np.concatenate([1 - outcomes, outcomes, np.ones((1, len(indices)), np.float32)])
    coverage = np.ones((len(paths), len(indices)), np.float32)
    for depth in range(max(map(len, paths), default=0)):
        coverage *= table[[rows[p[depth][0]] + len(rows) * p[depth][1] if depth < len(p) else -1 for p in paths]]
    return coverage


class SplitCandidates:
    """Candidate predicates for some songs. `outcomes` has shape (n_predicates, n_songs), `priors` (n_predicates,)."""

    def __init__(self, features: FeatureMatrix, song_indices: IndexArray, excluded_names: Collection[str] = ()) -> None:
        pairs = zip(features.numeric_names, features.split_thresholds, strict=True)
        thresholds = [values[:0] if name in excluded_names else values for name, values in pairs]
        sizes = [len(values) for values in thresholds]
        self._columns = np.repeat(np.arange(len(sizes)), sizes)
        self._features, self._thresholds = features, np.concatenate([np.empty(0, np.float32), *thresholds])
        tags = get_sorted_union(features.tag_matrix.indices[find_entries(features.tag_matrix, song_indices)[1]])
        is_used = np.array([name not in excluded_names for name in features.categorical_names], np.bool_)
        tags = tags[is_used[features.tag_attribute_indices[tags]]]
        # The prior is uniform over attributes. Within one, it favors the values that split the library evenly.
        counts, groups = features.tag_counts, features.tag_attribute_indices
        tag_priors = counts[tags] * (1 - counts[tags] / len(features)) / np.bincount(groups, counts)[groups[tags]]
        top = get_top_indices(tag_priors, MAX_TAG_CANDIDATES)
        self._tags = tags[top]
        has_tag = get_transposed_block(features.tag_matrix, song_indices, self._tags) > 0
        self.outcomes: FloatArray = np.concatenate([self._compare_thresholds(song_indices), has_tag])
        weights = features.numeric_weights**2  # a numbered family counts as one attribute
        priors = np.append((weights / np.maximum(sizes, 1))[self._columns], tag_priors[top])
        self.priors: FloatArray = priors / max(float(weights.sum()) + len(features.categorical_names), 1)
        self.is_tag = np.arange(len(priors)) >= len(self._columns)

    def __len__(self) -> int:
        return len(self.priors)

    def get_predicate(self, index: int) -> Predicate:
        if self.is_tag[index]:
            return Predicate(int(self._tags[index - len(self._columns)]))
        return Predicate(int(self._columns[index]), float(self._thresholds[index]))

    def estimate_library_fractions(self, sample_indices: IndexArray) -> FloatArray:
        """Return the fraction of the library that satisfies each predicate. `sample_indices` is a random sample."""
        tag_fractions = self._features.tag_counts[self._tags] / len(self._features)
        return np.append(self._compare_thresholds(sample_indices).mean(1), tag_fractions)

    def _compare_thresholds(self, song_indices: IndexArray) -> FloatArray:
        columns = self._features.numeric_columns
        values = np.array([column[song_indices] for column in columns], np.float32)
        return _compare_values(
            values.reshape(len(columns), len(song_indices))[self._columns], self._thresholds[:, None]
        )


def _compare_values(values: FloatArray, thresholds: FloatArray | float) -> FloatArray:
    outcomes = (values > thresholds).astype(np.float32)
    outcomes[np.isnan(values)] = 0.5
    return outcomes
