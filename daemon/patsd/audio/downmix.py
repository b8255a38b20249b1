"""Converts decoded frames of any sample format and channel count to mono float32."""

from typing import NamedTuple, cast

import av
import numpy as np
from av.audio.plane import AudioPlane
from numba import njit
from numpy.typing import NDArray

from patsd.audio.samples import FloatArray

type Plane = NDArray[np.float32] | NDArray[np.int16]

SAMPLE_DTYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
MAX_RMS_AMPLITUDE = 1e6
"""Some encoders write floating-point samples on a 16-bit scale. Values far above that indicate corruption."""
PHASE_CANCELLATION_RATIO = 1e-3


class Downmix(NamedTuple):
    samples: FloatArray
    """The mean of the channels, with a full scale of 1."""
    mono_energy: float
    channel_energy: float
    """Summed over the original channels."""


def downmix_frame(frame: av.AudioFrame) -> Downmix | None:
    """Return None if `frame` has non-finite samples or exceeds MAX_RMS_AMPLITUDE."""
    channel_count = frame.layout.nb_channels
    stride = channel_count if frame.format.is_packed else 1
    dtype = np.dtype(SAMPLE_DTYPES[frame.format.name.removesuffix("p")])
    scale = 1.0 if dtype.kind == "f" else 2.0 ** (1 - frame.format.bits)
    planes = [_read_plane(AudioPlane(frame, i), dtype, frame.samples * stride) for i in range(channel_count // stride)]

    samples, gain = np.zeros(frame.samples, np.float32), np.float32(scale / channel_count)
    channel_energy = sum(_add_channels(plane, stride, gain, samples) for plane in planes) * channel_count**2
    if not channel_energy < MAX_RMS_AMPLITUDE**2 * frame.samples:
        return None
    mono_energy = _compute_energy(samples)
    if mono_energy < PHASE_CANCELLATION_RATIO * channel_energy / channel_count**2:
        # The channels have opposite polarity, so use the first alone.
        samples = planes[0][::stride].astype(np.float32) * np.float32(scale)
        mono_energy = _compute_energy(samples)
    return Downmix(samples, mono_energy, channel_energy)


def _read_plane(plane: AudioPlane, dtype: np.dtype[np.generic], sample_count: int) -> Plane:
    """Return int16, the most common format, without a copy, and any other format as float32."""
    raw_samples = np.frombuffer(cast(bytes, plane), dtype, sample_count)
    if dtype == np.int16:
        return cast(Plane, raw_samples)
    with np.errstate(over="ignore", invalid="ignore"):
        samples: FloatArray = raw_samples.astype(np.float32, copy=False)
    return samples - np.float32(128) if dtype.kind == "u" else samples


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _compute_energy(samples: FloatArray) -> float:
    energy = np.float32(0)
    for i in range(len(samples)):
        energy += samples[i] ** 2
    return float(energy)


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _add_channels(plane: Plane, stride: int, gain: np.float32, mono: FloatArray) -> float:
    """Add `gain` times each of the `stride` interleaved channels to `mono`, and return their summed energy."""
    # Strides 1 and 2 are special-cased because LLVM vectorizes only constant strides.
    energy = np.float32(0)
    if stride == 1:
        for i in range(len(mono)):
            sample = gain * np.float32(plane[i])
            mono[i] += sample
            energy += sample**2
    elif stride == 2:
        for i in range(len(mono)):
            left, right = gain * np.float32(plane[2 * i]), gain * np.float32(plane[2 * i + 1])
            mono[i] += left + right
            energy += left**2 + right**2
    else:
        for i in range(len(mono)):
            for channel in range(stride):
                sample = gain * np.float32(plane[stride * i + channel])
                mono[i] += sample
                energy += sample**2
    return float(energy)
