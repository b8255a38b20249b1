"""The lever, which plays the fourth roller's list, and the random spin that can precede it."""

import math
import random

from pats_remote.rollers.model.actions import Actions
from pats_remote.rollers.model.roller import MAX_COAST_DURATION_S
from pats_remote.rollers.model.roller_set import RollerSet

ANIMATION_DURATION_S = 0.7
LOAD_TIMEOUT_S = 15.0  # a list that loads later does not start playback unexpectedly
MIN_SPIN_CARDS = 60  # gives a short roller a visible spin


class Lever:
    def __init__(self, roller_set: RollerSet, actions: Actions) -> None:
        self.position = 0.0
        """From 0 (released) to 1 (fully pulled)."""
        self._roller_set, self._actions = roller_set, actions
        self._pulled_at = self._pending_until = -math.inf

    def request_playback(self, now: float) -> None:
        """Play the recommendations as soon as they are loaded for the selected song."""
        self._pulled_at, self._pending_until = now, now + LOAD_TIMEOUT_S

    def cancel_playback(self) -> None:
        self._pending_until = -math.inf

    def spin_songs(self, now: float) -> None:
        """Coast the song roller to a random other song."""
        scroll = self._roller_set.songs.scroll
        if song_count := scroll.item_count:
            distance = random.randrange(1, max(song_count, 2))
            if scroll.is_circular:
                distance += MIN_SPIN_CARDS // song_count * song_count
            else:
                distance = (scroll.target_index + distance) % song_count - scroll.target_index
            scroll.start_coasting(distance, now, MAX_COAST_DURATION_S)

    def update_state(self, now: float) -> bool:
        """Return True if this call started playback."""
        progress = (now - self._pulled_at) / ANIMATION_DURATION_S
        self.position = math.sin(math.pi * math.sqrt(progress)) + 1e-3 if progress < 1 else 0
        if now >= self._pending_until or not self._roller_set.are_recommendations_loaded:
            return False
        self.cancel_playback()
        self._actions.play_roller(self._roller_set.recommendations)
        return True
