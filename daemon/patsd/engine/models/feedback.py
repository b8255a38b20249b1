"""Feedback signals, and their conversion to weighted training examples."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

import numpy as np

from pats_protocol.errors import BadArgument
from patsd.engine.arrays import (
    BoolArray,
    FloatArray,
    IndexArray,
    Int8Array,
    Int32Array,
    drop_duplicates,
    get_top_indices,
    subsample_evenly,
)
from patsd.library import Library

SignalKind = Literal["liked", "rejected", "chosen", "kept", "skipped", "heard", "played"]
SIGNAL_KINDS: tuple[SignalKind, ...] = get_args(SignalKind)
LIKED, REJECTED, CHOSEN, KEPT, SKIPPED, HEARD, PLAYED, RATED, SEED = range(len(SIGNAL_KINDS) + 2)
"""Codes of `SIGNAL_KINDS`, of the songs of playlists rated good, and of the present seeds."""
SAMPLE_WEIGHT_BY_KIND = np.array([1, 1, 0.01, 0.5, 0.4, 0.25, 0, 0.5], np.float32)
"""Starting a song is not a lasting like. Its weight only lets a context without other feedback start from it again."""
PRECEDENCE_BY_KIND = np.array([0, 0, 3, 1, 1, 2, 4, 1])
"""A recording's example is the latest of its signals with the lowest value."""
MAX_UNATTENDED_WEIGHT = 0.9
"""Upper bound on the total weight of the `heard` signals between two user actions."""
MAX_IMPLICIT_RATIO = 0.25
"""Upper bound on the total weight of implicit likes, relative to that of the verdicts and skips, if there are any."""
MAX_IMPLICIT_SIGNALS = 2000
MAX_STORED_EXAMPLES, MAX_EXAMPLES = 1024, 256
"""Of the stored examples, the models are fitted on those with the highest weight under the present seeds."""
MAX_RATED_EXAMPLES = 64
HALF_LIFE_VERDICTS = 300
NO_SEED = -1


class Signal(NamedTuple):
    uri: str
    kind: SignalKind
    seed: str | None = None
    """The URI of the seed from which the song was recommended, if it was."""


@dataclass(frozen=True)
class Examples:
    """Training examples, one per song, oldest first. Each array has shape (n_examples,). A verdict has weight 1."""

    song_indices: IndexArray
    kinds: Int8Array
    sample_weight: FloatArray
    seed_indices: IndexArray
    """The seed from which each song was recommended, or `NO_SEED`."""

    @classmethod
    def from_verdicts(cls, song_indices: IndexArray, is_liked: BoolArray) -> Examples:
        kinds = np.where(is_liked, LIKED, REJECTED).astype(np.int8)
        return cls(song_indices, kinds, np.ones(len(kinds), np.float32), np.full(len(kinds), NO_SEED, np.intp))

    @property
    def is_liked(self) -> BoolArray:
        return np.asarray((self.kinds != REJECTED) & (self.kinds != SKIPPED))

    @property
    def is_explicit(self) -> BoolArray:
        return np.asarray((self.kinds <= REJECTED) | (self.kinds == SEED))

    def __len__(self) -> int:
        return len(self.song_indices)

    def __getitem__(self, key: IndexArray | BoolArray | slice) -> Examples:
        return Examples(self.song_indices[key], self.kinds[key], self.sample_weight[key], self.seed_indices[key])

    def scale_weights(self, factors: FloatArray) -> Examples:
        return replace(self, sample_weight=(self.sample_weight * factors).astype(np.float32))

    def select_top(self, limit: int) -> Examples:
        """Return at most `limit` examples, by weight and recency, in their original order."""
        age_verdicts = np.cumsum(self.sample_weight[::-1])[::-1] - self.sample_weight
        return self[np.sort(get_top_indices(np.log2(self.sample_weight) - age_verdicts / HALF_LIFE_VERDICTS, limit))]

    def append_seeds(self, seeds: IndexArray) -> Examples:
        """Return a copy in which `seeds` are the newest examples, each with the weight of a like."""
        others, count = self[~np.isin(self.song_indices, seeds)], len(seeds)
        added = Examples(seeds, np.full(count, SEED, np.int8), np.ones(count, np.float32), seeds)
        return Examples(*map(np.append, vars(others).values(), vars(added).values(), strict=True))


class TrainingSet(NamedTuple):
    examples: Examples
    rejected_indices: IndexArray
    recent_indices: IndexArray
    """Songs that were played or judged, newest first."""
    last_chosen_index: int | None


def interleave_signals(signals: Sequence[Signal]) -> list[Signal]:
    """Interleave the kinds of simultaneous `signals` evenly. Runs of one kind would be detected as a change point."""
    groups = [[signal for signal in signals if signal.kind == kind] for kind in reversed(SIGNAL_KINDS)]
    keyed = [((index + 0.5) / len(group), signal) for group in groups for index, signal in enumerate(group)]
    return [signal for _, signal in sorted(keyed, key=lambda pair: pair[0])]


def build_verdict_signals(liked: Sequence[str], rejected: Sequence[str]) -> list[Signal]:
    return interleave_signals([Signal(uri, "liked") for uri in liked] + [Signal(uri, "rejected") for uri in rejected])


class SignalLog:
    """The signals of one context, oldest first, at nine bytes each."""

    def __init__(self, library: Library) -> None:
        self._index, self._kinds = library.index, array("b")
        self._song_indices, self._seed_indices = array("i"), array("i")

    def append_signals(self, signals: Iterable[Signal]) -> None:
        """Ignore URIs that are not in the library."""
        known = [signal for signal in signals if signal.uri in self._index]
        if invalid := {signal.kind for signal in known}.difference(SIGNAL_KINDS):
            raise BadArgument(f"signal kind must be one of {', '.join(SIGNAL_KINDS)}, not {invalid.pop()!r}")
        self._song_indices.extend([self._index[signal.uri] for signal in known])
        self._kinds.extend([SIGNAL_KINDS.index(signal.kind) for signal in known])
        self._seed_indices.extend([self._index.get(signal.seed or "", NO_SEED) for signal in known])

    def build_training_set(self, rated_indices: IndexArray, recording_ids: Int32Array) -> TrainingSet:
        """A sample of `rated_indices`, the songs of playlists rated good, counts as the oldest signals.

        Songs with equal `recording_ids`, shape (n_songs,), share one example.
        """
        kinds = np.array(self._kinds)
        is_used = kinds <= REJECTED
        is_used[np.flatnonzero(~is_used)[-MAX_IMPLICIT_SIGNALS:]] = True
        indices, seeds = (
            np.array(column)[is_used].astype(np.intp) for column in (self._song_indices, self._seed_indices)
        )
        recent, rated = drop_duplicates(indices[::-1]), subsample_evenly(rated_indices, MAX_RATED_EXAMPLES)
        indices, seeds = np.append(rated, indices), np.append(np.full(len(rated), NO_SEED), seeds)
        kinds = np.append(np.full(len(rated), RATED, np.int8), kinds[is_used])
        examples = Examples(indices, kinds, _compute_sample_weights(kinds), seeds)[
            _find_effective_signals(recording_ids[indices], kinds)
        ]
        rejected, chosen = examples.song_indices[examples.kinds == REJECTED], indices[kinds == CHOSEN].tolist()
        return TrainingSet(
            _limit_implicit_likes(examples).select_top(MAX_STORED_EXAMPLES),
            rejected,
            recent,
            chosen[-1] if chosen else None,
        )


def _compute_sample_weights(kinds: Int8Array) -> FloatArray:
    weights: FloatArray = SAMPLE_WEIGHT_BY_KIND[kinds]
    is_heard = kinds == HEARD
    run_ids = np.cumsum(kinds < HEARD)[is_heard]
    weights[is_heard] = np.minimum(SAMPLE_WEIGHT_BY_KIND[HEARD], MAX_UNATTENDED_WEIGHT / np.bincount(run_ids)[run_ids])
    return weights


def _find_effective_signals(recording_ids: Int32Array, kinds: Int8Array) -> IndexArray:
    """Return the index of the signal that becomes each recording's example, in ascending order."""
    order = np.flatnonzero(kinds != PLAYED)[::-1]
    order = order[np.argsort(PRECEDENCE_BY_KIND[kinds[order]], kind="stable")]
    return np.sort(order[np.unique(recording_ids[order], return_index=True)[1]])


def _limit_implicit_likes(examples: Examples) -> Examples:
    is_implicit, weights = np.isin(examples.kinds, (KEPT, HEARD)), examples.sample_weight
    limit = MAX_IMPLICIT_RATIO * weights[examples.is_explicit | ~examples.is_liked].sum()
    if not examples.is_explicit.any() or (total := weights[is_implicit].sum()) <= limit:
        return examples
    return examples.scale_weights(np.where(is_implicit, limit / total, 1))
