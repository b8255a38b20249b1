"""Feature extraction for one audio file."""

import copy
import math
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path

import av
import numpy as np

from pats_protocol.errors import BadArgument
from patsd.audio.audio_file import open_audio_file
from patsd.audio.descriptors import loudness, stft, timbre
from patsd.audio.descriptors.harmony import compute_harmony
from patsd.audio.descriptors.rhythm import compute_rhythm
from patsd.audio.downmix import downmix_frame
from patsd.audio.embedding.model import load_model
from patsd.audio.excerpts import EXCERPT_DURATION_S, Excerpt, decode_excerpts
from patsd.audio.features import Features
from patsd.audio.fingerprint import compute_fingerprint
from patsd.audio.samples import FloatArray
from patsd.model_files import get_default_model_directory

DEFAULT_LISTEN_S = 30.0
MAX_LISTEN_S = 1200.0
MIN_RELATIVE_FRAME_POWER = 1e-5
"""Frames below this fraction of the mean power are excluded from the timbre descriptors."""

_FILTERBANK = np.vstack([timbre.build_mel_filterbank(), loudness.compute_k_weights(stft.FREQUENCIES_HZ)])


@dataclass(frozen=True, slots=True)
class FrameFeatures:
    spectral_descriptors: FloatArray
    """Shape (5, n_frames), in the order of `timbre.SpectralDescriptors`."""
    mel_powers: FloatArray
    """Shape (n_mel_bands, n_frames)."""
    k_weighted_power: FloatArray
    """Shape (n_frames,), summed over the original channels."""


def analyse(
    path: str | PathLike[str],
    listen_s: float = DEFAULT_LISTEN_S,
    *,
    embedding: bool = True,
    model_directory: str | PathLike[str] | None = None,
    encoding: str | None = None,
) -> Features:
    """Compute the features of a file or CUE track from `listen_s` seconds of it, or from all of a shorter one.

    With `embedding`, the model is read from `model_directory`, and downloaded at first use. If that fails, a warning is
    logged and the result has descriptors alone.

    `encoding` overrides the detected text encoding of a CUE sheet. Raises BadAudioError or FileUnavailableError.
    """
    if not EXCERPT_DURATION_S <= listen_s <= MAX_LISTEN_S:
        raise BadArgument(f"listen_s must be from {EXCERPT_DURATION_S:g} to {MAX_LISTEN_S:g}, not {listen_s}")
    with open_audio_file(path, encoding) as audio_file:
        excerpts = decode_excerpts(audio_file, listen_s)
        fingerprint = compute_fingerprint(audio_file)
    features = compute_features(excerpts, fingerprint, audio_file.duration_s)
    if embedding and (model := load_model(Path(model_directory or get_default_model_directory()))):
        vector, predicted_tags = model.embed_excerpts(excerpt.samples for excerpt in excerpts)
        return copy.replace(features, embedding=vector, predicted_tags=predicted_tags)
    return features


def compile_kernels() -> None:
    """Compile or load every numba kernel, so that neither the time nor a failure is attributed to a file."""
    for sample_format in ("s16", "flt"):
        downmix_frame(av.AudioFrame(sample_format, "stereo", 16))
    compute_features([Excerpt(np.random.default_rng(0).standard_normal(24000, np.float32), 1)], "", None)


def compute_features(excerpts: list[Excerpt], fingerprint: str, duration_s: float | None) -> Features:
    frame_features = [compute_frame_features(excerpt) for excerpt in excerpts]
    mel_powers = np.hstack([frames.mel_powers for frames in frame_features])
    frame_powers = mel_powers.sum(0)
    active_indices = np.flatnonzero(frame_powers >= MIN_RELATIVE_FRAME_POWER * frame_powers.mean())
    descriptors = np.hstack([frames.spectral_descriptors for frames in frame_features]).take(active_indices, axis=1)
    means = np.nansum(descriptors, axis=1) / np.maximum(np.isfinite(descriptors).sum(1), 1)
    centroid_hz, brightness, flatness_db, flux, irregularity = map(float, means)

    k_weighted_powers = [frames.k_weighted_power for frames in frame_features]
    loudness_lufs = loudness.compute_integrated_loudness_lufs(k_weighted_powers, stft.FRAME_RATE_HZ)
    rhythm = compute_rhythm([frames.mel_powers for frames in frame_features])
    harmony = compute_harmony([excerpt.samples for excerpt in excerpts])
    return Features(
        fingerprint=fingerprint,
        duration=duration_s,
        energy=compute_energy(loudness_lufs, brightness, rhythm.percussiveness, harmony.dissonance or 0),
        loudness=loudness_lufs,
        loudness_range=loudness.compute_loudness_range_lu(k_weighted_powers, stft.FRAME_RATE_HZ),
        brightness=brightness,
        centroid=centroid_hz,
        flatness=flatness_db,
        flux=flux,
        irregularity=irregularity,
        mfcc=tuple(map(float, timbre.compute_mean_mfcc(mel_powers.take(active_indices, axis=1)))),
        **asdict(rhythm),
        **asdict(harmony),
    )


def compute_energy(loudness_lufs: float, brightness: float, percussiveness_db: float, dissonance: float) -> float:
    """Return a logistic function of four z-scores, whose means and deviations are typical of recorded music."""
    z_score_sum = (loudness_lufs + 15) / 5 + (brightness - 0.35) / 0.15 + (percussiveness_db - 0.7) / 0.25
    z_score_sum += (dissonance - 0.8) / 0.3
    return 1 / (1 + math.exp(-z_score_sum / 3))


def compute_frame_features(excerpt: Excerpt) -> FrameFeatures:
    descriptor_blocks, power_blocks = [], []
    for block in stft.iterate_magnitude_blocks(excerpt.samples):
        magnitudes = np.ascontiguousarray(block.T)
        descriptor_blocks.append(timbre.compute_spectral_descriptors(magnitudes))
        power_blocks.append(stft.compute_band_powers(magnitudes, _FILTERBANK))
    powers = np.hstack(power_blocks)
    return FrameFeatures(np.hstack(descriptor_blocks), powers[:-1], powers[-1] * excerpt.channel_power_ratio)
