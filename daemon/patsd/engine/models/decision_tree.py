"""A binary decision tree over a context's examples (paper, 2.4.3)."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import numpy as np

from patsd.engine.arrays import BoolArray, FloatArray, IndexArray
from patsd.engine.features.feature_matrix import FeatureMatrix
from patsd.engine.models.feedback import Examples
from patsd.engine.models.predicates import Conjunction, Predicate, SplitCandidates

MIN_DECISIVE_FRACTION = 0.7
MIN_DECISIVE_WEIGHT = 1.5
PRIOR_EXPONENT = 0.05
"""Small, so that the prior only breaks near-ties in goodness."""


def compute_relative_goodness(liked: FloatArray, passed: FloatArray, parent_liked: float, total: float) -> FloatArray:
    """INFERULE, reconstructed: the absolute z-score of the liked weight in the true branch, given the parent's."""
    fraction = parent_liked / total
    variance = fraction * (1 - fraction) * passed * (total - passed) / total
    return np.asarray(np.abs(liked - fraction * passed) / np.sqrt(np.maximum(variance, 1e-3)))


class TreeConfig(NamedTuple):
    criterion: Callable[[FloatArray, FloatArray, float, float], FloatArray]
    """Maps the liked and total weights of each true branch, shape (n_predicates,), and of the parent to goodness."""
    min_goodness: float
    max_depth: int


INFERULE = TreeConfig(compute_relative_goodness, min_goodness=2.5, max_depth=4)


class Leaf(NamedTuple):
    path: Conjunction
    liked_weight: float
    rejected_weight: float

    @property
    def verdict(self) -> int:
        """1 for preferred, -1 for rejected and 0 for indecisive."""
        threshold = max(MIN_DECISIVE_FRACTION * (self.liked_weight + self.rejected_weight), MIN_DECISIVE_WEIGHT)
        return int(self.liked_weight >= threshold) - int(self.rejected_weight >= threshold) if self.path else 0


class DecisionTree:
    """`leaves` are in depth-first order, true branch first. `log_prior` is the sum over the split predicates."""

    def __init__(
        self,
        features: FeatureMatrix,
        examples: Examples,
        config: TreeConfig = INFERULE,
        excluded_names: Collection[str] = (),
    ) -> None:
        self._features, self._config, self._is_liked, self.log_prior = features, config, examples.is_liked, 0.0
        splits = SplitCandidates(features, examples.song_indices, excluded_names)
        self.leaves = list(self._grow_subtree(splits, examples.sample_weight))

    def get_leaf_indices(self, song_indices: IndexArray) -> IndexArray:
        """A song with a missing value takes the false branch."""
        predicates = {predicate for leaf in self.leaves for predicate, _ in leaf.path}
        outcomes = {predicate: self._evaluate_predicate(predicate)[song_indices] for predicate in predicates}
        leaf_indices = np.zeros(len(song_indices), np.intp)
        for index, leaf in enumerate(self.leaves[1:], 1):
            leaf_indices[np.all([outcomes[predicate] == outcome for predicate, outcome in leaf.path], axis=0)] = index
        return leaf_indices

    def _evaluate_predicate(self, predicate: Predicate) -> BoolArray:
        if predicate.threshold is None:
            return self._features.tag_encoder.get_song_mask(predicate.column)
        return self._features.numeric_columns[predicate.column] > predicate.threshold

    def _grow_subtree(self, splits: SplitCandidates, weights: FloatArray, path: Conjunction = ()) -> Iterator[Leaf]:
        """An example with a missing value enters both branches at half its weight."""
        liked, rejected = float(weights[self._is_liked].sum()), float(weights[~self._is_liked].sum())
        criterion, min_goodness, max_depth = self._config
        if len(splits) and liked > 0 and rejected > 0 and len(path) < max_depth:
            branch_weights = splits.outcomes @ (weights * self._is_liked), splits.outcomes @ weights
            goodness = criterion(*branch_weights, liked, liked + rejected)
            if goodness.max() > min_goodness:
                best = int((goodness * splits.priors**PRIOR_EXPONENT * (goodness > min_goodness)).argmax())
                predicate, outcomes = splits.get_predicate(best), splits.outcomes[best]
                self.log_prior += float(np.log(splits.priors[best]))
                yield from self._grow_subtree(splits, weights * outcomes, (*path, (predicate, True)))
                yield from self._grow_subtree(splits, weights * (1 - outcomes), (*path, (predicate, False)))
                return
        yield Leaf(path, liked, rejected)
