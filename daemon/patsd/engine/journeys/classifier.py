"""Classifies playlists as good or bad with Gaussian Naive Bayes (thesis section 3.4.2)."""

from typing import Any

import numpy as np

from patsd.engine.arrays import FloatArray, IndexArray, get_sorted_union
from patsd.engine.journeys.affinity import compute_tag_lifts
from patsd.engine.journeys.metric_space import MetricSpace
from patsd.engine.journeys.transitions import RUN_LENGTH, compute_run_features, compute_segment_means, split_runs

GOOD_CLASS, RANDOM_CLASS = 0, 1
MAX_RUNS_PER_CLASS = 300
SYNTHETIC_RUN_COUNT = 100
SYNTHETIC_CANDIDATE_COUNT = 8
"""Each song of a synthetic good run is the nearest to its predecessor among this many random songs."""
FOLD_COUNT = 5
PRIOR_RUN_COUNT = 4
MIN_VARIANCE = 0.002
VARIANCE_INFLATION = 2.0
"""For the rated classes, whose training playlists vary less than unseen ones."""


def import_gaussian_nb() -> Any:
    """Import scikit-learn lazily, because it costs almost a second and 60 MB."""
    from sklearn.naive_bayes import GaussianNB

    return GaussianNB


class PlaylistClassifier:
    """Random playlists form a class of their own, so bad examples are optional.

    Bad examples that would be classified as good form a third class. Without good examples, smooth runs are generated.
    """

    def __init__(self, space: MetricSpace, good_playlists: list[IndexArray], bad_playlists: list[IndexArray]) -> None:
        self._space, self._tag_lifts = space, compute_tag_lifts(space, get_sorted_union(*good_playlists))
        rng = np.random.default_rng(0)
        random_runs = list(rng.choice(space.background_indices, (SYNTHETIC_RUN_COUNT, RUN_LENGTH)))
        # Out-of-fold tag lifts prevent a playlist's label from leaking into its features.
        folds = ([p for i, p in enumerate(good_playlists) if i % FOLD_COUNT != fold] for fold in range(FOLD_COUNT))
        fold_lifts = [compute_tag_lifts(space, get_sorted_union(*playlists)) for playlists in folds]
        good_playlists = good_playlists or _generate_smooth_runs(space, rng)
        class_samples = [self._build_samples(playlists, fold_lifts) for playlists in (good_playlists, random_runs)]
        self._model = _fit_model(class_samples)
        if bad_playlists:
            bad_samples = self._build_samples(bad_playlists, fold_lifts)
            if len(false_positives := bad_samples[self._model.predict(bad_samples) == GOOD_CLASS]):
                self._model = _fit_model([*class_samples, false_positives])

    def predict_goodness(self, playlists: list[IndexArray]) -> FloatArray:
        """Return the probability that each playlist is good, averaged over its runs."""
        playlist_runs = [split_runs(playlist) for playlist in playlists]
        all_runs = [run for runs in playlist_runs for run in runs]
        samples = compute_run_features(self._space, all_runs, [self._tag_lifts], np.zeros(len(all_runs), np.intp))
        return compute_segment_means(self._model.predict_proba(samples), list(map(len, playlist_runs)))[:, GOOD_CLASS]

    def _build_samples(self, playlists: list[IndexArray], fold_lifts: list[FloatArray]) -> FloatArray:
        pairs = [(run, index % FOLD_COUNT) for index, playlist in enumerate(playlists) for run in split_runs(playlist)]
        runs, folds = zip(*pairs[:: 1 + len(pairs) // MAX_RUNS_PER_CLASS], strict=True)
        return compute_run_features(self._space, list(runs), fold_lifts, np.array(folds))


def add_variance(samples: FloatArray, variance: float) -> FloatArray:
    """Return two shifted copies of `samples`, with the same mean and `variance` more variance in each feature.

    GaussianNB's `var_smoothing` is relative to the largest variance, so it has no effect on identical samples.
    """
    return np.vstack([samples - variance**0.5, samples + variance**0.5])


def _fit_model(class_samples: list[FloatArray]) -> Any:
    """Fit with uniform priors. A class may have a single sample, so its variance is regularized by augmentation."""
    prior_residuals = class_samples[RANDOM_CLASS] - class_samples[RANDOM_CLASS].mean(0)
    prior_weights = np.full(len(prior_residuals), PRIOR_RUN_COUNT / len(prior_residuals))
    augmented_samples, weights = [], []
    for label, samples in enumerate(class_samples):
        mean, scale = samples.mean(0), 1 if label == RANDOM_CLASS else VARIANCE_INFLATION**0.5
        residuals = add_variance(np.vstack([samples - mean, prior_residuals]), MIN_VARIANCE)
        augmented_samples.append(mean + scale * residuals)
        weights.append(np.tile(np.r_[np.ones(len(samples)), prior_weights], 2))
    labels = np.repeat(np.arange(len(weights)), list(map(len, weights)))
    model = import_gaussian_nb()(priors=np.full(len(weights), 1 / len(weights)))
    return model.fit(np.vstack(augmented_samples), labels, sample_weight=np.concatenate(weights))


def _generate_smooth_runs(space: MetricSpace, rng: np.random.Generator) -> list[IndexArray]:
    embedding, runs = space.embed_songs(space.background_indices), []
    shape = SYNTHETIC_RUN_COUNT, RUN_LENGTH, SYNTHETIC_CANDIDATE_COUNT
    for candidates in rng.integers(len(space.background_indices), size=shape):
        run = candidates[:, 0].copy()
        for i in range(1, RUN_LENGTH):
            distances = embedding.compute_distances(run[i - 1 : i], candidates[i])[0]
            run[i] = candidates[i, np.where(candidates[i] == run[i - 1], np.inf, distances).argmin()]
        runs.append(space.background_indices[run])
    return runs
