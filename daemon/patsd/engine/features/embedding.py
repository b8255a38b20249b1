"""Reduces the pretrained audio embeddings to short unit vectors, and imputes the missing ones."""

import numpy as np
from scipy import sparse

from patsd.engine.arrays import BoolArray, FloatArray, Int8Array, Int32Array, subsample_evenly
from patsd.engine.features.scaling import LEVELS_PER_STD

COMPONENT_COUNT = 32
UNIT_LEVEL = 127
"""The norm of a quantized unit vector."""
MIN_EMBEDDED_SONGS = 8
SAMPLE_SIZE = 4096
RIDGE_PENALTY = 30.0
CHUNK_SIZE = 8192


def reduce_embeddings(
    embeddings: Int8Array | FloatArray, known_mask: BoolArray, numeric_levels: Int8Array, artist_indices: Int32Array
) -> Int8Array:
    """Return the principal components at norm `UNIT_LEVEL`, shape (n_songs, n_components).

    `n_components` is 0 if too few songs have an embedding. A song without one gets a ridge regression on
    `numeric_levels`, shape (n_songs, n_numeric), plus its artist's mean residual. The estimate also has unit norm, so
    that a partly embedded library does not favor the embedded songs.
    """
    sample = subsample_evenly(np.flatnonzero(known_mask), SAMPLE_SIZE)
    if len(sample) < MIN_EMBEDDED_SONGS:
        return np.zeros((len(known_mask), 0), np.int8)
    mean = (rows := embeddings[sample].astype(np.float32)).mean(0)
    components = np.linalg.eigh((rows - mean).T @ (rows - mean)).eigenvectors[:, -COMPONENT_COUNT:].copy()
    chunks = [slice(start, start + CHUNK_SIZE) for start in range(0, len(known_mask), CHUNK_SIZE)]
    vectors = np.concatenate([(embeddings[chunk] - mean) @ components for chunk in chunks])
    if not known_mask.all():
        inputs = numeric_levels[sample] / np.float32(LEVELS_PER_STD)
        gram = inputs.T @ inputs + RIDGE_PENALTY * np.eye(inputs.shape[1], dtype=np.float32)
        # The first songs to be embedded may be unrepresentative, so the origin moves to the library's predicted mean.
        input_mean = inputs.mean(0)
        gram -= len(sample) * np.outer(input_mean, input_mean)
        coefficients = np.linalg.solve(gram, inputs.T @ vectors[sample])
        vectors += input_mean @ coefficients
        estimates = np.concatenate([numeric_levels[chunk] @ (coefficients / LEVELS_PER_STD) for chunk in chunks])
        known = np.flatnonzero(known_mask)
        artists, shape = artist_indices[known], (artist_indices.max() + 1, len(known))
        weights = 1 / (np.bincount(artists)[artists] + 1).astype(np.float32)
        averaging = sparse.csr_array((weights, (artists, np.arange(len(known)))), shape)
        residuals = averaging @ (vectors[known] - estimates[known])
        vectors[~known_mask] = estimates[~known_mask] + residuals[artist_indices[~known_mask]]
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return np.asarray(np.rint(vectors * (UNIT_LEVEL / np.maximum(norms, 1e-6))), np.int8)
