"""Tempo estimation and pulse clarity.

Candidates are the peaks of the generalized autocorrelation of the onset envelopes (Percival and Tzanetakis, 2014).
A multilayer perceptron scores each from that autocorrelation at metrical multiples of the beat, which is biased towards
half the tempo, and from the modulation spectrum (Peeters, 2007), which is biased towards double.
"""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from patsd.audio.descriptors import onsets
from patsd.audio.descriptors.onsets import FFT_LENGTH, MODULATION_FREQUENCIES_HZ, WINDOW_LENGTH, OnsetSpectra
from patsd.audio.descriptors.stft import FRAME_RATE_HZ
from patsd.audio.samples import FloatArray

TEMPO_GRID_BPM = np.geomspace(45, 230, 800)
PRIOR_TEMPO_BPM = 115
MAX_CANDIDATES = 20
PRUNING_MIN_CORRELATION, PRUNING_RATIO = 0.2, 0.08
"""If the largest one-beat correlation exceeds the first value, candidates below this fraction of it are pruned."""
LAGS_IN_BEATS = np.array([1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 1, 4 / 3, 3 / 2, 2, 3, 4, 6, 8])
CYCLES_PER_BEAT = np.array([1 / 4, 1 / 3, 1 / 2, 2 / 3, 1, 3 / 2, 2, 3, 4, 6])
BEAT_BINS = slice(*np.searchsorted(MODULATION_FREQUENCIES_HZ, [0.42, 8.3]))
WEIGHTS_FILE = files("patsd.audio.descriptors") / "tempo_weights.npz"
"""Written by the `tempo_fit` benchmark, which must be rerun whenever the candidate features change."""


class Network(NamedTuple):
    """A perceptron with one hidden ReLU layer."""

    hidden_weights: FloatArray
    hidden_biases: FloatArray
    output_weights: FloatArray

    def predict_scores(self, features: FloatArray) -> FloatArray:
        return np.asarray(np.maximum(features @ self.hidden_weights + self.hidden_biases, 0) @ self.output_weights)


def estimate_tempo(spectra: OnsetSpectra) -> float:
    """Return the best candidate in beats per minute, even if the onsets are aperiodic."""
    tempos_bpm = find_tempo_candidates(spectra)
    scores = _load_network().predict_scores(compute_candidate_features(tempos_bpm, spectra))
    return round(float(tempos_bpm[scores.argmax()]), 1)


def compute_pulse_clarity(spectra: OnsetSpectra, tempo_bpm: float) -> FloatArray:
    """Return each envelope's mean normalized autocorrelation at lags of 1 to 4 beats, from 0 to 1."""
    correlations = scipy.fft.irfft(spectra.magnitudes**2)[:, :WINDOW_LENGTH]
    beat_correlations = _interpolate(correlations, np.arange(1, 5) * 60 / tempo_bpm * FRAME_RATE_HZ)
    return np.asarray(np.maximum(beat_correlations.mean(1) / (correlations[:, 0] + 1e-20), 0))


def find_tempo_candidates(spectra: OnsetSpectra) -> NDArray[np.float64]:
    envelope_indices = [onsets.FULL_BAND, onsets.FULL_BAND, onsets.ACCENTS, onsets.SOFT_ATTACKS]
    spectrum = _normalize_spectra(spectra.magnitudes)[envelope_indices].sum(0)
    # Zero-padding upsamples the autocorrelation by 4, which resolves fast tempos.
    correlation = scipy.fft.irfft(spectrum, 4 * FFT_LENGTH)[: 4 * WINDOW_LENGTH]
    lags = np.outer([1, 2, 3, 4, 5], 4 * 60 / TEMPO_GRID_BPM * FRAME_RATE_HZ)
    beat_correlations = _interpolate(correlation / correlation[0], lags)
    salience = beat_correlations[:4].sum(0)
    padded_salience = np.r_[-np.inf, salience, -np.inf]
    peak_indices = np.flatnonzero((salience > padded_salience[:-2]) & (salience >= padded_salience[2:]))
    if (max_correlation := beat_correlations[0, peak_indices].max()) > PRUNING_MIN_CORRELATION:
        # Onsets on only every second, third or fourth beat have no correlation at lags of 1 and 5 beats.
        peak_indices = peak_indices[beat_correlations[[0, 4]].max(0)[peak_indices] > PRUNING_RATIO * max_correlation]
    return TEMPO_GRID_BPM[peak_indices[np.argsort(-salience[peak_indices])[:MAX_CANDIDATES]]]


def compute_candidate_features(tempos_bpm: NDArray[np.float64], spectra: OnsetSpectra) -> FloatArray:
    """Return the network input, of shape (n_tempos, n_features)."""
    magnitudes, normalized = spectra.magnitudes, _normalize_spectra(spectra.magnitudes)
    backbeat = spectra.backbeat / (np.sqrt(magnitudes[onsets.BASS] * magnitudes[onsets.ALTO])[BEAT_BINS].mean() + 1e-9)
    correlations = scipy.fft.irfft(np.vstack([normalized, backbeat]))[:, :WINDOW_LENGTH]
    maxima = correlations[:, round(0.2 * FRAME_RATE_HZ) :].max(1, keepdims=True).clip(1e-3)
    # A partly shared scale keeps an envelope that contains only noise from being amplified.
    correlations /= (maxima + maxima.mean()) / 2
    lag_features = _interpolate(correlations, np.outer(60 / tempos_bpm * FRAME_RATE_HZ, LAGS_IN_BEATS))
    bin_positions = np.outer(tempos_bpm / 60 / MODULATION_FREQUENCIES_HZ[1], CYCLES_PER_BEAT)
    spectral_features = _interpolate(np.log(normalized + 0.1), bin_positions)
    octaves = np.log2(tempos_bpm / PRIOR_TEMPO_BPM)
    modulation_depth = magnitudes[onsets.FULL_BAND, BEAT_BINS].mean() / np.sqrt(spectra.window_duration_s)
    log_depth = np.log(modulation_depth + 1e-9).clip(-2, 1)
    song_features = np.array([spectra.window_duration_s / 2 - 2.5, log_depth, np.log(maxima.mean()) + 2.5])
    prior_features = np.c_[octaves, octaves**2, np.outer(octaves, song_features)]
    return np.hstack([*lag_features, *spectral_features, prior_features], dtype=np.float32)


@cache
def _load_network() -> Network:
    with WEIGHTS_FILE.open("rb") as file:
        return Network(**np.load(file))


def _normalize_spectra(magnitudes: FloatArray) -> FloatArray:
    return np.asarray(magnitudes / (magnitudes[:, BEAT_BINS].mean(1, keepdims=True) + 1e-9))


def _interpolate(values: FloatArray, positions: NDArray[np.floating]) -> FloatArray:
    """Interpolate linearly along the last axis, clamping `positions` to its end."""
    positions = np.minimum(positions, values.shape[-1] - 1.001)
    indices = positions.astype(np.intp)
    lower, upper = values.take(indices, axis=-1), values.take(indices + 1, axis=-1)
    return np.asarray(lower + (upper - lower) * (positions - indices).astype(np.float32))
