"""The time-domain entry point of the loudness meter, which speech uses."""

import subprocess
import sys

import numpy as np
import pytest

from patsd import analyse
from patsd.audio.descriptors.loudness import measure_loudness_lufs
from tests.audio.rhythm_signals import RATE_HZ, synthesize_rhythm
from tests.audio.signals import make_tone, write_audio


@pytest.mark.parametrize("rate_hz", [16000, 22050, 48000, 96000])
@pytest.mark.parametrize("duration_s", [0.03, 0.35, 2.17])
def test_full_scale_reference_tone(rate_hz, duration_s):
    assert measure_loudness_lufs(make_tone(997, duration_s, 1, rate_hz), rate_hz) == pytest.approx(-3.01, abs=0.1)


def test_result_matches_the_loudness_feature(tmp_path):
    samples = synthesize_rhythm("ballad", 70, duration_s=8, noise_ratio=0)
    expected = analyse(write_audio(tmp_path / "a.wav", samples, RATE_HZ)).loudness
    assert measure_loudness_lufs(samples, RATE_HZ) == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize("sample_count", [1, 22050])
def test_silence_is_finite(sample_count):
    assert -np.inf < measure_loudness_lufs(np.zeros(sample_count), 22050) < -70


def test_import_loads_no_decoder_or_compiler():
    program = "import sys, patsd.audio.descriptors.loudness; print({'av', 'numba', 'scipy', 'soxr'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
