"""One context's rated playlists, and the models fitted to them."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from patsd.engine.arrays import NO_INDICES, BoolArray, FloatArray, IndexArray, drop_duplicates
from patsd.engine.journeys.affinity import Affinity
from patsd.engine.journeys.classifier import PlaylistClassifier
from patsd.engine.journeys.metric_space import MetricSpace
from patsd.engine.journeys.transitions import compute_mean_differences, split_runs

MAX_WEIGHT_EXPONENT = 0.25
PRIOR_SONG_COUNT = 50
"""With this many songs in good playlists, the exponent of `weight_factors` is half of MAX_WEIGHT_EXPONENT."""


class Rating(NamedTuple):
    uris: Sequence[str]
    good: bool


class Ratings:
    """Immutable. Models are fitted lazily."""

    def __init__(self, space: MetricSpace, labels: dict[tuple[int, ...], bool] | None = None) -> None:
        self._space, self._labels = space, labels or {}

    def __len__(self) -> int:
        return len(self._labels)

    def with_ratings(self, ratings: Iterable[Rating]) -> Ratings:
        """A new rating replaces a previous one of the same playlist. URIs that are not in the library are ignored."""
        index, labels = self._space.features.library.index, dict(self._labels)
        for uris, is_good in ratings:
            song_indices = tuple(index[uri] for uri in uris if uri in index)
            if len(song_indices) > 1:
                labels.pop(song_indices, None)
                labels[song_indices] = is_good
        return Ratings(self._space, labels)

    def precompute_models(self) -> None:
        """Fill every cache that a journey needs. Safe to call from any thread."""
        self._space.precompute_arrays()
        if self._labels:
            self.affinity.precompute_models()
            _ = self.weight_factors, self.classifier

    @cached_property
    def positive_indices(self) -> IndexArray:
        """The songs of good playlists. Bad playlists yield no negative examples: only their order may be bad."""
        return drop_duplicates(np.concatenate([NO_INDICES, *self._get_playlists(is_good=True)]))

    @cached_property
    def positive_mask(self) -> BoolArray:
        return np.bincount(self.positive_indices, minlength=len(self._space.features)) > 0

    @cached_property
    def affinity(self) -> Affinity:
        return Affinity(self._space, self.positive_indices)

    @cached_property
    def weight_factors(self) -> FloatArray:
        """Per numeric feature; above 1 for features that change little between adjacent songs of good playlists."""
        space = self._space
        runs = [run for playlist in self._get_playlists(is_good=True) for run in split_runs(playlist)]
        if not runs or not space.features.numeric_names:
            return np.ones_like(space.features.numeric_weights)
        background_differences = compute_mean_differences(space.get_z_scores, [space.background_indices]).mean(0)
        ratios = background_differences / compute_mean_differences(space.get_z_scores, runs).mean(0)
        song_count = sum(map(len, runs))
        factors = ratios ** (MAX_WEIGHT_EXPONENT * song_count / (song_count + PRIOR_SONG_COUNT))
        return np.asarray(factors / factors.mean(), np.float32)

    @cached_property
    def classifier(self) -> PlaylistClassifier:
        return PlaylistClassifier(self._space, self._get_playlists(is_good=True), self._get_playlists(is_good=False))

    def _get_playlists(self, is_good: bool) -> list[IndexArray]:
        return [np.array(song_indices, np.intp) for song_indices, label in self._labels.items() if label == is_good]
