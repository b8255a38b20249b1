"""The network's input: patches of a log-mel spectrogram, with the parameters of its training."""

from collections.abc import Iterable

import numpy as np
import scipy.fft
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from patsd.audio.samples import SAMPLE_RATE_HZ, FloatArray

MODEL_SAMPLE_RATE_HZ = 16_000
FRAME_LENGTH, HOP_LENGTH = 512, 256
MEL_BAND_COUNT = 96
PATCH_FRAME_COUNT = 187
"""3 s."""
LOG_COMPRESSION_GAIN = 10_000
TOP_BAND_GAINS = (0.93, 0.62, 0.44)
"""The power response of the training set's resampler (resampy 0.2, `kaiser_best`) over soxr's, in the highest bands."""


def _build_mel_filterbank() -> FloatArray:
    """Return unit-area triangles of shape (n_bins, MEL_BAND_COUNT) on Slaney's scale, which is linear below 1 kHz."""
    mels_per_khz, log_step = 15, np.log(6.4) / 27
    mels = np.linspace(0, mels_per_khz + np.log(MODEL_SAMPLE_RATE_HZ / 2000) / log_step, MEL_BAND_COUNT + 2)
    edges_hz = 1000 * np.where(mels < mels_per_khz, mels / mels_per_khz, np.exp(log_step * (mels - mels_per_khz)))
    frequencies_hz = np.fft.rfftfreq(FRAME_LENGTH, 1 / MODEL_SAMPLE_RATE_HZ)
    triangles = [np.interp(frequencies_hz, hz, [0, 2 / (hz[2] - hz[0]), 0]) for hz in sliding_window_view(edges_hz, 3)]
    gains = np.r_[np.ones(MEL_BAND_COUNT - len(TOP_BAND_GAINS)), TOP_BAND_GAINS]
    return np.asarray(np.transpose(triangles) * gains, np.float32)


_FILTERBANK = _build_mel_filterbank()
_WINDOW = np.hanning(FRAME_LENGTH + 1)[:-1].astype(np.float32)


def compute_log_mel(samples: FloatArray) -> FloatArray:
    """Map `samples` at MODEL_SAMPLE_RATE_HZ to shape (n_frames, MEL_BAND_COUNT)."""
    spectra = scipy.fft.rfft(sliding_window_view(samples, FRAME_LENGTH)[::HOP_LENGTH] * _WINDOW, overwrite_x=True)
    return np.asarray(np.log10(1 + LOG_COMPRESSION_GAIN * (np.abs(spectra) ** 2 @ _FILTERBANK)), np.float32)


def extract_patches(excerpts: Iterable[FloatArray]) -> FloatArray:
    """Cut `excerpts` at SAMPLE_RATE_HZ into patches of shape (n_patches, PATCH_FRAME_COUNT, MEL_BAND_COUNT).

    An excerpt that is shorter than a patch is repeated, as in training.
    """
    patches = []
    for samples in excerpts:
        frames = compute_log_mel(soxr.resample(samples, SAMPLE_RATE_HZ, MODEL_SAMPLE_RATE_HZ, quality="HQ"))
        patch_count = max(1, len(frames) // PATCH_FRAME_COUNT)
        patches.append(np.resize(frames, (patch_count, PATCH_FRAME_COUNT, MEL_BAND_COUNT)))
    return np.concatenate(patches)
