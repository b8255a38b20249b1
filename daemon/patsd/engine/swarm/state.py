"""The arrays that the swarm's kernels operate on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from patsd.engine.arrays import BoolArray, FloatArray, Int8Array, Int32Array

PARTICLE_DTYPE = np.dtype(
    [(name, np.float32) for name in ("x", "y", "dx", "dy", "leader_similarity")]
    + [(name, np.int32) for name in ("leader", "subtree_size", "cell", "next", "previous", "weights_version")]
)
"""A song, with position and velocity in grid cells. A flock is a tree of `leader` links. `next` and `previous` form
the linked list of its `cell`. `weights_version` identifies the weights of its stored similarities."""

type ParticleArray = NDArray[Any]


class FeatureArrays(NamedTuple):
    """`quantized_values` and `known_mask` have shape (n_songs, n_numeric). The `tag_` arrays are a CSR matrix."""

    quantized_values: Int8Array
    known_mask: BoolArray
    numeric_weights: FloatArray
    tag_indptr: Int32Array
    tag_indices: Int32Array
    tag_weights: FloatArray
    embedding_levels: Int8Array  # (n_songs, n_components)
    embedding_weight: np.float32
    artist_indices: Int32Array
    sibling_indices: Int32Array
    """The previous song by the same artist, cyclically."""


class ContextWeights(NamedTuple):
    """Factors on the weights, for each leaf of a context's decision tree."""

    leaf_indices: NDArray[np.uint8]  # (n_songs,)
    numeric_factors: FloatArray  # (n_leaves, n_numeric)
    tag_slots: NDArray[np.uint8]  # (n_tags,), the column of `tag_factors`
    tag_factors: FloatArray  # (n_leaves, n_slots)


class QueryWeights(NamedTuple):
    """Scratch buffers for the normalized weights of one song. `tags` is all zeros between uses."""

    numeric: FloatArray  # (n_numeric,)
    tags: FloatArray  # (n_tags,)
    embedding: FloatArray  # (1,)


class SwarmState(NamedTuple):
    particles: ParticleArray  # (n_songs,)
    grid_cells: Int32Array  # (grid_size, grid_size), the head of each cell's linked list
    neighbor_indices: Int32Array  # (n_songs, NEIGHBOR_COUNT)
    neighbor_similarities: FloatArray  # the same shape; descending in each row, -1 in an empty slot
    rng_state: NDArray[np.uint64]  # (1,)
