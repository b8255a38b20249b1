"""Checks each feature on a signal for which its value is known."""

import dataclasses

import numpy as np
import pytest

from pats_protocol.errors import BadArgument
from patsd import analyse
from patsd.audio import FEATURES_VERSION
from patsd.audio.descriptors.harmony import KEYS
from tests.audio import rhythm_signals
from tests.audio.signals import REAL_MUSIC_DIRECTORIES, make_noise, make_tone, write_audio


@pytest.fixture
def analyse_signal(tmp_path):
    return lambda samples, rate_hz=44100: analyse(write_audio(tmp_path / "song.wav", samples, rate_hz))


def make_noise_bursts(bursts_per_s, duration_s=8, decay_s=0.01):
    return make_noise(duration_s, 0.2) * np.exp(-(np.arange(duration_s * 44100) / 44100 % (1 / bursts_per_s)) / decay_s)


def make_chords(tonic_hz, progression, duration_s=0.8):
    partials = [
        (tonic_hz * 2 ** (np.array(chord) / 12), harmonic) for chord in progression for harmonic in (1, 2, 3, 4)
    ]
    waveforms = [
        sum(make_tone(hz * harmonic, duration_s, 0.1 / harmonic) for hz in notes) for notes, harmonic in partials
    ]
    return np.reshape(waveforms, (len(progression), 4, -1)).sum(1).ravel()


CADENCES = {
    "major": [(0, 4, 7), (5, 9, 12), (7, 11, 14), (0, 4, 7)],
    "minor": [(0, 3, 7), (5, 8, 12), (7, 11, 14), (0, 3, 7)],
}


def test_stationary_tone(analyse_signal):
    features = analyse_signal(make_tone(1000, duration_s=4))
    assert features.centroid == pytest.approx(1000, rel=0.01)
    assert features.brightness < 0.01
    assert features.flatness < -40
    assert features.flux < 1e-4
    assert features.irregularity == pytest.approx(1, abs=0.01)
    assert features.duration == pytest.approx(4)
    assert (features.tempo, features.pulse, features.onset_rate, features.dissonance) == (None, None, 0, 0)
    assert features.percussiveness < 0.01
    assert features.harmonic_change < 1e-4


def test_white_noise(analyse_signal):
    features = analyse_signal(make_noise(8))
    assert features.centroid == pytest.approx(5000, rel=0.02)
    assert features.brightness == pytest.approx(0.85, abs=0.01)
    # Bin magnitudes are Rayleigh-distributed, so their geometric mean is 0.845 of their mean.
    assert features.flatness == pytest.approx(20 * np.log10(0.845), abs=0.1)
    assert features.pulse < 0.1


@pytest.mark.parametrize("level_db", [-23, -33])
def test_loudness_of_the_ebu_test_tone(analyse_signal, level_db):
    channel = make_tone(1000, 4, 10 ** (level_db / 20))
    assert analyse_signal([channel, channel]).loudness == pytest.approx(level_db, abs=0.1)
    assert analyse_signal([channel, -channel]).loudness == pytest.approx(level_db, abs=0.1)
    assert analyse_signal([channel, 0 * channel]).loudness == pytest.approx(level_db - 3, abs=0.1)


def test_loudness_is_gated_and_k_weighted(analyse_signal):
    loudness = analyse_signal(make_tone(1000, 8)).loudness
    assert analyse_signal(np.r_[make_tone(1000, 8), make_tone(1000, 8, 0.001)]).loudness == pytest.approx(
        loudness, abs=0.15
    )
    assert analyse_signal(make_tone(6000)).loudness == pytest.approx(loudness + 3.35, abs=0.1)


@pytest.mark.parametrize("step_db", [0, 5, 10])
def test_loudness_range_of_two_levels(analyse_signal, step_db):
    samples = np.r_[make_tone(1000, 10, 0.1), make_tone(1000, 10, 0.1 * 10 ** (-step_db / 20))]
    assert analyse_signal(samples).loudness_range == pytest.approx(step_db, abs=0.2)


@pytest.mark.parametrize("mode", CADENCES)
@pytest.mark.parametrize(("key", "a_hz"), [("C", 440), ("Eb", 440), ("F#", 432), ("A", 448)])
def test_key_and_mode_of_a_cadence(analyse_signal, key, a_hz, mode):
    features = analyse_signal(make_chords(a_hz / 2 * 2 ** ((KEYS.index(key) - 9) / 12), CADENCES[mode]))
    assert (features.key, features.mode) == (key, mode)
    assert (features.majorness > 0) == (mode == "major")
    assert features.key_clarity > 0.8


def test_circle_of_fifths_has_low_key_clarity_and_maximal_harmonic_change(analyse_signal):
    features = analyse_signal(
        np.concatenate([make_tone(440 * 2 ** (step * 7 % 12 / 12), 4096 / 22050) for step in range(24)])
    )
    assert features.key_clarity < 0.7
    assert features.harmonic_change > 0.95


def test_dissonance_peaks_at_a_quarter_of_a_critical_band(analyse_signal):
    def get_dissonance(interval_hz):
        return analyse_signal(make_tone(1000, 2, 0.3) + make_tone(1000 + interval_hz, 2, 0.3)).dissonance

    assert get_dissonance(45) == pytest.approx(0.5, abs=0.02)
    assert get_dissonance(45) > get_dissonance(120) > get_dissonance(500) == 0


@pytest.mark.parametrize("bursts_per_s", [1.5, 4, 7])
def test_periodic_noise_bursts(analyse_signal, bursts_per_s):
    features = analyse_signal(make_noise_bursts(bursts_per_s))
    assert features.onset_rate == pytest.approx(bursts_per_s, abs=0.2)
    assert features.pulse > 0.4


def test_percussiveness_rises_with_attack_and_busyness_with_modulation_rate(analyse_signal):
    assert (
        analyse_signal(make_noise_bursts(2)).percussiveness
        > 2 * analyse_signal(make_tone(440, 8) * make_tone(1, 8, 1)).percussiveness
    )
    busyness_values = [analyse_signal(make_tone(440, 8) * (1 + make_tone(hz, 8))).busyness for hz in (1, 3, 9)]
    assert busyness_values == sorted(busyness_values)


def test_energy_ranks_distorted_rock_above_quiet_chords(analyse_signal):
    quiet, rhythm = (
        0.2 * make_chords(220, CADENCES["major"]),
        np.tanh(5 * rhythm_signals.synthesize_rhythm("rock", 150, duration_s=6)),
    )
    assert 0 < analyse_signal(quiet).energy < 0.2
    assert 0.55 < analyse_signal(rhythm, rhythm_signals.RATE_HZ).energy < 1


def test_only_loudness_and_energy_depend_on_gain(tmp_path):
    rhythm = rhythm_signals.synthesize_rhythm("funk", 100, duration_s=6)
    loud, quiet = (
        analyse(write_audio(tmp_path / "a.wav", rhythm * gain, 22050, "pcm_f32le")).to_row() for gain in (1, 0.01)
    )
    assert loud["loudness"] - quiet["loudness"] == pytest.approx(40, abs=0.01)
    assert (loud["key"], loud["mode"]) == (quiet["key"], quiet["mode"])
    for name in loud.keys() - {"loudness", "energy", "_fingerprint", "key", "mode"}:
        assert quiet[name] == pytest.approx(loud[name], rel=0.01, abs=0.001), name


def test_row_omits_undefined_features(analyse_signal):
    features = analyse_signal(make_tone(440))
    row = features.to_row()
    assert "tempo" not in row
    assert (row["key"], row["_fingerprint"]) == (("A",), (features.fingerprint,))
    assert row["_features_version"] == FEATURES_VERSION
    assert [row[f"mfcc_{number}"] for number in range(1, 13)] == pytest.approx(features.mfcc, rel=1e-5)
    with pytest.raises(dataclasses.FrozenInstanceError):
        features.tempo = 120


def test_excerpts_of_real_music_agree_with_the_whole_song():
    song = REAL_MUSIC_DIRECTORIES[0] / "Awakening.ogg"
    excerpted, whole = analyse(song), analyse(song, listen_s=600)
    assert excerpted.fingerprint == whole.fingerprint
    assert excerpted.centroid == pytest.approx(whole.centroid, rel=0.15)
    assert excerpted.loudness == pytest.approx(whole.loudness, abs=1.5)
    assert excerpted.tempo == pytest.approx(whole.tempo, rel=0.02)


@pytest.mark.parametrize("listen_s", [0, 1e9, float("nan")])
def test_listen_s_out_of_range(listen_s):
    with pytest.raises(BadArgument, match="listen_s"):
        analyse("song.flac", listen_s)
