import numpy as np
import pytest

from patsd import analyse
from tests.audio.rhythm_signals import RATE_HZ, STYLES, synthesize_free_rhythm, synthesize_rhythm
from tests.audio.signals import REAL_MUSIC_DIRECTORIES, make_noise, make_tone, write_audio


@pytest.fixture
def estimate_tempo(tmp_path):
    return lambda samples: analyse(write_audio(tmp_path / "song.wav", samples, RATE_HZ)).tempo


@pytest.mark.parametrize("tempo", [56, 72, 97, 128, 163, 200])
def test_metronome(estimate_tempo, tempo):
    samples = synthesize_rhythm("metronome", tempo, duration_s=15, noise_ratio=0)
    assert estimate_tempo(samples) == pytest.approx(tempo, rel=0.01)


@pytest.mark.parametrize("tempo", [50, 60, 80, 100, 140, 180])
@pytest.mark.parametrize(
    "click", [make_tone(880, 0.03, rate_hz=RATE_HZ), make_noise(0.005, rate_hz=RATE_HZ)], ids=["tone", "noise"]
)
def test_click_track(estimate_tempo, click, tempo):
    beat = np.pad(click, (0, round(60 / tempo * RATE_HZ) - len(click)))
    assert estimate_tempo(np.tile(beat, tempo // 4)) == pytest.approx(tempo, rel=0.01)


@pytest.mark.parametrize("style", STYLES)
def test_swing_syncopation_and_triple_metre_with_noise(estimate_tempo, style):
    tempo = np.mean(STYLES[style].tempo_range)
    samples = synthesize_rhythm(style, tempo, duration_s=15, noise_ratio=0.5, jitter_s=0.01)
    assert estimate_tempo(samples) == pytest.approx(tempo, rel=0.02)


def test_accelerating_tempo(estimate_tempo):
    samples = np.concatenate([synthesize_rhythm("rock", tempo, duration_s=6) for tempo in (116, 118, 120, 122, 124)])
    assert estimate_tempo(samples) == pytest.approx(120, rel=0.04)


def test_long_song_is_estimated_from_excerpts(estimate_tempo):
    assert estimate_tempo(np.tile(synthesize_rhythm("shuffle", 96, duration_s=20), 6)) == pytest.approx(96, rel=0.02)


def test_short_clip_with_a_beat_has_a_tempo(estimate_tempo):
    assert estimate_tempo(synthesize_rhythm("house", 128, duration_s=4)) == pytest.approx(128, rel=0.02)


@pytest.mark.parametrize("duration_s", [4, 12, 30, 60])
@pytest.mark.parametrize("mean_interval_s", [0.15, 0.5, 1.2])
def test_aperiodic_notes_have_no_tempo(estimate_tempo, mean_interval_s, duration_s):
    assert estimate_tempo(synthesize_free_rhythm(mean_interval_s, duration_s)) is None


def test_noise_has_no_tempo(estimate_tempo):
    assert estimate_tempo(make_noise(20, rate_hz=RATE_HZ)) is None


def test_quiet_beat_under_aperiodic_notes_has_a_tempo(estimate_tempo):
    samples = 0.6 * synthesize_free_rhythm(0.3, 30) + 0.2 * synthesize_rhythm("house", 124)
    assert estimate_tempo(samples) == pytest.approx(124, rel=0.02)


def test_real_music_with_a_beat_has_a_tempo():
    assert analyse(REAL_MUSIC_DIRECTORIES[0] / "Media Threat.ogg").tempo == pytest.approx(100, rel=0.02)


@pytest.mark.slow
def test_accuracy_over_the_tempo_range_of_every_style(estimate_tempo):
    cases = [(name, tempo) for name, style in STYLES.items() for tempo in np.linspace(*style.tempo_range, 9)]
    ratios = np.array([estimate_tempo(synthesize_rhythm(*case, seed)) / case[1] for seed, case in enumerate(cases)])
    assert np.mean(np.abs(ratios - 1) < 0.04) > 0.85
    assert np.mean(np.abs(ratios[:, None] / [1, 2, 3, 1 / 2, 1 / 3] - 1).min(1) < 0.04) > 0.97
