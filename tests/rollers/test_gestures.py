"""Gesture recognition on timed sequences of motion and button events."""

import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pats_protocol.errors import BadArgument
from pats_remote.rollers.input.gestures import Gesture, GestureRecognizer
from pats_remote.rollers.input.key_map import KeyMap

NOTCH = 60
REPORT_INTERVAL_S = 0.008


class Trace:
    """Feeds events to a recognizer on a simulated clock, and records the gestures."""

    def __init__(self):
        self.recognizer, self.now, self.gestures = GestureRecognizer(NOTCH, double_press_s=0.4), 0.0, []

    def advance_time(self, duration_s):
        """Poll the timers only at their deadlines, which is all that the event loop guarantees."""
        self.now += duration_s
        while self.recognizer.next_deadline <= self.now:
            self.gestures += self.recognizer.poll_timers(self.recognizer.next_deadline)
        return self

    def send_motion(self, delta_x, delta_y):
        self.advance_time(REPORT_INTERVAL_S).gestures += self.recognizer.handle_motion(delta_x, delta_y, self.now)

    def move_by(self, delta_x, delta_y, duration_s):
        report_count = round(duration_s / REPORT_INTERVAL_S)
        for _ in range(report_count):
            self.send_motion(delta_x / report_count, delta_y / report_count)
        return self

    def fling_at(self, notches_per_s):
        """Move at constant velocity, then decelerate exponentially."""
        for index in range(150):
            self.send_motion(0, notches_per_s * NOTCH * REPORT_INTERVAL_S * math.exp(-max(0, index - 12) / 20))
        return self

    def set_button(self, is_down):
        self.gestures += self.recognizer.handle_button(is_down, self.now)
        return self

    def click_button(self, duration_s=0.08):
        return self.set_button(True).advance_time(duration_s).set_button(False)

    def get_kinds(self):
        return [gesture.kind for gesture in self.advance_time(2).gestures if gesture.kind != "button-down"]

    def sum_amounts(self, kind):
        return sum(gesture.amount for gesture in self.advance_time(2).gestures if gesture.kind == kind)


def test_jitter_produces_no_gesture():
    trace, rng = Trace(), random.Random(0)
    for index in range(5000):
        trace.send_motion(8 * math.sin(index / 2) + rng.uniform(-0.3, 0.3), 8 * math.cos(index / 3))
    assert trace.get_kinds() == []


def test_separate_small_movements_do_not_accumulate():
    trace = Trace()
    for _ in range(100):
        trace.move_by(0, NOTCH / 3, 0.03).advance_time(0.5)
    assert trace.get_kinds() == []


def test_oscillation_around_a_notch_scrolls_once():
    trace = Trace().move_by(0, NOTCH + 1, 0.2)
    for _ in range(20):
        trace.move_by(0, -20, 0.04).move_by(0, 20, 0.04)
    assert trace.get_kinds() == ["scroll"]


@pytest.mark.parametrize("drift", [0.3, -0.6, 0.95])
def test_vertical_stroke_with_horizontal_drift_only_scrolls(drift):
    trace = Trace().move_by(drift * 20.5 * NOTCH, 20.5 * NOTCH, 2)
    assert set(trace.get_kinds()) == {"scroll"}
    assert trace.sum_amounts("scroll") == 20


def test_horizontal_stroke_with_vertical_drift_only_hops():
    assert Trace().move_by(-3 * NOTCH, 1.8 * NOTCH, 0.3).advance_time(1).gestures == [Gesture("hop", -1)]


def test_right_angle_switches_the_axis_without_a_pause():
    assert Trace().move_by(0, 2.2 * NOTCH, 0.3).move_by(4 * NOTCH, 0, 0.4).get_kinds() == ["scroll", "scroll", "hop"]


def test_fast_horizontal_swipe_hops_once():
    assert Trace().move_by(20 * NOTCH, 0, 0.15).get_kinds() == ["hop"]


def test_button_down_is_immediate_and_press_follows_the_double_press_timeout():
    trace = Trace().click_button().advance_time(0.39)
    assert trace.gestures == [Gesture("button-down")]
    assert trace.advance_time(0.02).gestures[1:] == [Gesture("press")]


@pytest.mark.parametrize(("duration_s", "gap_s"), [(0.03, 0.03), (0.5, 0.38)])
def test_double_press_produces_no_single_press(duration_s, gap_s):
    assert Trace().click_button(duration_s).advance_time(gap_s).click_button(duration_s).get_kinds() == ["add"]


def test_clicks_separated_by_more_than_the_timeout_are_two_presses():
    assert Trace().click_button().advance_time(0.45).click_button().get_kinds() == ["press", "press"]


def test_motion_during_a_double_press_does_not_scroll():
    trace = Trace().set_button(True).move_by(10, 70, 0.08).set_button(False).move_by(0, 70, 0.1).click_button()
    assert trace.get_kinds() == ["add"]


def test_long_press_is_menu_and_downward_drag_is_pull():
    assert Trace().click_button(duration_s=3).get_kinds() == ["menu"]
    assert Trace().set_button(True).move_by(0, 10 * NOTCH, 1).set_button(False).get_kinds() == ["pull"]


def test_pending_press_precedes_a_key_gesture():
    trace = Trace().click_button()
    assert trace.recognizer.handle_key(Gesture("scroll", 1), trace.now) == [Gesture("press"), Gesture("scroll", 1)]


def test_scrolling_below_the_velocity_threshold_is_not_a_fling():
    assert set(Trace().move_by(0, 50 * NOTCH, 2).get_kinds()) == {"scroll"}


def test_fling_is_emitted_once_and_inertial_motion_is_ignored():
    kinds = Trace().fling_at(70).get_kinds()
    assert kinds.count("fling") == 1
    assert kinds[-1] == "fling"


def test_fling_strength_grows_with_velocity():
    assert Trace().fling_at(-150).sum_amounts("fling") < -1 < 0 < Trace().fling_at(70).sum_amounts("fling") < 1


def test_abrupt_stop_emits_a_fling_and_scrolling_resumes():
    trace = Trace().move_by(0, 9 * NOTCH, 0.1).advance_time(0.4).move_by(0, NOTCH + 5, 0.2)
    assert trace.get_kinds()[-2:] == ["fling", "scroll"]


@given(st.lists(st.tuples(st.floats(0.01, 1), st.floats(0.01, 1)), max_size=12))
def test_every_click_belongs_to_exactly_one_gesture(clicks):
    trace = Trace()
    for duration_s, gap_s in clicks:
        trace.click_button(duration_s).advance_time(gap_s)
    assert sum({"press": 1, "menu": 1, "add": 2}[kind] for kind in trace.get_kinds()) == len(clicks)


@given(st.lists(st.tuples(st.integers(-90, 90), st.integers(-90, 90)), max_size=80))
def test_negated_motion_negates_the_gesture_amounts(deltas):
    trace, negated = Trace(), Trace()
    for delta_x, delta_y in deltas:
        trace.send_motion(delta_x, delta_y)
        negated.send_motion(-delta_x, -delta_y)
    expected = [Gesture(kind, -amount) for kind, amount in trace.advance_time(2).gestures]
    assert negated.advance_time(2).gestures == expected


def test_key_map_applies_overrides_and_auto_repeat():
    key_map = KeyMap({"REL_X": "knob", "KEY#398": "reject", "BTN_RIGHT": "nothing"}, GestureRecognizer(NOTCH, 0.4))
    translate = key_map.translate_report
    assert translate([("REL_X", 1)], 0) == [Gesture("scroll", 1)]
    assert translate([("REL_WHEEL", 1)], 1) == [Gesture("scroll", -1)]
    assert translate([("BTN_RIGHT", 1), ("KEY#700", 1)], 2) == []
    assert translate([("KEY_RED", 1), ("KEY_RED", 2), ("KEY_RED", 0)], 3) == [Gesture("reject")]
    assert translate([("KEY_DOWN", 1), ("KEY_DOWN", 2), ("KEY_DOWN", 0)], 4) == [Gesture("scroll", 1)] * 2


@pytest.mark.parametrize(
    ("overrides", "message"),
    [({"KEY_NEXTSOG": "next"}, "did you mean 'KEY_NEXTSONG'"), ({"REL_DIAL": "like"}, "choose from ball-across")],
)
def test_invalid_binding_error_suggests_valid_values(overrides, message):
    with pytest.raises(BadArgument, match=message):
        KeyMap(overrides, GestureRecognizer(NOTCH, 0.4))
