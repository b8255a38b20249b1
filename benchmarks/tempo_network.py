"""Training of the network that scores a song's candidate tempos."""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from patsd.audio.descriptors.onsets import compute_onset_envelopes, compute_onset_spectra
from patsd.audio.descriptors.stft import FRAME_RATE_HZ
from patsd.audio.descriptors.tempo import MAX_CANDIDATES, Network, compute_candidate_features, find_tempo_candidates

EXCERPT_FRAME_COUNT = round(3.75 * FRAME_RATE_HZ)


class Clip(NamedTuple):
    piece: str
    """Clips of one piece or style are never split between training and validation."""
    mel_powers: np.ndarray
    tempos: dict[float, float]
    """The target probability of each correct tempo, by BPM."""


class TrainingExample(NamedTuple):
    tempos: np.ndarray
    features: np.ndarray
    clip: Clip


def build_example(clip, in_excerpts=False):
    mel = clip.mel_powers
    starts = np.linspace(0, mel.shape[1] - EXCERPT_FRAME_COUNT, 8).astype(int)
    excerpts = [mel[:, start : start + EXCERPT_FRAME_COUNT] for start in starts] if in_excerpts else [mel]
    onset_spectra = compute_onset_spectra([compute_onset_envelopes(excerpt) for excerpt in excerpts])
    tempos = find_tempo_candidates(onset_spectra)
    return TrainingExample(tempos, compute_candidate_features(tempos, onset_spectra), clip._replace(mel_powers=None))


def augment_clip(clip, background_spectrograms, rng):
    """Apply random time stretching with drift, reverberation, background interference and equalization."""
    mel, speed = clip.mel_powers, np.exp(rng.normal(0, 0.05))
    frame_count = int(mel.shape[1] / speed * 0.98)
    knots = rng.normal(0, rng.choice([0.002, 0.01, 0.025]), frame_count // 100 + 2)
    source_frames = np.cumsum(
        speed * (1 + np.interp(np.arange(frame_count) / 100, np.arange(len(knots)), knots - knots.mean()))
    )
    mel = mel.take(np.minimum(source_frames.round().astype(int), mel.shape[1] - 1), axis=1)
    if rng.random() < 0.5:
        decay = np.exp(-1 / rng.uniform(3, 15))
        reverb_tail = lfilter(np.float32([1 - decay]), np.float32([1, -decay]), mel)
        mel = mel + reverb_tail * rng.random(mel.shape, np.float32) * np.float32(rng.uniform(0.5, 3))
    if rng.random() < 0.6:
        # Another clip, reversed and irregularly stretched, resembles a melody but has no periodic beat.
        background = background_spectrograms[rng.integers(len(background_spectrograms))]
        background_frames = np.cumsum(np.repeat(rng.uniform(0.3, 1.1, frame_count // 30 + 1), 30)[:frame_count]).astype(
            int
        )
        background = background.take(-background_frames, axis=1, mode="wrap")
        mel = mel + background * np.float32(mel.mean() / background.mean() * 10 ** rng.uniform(-1, 0.2))
    gains_db = np.interp(np.arange(len(mel)), np.linspace(0, len(mel), 5), rng.normal(0, 5, 5))
    mel = mel * np.float32(10 ** (gains_db / 10))[:, None]
    return clip._replace(
        mel_powers=mel, tempos={tempo * speed: probability for tempo, probability in clip.tempos.items()}
    )


def fit_network(examples, seed=0, hidden_size=24, epoch_count=12, weight_decay=0.02, dropout=0.2):
    """Minimize the softmax cross-entropy over each example's candidates with Adam."""
    rng = np.random.default_rng(seed)
    features, padding_mask, targets = _stack_examples(examples)
    feature_count = features.shape[2]
    parameters = [
        rng.normal(0, feature_count**-0.5, (feature_count, hidden_size)),
        np.zeros(hidden_size),
        rng.normal(0, 0.1, hidden_size),
    ]
    parameters = [parameter.astype(np.float32) for parameter in parameters]
    first_moments, second_moments = (
        [0 * parameter for parameter in parameters],
        [0 * parameter for parameter in parameters],
    )
    batches = [
        batch for _ in range(epoch_count) for batch in np.array_split(rng.permutation(len(targets)), len(targets) // 64)
    ]
    for step, batch in enumerate(batches, 1):
        hidden_weights, hidden_biases, output_weights = parameters
        dropout_mask = (rng.random((len(batch), 1, feature_count), np.float32) > dropout) / np.float32(1 - dropout)
        inputs = (features[batch] * dropout_mask).reshape(-1, feature_count)
        activations = np.maximum(inputs @ hidden_weights + hidden_biases, 0)
        scores = (activations @ output_weights).reshape(len(batch), -1) - 1e3 * padding_mask[batch]
        probabilities = _normalize_rows(np.exp(scores - scores.max(1, keepdims=True)))
        errors = (probabilities - targets[batch]).ravel() / len(batch)
        hidden_errors = np.outer(errors, output_weights) * (activations > 0)
        gradients = (
            inputs.T @ hidden_errors + weight_decay * hidden_weights,
            hidden_errors.sum(0),
            errors @ activations + weight_decay * output_weights,
        )
        for parameter, first_moment, second_moment, gradient in zip(
            parameters, first_moments, second_moments, gradients, strict=True
        ):
            first_moment += 0.1 * (gradient - first_moment)
            second_moment += 0.01 * (gradient**2 - second_moment)
            parameter -= 0.01 * (1 - step / len(batches)) * first_moment / (np.sqrt(second_moment) + 1e-8)
    return Network(*parameters)


def average_networks(networks):
    hidden_weights, hidden_biases, output_weights = (
        np.concatenate(parameters, axis=-1) for parameters in zip(*networks, strict=True)
    )
    return Network(hidden_weights, hidden_biases, output_weights / len(networks))


def _stack_examples(examples):
    """Return features, padding mask and targets of the examples whose candidates include a correct tempo."""
    features = np.zeros((len(examples), MAX_CANDIDATES, examples[0].features.shape[1]), np.float32)
    padding_mask, targets = np.zeros((2, len(examples), MAX_CANDIDATES), np.float32)
    for i, (tempos, rows, clip) in enumerate(examples):
        features[i, : len(rows)], padding_mask[i, len(rows) :] = rows, 1
        for tempo, probability in clip.tempos.items():
            errors = np.abs(tempos / tempo - 1)
            targets[i, errors.argmin()] += probability * (errors.min() < 0.04)
    is_usable = targets.any(1)
    return features[is_usable], padding_mask[is_usable], _normalize_rows(targets[is_usable])


def _normalize_rows(values):
    return values / (values.sum(1, keepdims=True) + np.float32(1e-30))
