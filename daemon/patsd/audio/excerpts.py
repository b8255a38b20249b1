"""Selects excerpts of a song and converts them to mono at SAMPLE_RATE_HZ."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import av
import numpy as np
import soxr

from patsd.audio.audio_file import AudioFile
from patsd.audio.decoding import decode_blocks
from patsd.audio.downmix import downmix_frame
from patsd.audio.errors import BadAudioError
from patsd.audio.samples import SAMPLE_RATE_HZ, FloatArray

EXCERPT_DURATION_S = 3.75
"""One bar of slow music, the minimum for tempo estimation. Timbre alone would favour more and shorter excerpts."""
WHOLE_SONG_FACTOR = 4 / 3
"""A song up to this multiple of `listen_s` is decoded as a single excerpt."""
MIN_EXCERPT_DURATION_S = 0.5
SILENCE_PEAK_TO_PEAK = 6e-4
"""-70 dBFS: above dither and below the quietest music."""
RESAMPLER_QUALITY = "MQ"
"""The cheapest soxr preset whose passband reaches 10 kHz at SAMPLE_RATE_HZ."""
RESAMPLER_TRANSIENT_SAMPLES = 110
"""Trimmed from both ends of an excerpt, where the filter rings at the truncated signal."""


@dataclass(frozen=True, slots=True)
class Excerpt:
    samples: FloatArray
    """Mono, at SAMPLE_RATE_HZ."""
    channel_power_ratio: float
    """The summed power of the original channels, divided by the power of `samples`."""

    @property
    def duration_s(self) -> float:
        return len(self.samples) / SAMPLE_RATE_HZ

    def is_silent(self) -> bool:
        return bool(np.ptp(self.samples) < SILENCE_PEAK_TO_PEAK)


def decode_excerpts(audio_file: AudioFile, listen_s: float) -> list[Excerpt]:
    """Return non-silent excerpts that total about `listen_s` and are evenly spaced over the song."""
    duration_s = audio_file.duration_s or 0
    excerpts = _decode_spaced_excerpts(audio_file, listen_s) if duration_s > listen_s * WHOLE_SONG_FACTOR else []
    if sum(excerpt.duration_s for excerpt in excerpts) < listen_s / 2:
        leading_excerpts = list(decode_range(audio_file, 0, listen_s * WHOLE_SONG_FACTOR))
        if not leading_excerpts and not excerpts:
            is_too_short = 0 < duration_s < 2 * MIN_EXCERPT_DURATION_S
            raise BadAudioError("is too short" if is_too_short else "has no audio that can be decoded")
        excerpts += [excerpt for excerpt in leading_excerpts if not excerpt.is_silent()]
    if not excerpts:
        raise BadAudioError("is silent")
    return excerpts


def _decode_spaced_excerpts(audio_file: AudioFile, listen_s: float) -> list[Excerpt]:
    song_duration_s, excerpt_count = audio_file.duration_s or 0, math.ceil(listen_s / EXCERPT_DURATION_S)
    excerpts: list[Excerpt] = []
    total_s = 0.0
    # The offsets after the first are reached only to replace silent, corrupt or truncated excerpts.
    for position in (index + offset for offset in (0.5, 1, 0.25, 0.75) for index in range(excerpt_count)):
        centre_s = position / excerpt_count * song_duration_s
        start_s = min(max(centre_s - EXCERPT_DURATION_S / 2, 0), song_duration_s - EXCERPT_DURATION_S)
        # Codec frames are decoded whole, so each excerpt is shortened by the overshoot of the previous ones.
        duration_s = max(EXCERPT_DURATION_S - total_s % EXCERPT_DURATION_S, EXCERPT_DURATION_S * 0.9)
        duration_s += 2 * RESAMPLER_TRANSIENT_SAMPLES / SAMPLE_RATE_HZ
        excerpts += [excerpt for excerpt in decode_range(audio_file, start_s, duration_s) if not excerpt.is_silent()]
        total_s = sum(excerpt.duration_s for excerpt in excerpts)
        if total_s >= excerpt_count * EXCERPT_DURATION_S:
            break
    return excerpts


def decode_range(audio_file: AudioFile, start_s: float, duration_s: float) -> Iterator[Excerpt]:
    """Yield one excerpt per run of constant sample rate that lasts at least MIN_EXCERPT_DURATION_S."""
    for rate_hz, blocks in groupby(decode_blocks(audio_file, start_s, duration_s), lambda block: block.sample_rate):
        excerpt = _build_excerpt(blocks, rate_hz)
        if excerpt.duration_s >= MIN_EXCERPT_DURATION_S:
            yield excerpt


def _build_excerpt(blocks: Iterator[av.AudioFrame], sample_rate_hz: int) -> Excerpt:
    resampler = soxr.ResampleStream(sample_rate_hz, SAMPLE_RATE_HZ, num_channels=1, quality=RESAMPLER_QUALITY)
    chunks, channel_energy, mono_energy = [], 0.0, 0.0
    for downmix in filter(None, map(downmix_frame, blocks)):
        channel_energy += downmix.channel_energy
        mono_energy += downmix.mono_energy
        chunks.append(resampler.resample_chunk(downmix.samples))
    chunks.append(resampler.resample_chunk(np.empty(0, np.float32), last=True))
    samples = np.concatenate(chunks)[RESAMPLER_TRANSIENT_SAMPLES:-RESAMPLER_TRANSIENT_SAMPLES]
    return Excerpt(samples, channel_energy / mono_energy if mono_energy else 1)
