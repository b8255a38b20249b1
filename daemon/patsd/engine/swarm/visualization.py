"""A bounded view of the swarm, as in the paper's figure 1."""

from typing import NamedTuple

import numpy as np

from patsd.engine.arrays import FloatArray, IndexArray, drop_duplicates, get_top_indices
from patsd.engine.features.feature_matrix import FeatureMatrix
from patsd.engine.swarm.simulation import Swarm
from patsd.library import Song

MAX_VIEW_PARTICLES = 1000
GOLDEN_ANGLE_RAD = 2.399963


class ParticleView(NamedTuple):
    song: Song
    x: float
    y: float
    """Both in [0, 1], relative to the view."""
    leader: str | None
    """The leader's URI, if the leader is in the view."""
    similarity: float
    """To the leader, or 0 without one."""
    flock: str
    """The URI of the flock's root."""
    hue: float
    """In degrees. Similar songs get similar hues."""


def build_view(swarm: Swarm, center_index: int | None, limit: int) -> list[ParticleView]:
    """Return the flock of `center_index`, then the songs nearest to it in the plane, or to the plane's center."""
    particles, library = swarm.state.particles, swarm.features.library
    if not len(particles):
        return []
    x, y = [len(swarm.state.grid_cells) / 2 if center_index is None else particles[axis][center_index] for axis in "xy"]
    indices = get_top_indices(-np.hypot(particles["x"] - x, particles["y"] - y), limit)
    if center_index is not None:
        indices = drop_duplicates(np.concatenate([[center_index], swarm.get_flock(center_index), indices]))[:limit]
    uris, visible = {index: library.uris[index] for index in indices.tolist()}, particles[indices]
    columns = (
        map(library.get_song, uris),
        *(_normalize_coordinates(visible[axis]).tolist() for axis in "xy"),
        map(uris.get, visible["leader"].tolist()),
        visible["leader_similarity"].tolist(),
        [library.uris[root] for root in swarm.find_flock_roots(indices)],
        _compute_hues(swarm.features, indices).tolist(),
    )
    return list(map(ParticleView, *columns, strict=True))


def _normalize_coordinates(coordinates: FloatArray) -> FloatArray:
    return np.asarray((coordinates - coordinates.min() + 0.5) / (np.ptp(coordinates) + 1))


def _compute_hues(features: FeatureMatrix, song_indices: IndexArray) -> FloatArray:
    """Return each song's angle in degrees under a fixed projection of all features onto the complex plane."""
    numeric, tags = features.get_vectors(song_indices), features.tag_matrix[song_indices]
    basis = np.exp(1j * GOLDEN_ANGLE_RAD * np.arange(max(numeric.shape[1], tags.shape[1])))
    projections = numeric @ basis[: numeric.shape[1]] + 0.5 * (tags @ basis[: tags.shape[1]])
    return np.asarray(np.angle(projections, deg=True) % 360)
