"""The swarm simulation: songs move in a plane, form flocks and record their nearest neighbors (paper, 2.4.2)."""

import math
from itertools import repeat

import numpy as np

from patsd.engine.arrays import NO_INDICES, IndexArray, Int32Array, drop_duplicates
from patsd.engine.features.feature_matrix import FeatureMatrix
from patsd.engine.models.decision_tree import DecisionTree
from patsd.engine.swarm import kernels
from patsd.engine.swarm.kernels import ENCOUNTERS_PER_UPDATE, NEIGHBOR_COUNT, NO_INDEX
from patsd.engine.swarm.similarity import Similarity
from patsd.engine.swarm.state import PARTICLE_DTYPE, ContextWeights, SwarmState

SONGS_PER_CELL = 4
SPEED_CELLS_PER_STEP = 0.5
SETTLED_INSERT_FRACTION = 0.01
"""Convergence criterion: at most this fraction of a round's encounters inserts a neighbor."""
MIN_ROUNDS, MAX_ROUNDS = 3, 60
REWEIGHT_ENCOUNTERS = 10_000
UPDATES_PER_CHANGED_SONG = 40
MAX_CHANGED_FRACTION = 0.1
"""If a larger fraction of the songs is new or changed, an inherited swarm has to settle again."""


class Swarm:
    def __init__(self, features: FeatureMatrix, seed: int) -> None:
        self.features, self.similarity = features, Similarity(features)
        self.state = _create_random_state(len(self), np.random.default_rng(seed))
        self.is_settled = len(self) < 2
        self._weights_version = self._cursor = self._insert_count = self._round_count = 0
        self._changed_indices, self._pending_update_count = NO_INDICES, 0
        self._weights_cache: dict[DecisionTree, ContextWeights] = {}

    def __len__(self) -> int:
        return len(self.features)

    def run_encounters(self, encounter_count: int) -> None:
        """Update the changed songs, then all songs in round-robin order, for about `encounter_count` encounters."""
        remaining = math.ceil(encounter_count / ENCOUNTERS_PER_UPDATE) if len(self) > 1 else 0
        if count := min(remaining, self._pending_update_count):
            self._pending_update_count, remaining = self._pending_update_count - count, remaining - count
            self._update_particles(
                self._changed_indices.take(self._pending_update_count + np.arange(count), mode="wrap")
            )
        while remaining > 0:
            song_indices = np.arange(self._cursor, min(self._cursor + remaining, len(self)))
            self._insert_count += self._update_particles(song_indices)
            remaining -= len(song_indices)
            self._cursor = (self._cursor + len(song_indices)) % len(self)
            if self._cursor == 0:
                self._end_round()

    def run_until_settled(self) -> None:
        while not self.is_settled:
            self.run_encounters(len(self) * ENCOUNTERS_PER_UPDATE)

    def apply_tree(self, tree: DecisionTree, priority_indices: IndexArray) -> None:
        """Switch to the weights of `tree`. If it is new, update `priority_indices` now; other songs follow lazily."""
        is_new = tree not in self._weights_cache
        weights = self.similarity.compute_weights(tree) if is_new else self._weights_cache.pop(tree)
        # Two entries make it cheap to query another context and switch back.
        self._weights_cache = dict([*self._weights_cache.items(), (tree, weights)][-2:])
        if weights is not self.similarity.weights:
            self.similarity.weights = weights
            self._weights_version += 1
        if is_new and len(priority_indices) and len(self) > 1:
            self._update_particles(np.resize(priority_indices, REWEIGHT_ENCOUNTERS // ENCOUNTERS_PER_UPDATE))

    def find_flock_roots(self, song_indices: IndexArray) -> IndexArray:
        leaders, roots = self.state.particles["leader"], song_indices.copy()
        while (has_leader := leaders[roots] != NO_INDEX).any():
            roots[has_leader] = leaders[roots[has_leader]]
        return roots

    def get_flock(self, song_index: int) -> IndexArray:
        """Return the flock that contains `song_index`, in breadth-first order from its root."""
        leaders = np.ascontiguousarray(self.state.particles["leader"])
        members = self.find_flock_roots(np.array([song_index])).tolist()
        for member in members:
            if self.state.particles["subtree_size"][member] > 1:
                members += np.flatnonzero(leaders == member).tolist()
        return np.array(members, np.intp)

    def get_adjacent_songs(self, song_indices: IndexArray) -> IndexArray:
        """Return the leaders of `song_indices`, then their neighbors by rank, without duplicates."""
        leaders, neighbors = self.state.particles["leader"][song_indices], self.state.neighbor_indices[song_indices]
        adjacent = np.append(leaders, neighbors.T).astype(np.intp)
        return drop_duplicates(adjacent[adjacent != NO_INDEX])

    def inherit_state(self, previous: Swarm) -> None:
        """Copy the particles and neighbors of the URIs that `previous` also has. Call before the first update."""
        index, old_state, state = self.features.library.index, previous.state, self.state
        mapping = np.full(len(previous) + 1, NO_INDEX, np.int32)  # the extra element maps NO_INDEX to itself
        mapping[:-1] = np.fromiter(map(index.get, previous.features.library.uris, repeat(NO_INDEX)), np.int32)
        sources = np.flatnonzero(mapping != NO_INDEX)
        targets, particles = mapping[sources], old_state.particles.take(sources)
        for axis in "xy":
            particles[axis] *= len(state.grid_cells) / len(old_state.grid_cells)
        particles["cell"] = particles["next"] = particles["previous"] = NO_INDEX
        particles["leader"] = mapping.take(particles["leader"])
        particles["leader_similarity"][particles["leader"] == NO_INDEX] = 0
        state.particles.put(targets, particles)
        state.neighbor_indices[targets] = mapping.take(old_state.neighbor_indices.take(sources, 0))
        state.neighbor_similarities[targets] = old_state.neighbor_similarities.take(sources, 0)
        state.particles["subtree_size"] = _compute_subtree_sizes(state.particles["leader"].astype(np.intp))
        self._weights_version = previous._weights_version + 1
        self._inherit_progress(previous, mapping)

    def _inherit_progress(self, previous: Swarm, mapping: Int32Array) -> None:
        """If few songs have changed, keep the convergence state and schedule extra updates for those songs."""
        targets = mapping[sources := np.flatnonzero(mapping != NO_INDEX)]
        is_changed = np.ones(len(self) + 1, np.bool_)
        is_changed[targets] = self.features.value_counts[targets] != previous.features.value_counts[sources]
        if previous._pending_update_count:
            is_changed[mapping[previous._changed_indices]] = True
        changed_indices = np.flatnonzero(is_changed[:-1])
        if len(self) > 1 and max(len(changed_indices), len(previous) - len(sources)) <= MAX_CHANGED_FRACTION * len(
            self
        ):
            self.is_settled, self._cursor = previous.is_settled, previous._cursor % len(self)
            self._insert_count, self._round_count = previous._insert_count, previous._round_count
            self._changed_indices = changed_indices
            self._pending_update_count = UPDATES_PER_CHANGED_SONG * len(changed_indices)

    def _update_particles(self, song_indices: IndexArray) -> int:
        arrays, weights, query = self.similarity.arrays, self.similarity.weights, self.similarity.query
        return kernels.update_particles(song_indices, self._weights_version, arrays, weights, query, self.state)

    def _end_round(self) -> None:
        self._round_count += 1
        has_converged = self._insert_count <= SETTLED_INSERT_FRACTION * len(self) * ENCOUNTERS_PER_UPDATE
        self.is_settled |= (has_converged and self._round_count >= MIN_ROUNDS) or self._round_count >= MAX_ROUNDS
        self._insert_count = 0


def _create_random_state(song_count: int, rng: np.random.Generator) -> SwarmState:
    grid_size = max(2, round(math.sqrt(song_count / SONGS_PER_CELL)))
    particles = np.zeros(song_count, PARTICLE_DTYPE)
    particles["x"], particles["y"] = rng.uniform(0, grid_size, (2, song_count))
    angles = rng.uniform(0, 2 * np.pi, song_count)
    particles["dx"], particles["dy"] = SPEED_CELLS_PER_STEP * np.cos(angles), SPEED_CELLS_PER_STEP * np.sin(angles)
    particles["subtree_size"] = 1
    particles["leader"] = particles["cell"] = particles["next"] = particles["previous"] = NO_INDEX
    grid_cells = np.full((grid_size, grid_size), NO_INDEX, np.int32)
    neighbors = np.full((song_count, NEIGHBOR_COUNT), NO_INDEX, np.int32)
    rng_state = rng.integers(2**63, size=1, dtype=np.uint64)
    return SwarmState(particles, grid_cells, neighbors, np.full(neighbors.shape, -1, np.float32), rng_state)


def _compute_subtree_sizes(leaders: IndexArray) -> IndexArray:
    sizes, ancestors = np.ones(len(leaders), np.intp), leaders
    while len(ancestors := ancestors[ancestors != NO_INDEX]):
        sizes += np.bincount(ancestors, minlength=len(leaders))
        ancestors = leaders[ancestors]
    return sizes
