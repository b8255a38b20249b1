"""Recognize gestures in trackball motion and button transitions. The caller supplies timestamps, in seconds.

The paper's trackball produced notches by force feedback. Here a notch is a distance threshold with an axis lock.
"""

import math
from collections import deque
from typing import Literal, NamedTuple

Command = Literal[
    "add", "pull", "surprise", "menu", "browse", "like", "reject", "context", "play-roller", "save-roller",
    "toggle", "next", "louder", "softer",
]  # fmt: skip
type GestureKind = Literal["hop", "scroll", "letter", "fling", "button-down", "press"] | Command

X_AXIS, Y_AXIS = 0, 1
STROKE_TIMEOUT_S = 0.3  # a pause resets the displacement, so jitter never accumulates to a notch
AXIS_TIME_CONSTANT_S = 0.12
HOP_THRESHOLD_NOTCHES = 2.5
HOP_DEBOUNCE_S = 0.2  # one fast swipe moves the focus by one roller
PULL_THRESHOLD_NOTCHES = 3
VELOCITY_WINDOW_S = 0.1
INERTIA_TIMEOUT_S = 0.15
MIN_FLING_NOTCHES_PER_S, FAST_FLING_NOTCHES_PER_S = 40, 110
LONG_PRESS_S = 0.7


class Gesture(NamedTuple):
    kind: GestureKind
    amount: float = 0
    """A step count, or a fling's strength (1 at `FAST_FLING_NOTCHES_PER_S`). Right and down are positive."""


class _Stroke:
    """One continuous trackball movement, locked to an axis. Distances are in device counts."""

    def __init__(self, notch_counts: float) -> None:
        self.axis: int | None = None
        self.displacement = [0.0, 0.0]
        """Since the last notch. Reversing also takes a full notch, which provides hysteresis."""
        self._recent = [0.0, 0.0]
        self._lock_threshold = notch_counts / 2

    def add_motion(self, deltas: tuple[float, float], elapsed_s: float) -> None:
        decay = math.exp(-elapsed_s / AXIS_TIME_CONSTANT_S)
        self._recent = [total * decay + delta for total, delta in zip(self._recent, deltas, strict=True)]
        if self.axis is None:
            self.displacement = [total + delta for total, delta in zip(self.displacement, deltas, strict=True)]
            distance_x, distance_y = map(abs, self.displacement)
            if max(distance_x, distance_y) >= self._lock_threshold:
                self.axis = X_AXIS if distance_x > 1.3 * distance_y else Y_AXIS  # scrolling is more frequent
            return
        self.displacement[self.axis] += deltas[self.axis]
        other_axis = 1 - self.axis
        if abs(self._recent[other_axis]) > max(self._lock_threshold, 3 * abs(self._recent[self.axis])):
            self.axis, self.displacement = other_axis, list(self._recent)


class _FlingDetector:
    """Distinguish a fling from scrolling by velocity, and ignore the trackball's inertial motion after a fling."""

    def __init__(self) -> None:
        self.last_notch_at = self._last_motion_at = -math.inf
        self.peak_velocity = self._inertial_velocity = 0.0
        self._samples: deque[tuple[float, float]] = deque()

    def record_motion(self, now: float) -> None:
        if now - self._last_motion_at > INERTIA_TIMEOUT_S:
            self._inertial_velocity = 0
        self._last_motion_at = now

    def add_notches(self, notch_count: int, now: float, velocity_gain: float) -> list[Gesture]:
        self.record_motion(now)
        if notch_count * self._inertial_velocity < 0:
            self._inertial_velocity = 0
        self.last_notch_at = now
        if self._inertial_velocity:
            return []
        self._samples.append((now, notch_count * velocity_gain))
        while self._samples[0][0] <= now - VELOCITY_WINDOW_S:
            self._samples.popleft()
        velocity = sum(count for _, count in self._samples) / VELOCITY_WINDOW_S
        if self.peak_velocity and velocity / self.peak_velocity < 0.7:
            return self.emit_fling()
        # A single report of many notches indicates a low-resolution device or a delayed read, not high velocity.
        if len(self._samples) > 2 and abs(velocity) > max(MIN_FLING_NOTCHES_PER_S, abs(self.peak_velocity)):
            self.peak_velocity = velocity
        return [Gesture("scroll", notch_count)]

    def emit_fling(self) -> list[Gesture]:
        excess_speed = abs(self.peak_velocity) - MIN_FLING_NOTCHES_PER_S
        strength = excess_speed / (FAST_FLING_NOTCHES_PER_S - MIN_FLING_NOTCHES_PER_S)
        self._inertial_velocity, self.peak_velocity = self.peak_velocity, 0
        self._samples.clear()
        return [Gesture("fling", math.copysign(strength, self._inertial_velocity))]


class GestureRecognizer:
    """Each method returns the gestures that are complete at `now`. Call `poll_timers` at `next_deadline`."""

    def __init__(self, notch_counts: float, double_press_s: float) -> None:
        self._notch_counts, self._double_press_s = notch_counts, double_press_s
        self._stroke, self._fling = _Stroke(notch_counts), _FlingDetector()
        self._last_motion_at = self._last_hop_at = -math.inf
        self._is_button_down = False
        self._pull_distance = 0.0
        self._long_press_at = self._single_press_at = math.inf

    @property
    def next_deadline(self) -> float:
        return min(self._long_press_at, self._single_press_at, self._fling_at)

    @property
    def _fling_at(self) -> float:
        return self._fling.last_notch_at + VELOCITY_WINDOW_S / 2 if self._fling.peak_velocity else math.inf

    def poll_timers(self, now: float) -> list[Gesture]:
        gestures = self._fling.emit_fling() if now >= self._fling_at else []
        if now >= self._long_press_at:
            self._long_press_at = math.inf
            gestures.append(Gesture("menu"))
        return gestures + (self._flush_press() if now >= self._single_press_at else [])

    def handle_motion(self, delta_x: float, delta_y: float, now: float) -> list[Gesture]:
        gestures = self.poll_timers(now)
        if self._is_button_down or self._single_press_at < math.inf:  # a press always moves the trackball slightly
            return gestures + self._detect_pull(delta_y)
        if now - self._last_motion_at > STROKE_TIMEOUT_S:
            self._stroke = _Stroke(self._notch_counts)
        stroke = self._stroke
        stroke.add_motion((delta_x, delta_y), now - self._last_motion_at)
        self._last_motion_at = now
        self._fling.record_motion(now)
        if stroke.axis == X_AXIS and abs(stroke.displacement[X_AXIS]) >= HOP_THRESHOLD_NOTCHES * self._notch_counts:
            if now - self._last_hop_at >= HOP_DEBOUNCE_S:
                self._last_hop_at = now
                gestures.append(Gesture("hop", math.copysign(1, stroke.displacement[X_AXIS])))
            stroke.displacement[X_AXIS] = 0
        elif stroke.axis == Y_AXIS and (notch_count := int(stroke.displacement[Y_AXIS] / self._notch_counts)):
            stroke.displacement[Y_AXIS] -= notch_count * self._notch_counts
            gestures += self._fling.add_notches(notch_count, now, 1)
        return gestures

    def handle_wheel(self, notch_count: int, now: float, velocity_gain: float) -> list[Gesture]:
        """Handle input that is already quantized. `velocity_gain` compensates for a device slower than a trackball."""
        return self.poll_timers(now) + self._flush_press() + self._fling.add_notches(notch_count, now, velocity_gain)

    def handle_button(self, is_down: bool, now: float) -> list[Gesture]:
        gestures = self.poll_timers(now)
        if is_down == self._is_button_down:
            return gestures
        self._is_button_down, self._last_motion_at = is_down, -math.inf
        if not is_down:
            if self._long_press_at < math.inf:
                self._long_press_at, self._single_press_at = math.inf, now + self._double_press_s
            return gestures
        if self._single_press_at < math.inf:
            self._single_press_at = math.inf
            return [*gestures, Gesture("add")]
        self._long_press_at, self._pull_distance, self._fling = now + LONG_PRESS_S, 0, _FlingDetector()
        return [*gestures, Gesture("button-down")]

    def handle_key(self, gesture: Gesture, now: float) -> list[Gesture]:
        """Emit a pending single press before `gesture`, since it applies to the current selection."""
        return [*self.poll_timers(now), *self._flush_press(), gesture]

    def _flush_press(self) -> list[Gesture]:
        is_pending, self._single_press_at = self._single_press_at < math.inf, math.inf
        return [Gesture("press")] if is_pending else []

    def _detect_pull(self, delta_y: float) -> list[Gesture]:
        self._pull_distance += delta_y
        if self._long_press_at == math.inf or self._pull_distance < PULL_THRESHOLD_NOTCHES * self._notch_counts:
            return []
        self._long_press_at = math.inf
        return [Gesture("pull")]
