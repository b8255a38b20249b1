"""The similarity measure (paper, 2.4.1), and its weights under a context's decision tree (2.4.3)."""

import numpy as np

from patsd.engine.arrays import FloatArray, IndexArray, Int32Array
from patsd.engine.features.feature_matrix import FeatureMatrix
from patsd.engine.models.decision_tree import DecisionTree
from patsd.engine.swarm import kernels
from patsd.engine.swarm.state import ContextWeights, FeatureArrays, QueryWeights

ROOT_BOOST = 4.0
"""A feature tested at depth d gets the factor 1 + ROOT_BOOST / 2**d. The 1 keeps deep factors from inverting."""
GENRE_BOOST = 3.0
"""Makes neighbors agree with `StyleSimilarity`, in which genre weighs more than in the covariance kernel."""
EMBEDDING_WEIGHT = 1.0
"""Relative to all numeric features together."""


class Similarity:
    """A weighted mean over the query song's values, and therefore asymmetric. Not thread-safe."""

    def __init__(self, features: FeatureMatrix) -> None:
        self.features, tags, artists = features, features.tag_matrix, features.artist_indices
        tag_weights = features.tag_weights * np.where(features.is_genre_tag, GENRE_BOOST, 1).astype(np.float32)
        self.arrays = FeatureArrays(
            # Averaging with the artist's mean gives neighbors that suit the same listener more often.
            features.quantized_values // 2 + (features.artist_quantized_values // 2)[artists],
            features.known_mask,
            features.numeric_weights,
            tags.indptr.astype(np.int32, copy=False),
            tags.indices.astype(np.int32, copy=False),
            np.square(tags.data) * tag_weights[tags.indices],
            features.embedding_levels,
            np.float32(EMBEDDING_WEIGHT * max(float(features.numeric_weights.sum()), 1) * features.has_embeddings),
            artists,
            _link_siblings(artists),
        )
        sizes = len(features.numeric_names), tags.shape[1], 1
        self.query = QueryWeights(*(np.zeros(size, np.float32) for size in sizes))
        self.neutral_weights = self.weights = self._create_unit_weights(leaf_count=1, slot_count=1)

    def __call__(self, song_index: int, other_indices: IndexArray) -> FloatArray:
        """Return the similarity of each of `other_indices` to `song_index` under `weights`, in [0, 1]."""
        others, out = np.ascontiguousarray(other_indices), np.empty(len(other_indices), np.float32)
        kernels.compute_similarities(song_index, others, self.arrays, self.weights, self.query, out)
        return out

    def compute_weights(self, tree: DecisionTree) -> ContextWeights:
        """Assign every song to a leaf of `tree`, and scale the features that are tested on the path to it."""
        if not any(leaf.verdict for leaf in tree.leaves):
            return self.neutral_weights
        tags = sorted({predicate.column for leaf in tree.leaves for predicate, _ in leaf.path if predicate.is_tag})
        weights = self._create_unit_weights(len(tree.leaves), len(tags) + 1)
        weights.leaf_indices[:] = tree.get_leaf_indices(np.arange(len(self.features)))
        weights.tag_slots[tags] = np.arange(1, len(tags) + 1)
        for leaf_index, leaf in enumerate(tree.leaves):
            for depth, (predicate, _) in enumerate(leaf.path):
                factor = (1 + ROOT_BOOST / 2**depth) ** leaf.verdict
                if predicate.is_tag:
                    weights.tag_factors[leaf_index, weights.tag_slots[predicate.column]] *= factor
                else:
                    weights.numeric_factors[leaf_index, predicate.column] *= factor
        return weights

    def _create_unit_weights(self, leaf_count: int, slot_count: int) -> ContextWeights:
        return ContextWeights(
            np.zeros(len(self.features), np.uint8),
            np.ones((leaf_count, len(self.query.numeric)), np.float32),
            np.zeros(len(self.query.tags), np.uint8),
            np.ones((leaf_count, slot_count), np.float32),
        )


def _link_siblings(artist_indices: Int32Array) -> Int32Array:
    order = np.argsort(artist_indices, kind="stable")
    group_offsets = np.flatnonzero(np.diff(artist_indices[order], prepend=-1))
    predecessors = np.arange(len(order)) - 1
    predecessors[group_offsets] = np.append(group_offsets[1:], len(order)) - 1
    sibling_indices = np.empty(len(order), np.int32)
    sibling_indices[order] = order[predecessors]
    return sibling_indices
