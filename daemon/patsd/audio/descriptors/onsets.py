"""Onset strength envelopes and their modulation spectra."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy.fft
from scipy.ndimage import uniform_filter1d

from patsd.audio.descriptors.stft import FRAME_RATE_HZ
from patsd.audio.descriptors.timbre import MEL_BAND_COUNT
from patsd.audio.samples import FloatArray

COMPRESSION_KNEE = 0.1
"""Compression is logarithmic above this fraction of the mean band power and linear below, to suppress noise."""
LAG_FRAMES, SOFT_LAG_FRAMES = 2, 5
"""Frames overlap by half, so a lag of 1 would capture only part of an attack. Bowed attacks are slower still."""
DETREND_WINDOW_S = 1.0
MIN_ENVELOPE_DURATION_S = 2.5
FFT_LENGTH = 1024
WINDOW_LENGTH = FFT_LENGTH // 2
"""Six seconds, over which tempo drift is negligible. Zero-padding to FFT_LENGTH prevents circular autocorrelation."""
MODULATION_FREQUENCIES_HZ = scipy.fft.rfftfreq(FFT_LENGTH, 1 / FRAME_RATE_HZ)

FULL_BAND, BASS, TENOR, ALTO, TREBLE, BASS_ACCENTS, ACCENTS, SOFT_ATTACKS = range(ENVELOPE_COUNT := 8)
"""Row indices in the result of `compute_onset_envelopes`."""


def _build_averaging_matrix(*band_edges: int) -> FloatArray:
    bands = np.arange(MEL_BAND_COUNT)
    return np.array([((low <= bands) & (bands < high)) / (high - low) for low, high in pairwise(band_edges)], "f4")


_REGISTER_WEIGHTS = np.vstack([_build_averaging_matrix(0, *edges, MEL_BAND_COUNT) for edges in ((), (3, 13, 26))])
_ACCENT_WEIGHTS = _build_averaging_matrix(0, 4, MEL_BAND_COUNT)
_SOFT_ATTACK_WEIGHTS = _build_averaging_matrix(2, 26)


@dataclass(frozen=True, slots=True)
class OnsetSpectra:
    """Means over all windows, at MODULATION_FREQUENCIES_HZ."""

    magnitudes: FloatArray
    """Shape (ENVELOPE_COUNT, n_bins)."""
    backbeat: FloatArray
    """The cross-spectrum of BASS and ALTO, which distinguishes alternating from simultaneous kick and snare."""
    window_duration_s: float


def compute_onset_envelopes(mel_powers: FloatArray) -> FloatArray:
    """Return the half-wave rectified mel flux, of shape (ENVELOPE_COUNT, n_frames - LAG_FRAMES).

    Log powers weight all notes equally; linear amplitudes emphasize accents.
    """
    powers = mel_powers * np.float32(1 / (mel_powers.mean() + 1e-20))
    amplitudes, log_powers = np.sqrt(powers), np.log(powers + np.float32(COMPRESSION_KNEE))
    smoothed = log_powers[:, :-2] + log_powers[:, 1:-1] + log_powers[:, 2:]
    envelopes = np.zeros((ENVELOPE_COUNT, mel_powers.shape[1] - LAG_FRAMES), np.float32)
    envelopes[:BASS_ACCENTS] = _REGISTER_WEIGHTS @ _compute_rectified_flux(log_powers, LAG_FRAMES)
    envelopes[BASS_ACCENTS:SOFT_ATTACKS] = _ACCENT_WEIGHTS @ _compute_rectified_flux(amplitudes, LAG_FRAMES)
    soft_flux = _compute_rectified_flux(smoothed, SOFT_LAG_FRAMES)
    envelopes[SOFT_ATTACKS, SOFT_LAG_FRAMES:] = _SOFT_ATTACK_WEIGHTS @ soft_flux / 3
    return envelopes


def compute_onset_spectra(excerpt_envelopes: list[FloatArray]) -> OnsetSpectra | None:
    """Return None if every excerpt is shorter than MIN_ENVELOPE_DURATION_S."""
    windows = [window for envelopes in excerpt_envelopes for window in _split_windows(envelopes)]
    if not windows:
        return None
    padded_windows = np.zeros((len(windows), ENVELOPE_COUNT, FFT_LENGTH), np.float32)
    for padded_window, window in zip(padded_windows, windows, strict=True):
        padded_window[:, : window.shape[1]] = window
    spectra = scipy.fft.rfft(padded_windows)
    cross_spectra = (spectra[:, BASS] * spectra[:, ALTO].conj()).real
    return OnsetSpectra(
        magnitudes=np.abs(spectra).mean(0),
        backbeat=(np.sign(cross_spectra) * np.sqrt(np.abs(cross_spectra))).mean(0),
        window_duration_s=sum(window.shape[1] for window in windows) / len(windows) / FRAME_RATE_HZ,
    )


def _compute_rectified_flux(values: FloatArray, lag_frames: int) -> FloatArray:
    differences = values[:, lag_frames:] - values[:, :-lag_frames]
    return np.asarray(np.maximum(differences, 0, out=differences))


def _split_windows(envelopes: FloatArray) -> list[FloatArray]:
    """Return detrended windows that overlap by about half."""
    frame_count = envelopes.shape[1]
    if frame_count < MIN_ENVELOPE_DURATION_S * FRAME_RATE_HZ:
        return []
    detrended = envelopes - uniform_filter1d(envelopes, round(DETREND_WINDOW_S * FRAME_RATE_HZ))
    window_count = max(round(2 * frame_count / WINDOW_LENGTH) - 1, 1)
    starts = np.linspace(0, max(frame_count - WINDOW_LENGTH, 0), window_count).astype(int)
    return [detrended[:, start : start + WINDOW_LENGTH] for start in starts]
