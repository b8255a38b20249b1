"""The thesis's experiment (chapter 4), comparing its classifier and generators with patsd's."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Self

import numpy as np
from msgspec import Struct, field

from patsd.engine import Curator
from patsd.engine.arrays import IndexArray
from patsd.engine.journeys import Rating
from patsd.evaluation import journey_baselines as baselines
from patsd.evaluation.estimate import Estimate
from patsd.evaluation.journey_datasets import FOLD_COUNT, Dataset
from patsd.library import Library

CONTEXT = "experiment"


class ClassifierMetrics(Struct, frozen=True):
    accuracy: float
    precision: float
    recall: float
    confusion: list[list[int]]
    """[[true positives, false negatives], [false positives, true negatives]], where good is positive."""

    @classmethod
    def from_predictions(cls, pairs: list[tuple[bool, bool]]) -> Self:
        """Each pair is (true label, predicted label)."""
        confusion = [[pairs.count((label, predicted)) for predicted in (True, False)] for label in (True, False)]
        (tp, fn), (fp, tn) = confusion
        return cls((tp + tn) / len(pairs), tp / max(tp + fp, 1), tp / (tp + fn), confusion)


class GeneratorMetrics(Struct, frozen=True):
    precision: Estimate = field(name="fit")
    """The fraction of the novel intermediate songs that are known to fit the context."""
    novelty: Estimate = field(name="new")
    """The fraction of the intermediate songs that are in no good training playlist."""
    max_distance: Estimate = field(name="jolt")
    """The largest Euclidean distance between the z-scores of adjacent songs."""
    goodness: Estimate
    cpu_time_ms: Estimate = field(name="ms")


class JourneyResults(Struct, frozen=True):
    classifiers: dict[str, ClassifierMetrics]
    generators: dict[str, GeneratorMetrics]


def compare_methods(
    library: Library, datasets: list[Dataset], trial_count: int, relevant_uris: Mapping[str, Collection[str]]
) -> JourneyResults:
    """`relevant_uris` maps a context to songs that fit it, in addition to those of its good playlists."""
    experiment, predictions, samples = _Experiment(library), defaultdict(list), defaultdict(list)
    for dataset in datasets:
        for name, pair in experiment.cross_validate(dataset):
            predictions[name].append(pair)
        for name, row in experiment.evaluate_generators(dataset, trial_count, relevant_uris.get(dataset.context, ())):
            samples[name].append(row)
    return JourneyResults(
        {name: ClassifierMetrics.from_predictions(pairs) for name, pairs in predictions.items()},
        {name: GeneratorMetrics(*map(Estimate.from_samples, np.transpose(rows))) for name, rows in samples.items()},
    )


class _Experiment:
    """The thesis's methods use only numeric features, so they are skipped for a library without any."""

    def __init__(self, library: Library) -> None:
        self._library, self._curator, self._rng = library, Curator(library), np.random.default_rng(0)
        self._curator.planner.space.precompute_arrays()
        self._z_scores = self._curator.planner.space.get_z_scores(slice(None)).astype(np.float64)

    def cross_validate(self, dataset: Dataset) -> Iterator[tuple[str, tuple[bool, bool]]]:
        """Folds are contiguous, which limits leakage between the runs of one long playlist."""
        for fold in range(FOLD_COUNT):
            good_train, good_test = _split_fold(dataset.good_runs, fold, FOLD_COUNT)
            bad_train, bad_test = _split_fold(dataset.bad_runs, fold, FOLD_COUNT)
            scorer = self._fit_models(good_train, bad_train)
            for is_good, runs in ((True, good_test), (False, bad_test)):
                for run in runs:
                    if scorer:
                        yield "thesis", (is_good, bool(scorer(run[None])[0] > 0.5))
                    yield "patsd", (is_good, self._predict_goodness(run) > 0.5)

    def evaluate_generators(
        self, dataset: Dataset, trial_count: int, relevant_uris: Collection[str]
    ) -> Iterator[tuple[str, list[float]]]:
        """Train on the first half of the runs, and take endpoints from the second."""
        good_train, good_test = _split_fold(dataset.good_runs, 1, 2)
        generators = self._build_generators(self._fit_models(good_train, _split_fold(dataset.bad_runs, 1, 2)[0]))
        training_indices = np.concatenate(good_train)
        relevant_indices = np.concatenate([*good_test, self._get_indices(relevant_uris)])
        self._predict_goodness(good_train[0])  # excludes lazy fitting from the timings
        for run in good_test[:trial_count]:
            for name, generate_playlist in generators.items():
                start_s = time.thread_time()
                playlist = generate_playlist(run)
                cpu_time_ms = 1000 * (time.thread_time() - start_s)
                novel_indices = np.setdiff1d(playlist[1:-1], training_indices)
                precision = np.isin(novel_indices, relevant_indices).sum() / max(len(novel_indices), 1)
                novelty = len(novel_indices) / (len(playlist) - 2)
                max_distance = np.linalg.norm(np.diff(self._z_scores[playlist], axis=0), axis=1).max()
                yield name, [precision, novelty, max_distance, self._predict_goodness(playlist), cpu_time_ms]

    def _build_generators(self, scorer: baselines.Scorer | None) -> dict[str, Callable[[IndexArray], IndexArray]]:
        """Each generator returns a playlist with the endpoints and the length of its argument."""
        library_size, rng = len(self._library), self._rng
        generators = {"shuffle": lambda run: baselines.sample_playlists(run, library_size, 1, rng)[0]}
        if scorer:
            generators["randomised search"] = lambda run: baselines.run_random_search(run, library_size, scorer, rng)
            generators["genetic"] = lambda run: baselines.run_genetic_search(run, library_size, scorer, rng)
        return generators | {"patsd": self._plan_journey}

    def _plan_journey(self, run: IndexArray) -> IndexArray:
        start, *_, end = self._get_uris(run)
        return self._get_indices([song.uri for song in self._curator.journey(start, end, CONTEXT, len(run))])

    def _fit_models(self, good_runs: list[IndexArray], bad_runs: list[IndexArray]) -> baselines.Scorer | None:
        ratings = [Rating(self._get_uris(run), i < len(good_runs)) for i, run in enumerate(good_runs + bad_runs)]
        self._curator.replace_ratings(CONTEXT, ratings)
        return baselines.fit_thesis_scorer(self._z_scores, good_runs, bad_runs) if self._z_scores.size else None

    def _predict_goodness(self, song_indices: IndexArray) -> float:
        return self._curator.goodness(CONTEXT, self._get_uris(song_indices))

    def _get_uris(self, song_indices: IndexArray) -> list[str]:
        return [self._library.uris[index] for index in song_indices]

    def _get_indices(self, uris: Collection[str]) -> IndexArray:
        return np.array([self._library.index[uri] for uri in uris], np.intp)


def _split_fold(runs: list[IndexArray], fold: int, fold_count: int) -> tuple[list[IndexArray], list[IndexArray]]:
    """Return the training runs and the test runs."""
    start, stop = (len(runs) * index // fold_count for index in (fold, fold + 1))
    return runs[:start] + runs[stop:], runs[start:stop]
