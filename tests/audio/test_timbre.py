"""Compares the kernels with direct implementations of the thesis's formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patsd.audio.descriptors import stft, timbre
from patsd.audio.descriptors.stft import FRAME_LENGTH, FREQUENCIES_HZ, HOP_LENGTH
from patsd.audio.samples import SAMPLE_RATE_HZ
from tests.audio.signals import make_noise, make_tone


def compute_reference_descriptors(spectrum, previous):
    peaks = np.array(
        [value for left, value, right in np.c_[spectrum[:-2], spectrum[1:-1], spectrum[2:]] if left < value > right]
    )
    return timbre.SpectralDescriptors(
        centroid_hz=(FREQUENCIES_HZ * spectrum).sum() / spectrum.sum(),
        brightness=spectrum[FREQUENCIES_HZ >= 1500].sum() / spectrum.sum(),
        flatness_db=20 * np.log10(np.exp(np.log(spectrum).mean()) / spectrum.mean()),
        flux=((spectrum / np.linalg.norm(spectrum) - previous / np.linalg.norm(previous)) ** 2).sum(),
        irregularity=(np.diff(peaks, append=0) ** 2).sum() / (peaks**2).sum(),
    )


def compute_magnitudes(samples):
    return np.vstack(list(stft.iterate_magnitude_blocks(samples.astype(np.float32)))).T.copy()


@given(seed=st.integers(0, 2**32), frame_count=st.integers(2, 40), gain=st.floats(1e-5, 1e3))
def test_descriptors_match_the_reference(seed, frame_count, gain):
    magnitudes = gain * np.random.default_rng(seed).uniform(0.1, 1, (len(FREQUENCIES_HZ), frame_count)) ** 3
    actual = np.array(timbre.compute_spectral_descriptors(magnitudes.astype(np.float32)))
    expected = [compute_reference_descriptors(magnitudes[:, t], magnitudes[:, t - 1]) for t in range(1, frame_count)]
    np.testing.assert_allclose(actual[:, 1:].T, expected, rtol=2e-3)


def test_stft_uses_a_hann_window_removes_dc_and_preserves_power():
    samples = make_tone(1000, 4, 0.5, SAMPLE_RATE_HZ) + make_tone(3333, 4, 0.2, SAMPLE_RATE_HZ)
    magnitudes = compute_magnitudes(samples + 0.3)
    assert magnitudes.shape == (len(FREQUENCIES_HZ), (len(samples) - FRAME_LENGTH) // HOP_LENGTH + 1)
    frame = samples[300 * HOP_LENGTH :][:FRAME_LENGTH] * np.hanning(FRAME_LENGTH + 1)[:-1]
    expected = np.abs(np.fft.rfft(frame))[1 : len(magnitudes) + 1]
    np.testing.assert_allclose(magnitudes[:, 300] / magnitudes[:, 300].max(), expected / expected.max(), atol=2e-4)
    assert (magnitudes**2).sum(0).mean() == pytest.approx((samples**2).mean(), rel=0.01)


def test_mfcc_is_the_mean_dct_of_mel_levels():
    magnitudes = compute_magnitudes(np.convolve(make_noise(), np.ones(3)))
    mel_powers = stft.compute_band_powers(magnitudes, timbre.build_mel_filterbank())

    mels = np.linspace(*(2595 * np.log10(1 + frequency_hz / 700) for frequency_hz in (30, 10_000)), 42)
    edges_hz = 700 * (10 ** (mels / 2595) - 1)[:, None]
    rising = (FREQUENCIES_HZ - edges_hz[:-2]) / (edges_hz[1:-1] - edges_hz[:-2])
    falling = (edges_hz[2:] - FREQUENCIES_HZ) / (edges_hz[2:] - edges_hz[1:-1])
    levels_db = 10 * np.log10(np.maximum(np.minimum(rising, falling), 0) @ magnitudes**2)
    dct_basis = np.sqrt(2 / 40) * np.cos(np.pi * np.arange(1, 13)[:, None] * (np.arange(40) + 0.5) / 40)
    np.testing.assert_allclose(timbre.compute_mean_mfcc(mel_powers), (dct_basis @ levels_db).mean(1), atol=0.01)
