"""Computes a song's embedding and predicted tags from its excerpts."""

import logging
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

from patsd.audio.embedding.installation import install_model
from patsd.audio.embedding.network import Network
from patsd.audio.embedding.spectrogram import extract_patches
from patsd.audio.embedding.tags import select_tags
from patsd.audio.samples import FloatArray
from patsd.library.embeddings import EMBEDDING_SIZE
from patsd.model_files import ModelDownloadError

log = logging.getLogger(__name__)


class EmbeddingModel:
    def __init__(self, model_path: Path) -> None:
        with np.load(model_path) as archive:
            self._labels = [label.lower() for label in archive["labels"].tolist()]
            self._network = Network({name: archive[name] for name in archive if "/" in name})
        self._threads = ThreadpoolController()
        # Batch normalization makes 0 the mean embedding of the training set.
        self._priors = self._predict_labels(np.zeros((1, EMBEDDING_SIZE), np.float32))

    def embed_excerpts(self, excerpts: Iterable[FloatArray]) -> tuple[tuple[float, ...], tuple[str, ...]]:
        """Return the mean embedding of the patches of `excerpts`, and the predicted tags."""
        # The matrices are too small to gain from threads.
        with self._threads.limit(limits=1, user_api="blas"):
            embeddings = self._network.embed_patches(extract_patches(excerpts))
            return tuple(embeddings.mean(0).tolist()), select_tags(self._predict_labels(embeddings), self._priors)

    def _predict_labels(self, embeddings: FloatArray) -> dict[str, float]:
        return dict(zip(self._labels, self._network.predict_probabilities(embeddings).mean(0).tolist(), strict=True))


@cache
def load_model(model_directory: Path) -> EmbeddingModel | None:
    """Download the model if it is missing. On failure, log one warning per process and return None."""
    try:
        return EmbeddingModel(install_model(model_directory))
    except ModelDownloadError as error:
        log.warning("%s; songs are analysed without an embedding", error)
        return None
