"""The covariance function of the Gaussian process. `rows` and `columns` are song or artist indices."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from patsd.engine.arrays import BoolArray, FloatArray, IndexArray, Int8Array
from patsd.engine.features.feature_matrix import FeatureMatrix
from patsd.engine.features.scaling import LEVELS_PER_STD
from patsd.engine.features.sparse_ops import add_dot_products
from patsd.engine.jit import compile_kernel

ARTIST_SIMILARITY_WEIGHT = 1.0
SONG_SIMILARITY_WEIGHT = 0.5
LINEAR_WEIGHT = 0.25
"""The linear term extrapolates: if calm songs are liked, calmer ones score higher."""
SAME_ARTIST_WEIGHT = 0.2
SAME_ALBUM_WEIGHT = 0.35
EMBEDDING_WEIGHT, EMBEDDING_CONCENTRATION = 0.6, 1.5
"""The embedding's term is EMBEDDING_WEIGHT * exp(EMBEDDING_CONCENTRATION * (cosine - 1))."""
EMBEDDING_DISTANCE_WEIGHT = 1.5
"""Of the embedding in `KernelBlock.exponential_similarity`, relative to the song's other features."""
MIN_IMPUTATION_VARIANCE = 0.3
REFERENCE_SAMPLE_SIZE = 500
CHUNK_SIZE = 8192


class FeatureScales(NamedTuple):
    numeric: FloatArray  # (n_numeric,), per quantization level
    tags: FloatArray  # (n_tags,)
    tag_mean: FloatArray  # (n_tags,), after scaling


class FeatureVectors:
    """Centered vectors of numeric features and tags, with norms of about 1. Tags are centered implicitly."""

    def __init__(self, levels: Int8Array, known_mask: BoolArray, tags: sparse.csr_array, scales: FeatureScales) -> None:
        self.quantized_values, self.tag_matrix, self.scales = levels, tags, scales
        self._offsets: FloatArray = tags @ (scales.tags * scales.tag_mean) - scales.tag_mean @ scales.tag_mean / 2
        self.squared_norms: FloatArray = tags.power(2) @ np.square(scales.tags) - 2 * self._offsets
        for start in range(0, len(levels), CHUNK_SIZE):
            squares = np.square(levels[chunk := slice(start, start + CHUNK_SIZE)] / np.float32(LEVELS_PER_STD))
            # A missing value adds its expected squared distance, so that unanalysed songs do not form a cluster.
            squares += ~known_mask[chunk] * np.maximum(1 - squares, MIN_IMPUTATION_VARIANCE)
            self.squared_norms[chunk] += squares @ np.square(scales.numeric * LEVELS_PER_STD)

    def compute_dot_products(self, rows: IndexArray, columns: IndexArray) -> FloatArray:
        """Return shape (n_rows, n_columns)."""
        left, right = (self.quantized_values[indices] * self.scales.numeric for indices in (rows, columns))
        products: FloatArray = left @ right.T
        products -= self._offsets[rows, None]  # centers the tags, which stay sparse
        products -= self._offsets[columns]
        add_dot_products(self.tag_matrix, self.scales.tags, rows, columns, products)
        return products

    def add_squared_distances(self, rows: IndexArray, columns: IndexArray, dots: FloatArray, out: FloatArray) -> None:
        """`dots` is the result of `compute_dot_products`, and `out` has the same shape."""
        rows, columns = np.array(rows, np.intp), np.array(columns, np.intp)  # another dtype or layout would recompile
        _add_distances(rows, columns, self.squared_norms, dots, out)


class KernelBlock(NamedTuple):
    """Both have shape (n_rows, n_columns)."""

    covariance: FloatArray
    exponential_similarity: FloatArray
    """exp(-distance), over the features and embeddings of the songs, and the means of their artists."""


class CovarianceKernel:
    """The sum of exponential kernels (songs, artists, embeddings), a linear kernel, and artist and album terms."""

    def __init__(self, features: FeatureMatrix) -> None:
        self.features, scales = features, _compute_scales(features)
        self.song_vectors = FeatureVectors(features.quantized_values, features.known_mask, features.tag_matrix, scales)
        self._artist_vectors = _build_artist_vectors(features, scales)
        self.reference_indices = np.random.default_rng(0).permutation(len(features))[:REFERENCE_SAMPLE_SIZE].copy()
        """A random sample of the library, for statistics of similarity."""
        self._gram_cache: tuple[list[int], FloatArray] = [], np.zeros((1, 1), np.float32)

    def __call__(self, rows: IndexArray, columns: IndexArray) -> KernelBlock:
        artists, albums = self.features.artist_indices, self.features.album_hashes
        left, inverse = np.unique(artists[rows].astype(np.intp), return_inverse=True)  # many rows share an artist
        right, vectors = artists[columns].astype(np.intp), self._artist_vectors
        distances = np.zeros((len(left), len(right)), np.float32)
        vectors.add_squared_distances(left, right, vectors.compute_dot_products(left, right), distances)
        artist_terms = ARTIST_SIMILARITY_WEIGHT * np.exp(-np.sqrt(distances))
        artist_terms += np.float32(SAME_ARTIST_WEIGHT) * (left[:, None] == right)
        dots, distances = self.song_vectors.compute_dot_products(rows, columns), distances.take(inverse, 0)
        self.song_vectors.add_squared_distances(rows, columns, dots, distances)
        if has_embeddings := self.features.has_embeddings:
            cosine_distances = np.maximum(1 - self.features.compute_embedding_cosines(rows, columns), 0)
            cosine_distances *= rows[:, None] != columns
            distances += 2 * EMBEDDING_DISTANCE_WEIGHT * cosine_distances
            distances *= 2 / (2 + EMBEDDING_DISTANCE_WEIGHT)
        block = KernelBlock(dots, np.exp(-np.sqrt(distances)))
        # A song without an album gets its own index as its album id.
        left, right = (np.where(albums[indices], albums[indices], indices) for indices in (rows, columns))
        _sum_terms(block, artist_terms, inverse, left, right)
        if has_embeddings:
            dots += EMBEDDING_WEIGHT * np.exp(-EMBEDDING_CONCENTRATION * cosine_distances)
        return block

    def compute_feature_cosines(self, rows: IndexArray, columns: IndexArray) -> FloatArray:
        """Return the cosines of the songs' vectors concatenated with their artists', shape (n_rows, n_columns)."""
        left, right = (self.features.artist_indices[indices].astype(np.intp) for indices in (rows, columns))
        songs, artists = self.song_vectors, self._artist_vectors
        dots = songs.compute_dot_products(rows, columns) + artists.compute_dot_products(left, right)
        left_norms, right_norms = (
            np.sqrt(np.maximum(songs.squared_norms[song_indices] + artists.squared_norms[artist_indices], 1e-6))
            for song_indices, artist_indices in ((rows, left), (columns, right))
        )
        return np.asarray(dots / left_norms[:, None] / right_norms, np.float32)

    def compute_gram_matrix(self, song_indices: IndexArray, cached_indices: IndexArray) -> FloatArray:
        """Return the covariance matrix of `song_indices`. The block of `cached_indices` is reused by the next call."""
        if (cache := self._gram_cache)[0] != cached_indices.tolist():
            block = np.pad(self(cached_indices, cached_indices).covariance, (0, 1))
            cache = self._gram_cache = cached_indices.tolist(), block
        slot_by_song = {song_index: slot for slot, song_index in enumerate(cache[0])}
        slots = np.array([slot_by_song.get(song_index, -1) for song_index in song_indices.tolist()], np.intp)
        gram, is_missing = cache[1].take(slots, 0).take(slots, 1), slots < 0
        if is_missing.any():
            gram[:, is_missing] = block = self(song_indices, song_indices[is_missing]).covariance
            gram[is_missing] = block.T
        return gram


@compile_kernel
def _add_distances(rows: IndexArray, columns: IndexArray, norms: FloatArray, dots: FloatArray, out: FloatArray) -> None:
    column_norms = norms[columns]
    for i in range(len(rows)):
        row, row_norm = rows[i], norms[rows[i]]
        for j in range(len(columns)):
            distance = row_norm + column_norms[j] - np.float32(2) * dots[i, j]
            out[i, j] += max(distance, np.float32(0)) * np.float32(row != columns[j])


@compile_kernel
def _sum_terms(
    block: KernelBlock,
    artist_terms: FloatArray,
    row_artists: IndexArray,
    row_albums: IndexArray,
    column_albums: IndexArray,
) -> None:
    """Overwrite `block.covariance`, which holds the dot products on entry."""
    out, similarity = block
    for i in range(out.shape[0]):
        artist, album = row_artists[i], row_albums[i]
        for j in range(out.shape[1]):
            total = np.float32(LINEAR_WEIGHT) * out[i, j] + np.float32(SONG_SIMILARITY_WEIGHT) * similarity[i, j]
            total += artist_terms[artist, j] + np.float32(SAME_ALBUM_WEIGHT) * np.float32(album == column_albums[j])
            out[i, j] = total


def _compute_scales(features: FeatureMatrix) -> FeatureScales:
    """Normalize the total variance to 1. Artist and album tags are left out, because they have their own terms."""
    excluded = [index for index, name in enumerate(features.categorical_names) if name in ("artist", "album")]
    weights = np.sqrt(features.tag_weights) * ~np.isin(features.tag_attribute_indices, excluded)
    tags, count = features.tag_matrix, max(len(features), 1)
    mean = tags.sum(0) * weights / count
    variance = features.numeric_weights.sum() + tags.power(2).sum(0) @ np.square(weights) / count - mean @ mean
    scale = np.float32(max(variance, 0.1) ** -0.5)
    return FeatureScales(np.sqrt(features.numeric_weights) * scale / LEVELS_PER_STD, weights * scale, mean * scale)


def _build_artist_vectors(features: FeatureMatrix, scales: FeatureScales) -> FeatureVectors:
    counts, artists = features.artist_song_counts.astype(np.float32), features.artist_indices
    averaging = sparse.csr_array((1 / counts[artists], (artists, np.arange(len(artists)))), (len(counts), len(artists)))
    # Shrink an artist's mean towards 0 if it has few songs, or if the feature varies mostly within artists.
    evidence = np.outer(counts, ratio := features.between_artist_variance_ratio)
    levels = np.rint(features.artist_quantized_values * (evidence / (evidence + 1 - ratio))).astype(np.int8)
    if len(ratio):
        numeric_scales = scales.numeric * np.sqrt(ratio / np.average(ratio, weights=features.numeric_weights))
        scales = FeatureScales(numeric_scales, scales.tags, scales.tag_mean)
    return FeatureVectors(levels, features.artist_known_mask, averaging @ features.tag_matrix, scales)
