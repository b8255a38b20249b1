"""The diversity rules, as soft constraints that are relaxed in a fixed order when they cannot all be met."""

from typing import NamedTuple

import numpy as np

from patsd.engine.arrays import BoolArray, FloatArray, IndexArray, Int32Array
from patsd.engine.models.style_similarity import StyleSimilarity
from patsd.library.grouping.versions import get_version_hashes
from patsd.library.grouping.works import group_movements

LOOKBACK_SONG_COUNT = 24
MAX_SONGS_PER_ARTIST, ARTIST_WINDOW_SIZE = 2, 11
"""The movements of a work count as one song."""
SHORTLIST_FACTOR = 12
"""The first attempt uses this many candidates per requested song, which is faster and usually sufficient."""
RANK_COST = 0.25
"""In units of style similarity. It makes the best songs play early."""
MAX_FREE_LOUDNESS_STEP_DB, RANKS_PER_DB, MAX_RANK_SHIFT = 3.0, 3.0, 20
"""With `smooth_loudness`, the excess of a step in loudness lowers a song's rank, within the best candidates."""

# Violation costs. Each exceeds the sum of the smaller ones, so the rules are relaxed in this order.
RECENT_COST, ARTIST_QUOTA_COST, ADJACENT_ARTIST_COST, VERSION_COST, OFF_THEME_COST, REPEAT_COST = 1, 2, 4, 8, 16, 32


class SelectionConstraints(NamedTuple):
    song_count: int
    preceding_indices: list[int]  # oldest first
    allowed_mask: BoolArray
    theme_mask: BoolArray
    recent_indices: IndexArray  # played or judged recently, newest first
    cooldown_artists: IndexArray
    familiar_indices: IndexArray  # played or judged before `recent_indices`
    max_familiar_count: int  # per artist window
    smooth_loudness: bool


class DiversityRules:
    def __init__(self, style: StyleSimilarity) -> None:
        features = style.features
        self._style, self._artists = style, features.artist_indices
        self._loudness_db = features.library.get_numeric_column("loudness")
        self.version_hashes = get_version_hashes(features.library)
        self._work_by_song = {index: work for work in group_movements(features.library) for index in work}

    def select_songs(
        self, indices: IndexArray, scores: FloatArray, constraints: SelectionConstraints
    ) -> tuple[list[int], int]:
        """Return the best songs under the rules, ordered for smooth transitions, and the highest violation cost."""
        indices = indices[np.argsort(-scores, kind="stable")]
        shortlist = indices[: SHORTLIST_FACTOR * constraints.song_count]
        picks, cost = self._select_greedily(shortlist, constraints)
        if cost and len(shortlist) < len(indices):
            picks, cost = self._select_greedily(indices, constraints)
        return (picks if cost > RECENT_COST else self._order_by_distance(picks, constraints)), cost

    def find_first_movement(self, song_index: int, allowed_mask: BoolArray) -> int:
        """Return the first allowed movement of the song's work, or else `song_index`."""
        return next((index for index in self._work_by_song.get(song_index, []) if allowed_mask[index]), song_index)

    def _compute_violation_costs(self, indices: IndexArray, sequence: list[int]) -> Int32Array:
        """Return the cost of appending each of `indices` to `sequence`, under the artist, version and repeat rules."""
        entries = [
            song for i, song in enumerate(sequence) if not i or song not in self._get_later_movements(sequence[i - 1])
        ]
        same_artist = self._artists[entries[1 - ARTIST_WINDOW_SIZE :]][:, None] == self._artists[indices]
        costs = ARTIST_QUOTA_COST * (same_artist.sum(0) >= MAX_SONGS_PER_ARTIST)
        costs += ADJACENT_ARTIST_COST * same_artist[-1:].any(0)
        is_version = (self.version_hashes[sequence][:, None] == self.version_hashes[indices]).any(0)
        if is_version.any():
            costs[is_version] += np.where((indices[is_version, None] == sequence).any(1), REPEAT_COST, VERSION_COST)
        return np.asarray(costs, np.int32)

    def _select_greedily(self, indices: IndexArray, constraints: SelectionConstraints) -> tuple[list[int], int]:
        count, preceding, allowed_mask, theme_mask, recent, cooldown_artists, familiar, max_familiar, _ = constraints
        # A work starts at its first movement, whichever movement was the candidate.
        first_movements = np.array([self._work_by_song.get(index, [index])[0] for index in indices.tolist()], np.intp)
        indices = np.where(allowed_mask[first_movements], first_movements, indices)
        recency, is_familiar = np.zeros(len(allowed_mask), np.int32), np.zeros_like(allowed_mask)
        recency[recent], is_familiar[familiar] = np.arange(len(recent), 0, -1), True
        recency[preceding] = len(recent) + 1 + np.arange(len(preceding))
        is_recent = np.isin(self.version_hashes[indices], self.version_hashes[recent])
        is_recent |= np.isin(self._artists[indices], cooldown_artists)
        fixed_costs = RECENT_COST * is_recent | OFF_THEME_COST * ~theme_mask[indices]
        sequence, max_cost = list(preceding), 0
        for _ in range(count if len(indices) else 0):
            movements = self._get_later_movements(sequence[-1]) if sequence else []
            if (pick := next((index for index in movements if allowed_mask[index]), None)) is None:
                costs = self._compute_violation_costs(indices, sequence) | fixed_costs
                if is_familiar[sequence[1 - ARTIST_WINDOW_SIZE :]].sum() >= max_familiar:
                    costs |= RECENT_COST * is_familiar[indices]
                costs = np.minimum(costs, REPEAT_COST)
                cheapest = indices[costs == costs.min()]
                options = cheapest[recency[cheapest] == recency[cheapest].min()][:MAX_RANK_SHIFT]
                ranks = np.arange(len(options)) + self._compute_rank_shifts(options, sequence, constraints)
                pick, max_cost = int(options[ranks.argmin()]), max(max_cost, int(costs.min()))
            sequence.append(pick)
            recency[pick] = len(recent) + len(sequence)
        return sequence[len(preceding) :], max_cost

    def _compute_rank_shifts(
        self, indices: IndexArray, sequence: list[int], constraints: SelectionConstraints
    ) -> FloatArray:
        """Return the ranks that `indices` lose for their step in loudness from the end of `sequence`."""
        if not (constraints.smooth_loudness and sequence):
            return np.zeros(len(indices))
        steps_db = np.abs(self._loudness_db[indices] - self._loudness_db[sequence[-1]])
        return np.asarray(RANKS_PER_DB * np.fmax(steps_db - MAX_FREE_LOUDNESS_STEP_DB, 0))

    def _get_later_movements(self, song_index: int) -> list[int]:
        work = self._work_by_song.get(song_index)
        return work[work.index(song_index) + 1 :] if work else []

    def _order_by_distance(self, picks: list[int], constraints: SelectionConstraints) -> list[int]:
        """Chain `picks` by nearest neighbor within a window. Keep their order if the chain would violate a rule."""
        preceding = constraints.preceding_indices
        # With `smooth_loudness`, each pick was selected to follow the previous one.
        if constraints.smooth_loudness or not preceding or any(index in self._work_by_song for index in picks):
            return picks
        sequence, remaining = list(preceding), list(picks)
        similarity = self._style(np.array([*picks, preceding[-1]], np.intp), np.array(picks, np.intp))
        slots = {preceding[-1]: len(picks)} | {pick: slot for slot, pick in enumerate(picks)}
        while remaining:
            options = np.array(remaining[: ARTIST_WINDOW_SIZE - 1])
            options = options[self._compute_violation_costs(options, sequence) == 0]
            if not len(options):
                return picks
            columns = [slots[option] for option in options.tolist()]
            distances = RANK_COST * np.array(columns) - similarity[slots[sequence[-1]], columns]
            # Near the end, an artist with two remaining songs takes priority, or they could become adjacent.
            has_pair = (self._artists[options][:, None] == self._artists[remaining]).sum(1) > 1
            distances -= 100 * (has_pair & (len(remaining) <= 3))
            sequence.append(int(options[distances.argmin()]))
            remaining.remove(sequence[-1])
        return sequence[len(preceding) :]
