"""How well one song goes with another, regardless of any context: by sound, genre and the other features."""

import numpy as np

from patsd.engine.arrays import FloatArray, IndexArray
from patsd.engine.features.sparse_ops import add_dot_products
from patsd.engine.models.covariance import CovarianceKernel

GENRE_WEIGHT = 1.2
"""Shared equally by the genre and its family. The cosine of the embeddings has weight 1."""
FEATURE_WEIGHT, FEATURE_WEIGHT_WITHOUT_EMBEDDINGS = 0.3, 1.3
HUB_SAMPLE_SIZE, HUB_NEIGHBOR_COUNT = 150, 10


class StyleSimilarity:
    """A weighted sum of cosines. Unlike distances, cosines do not make average songs similar to every song."""

    def __init__(self, kernel: CovarianceKernel) -> None:
        self.kernel, self.features, self.reference_indices = kernel, kernel.features, kernel.reference_indices
        self._genre_scales = self.features.is_genre_tag * np.float32(0.5**0.5)
        self._has_genre = self.features.tag_matrix @ self._genre_scales > 0

    def __call__(self, rows: IndexArray, columns: IndexArray) -> FloatArray:
        """Return shape (n_rows, n_columns)."""
        features = self.features
        cosines = self.kernel.compute_feature_cosines(rows, columns)
        if features.has_embeddings:
            cosines = FEATURE_WEIGHT * cosines + features.compute_embedding_cosines(rows, columns)
        else:
            cosines *= FEATURE_WEIGHT_WITHOUT_EMBEDDINGS
        genre_cosines = np.zeros_like(cosines)
        add_dot_products(features.tag_matrix, self._genre_scales, rows, columns, genre_cosines)
        # Where a genre is missing, the sound estimates the match, so that untagged songs compete with tagged ones.
        is_known = self._has_genre[rows, None] & self._has_genre[columns]
        return np.asarray(cosines + GENRE_WEIGHT * np.where(is_known, genre_cosines, np.clip(cosines, 0, 1)))

    def compute_densities(self, song_indices: IndexArray) -> FloatArray:
        """Return each song's mean similarity to its nearest songs by other artists, within a sample of the library."""
        reference, artists = self.reference_indices[:HUB_SAMPLE_SIZE], self.features.artist_indices
        similarity = self(song_indices, reference) * (artists[song_indices, None] != artists[reference])
        return np.asarray(np.sort(similarity, axis=1)[:, -HUB_NEIGHBOR_COUNT:].mean(1))
