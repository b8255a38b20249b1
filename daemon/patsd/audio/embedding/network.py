"""The musicnn network (Pons and Serra, 2019), for inference in numpy.

Weight decay has driven nine tenths of the front end's filters to zero. Their outputs are constants, so they are not
evaluated, which saves nine tenths of the arithmetic and changes the result only by rounding.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from patsd.audio.samples import FloatArray

BATCH_NORM_EPSILON = 1e-3
MIN_WEIGHT = 1e-7
"""Smaller weights are set to 0. Most are below 1e-29, and would cause slow arithmetic on subnormal numbers."""

type Weights = Mapping[str, FloatArray]


@dataclass(frozen=True, slots=True)
class BatchNorm:
    scale: FloatArray
    shift: FloatArray

    @classmethod
    def from_weights(cls, weights: Weights, index: int) -> Self:
        prefix = _get_layer_name("batch_normalization", index)
        scale = weights[f"{prefix}/gamma"] / np.sqrt(weights[f"{prefix}/moving_variance"] + BATCH_NORM_EPSILON)
        shift = weights[f"{prefix}/beta"] - scale * weights[f"{prefix}/moving_mean"]
        return cls(np.asarray(scale, np.float32), np.asarray(shift, np.float32))

    def normalize_values(self, values: FloatArray) -> FloatArray:
        return values * self.scale + self.shift


class Convolution:
    """A convolution, a ReLU and batch normalization."""

    def __init__(self, weights: Weights, index: int) -> None:
        prefix = _get_layer_name("conv2d", index)
        kernel = weights[f"{prefix}/kernel"][:, :, 0]
        self.frame_count, self.band_count, _ = kernel.shape
        self._bias, self._batch_norm = weights[f"{prefix}/bias"], BatchNorm.from_weights(weights, index + 1)
        self._active_indices: NDArray[np.intp] = np.flatnonzero(kernel.any(axis=(0, 1)))
        # Normalization with a negative scale turns the minimum into the maximum, so those filters are negated.
        self._signs = np.where(self._batch_norm.scale[self._active_indices] < 0, -1, 1).astype(np.float32)
        self._kernel = np.ascontiguousarray((kernel[..., self._active_indices] * self._signs).transpose(1, 0, 2))
        """Shape (band_count, frame_count, n_active_filters)."""

    def pool_over_bands(self, patch: FloatArray) -> FloatArray:
        """Map `patch` of shape (n_frames, 96) to each filter's maximum over frequency, (n_frames, n_filters).

        The windows are views with contiguous rows, which BLAS reads without an im2col copy.
        """
        kernel = self._kernel.reshape(self.band_count * self.frame_count, -1)
        windows = sliding_window_view(_pad_frames(patch, self.frame_count), self.frame_count, axis=0)
        if self.band_count == 1:
            return self._activate_responses((kernel.T @ windows.transpose(0, 2, 1)).max(2))
        windows = sliding_window_view(windows.reshape(len(patch), -1), len(kernel), axis=1)[:, :: self.frame_count]
        return self._activate_responses((windows.transpose(1, 0, 2) @ kernel).max(0))

    def convolve_frames(self, features: FloatArray) -> FloatArray:
        """Map `features` of shape (n_frames, band_count) to (n_frames, n_filters), with zero padding in time."""
        products = _pad_frames(features, self.frame_count) @ self._kernel.reshape(self.band_count, -1)
        products = products.reshape(len(products), self.frame_count, -1)
        return self._activate_responses(np.einsum("tkfk->tf", sliding_window_view(products, self.frame_count, axis=0)))

    def _activate_responses(self, signed_responses: FloatArray) -> FloatArray:
        outputs = np.tile(self._bias, (len(signed_responses), 1))
        outputs[:, self._active_indices] += signed_responses * self._signs
        return self._batch_norm.normalize_values(np.maximum(outputs, 0))


class Network:
    def __init__(self, checkpoint: Weights) -> None:
        weights = {name: np.where(np.abs(tensor) < MIN_WEIGHT, 0, tensor) for name, tensor in checkpoint.items()}
        layers = [Convolution(weights, index) for index in range(8)]
        self._frontend_layers, self._midend_layers = layers[:5], layers[5:]
        self._input_norm, self._pooling_norm, self._dense_norm = (
            BatchNorm.from_weights(weights, index) for index in (0, 9, 10)
        )
        self._dense_kernel, self._dense_bias = weights["dense/kernel"], weights["dense/bias"]
        self._output_kernel, self._output_bias = weights["dense_1/kernel"], weights["dense_1/bias"]

    def embed_patches(self, patches: FloatArray) -> FloatArray:
        """Map log-mel `patches` of shape (n_patches, n_frames, 96) to the penultimate layer, (n_patches, 200)."""
        pooled = np.array([self._pool_features(patch) for patch in self._input_norm.normalize_values(patches)])
        hidden = self._pooling_norm.normalize_values(pooled) @ self._dense_kernel + self._dense_bias
        return self._dense_norm.normalize_values(np.maximum(hidden, 0))

    def predict_probabilities(self, embeddings: FloatArray) -> FloatArray:
        """Map `embeddings` of shape (..., 200) to each label's probability, (..., 50)."""
        logits = embeddings @ self._output_kernel + self._output_bias
        return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)  # the logistic function, without overflow

    def _pool_features(self, patch: FloatArray) -> FloatArray:
        """Return each channel's maximum and mean over time, interleaved."""
        features = [np.hstack([layer.pool_over_bands(patch) for layer in self._frontend_layers])]
        for index, layer in enumerate(self._midend_layers):
            output = layer.convolve_frames(features[-1])
            features.append(output + features[-1] if index else output)
        channels = np.hstack(features)
        return np.stack([channels.max(0), channels.mean(0)], axis=1).ravel()


def _get_layer_name(kind: str, index: int) -> str:
    return f"{kind}_{index}" if index else kind


def _pad_frames(features: FloatArray, kernel_length: int) -> FloatArray:
    """TensorFlow's `same` padding, which puts the larger half at the end."""
    return np.pad(features, (((kernel_length - 1) // 2, kernel_length // 2), (0, 0)))
