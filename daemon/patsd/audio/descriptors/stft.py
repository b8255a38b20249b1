"""The short-time Fourier transform, from which every descriptor is computed."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import scipy.fft
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view

from patsd.audio.samples import SAMPLE_RATE_HZ, FloatArray

FRAME_LENGTH = 512
"""23 ms, as in Tzanetakis and Cook (2002) and the APPG thesis."""
HOP_LENGTH = 256
FRAME_RATE_HZ = SAMPLE_RATE_HZ / HOP_LENGTH
MAX_FREQUENCY_HZ = 10_000
"""Above this frequency, the low-pass filters of the resampler and of lossy encoders dominate the spectrum."""
BIN_WIDTH_HZ = SAMPLE_RATE_HZ / FRAME_LENGTH
FREQUENCIES_HZ = np.arange(1, int(MAX_FREQUENCY_HZ / BIN_WIDTH_HZ) + 1, dtype=np.float32) * np.float32(BIN_WIDTH_HZ)
"""Bin centres for the default arguments of `iterate_magnitude_blocks`."""
BLOCK_SAMPLE_COUNT = 56 * 2048
"""Limits the size of a block, so that it stays in the CPU cache."""


def iterate_magnitude_blocks(
    samples: FloatArray,
    frame_length: int = FRAME_LENGTH,
    hop_length: int = HOP_LENGTH,
    max_frequency_hz: float = MAX_FREQUENCY_HZ,
) -> Iterator[FloatArray]:
    """Yield Hann-windowed magnitudes of shape (n_frames, n_bins), without the DC bin.

    The squares of a frame's magnitudes sum to its mean power. `samples` must hold at least one frame.
    """
    frames = sliding_window_view(samples - samples.mean(), frame_length)[::hop_length]
    bin_count, block_length = int(max_frequency_hz * frame_length / SAMPLE_RATE_HZ), BLOCK_SAMPLE_COUNT // frame_length
    for start in range(0, len(frames), block_length):
        spectra = scipy.fft.rfft(frames[start : start + block_length] * _build_window(frame_length), overwrite_x=True)
        yield np.abs(spectra[:, 1 : bin_count + 1])


@cache
def _build_window(frame_length: int) -> FloatArray:
    hann = np.hanning(frame_length + 1)[:-1]
    return np.asarray(hann * np.sqrt(2 / frame_length / (hann**2).sum()), np.float32)


@njit(cache=True, nogil=True, fastmath=True)
def compute_band_powers(magnitudes: FloatArray, filterbank: FloatArray) -> FloatArray:
    """Return `filterbank @ magnitudes**2`, of shape (n_bands, n_frames). Faster than BLAS for a sparse filterbank."""
    powers = np.zeros((filterbank.shape[0], magnitudes.shape[1]), np.float32)
    for band in range(filterbank.shape[0]):
        for k in range(filterbank.shape[1]):
            weight = filterbank[band, k]
            if weight:
                for t in range(magnitudes.shape[1]):
                    powers[band, t] += weight * magnitudes[k, t] ** 2
    return powers
