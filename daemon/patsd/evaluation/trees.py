"""The PATS paper's comparison of four tree builders (section 2.4.3), by accuracy and compactness."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from msgspec import Struct
from scipy.special import entr

from patsd.engine.arrays import BoolArray, FloatArray, IndexArray
from patsd.engine.features.feature_matrix import FeatureMatrix
from patsd.engine.models.decision_tree import INFERULE, DecisionTree, TreeConfig
from patsd.engine.models.feedback import Examples
from patsd.evaluation.estimate import Estimate
from patsd.evaluation.listeners import Suite
from patsd.library import Library

TRAINING_SIZES = (10, 20, 40, 80, 160)
SAMPLE_SIZE = 300  # as in the paper
NUMERIC_BIN_COUNT = 4

type TreeOutput = tuple[BoolArray, int]
"""The prediction for every song of the library, and the number of leaves."""
type TreeResults = dict[str, list[TreeMetrics]]


class TreeMetrics(Struct, frozen=True):
    training_songs: int
    accuracy: Estimate
    """On held-out songs."""
    compactness: Estimate
    """Leaves per training song; lower is more compact."""


def _compute_weighted_entropy(positives: FloatArray | float, totals: FloatArray | float) -> FloatArray:
    """Return each group's binary entropy in nats, multiplied by its size."""
    fractions = np.clip(positives / np.maximum(totals, 1e-9), 0, 1)
    return np.asarray(totals * (entr(fractions) + entr(1 - fractions)))


def _compute_information_gain(
    positives: FloatArray, sizes: FloatArray, all_positives: float, total: float
) -> FloatArray:
    gain = _compute_weighted_entropy(all_positives, total) - _compute_weighted_entropy(positives, sizes)
    return np.asarray(gain - _compute_weighted_entropy(all_positives - positives, total - sizes), np.float32)


def _fit_binary_tree(config: TreeConfig, library: Library, train_indices: IndexArray, labels: BoolArray) -> TreeOutput:
    tree = DecisionTree(FeatureMatrix(library), Examples.from_verdicts(train_indices, labels[train_indices]), config)
    leaf_predictions = np.array([leaf.liked_weight > leaf.rejected_weight for leaf in tree.leaves])
    return leaf_predictions[tree.get_leaf_indices(np.arange(len(library)))], len(tree.leaves)


def _discretize_attributes(library: Library, train_indices: IndexArray) -> list[IndexArray]:
    """Return each attribute's code for every song: by set of values if categorical, by quartile if numeric."""
    attribute_codes = []
    for name, column in library.categorical_columns.items():
        if not name.startswith("_"):
            keys = ["\n".join(sorted(column.get_values(index))) for index in range(len(library))]
            attribute_codes.append(np.unique(keys, return_inverse=True)[1])
    for name, values in library.numeric_columns.items():
        if not name.startswith("_") and np.isfinite(values[train_indices]).any():
            edges = np.nanquantile(values[train_indices], np.linspace(0, 1, NUMERIC_BIN_COUNT + 1)[1:-1])
            attribute_codes.append(np.where(np.isnan(values), NUMERIC_BIN_COUNT, np.searchsorted(edges, values)))
    return attribute_codes


def _fit_id3_tree(library: Library, train_indices: IndexArray, labels: BoolArray, use_gain_ratio: bool) -> TreeOutput:
    """Quinlan's ID3, with one branch per value. With `use_gain_ratio` it is ID3-IV."""
    attribute_codes, predictions = _discretize_attributes(library, train_indices), np.zeros(len(library), np.bool_)

    def score_split(codes: IndexArray, node_labels: BoolArray) -> float:
        sizes, positives = np.bincount(codes).astype(float), np.bincount(codes, node_labels).astype(float)
        gain = (
            _compute_weighted_entropy(positives.sum(), len(codes)) - _compute_weighted_entropy(positives, sizes).sum()
        )
        return float(gain / max(entr(sizes / len(codes)).sum(), 1e-3) if use_gain_ratio else gain)

    def grow_subtree(examples: IndexArray, song_indices: IndexArray) -> int:
        predictions[song_indices] = labels[examples].mean() > 0.5  # final for values that no example has
        scores = [score_split(codes[examples], labels[examples]) for codes in attribute_codes]
        if max(scores, default=0) < 1e-6:
            return 1
        codes = attribute_codes[int(np.argmax(scores))]
        branches = (codes == code for code in np.unique(codes[examples]))
        return sum(grow_subtree(examples[mask[examples]], song_indices[mask[song_indices]]) for mask in branches)

    return predictions, grow_subtree(train_indices, np.arange(len(library)))


BUILDERS = {
    "ID3": partial(_fit_id3_tree, use_gain_ratio=False),
    "ID3-IV": partial(_fit_id3_tree, use_gain_ratio=True),
    "ID3-BIN": partial(_fit_binary_tree, TreeConfig(_compute_information_gain, min_goodness=1e-3, max_depth=100)),
    "INFERULE": partial(_fit_binary_tree, INFERULE),
}


def compare_builders(suites: Sequence[Suite], trial_count: int) -> TreeResults:
    samples: dict[str, dict[int, list[tuple[float, float]]]] = {name: {} for name in BUILDERS}
    rng = np.random.default_rng(0)
    for library, listeners in suites:
        for listener in listeners:
            uris = _sample_balanced(library, listener.fits, rng)
            subset = Library((uri, library[uri].attributes) for uri in uris)
            labels = np.array([uri in listener.fits for uri in uris])
            for size in [size for size in TRAINING_SIZES if size <= 0.8 * len(uris)] * trial_count:
                train_indices, test_indices = np.split(rng.permutation(len(uris)), [size])
                for name, fit_tree in BUILDERS.items():
                    predictions, leaf_count = fit_tree(subset, train_indices, labels)
                    accuracy = float((predictions == labels)[test_indices].mean())
                    samples[name].setdefault(size, []).append((accuracy, leaf_count / size))
    return {
        name: [TreeMetrics(size, *map(Estimate.from_samples, np.transpose(rows[size]))) for size in sorted(rows)]
        for name, rows in samples.items()
    }


def _sample_balanced(library: Library, fits: frozenset[str], rng: np.random.Generator) -> list[str]:
    """Sample equally many positive and negative songs, so that chance accuracy is 0.5."""
    classes = [[uri for uri in library.uris if (uri in fits) == label] for label in (True, False)]
    class_size = min(SAMPLE_SIZE // 2, *map(len, classes))
    return [uris[index] for uris in classes for index in rng.choice(len(uris), class_size, replace=False)]
