"""Key, mode and dissonance, from the spectral peaks of long frames."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from patsd.audio.descriptors.stft import iterate_magnitude_blocks
from patsd.audio.samples import SAMPLE_RATE_HZ, FloatArray

FRAME_LENGTH = 4096
"""186 ms. The bin width of 5.4 Hz is one semitone at 90 Hz."""
MIN_FREQUENCY_HZ, MAX_FREQUENCY_HZ = 50, 3500
MIN_RELATIVE_PEAK = 0.02
"""Relative to the frame's maximum; about the level of a Hann window's first side lobe."""
KEYS = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
MODES = ("major", "minor")
MODE_PROFILES = (
    (4, 0, 2, 0, 2.5, 2, 0, 3, 0, 2, 0, 1.5),
    (4, 0, 2, 2.5, 0, 2, 0, 3, 2, 0, 1.5, 0.5),
)
"""Pitch class weights relative to the tonic, in descending order: tonic, triad, other scale degrees."""
HARMONIC_WEIGHTS = {0: 1, 7: 0.3, 4: 0.1}
"""By interval in semitones. Ignoring harmonics biases the key estimate towards the dominant (Gómez, 2006)."""
CHANGE_LAG_FRAMES = 3


@dataclass(frozen=True, slots=True)
class Harmony:
    key: str | None = None
    mode: str | None = None
    majorness: float | None = None
    key_clarity: float | None = None
    dissonance: float | None = None
    harmonic_change: float | None = None


def compute_harmony(excerpts: list[FloatArray]) -> Harmony:
    stfts = (iterate_magnitude_blocks(samples, FRAME_LENGTH, FRAME_LENGTH, MAX_FREQUENCY_HZ) for samples in excerpts)
    magnitudes = np.vstack([block for blocks in stfts for block in blocks])
    frame_indices, frequencies_hz, amplitudes = _find_peaks(magnitudes)
    if not len(frame_indices):
        return Harmony()
    chroma = _compute_chroma(frame_indices, frequencies_hz, amplitudes)
    correlations = _normalize(chroma.sum(0) - chroma.sum(0).mean()) @ _KEY_PROFILES.T
    mode_index, key_index = divmod(int(correlations.argmax()), 12)
    roughness = _compute_roughness(frame_indices, frequencies_hz, amplitudes)
    powers = np.bincount(frame_indices, amplitudes**2)
    cosine_distances = 1 - (chroma[CHANGE_LAG_FRAMES:] * chroma[:-CHANGE_LAG_FRAMES]).sum(1)
    return Harmony(
        key=KEYS[key_index],
        mode=MODES[mode_index],
        majorness=float(correlations[:12].max() - correlations[12:].max()),
        key_clarity=float(correlations.max()),
        dissonance=float((roughness[powers > 0] / powers[powers > 0]).mean()),
        harmonic_change=float(cosine_distances.mean()) if len(cosine_distances) else None,
    )


def _find_peaks(magnitudes: FloatArray) -> tuple[NDArray[np.intp], FloatArray, FloatArray]:
    """Return each peak's frame index, parabolically interpolated frequency and amplitude, in row-major order."""
    thresholds = np.maximum(MIN_RELATIVE_PEAK * (frame_maxima := magnitudes.max(1)), frame_maxima.max() / 1000)
    indices = _find_peak_indices(magnitudes, thresholds, int(MIN_FREQUENCY_HZ * FRAME_LENGTH / SAMPLE_RATE_HZ))
    frame_indices, bin_indices = np.divmod(indices, magnitudes.shape[1])
    left, centre, right = (np.log(magnitudes.take(indices + offset) + np.float32(1e-12)) for offset in (-1, 0, 1))
    bin_offsets = (left - right) / np.minimum(2 * (left - 2 * centre + right), -1e-6)
    frequencies_hz = (bin_indices.astype(np.float32) + 1 + bin_offsets) * (SAMPLE_RATE_HZ / FRAME_LENGTH)
    return frame_indices, frequencies_hz, magnitudes.take(indices)


@njit(cache=True, nogil=True)
def _find_peak_indices(magnitudes: FloatArray, thresholds: FloatArray, min_bin: int) -> NDArray[np.intp]:
    """Return the flat indices of the local maxima in `magnitudes`, of shape (n_frames, n_bins)."""
    indices, count = np.empty(magnitudes.size // 2 + 1, np.intp), 0
    for t in range(len(magnitudes)):
        row = magnitudes[t, min_bin - 1 :]
        for k in range(len(row) - 2):
            # An unconditional store avoids an unpredictable branch.
            indices[count] = t * magnitudes.shape[1] + min_bin + k
            count += (row[k + 1] > row[k]) & (row[k + 1] >= row[k + 2]) & (row[k + 1] > thresholds[t])
    return indices[:count]


def _compute_chroma(frame_indices: NDArray[np.intp], frequencies_hz: FloatArray, amplitudes: FloatArray) -> FloatArray:
    """Return tuning-corrected, L2-normalized chroma of shape (n_frames_with_peaks, 12)."""
    semitones = 12 * np.log2(frequencies_hz / 440) + 9
    angles = 2 * np.pi * semitones
    semitones -= np.arctan2((amplitudes * np.sin(angles)).sum(), (amplitudes * np.cos(angles)).sum()) / (2 * np.pi)
    pitches = np.rint(semitones)
    weights = amplitudes * np.cos(np.pi * (semitones - pitches)) ** 2
    flat_indices = frame_indices * 12 + pitches.astype(int) % 12
    chroma = np.bincount(flat_indices, weights, 12 * (frame_indices[-1] + 1)).reshape(-1, 12)
    return _normalize(chroma[chroma.any(1)].astype(np.float32))


@njit(cache=True, nogil=True, fastmath=True)
def _compute_roughness(frame_indices: NDArray[np.intp], peaks_hz: FloatArray, amplitudes: FloatArray) -> FloatArray:
    """Per frame. Plomp and Levelt (1965): maximal at a quarter of a critical bandwidth, and zero beyond a whole one."""
    roughness = np.zeros(frame_indices[-1] + 1, np.float32)
    for i in range(len(frame_indices)):
        bandwidth_hz = 0.1 * peaks_hz[i] + 80
        for j in range(i + 1, len(frame_indices)):
            distance = (peaks_hz[j] - peaks_hz[i]) / bandwidth_hz
            if frame_indices[j] != frame_indices[i] or distance >= 1:
                break
            roughness[frame_indices[i]] += amplitudes[i] * amplitudes[j] * distance * (1 - distance) ** 3 * (256 / 27)
    return roughness


def _normalize(vectors: NDArray[np.floating]) -> FloatArray:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-20), np.float32)


def _build_key_profiles() -> FloatArray:
    """Return centred, L2-normalized profiles of shape (24, 12): the major keys, then the minor keys."""
    profiles = np.sum([weight * np.roll(MODE_PROFILES, shift, 1) for shift, weight in HARMONIC_WEIGHTS.items()], 0)
    return _normalize(np.array([np.roll(profile, key) - profile.mean() for profile in profiles for key in range(12)]))


_KEY_PROFILES = _build_key_profiles()
