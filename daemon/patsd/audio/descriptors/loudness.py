"""Loudness (ITU-R BS.1770) and loudness range (EBU Tech 3342), with K-weighting in the frequency domain.

The daemon imports this module to measure speech, so it must depend only on numpy.
"""

import numpy as np
from numpy.typing import NDArray

from patsd.audio.samples import FloatArray

MOMENTARY_WINDOW_S, SHORT_TERM_WINDOW_S, GATING_HOP_S = 0.4, 3.0, 0.1
ABSOLUTE_GATE_LUFS = -70
LUFS_OFFSET_DB = -0.691
K_FILTER_SAMPLE_RATE_HZ = 48_000
K_FILTER_BIQUADS = (
    ([1.53512485958697, -2.69169618940638, 1.19839281085285], [1, -1.69065929318241, 0.73248077421585]),
    ([1, -2, 1], [1, -1.99004745483398, 0.99007225036621]),
)
"""Numerator and denominator coefficients of the high-shelf stage and the high-pass stage."""


def measure_loudness_lufs(samples: NDArray[np.floating], sample_rate_hz: int) -> float:
    """Return the integrated loudness of one non-empty channel whose full scale is 1."""
    frame_count = max(1, round(len(samples) / sample_rate_hz / GATING_HOP_S))
    frame_length = len(samples) // frame_count
    spectra = np.fft.rfft(samples[: frame_count * frame_length].reshape(frame_count, -1), norm="forward")
    powers = 2 * np.abs(spectra) ** 2 @ compute_k_weights(np.fft.rfftfreq(frame_length, 1 / sample_rate_hz))
    return compute_integrated_loudness_lufs([powers], 1 / GATING_HOP_S)


def compute_k_weights(frequencies_hz: NDArray[np.floating]) -> FloatArray:
    """Return the power gain of the K-weighting filter at each frequency."""
    z = np.exp(2j * np.pi * np.minimum(frequencies_hz.astype(float) / K_FILTER_SAMPLE_RATE_HZ, 0.5))
    gains = [np.abs(np.polyval(b, z) / np.polyval(a, z)) ** 2 for b, a in K_FILTER_BIQUADS]
    return np.asarray(np.prod(gains, 0), np.float32)


def compute_integrated_loudness_lufs(powers: list[FloatArray], frame_rate_hz: float) -> float:
    """`powers` has one array per excerpt, with the K-weighted power of each frame."""
    block_powers = _gate_blocks(powers, frame_rate_hz, MOMENTARY_WINDOW_S, relative_gate_db=-10)
    return float(_to_lufs(block_powers.mean(keepdims=True))[0])


def compute_loudness_range_lu(powers: list[FloatArray], frame_rate_hz: float) -> float:
    block_powers = _gate_blocks(powers, frame_rate_hz, SHORT_TERM_WINDOW_S, relative_gate_db=-20)
    return float(np.ptp(np.percentile(_to_lufs(block_powers), [10, 95])))


def _gate_blocks(powers: list[FloatArray], frame_rate_hz: float, window_s: float, relative_gate_db: int) -> FloatArray:
    window_length, hop_length = round(window_s * frame_rate_hz), round(GATING_HOP_S * frame_rate_hz)
    blocks = np.concatenate([_compute_moving_mean(excerpt, window_length)[::hop_length] for excerpt in powers])
    if (is_audible := _to_lufs(blocks) > ABSOLUTE_GATE_LUFS).any():
        blocks = blocks[is_audible]
    return np.asarray(blocks[blocks >= blocks.mean() * 10 ** (relative_gate_db / 10)])


def _compute_moving_mean(powers: FloatArray, max_window_length: int) -> FloatArray:
    sums, window_length = np.cumsum(np.append(0, powers)), min(max_window_length, len(powers))
    return np.asarray((sums[window_length:] - sums[:-window_length]) / window_length)


def _to_lufs(powers: FloatArray) -> FloatArray:
    return np.asarray(LUFS_OFFSET_DB + 10 * np.log10(powers + 1e-20))
