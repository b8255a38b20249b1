"""The scaled and weighted features of every song in a library."""

import re
from collections import Counter

import numpy as np

from patsd.engine.arrays import FloatArray, IndexArray
from patsd.engine.features import scaling
from patsd.engine.features.embedding import UNIT_LEVEL, reduce_embeddings
from patsd.engine.features.tag_encoder import GENRE_FAMILY, TagEncoder
from patsd.library import Library
from patsd.library.grouping.albums import get_album_hashes
from patsd.library.grouping.artists import get_artist_ids

VARIANCE_PRIOR_SONG_COUNT = 20
MAX_NUMERIC_TO_TAG_RATIO = 10
"""Upper bound on the total weight of the numeric features, in categorical attributes."""
UNANALYSED_MAX_VALUES_PER_SONG, UNANALYSED_TAG_WEIGHT = 2.5, 4.0
"""Before audio analysis the only numeric features are year and duration, which must not outweigh the genre."""
ATTRIBUTE_WEIGHTS = {"genre": 0.7, GENRE_FAMILY: 0.7, "predicted_tags": 1.0, "key": 0.2, "mode": 0.5}
"""Relative to other categorical attributes."""
MIN_COMPARABLE_RATIO = 0.8


class FeatureMatrix:
    """Read-only after construction.

    `quantized_values` and `known_mask` have shape (n_songs, n_numeric), and their `artist_` counterparts
    (n_artists, n_numeric). Values are in 1 / `LEVELS_PER_STD` standard deviations. A missing value is imputed with
    the artist's mean, or else 0. `tag_matrix` has shape (n_songs, n_tags), and `embedding_levels`
    (n_songs, n_components).
    """

    def __init__(self, library: Library) -> None:
        self.library = library
        self.artist_indices, self.album_hashes = get_artist_ids(library), get_album_hashes(library)
        self.artist_song_counts = np.bincount(self.artist_indices)
        self.mean_log_artist_size = float(np.log(self.artist_song_counts) @ self.artist_song_counts / max(len(self), 1))
        self.tag_encoder = encoder = TagEncoder(library)
        self.tag_matrix, self.tag_counts = encoder.matrix, encoder.song_counts
        self.categorical_names, self.tag_attribute_indices = encoder.names, encoder.attribute_indices

        columns = library.numeric_columns.items()
        self.numeric_names = [name for name, column in columns if name[:1] != "_" and scaling.has_variance(column)]
        self.numeric_columns = [library.numeric_columns[name] for name in self.numeric_names]
        self.split_thresholds = [scaling.compute_split_thresholds(column) for column in self.numeric_columns]
        self.known_mask = np.empty((len(library), len(self.numeric_names)), np.bool_)
        self.quantized_values = np.empty(self.known_mask.shape, np.int8)
        self.artist_known_mask = np.empty((len(self.artist_song_counts), len(self.numeric_names)), np.bool_)
        self.artist_quantized_values = np.empty(self.artist_known_mask.shape, np.int8)
        self.between_artist_variance_ratio = np.empty(len(self.numeric_names), np.float32)
        for index, column in enumerate(self.numeric_columns):
            self._fill_column(index, column)
        embeddings, is_embedded = library.get_embeddings()
        self.embedding_levels = reduce_embeddings(embeddings, is_embedded, self.quantized_values, self.artist_indices)
        self.has_embeddings = self.embedding_levels.shape[1] > 0
        self.value_counts = self.known_mask.sum(1, dtype=np.int32) + np.diff(self.tag_matrix.indptr)
        """The number of known numeric values, tags and embedding components, shape (n_songs,)."""
        self.value_counts += is_embedded * np.int32(self.embedding_levels.shape[1])

        # The columns of a numbered family, such as 13 cepstral coefficients, have a total weight of sqrt(size).
        families = [re.sub(r"_?\d+$", "", name) for name in self.numeric_names]
        family_sizes = Counter(families)
        self.numeric_weights: FloatArray = np.array([family_sizes[family] ** -0.5 for family in families], np.float32)
        self.is_unanalysed = bool(np.count_nonzero(self.known_mask) <= UNANALYSED_MAX_VALUES_PER_SONG * len(self))
        min_tag_weight = UNANALYSED_TAG_WEIGHT if self.is_unanalysed else 1.0
        tag_weight = max(min_tag_weight, float(self.numeric_weights.sum()) / MAX_NUMERIC_TO_TAG_RATIO)
        weights = np.array([ATTRIBUTE_WEIGHTS.get(name, 1) * tag_weight for name in encoder.names], np.float32)
        self.tag_weights: FloatArray = weights[encoder.attribute_indices]
        """Shape (n_tags,), on the scale of `numeric_weights`."""
        is_genre = np.array([name in ("genre", GENRE_FAMILY) for name in encoder.names], np.bool_)
        self.is_genre_tag = is_genre[encoder.attribute_indices]

    def __len__(self) -> int:
        return len(self.library)

    def get_vectors(self, song_indices: IndexArray) -> FloatArray:
        """Return weighted numeric features, shape (n, n_numeric). Random pairs have a squared distance of about 2."""
        scales = np.sqrt(self.numeric_weights / max(float(self.numeric_weights.sum()), 1)) / scaling.LEVELS_PER_STD
        return np.asarray(self.quantized_values[song_indices] * scales, np.float32)

    def compute_embedding_cosines(self, rows: IndexArray, columns: IndexArray) -> FloatArray:
        """Return shape (n_rows, n_columns)."""
        left, right = (self.embedding_levels[indices] / np.float32(UNIT_LEVEL) for indices in (rows, columns))
        return np.asarray(left @ right.T)

    def is_comparable(self, other: FeatureMatrix) -> bool:
        """Return whether both have the same numeric features and about as many known values."""
        smaller, larger = sorted(int(features.value_counts.sum()) for features in (self, other))
        return set(self.numeric_names) == set(other.numeric_names) and smaller >= MIN_COMPARABLE_RATIO * larger

    def _fill_column(self, index: int, column: FloatArray) -> None:
        artists, is_known = self.artist_indices, np.isfinite(column)
        levels = scaling.quantize(scaling.standardize_robustly(column))
        artist_means = np.rint(scaling.compute_group_means(levels, artists, is_known))
        is_artist_known, imputed = np.bincount(artists, is_known) > 0, artist_means.take(artists)
        self.known_mask[:, index], self.quantized_values[:, index] = is_known, np.where(is_known, levels, imputed)
        self.artist_known_mask[:, index], self.artist_quantized_values[:, index] = is_artist_known, artist_means
        # The prior shrinks the ratio towards 0.5 when few artists have more than one song.
        variance = float(levels[is_known].var()) + 1
        within_sum = np.square(levels - imputed)[is_known].sum() + VARIANCE_PRIOR_SONG_COUNT * variance / 2
        degrees_of_freedom = is_known.sum() - is_artist_known.sum() + VARIANCE_PRIOR_SONG_COUNT
        self.between_artist_variance_ratio[index] = np.clip(1 - within_sum / degrees_of_freedom / variance, 0.05, 0.95)
