"""Timbre descriptors: the five of the APPG thesis (section 1.1.3), and brightness.

`magnitudes` has shape (n_bins, n_frames), so that each kernel's inner loop is vectorized across frames.
"""

from typing import NamedTuple

import numpy as np
import scipy.fft
from numba import njit

from patsd.audio.descriptors.stft import FREQUENCIES_HZ, MAX_FREQUENCY_HZ
from patsd.audio.samples import FloatArray

BRIGHTNESS_CUTOFF_HZ = 1500
"""The default of MIRtoolbox, which the thesis used."""
MEL_BAND_COUNT = 40
MIN_MEL_FREQUENCY_HZ = 30
MFCC_COUNT = 12
LOG_FLOOR = np.float32(1e-4)
"""-80 dB relative to the frame mean. Otherwise the bands that a lossy encoder zeroed would dominate logarithms."""
EPSILON = np.float32(1e-18)


class SpectralDescriptors(NamedTuple):
    """Each field has shape (n_frames,)."""

    centroid_hz: FloatArray
    brightness: FloatArray
    """The fraction of the magnitude above BRIGHTNESS_CUTOFF_HZ."""
    flatness_db: FloatArray
    """The ratio of the geometric to the arithmetic mean."""
    flux: FloatArray
    """The squared distance between consecutive L2-normalized spectra. NaN for the first frame."""
    irregularity: FloatArray
    """The squared differences of adjacent peaks divided by the squared peaks, with a zero after the last peak."""


def compute_spectral_descriptors(magnitudes: FloatArray) -> SpectralDescriptors:
    totals, first_moments, high_totals = _sum_moments(magnitudes, FREQUENCIES_HZ)
    totals += EPSILON
    squares, lag_products = _sum_products(magnitudes)
    norms = np.sqrt(squares) + EPSILON
    flux = np.full(len(norms), np.nan, np.float32)
    flux[1:] = 2 - 2 * lag_products[1:] / (norms[1:] * norms[:-1])
    squared_differences, squared_peaks = _sum_peak_differences(magnitudes)
    log_sums = _sum_logs(magnitudes, np.float32(len(magnitudes)) / totals)
    return SpectralDescriptors(
        centroid_hz=first_moments / totals,
        brightness=high_totals / totals,
        flatness_db=log_sums * np.float32(20 / np.log(10) / len(magnitudes)),
        flux=flux,
        irregularity=squared_differences / (squared_peaks + EPSILON),
    )


@njit(cache=True, nogil=True, fastmath=True)
def _sum_moments(magnitudes: FloatArray, frequencies_hz: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    totals = np.zeros(magnitudes.shape[1], np.float32)
    first_moments, high_totals = totals.copy(), totals.copy()
    for k in range(magnitudes.shape[0]):
        frequency_hz = frequencies_hz[k]
        is_high = np.float32(frequency_hz >= BRIGHTNESS_CUTOFF_HZ)
        for t in range(magnitudes.shape[1]):
            magnitude = magnitudes[k, t]
            totals[t] += magnitude
            first_moments[t] += magnitude * frequency_hz
            high_totals[t] += magnitude * is_high
    return totals, first_moments, high_totals


@njit(cache=True, nogil=True, fastmath=True)
def _sum_products(magnitudes: FloatArray) -> tuple[FloatArray, FloatArray]:
    squares, lag_products = np.zeros(magnitudes.shape[1], np.float32), np.zeros(magnitudes.shape[1], np.float32)
    for k in range(magnitudes.shape[0]):
        for t in range(magnitudes.shape[1]):
            squares[t] += magnitudes[k, t] ** 2
        for t in range(magnitudes.shape[1] - 1):
            lag_products[t + 1] += magnitudes[k, t] * magnitudes[k, t + 1]
    return squares, lag_products


@njit(cache=True, nogil=True, fastmath=True)
def _sum_logs(magnitudes: FloatArray, scales: FloatArray) -> FloatArray:
    """Take one logarithm per product of 64 factors: LOG_FLOOR**64 does not underflow a float64."""
    log_sums, products = np.zeros(magnitudes.shape[1], np.float32), np.ones(magnitudes.shape[1])
    for k in range(magnitudes.shape[0]):
        for t in range(magnitudes.shape[1]):
            products[t] *= max(magnitudes[k, t] * scales[t], LOG_FLOOR)
        if k % 64 == 63 or k == magnitudes.shape[0] - 1:
            for t in range(magnitudes.shape[1]):
                log_sums[t] += np.log(products[t])
                products[t] = 1
    return log_sums


@njit(cache=True, nogil=True, fastmath=True)
def _sum_peak_differences(magnitudes: FloatArray) -> tuple[FloatArray, FloatArray]:
    last_peaks = np.zeros(magnitudes.shape[1], np.float32)
    squared_differences, squared_peaks = last_peaks.copy(), last_peaks.copy()
    # Multiplying by the conditions keeps the inner loop branch-free, so that it is vectorized.
    for k in range(magnitudes.shape[0] - 2):
        for t in range(magnitudes.shape[1]):
            magnitude, last_peak = magnitudes[k + 1, t], last_peaks[t]
            is_peak = np.float32((magnitude > magnitudes[k, t]) & (magnitude > magnitudes[k + 2, t]))
            squared_differences[t] += is_peak * np.float32(last_peak > 0) * (magnitude - last_peak) ** 2
            squared_peaks[t] += is_peak * magnitude**2
            last_peaks[t] = last_peak + is_peak * (magnitude - last_peak)
    return squared_differences + last_peaks * last_peaks, squared_peaks


def build_mel_filterbank() -> FloatArray:
    """Return triangular filters of shape (MEL_BAND_COUNT, n_bins), evenly spaced on the HTK mel scale."""
    edges_hz = np.geomspace(700 + MIN_MEL_FREQUENCY_HZ, 700 + MAX_FREQUENCY_HZ, MEL_BAND_COUNT + 2) - 700
    return np.array([np.interp(FREQUENCIES_HZ, edges_hz[i : i + 3], [0, 1, 0]) for i in range(MEL_BAND_COUNT)], "f4")


def compute_mean_mfcc(mel_powers: FloatArray) -> FloatArray:
    """The DCT is linear, so it is applied once, to the time-averaged levels in decibels."""
    power_floor = LOG_FLOOR**2 * mel_powers.mean(0) + EPSILON
    levels_db = np.log(np.maximum(mel_powers, power_floor)).mean(1) * (10 / np.log(10))
    return np.asarray(scipy.fft.dct(levels_db, norm="ortho")[1 : MFCC_COUNT + 1])
