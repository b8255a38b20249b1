"""The scroll position of a roller and its animation.

Positions are in items. A slot is an integer position, which is unbounded on a circular roller.
"""

import math

MIN_CIRCULAR_ITEM_COUNT = 8  # with fewer items, one would be visible twice
STEP_DURATION_S = 0.18
OVERSHOOT = 1.2  # ease-out-back coefficient: a step overshoots by 5%
OVERSCROLL_ITEMS = 0.3


class ScrollState:
    def __init__(self) -> None:
        self.item_count = self._target_slot = 0
        self.position = self._start_position = 0.0
        self.is_coasting = False
        self._started_at, self._duration_s = 0.0, STEP_DURATION_S

    @property
    def is_circular(self) -> bool:
        return self.item_count >= MIN_CIRCULAR_ITEM_COUNT

    @property
    def is_moving(self) -> bool:
        return self.is_coasting or self._start_position != self._target_slot

    @property
    def selected_index(self) -> int:
        """A step selects its target before its animation ends. Coasting selects the nearest item."""
        return self._slot_to_index(round(self.position) if self.is_coasting else self._target_slot)

    @property
    def target_index(self) -> int:
        return self._slot_to_index(self._target_slot)

    def get_index_at(self, slot: int) -> int | None:
        return self._slot_to_index(slot) if self.is_circular or 0 <= slot < self.item_count else None

    def jump_to(self, slot: int) -> None:
        self.position = self._start_position = self._target_slot = self._clamp_slot(slot)
        self.is_coasting = False

    def set_item_count(self, item_count: int) -> None:
        if item_count != self.item_count:
            selected_index, self.item_count = self.selected_index, item_count
            self.jump_to(min(selected_index, max(item_count - 1, 0)))

    def scroll_by(self, step_count: int, now: float) -> bool:
        """Return False if the selection was clamped or wrapped around."""
        self.stop_coasting(now)
        slot = self._target_slot + step_count
        is_in_bounds = 0 <= self.selected_index + step_count < self.item_count
        if self._clamp_slot(slot) == self._target_slot:
            self.position = self._target_slot + math.copysign(OVERSCROLL_ITEMS, step_count)
        self._animate_to(slot, now, STEP_DURATION_S)
        return is_in_bounds

    def start_coasting(self, distance: int, now: float, duration_s: float) -> None:
        self._animate_to(self._target_slot + distance, now, duration_s)
        self.is_coasting = True

    def stop_coasting(self, now: float) -> None:
        if self.is_coasting:
            self._animate_to(round(self.position), now, STEP_DURATION_S)

    def animate_entry(self, now: float) -> None:
        """Animate from a small offset back to the selected item. The selection does not change."""
        self.position = self._target_slot + 1.6
        self._animate_to(self._target_slot, now, 2 * STEP_DURATION_S)

    def update_position(self, now: float) -> None:
        remaining = min(1.0, 1 - (now - self._started_at) / self._duration_s)
        if remaining <= 0:
            self.jump_to(self._target_slot)
        elif self.is_moving:
            eased = remaining**3 if self.is_coasting else (1 + OVERSHOOT) * remaining**3 - OVERSHOOT * remaining**2
            self.position = self._target_slot + (self._start_position - self._target_slot) * eased

    def _animate_to(self, slot: int, now: float, duration_s: float) -> None:
        self._start_position, self._target_slot, self.is_coasting = self.position, self._clamp_slot(slot), False
        self._started_at, self._duration_s = now, duration_s

    def _clamp_slot(self, slot: int) -> int:
        return slot if self.is_circular else max(0, min(slot, self.item_count - 1))

    def _slot_to_index(self, slot: int) -> int:
        return self._clamp_slot(slot) % max(self.item_count, 1)
