"""The PATS paper's experiment (section 3): four playlists from one seed, with feedback after each."""

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple, Protocol

import numpy as np
from msgspec import Struct

from patsd.engine import AblationConfig, Curator, Signal, SignalKind
from patsd.evaluation.estimate import Estimate
from patsd.evaluation.listeners import Listener, Suite
from patsd.library import Library, Song

PLAYLIST_COUNT, PLAYLIST_LENGTH = 4, 11


class Recommender(Protocol):
    def playlist(self, seed: str, /, context: str, length: int) -> list[Song]: ...

    def add_signals(self, context: str, signals: Iterable[Signal]) -> None: ...


class RandomRecommender:
    """The paper's baseline: sampling without replacement within each context."""

    def __init__(self, library: Library, random_seed: int) -> None:
        self._library, self._rng = library, np.random.default_rng(random_seed)
        self._permutations: dict[str, Iterator[int]] = {}

    def playlist(self, seed: str, /, context: str, length: int) -> list[Song]:
        if context not in self._permutations:
            indices = self._rng.permutation(len(self._library))
            self._permutations[context] = iter(indices[indices != self._library.get_song_index(seed)])
        permutation = self._permutations[context]
        return [self._library[seed], *(self._library.get_song(next(permutation)) for _ in range(length - 1))]

    def add_signals(self, context: str, signals: Iterable[Signal]) -> None:
        """The baseline ignores feedback."""


class Variant(NamedTuple):
    ablation: AblationConfig | None = AblationConfig()
    """None selects RandomRecommender."""
    positive_signal: SignalKind = "liked"
    negative_signal: SignalKind = "rejected"
    flipped_label_count: int = 0
    """Per playlist."""

    @property
    def has_degraded_feedback(self) -> bool:
        return self != Variant(self.ablation)


VARIANTS = {
    "random": Variant(ablation=None),
    "patsd": Variant(),
    "no swarm": Variant(AblationConfig(use_swarm=False)),
    "no rules": Variant(AblationConfig(use_rules=False)),
    "no taste": Variant(AblationConfig(use_gaussian_process=False)),
    "1 in 10 wrong": Variant(flipped_label_count=1),
    "only rejects": Variant(positive_signal="heard"),
    "only skips": Variant(positive_signal="heard", negative_signal="skipped"),
}


class PlaylistMetrics(Struct, frozen=True):
    precision: list[Estimate]
    """Per playlist: the fraction of its songs that fit, excluding the seed."""
    coverage: list[Estimate]
    """Per playlist: the cumulative number of distinct songs that fit."""
    loss: Estimate
    """The paired difference in final coverage: the "patsd" variant minus this one."""


def compare_variants(
    suites: Sequence[Suite], trial_count: int, names: Iterable[str] = VARIANTS
) -> dict[str, PlaylistMetrics]:
    samples: dict[str, list[list[tuple[float, int]]]] = {name: [] for name in names}
    for (library, listeners), trial_index in product(suites, range(trial_count)):
        recommenders: dict[AblationConfig | None, Recommender] = {}  # per trial, so that trials are independent
        for name, (index, listener) in product(samples, enumerate(listeners)):
            variant = VARIANTS[name]
            if variant.ablation not in recommenders:
                recommenders[variant.ablation] = _create_recommender(library, trial_index, variant.ablation)
            recommender = recommenders[variant.ablation]
            samples[name].append(list(_run_trial(variant, recommender, f"{name} {index}", listener, trial_index)))
    results = {name: np.transpose(trials) for name, trials in samples.items()}  # shape (2, n_playlists, n_trials)
    return {
        name: PlaylistMetrics(
            precision=list(map(Estimate.from_samples, precisions)),
            coverage=list(map(Estimate.from_samples, coverages)),
            loss=Estimate.from_samples(results["patsd"][1, -1] - coverages[-1]),
        )
        for name, (precisions, coverages) in results.items()
    }


def _create_recommender(library: Library, random_seed: int, ablation: AblationConfig | None) -> Recommender:
    if ablation is None:
        return RandomRecommender(library, random_seed)
    curator = Curator(library, random_seed, ablation)
    if ablation.use_swarm:
        curator.settle()
    return curator


def _run_trial(
    variant: Variant, recommender: Recommender, context: str, listener: Listener, trial_index: int
) -> Iterator[tuple[float, int]]:
    """Yield the precision and the coverage after each playlist."""
    seed, covered_uris = listener.get_seed(trial_index), set[str]()
    rng, signal_kinds = random.Random(seed), (variant.negative_signal, variant.positive_signal)
    for _ in range(PLAYLIST_COUNT):
        uris = [song.uri for song in recommender.playlist(seed, context=context, length=PLAYLIST_LENGTH)[1:]]
        relevant_uris = listener.fits.intersection(uris)
        positive_uris = relevant_uris ^ set(rng.sample(uris, variant.flipped_label_count))
        recommender.add_signals(context, [Signal(uri, signal_kinds[uri in positive_uris]) for uri in uris])
        covered_uris.update(relevant_uris)
        yield len(relevant_uris) / (PLAYLIST_LENGTH - 1), len(covered_uris)
