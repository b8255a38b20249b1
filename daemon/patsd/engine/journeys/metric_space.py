"""The distance between songs that journeys minimize."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from patsd.engine.arrays import FloatArray, IndexArray, get_top_indices
from patsd.engine.features.embedding import UNIT_LEVEL
from patsd.engine.features.scaling import compute_group_means, quantize, standardize
from patsd.engine.features.tag_encoder import GENRE_FAMILY
from patsd.engine.models.covariance import CovarianceKernel

Z_SCORE_LEVELS_PER_STD = 16
"""Int8 then spans 8 standard deviations each way. Unlike in FeatureMatrix, outliers are kept: they are audible."""
RANK_LEVELS_PER_STD = 73
"""The standard deviation of ranks that are uniform on [-127, 127]."""
ARTIST_SHRINKAGE = 0.7
SOUND_WEIGHT_FRACTION = 1.5
"""The weight of the pretrained audio embedding, relative to the total weight of the numeric features."""
GENRE_WEIGHT_FRACTION = 0.25
"""The weight of the genre and its family together, relative to that of the numeric features and the sound."""
CATEGORICAL_WEIGHT = 0.5
IGNORED_ATTRIBUTES = ("artist", "album")
MAX_EMBEDDING_TAGS = 64
BACKGROUND_SAMPLE_SIZE, CALIBRATION_SAMPLE_SIZE = 2000, 300
NEIGHBOR_QUANTILE = 0.01
CHUNK_SIZE = 4096
DEFAULT_DURATION_S = 240.0


class Embedding(NamedTuple):
    vectors: FloatArray
    """Shape (n_songs, n_dimensions)."""
    squared_norms: FloatArray
    """Shape (n_songs,). Includes the contribution of missing values and of tags that `vectors` omits."""

    def compute_distances(self, source_rows: IndexArray, target_rows: IndexArray) -> FloatArray:
        products = self.vectors[source_rows] @ self.vectors[target_rows].T
        return np.asarray(self.squared_norms[source_rows, None] + self.squared_norms[target_rows] - 2 * products)


class MetricSpace:
    """A weighted squared Euclidean distance, calibrated so that near neighbours are 0 apart and random pairs 1.

    A missing value contributes the expected distance of a random pair.
    """

    def __init__(self, kernel: CovarianceKernel) -> None:
        self.kernel, self.features = kernel, kernel.features
        numeric_weight = max(float(self.features.numeric_weights.sum()), 1.0)
        self._sound_weight = SOUND_WEIGHT_FRACTION * numeric_weight * self.features.has_embeddings
        artists, song_count = self.features.artist_indices, len(self.features)
        self._z_score_levels, self._rank_levels = np.zeros((2, song_count, len(self.features.numeric_names)), np.int8)
        for index, column in enumerate(self.features.numeric_columns):
            known_mask = np.isfinite(column)
            levels = self._z_score_levels[:, index] = quantize(standardize(column), Z_SCORE_LEVELS_PER_STD)
            bins = levels.astype(np.intp) + 128
            frequencies = np.bincount(bins, known_mask) / known_mask.sum()
            ranks = (254 * (np.cumsum(frequencies) - frequencies / 2) - 127)[bins]
            artist_means = compute_group_means(ranks, artists, known_mask)[artists]
            shrunk_ranks = np.where(known_mask, ranks + ARTIST_SHRINKAGE * (artist_means - ranks), artist_means)
            self._rank_levels[:, index] = np.rint(shrunk_ranks)

    def precompute_arrays(self) -> None:
        """Fill every cache. Safe to call from any thread."""
        _ = self.genre_ids, self.durations_s, self.energy_z_scores, self._calibration, self._squared_norms

    def get_z_scores(self, song_indices: IndexArray | slice) -> FloatArray:
        """Return shape (n_songs, n_numeric_features), with 0 for missing values."""
        return np.asarray(self._z_score_levels[song_indices] * np.float32(1 / Z_SCORE_LEVELS_PER_STD))

    def get_ranks(self, song_indices: IndexArray | slice) -> FloatArray:
        """Return standardized library ranks, shrunk towards the artist's mean; shape as for `get_z_scores`."""
        return np.asarray(self._rank_levels[song_indices] * np.float32(1 / RANK_LEVELS_PER_STD))

    def get_sound_vectors(self, song_indices: IndexArray | slice) -> FloatArray:
        """Return the audio embeddings as unit vectors, with no columns if the library has none."""
        return np.asarray(self.features.embedding_levels[song_indices] * np.float32(1 / UNIT_LEVEL))

    def embed_songs(self, song_indices: IndexArray, weight_factors: FloatArray | float = 1.0) -> Embedding:
        """`weight_factors` multiplies the weight of each numeric feature."""
        offset, scale = self._calibration
        vectors, squared_norms = self._embed_uncalibrated(song_indices, weight_factors)
        return Embedding(vectors / np.float32(scale**0.5), (squared_norms - offset / 2) / scale)

    def compute_library_distances(self, song_indices: IndexArray) -> FloatArray:
        """Return shape (len(song_indices), n_library_songs)."""
        (offset, scale), tags, norms = self._calibration, self.features.tag_matrix, self._squared_norms
        # The quantization steps are folded into the queries, which saves a pass over the library.
        queries = (self.get_z_scores(song_indices) * self.features.numeric_weights / Z_SCORE_LEVELS_PER_STD).T
        sounds = (self.get_sound_vectors(song_indices) * (self._sound_weight / UNIT_LEVEL)).T
        levels, sound_levels = self._z_score_levels, self.features.embedding_levels
        products = np.concatenate(
            [levels[rows] @ queries + sound_levels[rows] @ sounds for rows in self.iter_chunks()]
        ).T
        products = products + np.array([tags @ row for row in tags[song_indices].toarray() * self._tag_weights])
        return np.asarray((norms[song_indices, None] - offset + norms - 2 * products) / scale, np.float32)

    def iter_chunks(self) -> Iterator[slice]:
        """Partition the library into at least one slice whose float32 features fit in the CPU cache."""
        return (slice(start, start + CHUNK_SIZE) for start in range(0, len(self.features) or 1, CHUNK_SIZE))

    @cached_property
    def energy_z_scores(self) -> FloatArray:
        """NaN for a song that has not been analysed."""
        if "energy" not in self.features.numeric_names:
            return np.full(len(self.features), np.nan, np.float32)
        return standardize(self.features.library.get_numeric_column("energy")).astype(np.float32)

    @cached_property
    def genre_ids(self) -> IndexArray:
        """Equal for songs with equal sets of genres, and -1 for a song without a genre."""
        column = self.features.library.get_categorical_column("genre")
        # A sum of large random integers is an order-independent hash of the set.
        hashes = np.random.default_rng(0).integers(2**44, size=len(column.values))
        sums = np.bincount(column.get_row_indices(), hashes[column.codes], len(self.features))
        return np.where(column.get_known_mask(), sums, -1).astype(np.intp)

    @cached_property
    def durations_s(self) -> FloatArray:
        """Missing durations are imputed with the median."""
        values = self.features.library.get_numeric_column("duration")
        is_valid = np.isfinite(values) & (values > 0)
        median_s = np.median(values[is_valid]) if is_valid.any() else DEFAULT_DURATION_S
        return np.where(is_valid, values, median_s).astype(np.float32)

    @cached_property
    def background_indices(self) -> IndexArray:
        """A uniform sample of the library, in random order."""
        return np.random.default_rng(0).permutation(len(self.features))[:BACKGROUND_SAMPLE_SIZE].copy()

    @cached_property
    def _categorical_weights(self) -> FloatArray:
        genre_weight = max(2.0, GENRE_WEIGHT_FRACTION * (self.features.numeric_weights.sum() + self._sound_weight))
        overrides = dict.fromkeys(IGNORED_ATTRIBUTES, 0.0) | dict.fromkeys(("genre", GENRE_FAMILY), genre_weight / 2)
        return np.array([overrides.get(name, CATEGORICAL_WEIGHT) for name in self.features.categorical_names], "f4")

    @cached_property
    def _tag_weights(self) -> FloatArray:
        return self._categorical_weights[self.features.tag_attribute_indices]

    @cached_property
    def _squared_norms(self) -> FloatArray:
        weights = self.features.numeric_weights
        return np.concatenate([self._compute_squared_norms(chunk, weights) for chunk in self.iter_chunks()])

    @cached_property
    def _calibration(self) -> tuple[float, float]:
        """The uncalibrated distance of near neighbours, and the mean distance of random pairs minus that."""
        sample = self.background_indices[:CALIBRATION_SAMPLE_SIZE]
        rows = np.arange(len(sample))
        distances = self._embed_uncalibrated(sample, 1.0).compute_distances(rows, rows)[np.triu_indices(len(rows), 1)]
        if not len(distances):
            return 0.0, 1.0
        offset = float(np.quantile(distances, NEIGHBOR_QUANTILE))
        return offset, max(float(distances.mean()) - offset, 1.0)

    def _compute_squared_norms(self, song_indices: IndexArray | slice, weights: FloatArray) -> FloatArray:
        squares = self.get_z_scores(song_indices) ** 2 + ~self.features.known_mask[song_indices]
        return np.asarray(squares @ weights + self._categorical_weights.sum() + self._sound_weight, np.float32)

    def _embed_uncalibrated(self, song_indices: IndexArray, weight_factors: FloatArray | float) -> Embedding:
        weights, tags = self.features.numeric_weights * weight_factors, self.features.tag_matrix[song_indices]
        tag_totals = np.bincount(tags.indices, minlength=tags.shape[1]) * self._tag_weights
        tag_indices = np.flatnonzero(tag_totals)
        tag_indices = tag_indices[get_top_indices(tag_totals[tag_indices], MAX_EMBEDDING_TAGS)]
        tag_vectors = tags[:, tag_indices].toarray() * np.sqrt(self._tag_weights[tag_indices])
        sounds = self.get_sound_vectors(song_indices) * self._sound_weight**0.5
        vectors = np.hstack([self.get_z_scores(song_indices) * np.sqrt(weights), sounds, tag_vectors], dtype=np.float32)
        return Embedding(vectors, self._compute_squared_norms(song_indices, weights))
