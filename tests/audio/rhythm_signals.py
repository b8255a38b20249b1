"""Synthetic rhythms with a known tempo."""

from typing import NamedTuple

import numpy as np

RATE_HZ = 22050


class Style(NamedTuple):
    """`parts` maps an instrument to one bar, with a symbol per step: `x` is accented, `o` unaccented, `.` a rest."""

    beats_per_bar: int
    tempo_range: tuple[int, int]
    parts: dict[str, str]


STYLES = {
    "metronome": Style(1, (55, 200), {"stick": "x"}),
    "ballad": Style(4, (62, 90), {"kick": "x..ox...", "snare": "..x...x.", "hat": "xoxoxoxo", "chord": "x.o.x.o."}),
    "rock": Style(4, (90, 165), {"kick": "x...xo..", "snare": "..x...x.", "hat": "xoxoxoxo", "bass": "xoxoxoxo"}),
    "house": Style(4, (115, 145), {"kick": "x.x.x.x.", "snare": "..o...o.", "hat": ".x.x.x.x", "bass": ".x.x.x.x"}),
    "funk": Style(
        4,
        (85, 120),
        {"kick": "x..x..x...x..o..", "snare": "....x..o.o..x..o", "hat": "xoxo" * 4, "bass": "x..x..x.o.x..x.."},
    ),
    "tresillo": Style(
        4, (88, 125), {"kick": "x...x...x...x...", "snare": "...x..x....x..x.", "chord": "x..x..x.x..x..x."}
    ),
    "clave": Style(4, (95, 132), {"stick": "x..x..x...x.x...", "hat": "x.oo" * 4, "bass": "x.....x.x.....x."}),
    "shuffle": Style(
        4, (70, 140), {"kick": "x.....x.....", "snare": "...x.....x..", "hat": "x.o" * 4, "bass": "x.o" * 4}
    ),
    "swing": Style(4, (110, 200), {"hat": "x..x.ox..x.o", "bass": "x..x..x..x..", "chord": "x....o......"}),
    "waltz": Style(3, (80, 185), {"bass": "x..", "kick": "o..", "chord": ".xx", "hat": ".oo"}),
}


def synthesize_rhythm(style, tempo, seed=0, duration_s=30, noise_ratio=0.1, jitter_s=0.006):
    """Render `style` with a random melody, timing and velocity jitter, and white noise at `noise_ratio` of its RMS."""
    rng = np.random.default_rng(seed)
    beats_per_bar, _, parts = STYLES[style]
    bar_s = beats_per_bar * 60 / tempo
    samples = np.zeros(round((duration_s + bar_s + 2) * RATE_HZ))
    step_count = len(next(iter(parts.values())))
    gains = {instrument: rng.uniform(0.4, 1) for instrument in (*parts, "melody")}
    for bar_start_s in np.arange(0.1, duration_s, bar_s):
        root_hz = 55 * 2 ** (rng.choice([0, 3, 5, 7, 10]) / 12)
        is_active = [any(pattern[step] != "." for pattern in parts.values()) for step in range(step_count)]
        melody = "".join(rng.choice(list("x..")) if is_active[step] else "." for step in range(step_count))
        for instrument, pattern in (parts | ({"melody": melody} if beats_per_bar > 1 else {})).items():
            for step, symbol in enumerate(pattern):
                if symbol != ".":
                    note = _synthesize_note(instrument, root_hz, rng) * gains[instrument] * rng.uniform(0.7, 1)
                    start = round((bar_start_s + step / step_count * bar_s + rng.normal(0, jitter_s)) * RATE_HZ)
                    samples[start : start + len(note)] += note * (1 if symbol == "x" else 0.4)
    samples = samples[: round(duration_s * RATE_HZ)]
    samples += rng.normal(0, noise_ratio * samples.std(), len(samples))
    return 0.9 * samples / np.abs(samples).max()


def synthesize_free_rhythm(mean_interval_s, duration_s, seed=0):
    """Render notes whose onsets are a Poisson process, and so have no beat."""
    rng = np.random.default_rng(seed)
    samples = np.zeros((duration_s + 1) * RATE_HZ)
    for start in rng.integers(duration_s * RATE_HZ, size=round(duration_s / mean_interval_s)):
        note = _synthesize_note(rng.choice(["bass", "chord", "melody"]), rng.uniform(55, 110), rng)
        samples[start : start + len(note)] += note * rng.uniform(0.4, 1)
    return 0.9 * samples[: duration_s * RATE_HZ] / np.abs(samples).max()


_TIME_S = np.arange(RATE_HZ // 2) / RATE_HZ


def _synthesize_note(instrument, root_hz, rng):
    def make_decaying_tone(frequency_hz, decay_s):
        partials = sum(np.sin(2 * np.pi * frequency_hz * n * _TIME_S) / n for n in (1, 2, 3))
        return partials * np.exp(-_TIME_S / decay_s)

    def make_decaying_noise(decay_s):
        return rng.standard_normal(len(_TIME_S)) * np.exp(-_TIME_S / decay_s)

    match instrument:
        case "kick":
            return np.sin(2 * np.pi * (55 * _TIME_S - 2 * np.exp(-_TIME_S / 0.02))) * np.exp(-_TIME_S / 0.08)
        case "snare":
            return 0.3 * make_decaying_noise(0.05) + 0.3 * make_decaying_tone(190, 0.04)
        case "hat":
            return 0.08 * np.diff(make_decaying_noise(0.03), prepend=0)
        case "stick":
            return 0.4 * make_decaying_tone(1500, 0.012)
        case "bass":
            return 0.4 * make_decaying_tone(root_hz, 0.12)
        case "chord":
            return 0.12 * sum(make_decaying_tone(4 * root_hz * ratio, 0.12) for ratio in (1, 1.26, 1.5))
        case _:
            return 0.2 * make_decaying_tone(8 * root_hz * rng.choice([1, 1.125, 1.26, 1.5, 1.68]), 0.1)
