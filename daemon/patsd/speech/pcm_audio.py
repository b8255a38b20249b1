"""Mono 16-bit audio of an utterance, and its loudness normalization."""

import io
import wave
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from patsd.audio.descriptors.loudness import measure_loudness_lufs

FULL_SCALE = 32767
SILENCE_THRESHOLD = 100  # -50 dBFS
MAX_LUFS = -9.0  # above it the limiter's distortion is audible
STEREO_GAIN_DB = 3.0  # the mono signal plays on two channels


@dataclass(frozen=True, eq=False)
class PcmAudio:
    samples: NDArray[np.int16]
    sample_rate_hz: int

    @classmethod
    def from_wav(cls, wav_bytes: bytes) -> Self:
        """Decode a WAV file, and trim leading and trailing silence."""
        with wave.open(io.BytesIO(wav_bytes)) as file:
            samples = np.frombuffer(file.readframes(file.getnframes()), np.int16)
            indices = np.flatnonzero((samples > SILENCE_THRESHOLD) | (samples < -SILENCE_THRESHOLD))
            return cls(samples[indices[0] : indices[-1] + 1] if len(indices) else samples[:0], file.getframerate())

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.sample_rate_hz

    def encode_wav(self) -> bytes:
        with wave.open(buffer := io.BytesIO(), "wb") as file:
            file.setparams((1, 2, self.sample_rate_hz, len(self.samples), "NONE", ""))
            file.writeframes(self.samples.tobytes())
        return buffer.getvalue()

    def normalize_loudness(self, lufs: float) -> NDArray[np.int16]:
        """Return the samples scaled to `lufs` (at most `MAX_LUFS`), with peaks soft-limited by tanh."""
        if not len(self.samples):
            return self.samples
        source = self.samples / FULL_SCALE
        target_lufs, gain, scaled = min(lufs, MAX_LUFS) - STEREO_GAIN_DB, 1.0, source
        for _ in range(3):  # the limiter cancels part of each correction
            gain *= 10 ** ((target_lufs - measure_loudness_lufs(scaled, self.sample_rate_hz)) / 20)
            scaled = np.tanh(gain * source)
        return np.asarray(scaled * FULL_SCALE, np.int16)
