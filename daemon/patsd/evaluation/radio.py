"""A long radio session in one context, followed by a change of preference."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct, field

from patsd.engine import Curator, Signal
from patsd.engine.selection.diversity import LOOKBACK_SONG_COUNT
from patsd.evaluation.estimate import Estimate
from patsd.evaluation.listeners import Listener, Suite

SESSION_LENGTH, WINDOW_SIZE = 500, 100
ADAPTATION_VERDICT_COUNT = 30


class RadioSession:
    """Each song receives a verdict before the next is selected."""

    def __init__(self, curator: Curator, context: str, seed: str) -> None:
        self._curator, self._context, self.played_uris = curator, context, [seed]
        curator.add_signals(context, [Signal(seed, "chosen")])

    def play_songs(self, fits: frozenset[str], count: int) -> list[bool]:
        """Return whether each song is in `fits`. Fewer than `count` are played if the library is exhausted."""
        start = len(self.played_uris)
        for _ in range(count):
            recent_uris = self.played_uris[-LOOKBACK_SONG_COUNT:]
            for song in self._curator.select_next_songs(self.played_uris[:1], self._context, recent_uris, 1):
                self.played_uris.append(song.uri)
                signal = Signal(song.uri, "liked" if song.uri in fits else "rejected")
                self._curator.add_signals(self._context, [signal])
        return [uri in fits for uri in self.played_uris[start:]]

    def get_min_repeat_gap(self) -> int | None:
        last_positions: dict[str, int] = {}
        gaps = []
        for position, uri in enumerate(self.played_uris):
            gaps += [position - last_positions[uri]] if uri in last_positions else []
            last_positions[uri] = position
        return min(gaps, default=None)

    def get_max_artist_fraction(self) -> float:
        song_indices = [self._curator.library.index[uri] for uri in self.played_uris]
        return int(np.bincount(self._curator.features.artist_indices[song_indices]).max()) / len(song_indices)


class RadioMetrics(Struct, frozen=True):
    """Each Estimate is a precision. The gap and the artist fraction are the worst of any session."""

    first_window: Estimate = field(name="first")
    last_window: Estimate = field(name="last")
    min_repeat_gap: int | None = field(name="nearest_repeat")
    max_artist_fraction: float = field(name="artist_share")
    before_change: Estimate = field(name="unchanged")
    """Of the last window, for the second listener."""
    after_change: Estimate = field(name="followed")
    """After ADAPTATION_VERDICT_COUNT verdicts of the second listener, over as many songs."""
    new_context: Estimate = field(name="afresh")
    """As `after_change`, but in a new context with the second listener's seed."""


def evaluate_radio(suites: Sequence[Suite]) -> RadioMetrics:
    """Run one session per listener, then continue it without a new seed for the least similar listener."""
    precisions, repeat_gaps, artist_fractions = [], [], []
    for library, listeners in suites:
        curator = Curator(library)
        curator.settle()
        for index, listener in enumerate(listeners):
            session = RadioSession(curator, f"listener {index}", listener.get_seed(0))
            labels = session.play_songs(listener.fits, SESSION_LENGTH)
            repeat_gaps.append(session.get_min_repeat_gap())
            artist_fractions.append(session.get_max_artist_fraction())
            other = _find_least_similar(listener, listeners, library.uris)
            windows = [labels[:WINDOW_SIZE], labels[-WINDOW_SIZE:]]
            windows.append([uri in other.fits for uri in session.played_uris[-WINDOW_SIZE:]])
            for next_session in (session, RadioSession(curator, f"after listener {index}", other.get_seed(0))):
                labels = next_session.play_songs(other.fits, 2 * ADAPTATION_VERDICT_COUNT)
                windows.append(labels[ADAPTATION_VERDICT_COUNT:])
            precisions.append([sum(window) / max(len(window), 1) for window in windows])
    first, last, *others = map(Estimate.from_samples, np.transpose(precisions))
    return RadioMetrics(first, last, min(filter(None, repeat_gaps), default=None), max(artist_fractions), *others)


def _find_least_similar(listener: Listener, listeners: list[Listener], uris: list[str]) -> Listener:
    others = [other for other in listeners if other is not listener]
    complement = Listener("complement", frozenset(uris) - listener.fits)
    return min(others, key=lambda other: len(other.fits & listener.fits), default=complement)
