"""The swarm's numba kernels: similarity (paper, 2.4.1) and encounters (2.4.2). `song` and `other` are song indices.

They share a module because numba's cache is not invalidated when a callee or a constant in another file changes.
"""

import numpy as np
from numpy.typing import NDArray

from patsd.engine.arrays import FloatArray, IndexArray, Int32Array
from patsd.engine.jit import compile_kernel
from patsd.engine.swarm.state import ContextWeights, FeatureArrays, ParticleArray, QueryWeights, SwarmState

NO_INDEX = -1
NEIGHBOR_COUNT = 10
"""Length of a song's neighbor list, which holds at most one song per artist."""
MAX_FLOCK_SIZE = 24
ENCOUNTERS_PER_UPDATE = 12
SPATIAL_ENCOUNTERS = 3
SIBLING_ENCOUNTERS = 4
"""Encounters drawn from the neighbors of a song by the same artist, so that an artist's songs share results."""
SENSING_RADIUS_CELLS = 0.8
RANDOM_FOLLOW_PERIOD = 50
"""One update in this many uses the paper's rule: follow an arbitrary song with probability equal to the similarity."""
MAX_LEVEL_DISTANCE = 96
"""The difference in quantization levels (three standard deviations) at which a feature's similarity reaches 0."""
SQUARED_EMBEDDING_NORM = 127**2


@compile_kernel
def draw_integer(rng_state: NDArray[np.uint64], stop: int) -> int:
    """Return an integer in [0, stop) from Knuth's 64-bit linear congruential generator."""
    rng_state[0] = rng_state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (int(np.int64(rng_state[0] >> np.uint64(33))) * stop) >> 31


@compile_kernel
def load_query(song: int, arrays: FeatureArrays, weights: ContextWeights, query: QueryWeights) -> None:
    """Fill `query` with the weights of the known values of `song`, normalized so that its self-similarity is 1."""
    leaf, total = weights.leaf_indices[song], arrays.embedding_weight + np.float32(1e-9)
    for column in range(len(query.numeric)):
        weight = arrays.numeric_weights[column] * weights.numeric_factors[leaf, column]
        query.numeric[column] = weight * np.float32(arrays.known_mask[song, column])
        total += query.numeric[column]
    for entry in range(arrays.tag_indptr[song], arrays.tag_indptr[song + 1]):
        tag = arrays.tag_indices[entry]
        query.tags[tag] = arrays.tag_weights[entry] * weights.tag_factors[leaf, weights.tag_slots[tag]]
        total += query.tags[tag]
    for column in range(len(query.numeric)):
        query.numeric[column] /= total * np.float32(MAX_LEVEL_DISTANCE)
    for entry in range(arrays.tag_indptr[song], arrays.tag_indptr[song + 1]):
        query.tags[arrays.tag_indices[entry]] /= total
    query.embedding[0] = arrays.embedding_weight / total


@compile_kernel
def clear_query(song: int, arrays: FeatureArrays, query: QueryWeights) -> None:
    for entry in range(arrays.tag_indptr[song], arrays.tag_indptr[song + 1]):
        query.tags[arrays.tag_indices[entry]] = 0


@compile_kernel
def compute_similarity(song: int, other: int, arrays: FeatureArrays, query: QueryWeights) -> np.float32:
    """Return the similarity of `other` to `song`, in [0, 1]. `query` must be loaded for `song`."""
    total, levels = np.float32(0), arrays.quantized_values
    for column in range(len(query.numeric)):
        distance = abs(np.float32(levels[song, column]) - np.float32(levels[other, column]))
        total += query.numeric[column] * max(np.float32(MAX_LEVEL_DISTANCE) - distance, np.float32(0))
    for entry in range(np.uint32(arrays.tag_indptr[other]), np.uint32(arrays.tag_indptr[other + 1])):
        total += query.tags[np.uint32(arrays.tag_indices[entry])]
    product, vectors = np.int32(0), arrays.embedding_levels
    for column in range(vectors.shape[1]):
        product = np.int32(product + np.int32(vectors[song, column]) * np.int32(vectors[other, column]))
    cosine = min(np.float32(product) * np.float32(1 / SQUARED_EMBEDDING_NORM), np.float32(1))
    return np.float32(total + query.embedding[0] * (cosine + np.float32(1)) * np.float32(0.5))


@compile_kernel
def compute_similarities(
    song: int, others: IndexArray, arrays: FeatureArrays, weights: ContextWeights, query: QueryWeights, out: FloatArray
) -> None:
    load_query(song, arrays, weights, query)
    for index in range(len(others)):
        out[index] = compute_similarity(song, others[index], arrays, query)
    clear_query(song, arrays, query)


@compile_kernel
def insert_neighbor(
    song: int, other: int, similarity: np.float32, artists: Int32Array, neighbors: Int32Array, similarities: FloatArray
) -> bool:
    """Replace the neighbor by the same artist, or else the last one, if `other` is more similar than it."""
    slot = NEIGHBOR_COUNT - 1
    if similarity <= similarities[song, slot]:
        return False
    for index in range(NEIGHBOR_COUNT):
        if neighbors[song, index] != NO_INDEX and artists[neighbors[song, index]] == artists[other]:
            if neighbors[song, index] == other or similarity <= similarities[song, index]:
                return False
            slot = index
            break
    neighbors[song, slot], similarities[song, slot] = other, similarity
    sift_up(song, slot, neighbors, similarities)
    return True


@compile_kernel
def sift_up(song: int, slot: int, neighbors: Int32Array, similarities: FloatArray) -> None:
    while slot > 0 and similarities[song, slot] > similarities[song, slot - 1]:
        similarities[song, slot], similarities[song, slot - 1] = similarities[song, slot - 1], similarities[song, slot]
        neighbors[song, slot], neighbors[song, slot - 1] = neighbors[song, slot - 1], neighbors[song, slot]
        slot -= 1


@compile_kernel
def join_flock(song: int, other: int, similarity: np.float32, particles: ParticleArray) -> None:
    """Attach the subtree of `song` to `other`, unless that creates a cycle or exceeds `MAX_FLOCK_SIZE`."""
    root, own_root = other, song
    while root != song and particles[root].leader != NO_INDEX:
        root = particles[root].leader
    while particles[own_root].leader != NO_INDEX:
        own_root = particles[own_root].leader
    has_capacity = root == own_root or particles[root].subtree_size + particles[song].subtree_size <= MAX_FLOCK_SIZE
    if root != song and has_capacity:
        set_leader(song, other, similarity, particles)


@compile_kernel
def set_leader(song: int, other: int, similarity: np.float32, particles: ParticleArray) -> None:
    """Link `song` to `other`, which may be `NO_INDEX`, and update the sizes of its old and new ancestors."""
    for ancestor, sign in ((np.int64(particles[song].leader), -1), (np.int64(other), 1)):
        while ancestor != NO_INDEX:
            particles[ancestor].subtree_size += sign * particles[song].subtree_size
            ancestor = np.int64(particles[ancestor].leader)
    particles[song].leader, particles[song].leader_similarity = other, similarity


@compile_kernel
def move_particle(song: int, particles: ParticleArray, grid_cells: Int32Array) -> None:
    """Advance one time step, and insert `song` at the head of the list of its new cell."""
    particle, grid_size = particles[song], len(grid_cells)
    if particle.leader == NO_INDEX:
        if not 0 <= particle.x + particle.dx < grid_size:
            particle.dx = -particle.dx
        if not 0 <= particle.y + particle.dy < grid_size:
            particle.dy = -particle.dy
        x, y = particle.x + particle.dx, particle.y + particle.dy
    else:
        # A follower's velocity serves as its offset from the leader, so that a flock does not collapse to a point.
        x, y = particles[particle.leader].x + particle.dx, particles[particle.leader].y + particle.dy
    particle.x, particle.y = min(max(x, 0), grid_size - 0.01), min(max(y, 0), grid_size - 0.01)
    if particle.previous != NO_INDEX:
        particles[particle.previous].next = particle.next
    elif particle.cell != NO_INDEX:
        grid_cells[particle.cell // grid_size, particle.cell % grid_size] = particle.next
    if particle.next != NO_INDEX:
        particles[particle.next].previous = particle.previous
    row, column = int(particle.y), int(particle.x)
    particle.cell, particle.previous, particle.next = row * grid_size + column, NO_INDEX, grid_cells[row, column]
    if particle.next != NO_INDEX:
        particles[particle.next].previous = song
    grid_cells[row, column] = song


@compile_kernel
def recompute_similarities(song: int, arrays: FeatureArrays, query: QueryWeights, state: SwarmState) -> None:
    particle, similarities = state.particles[song], state.neighbor_similarities
    if particle.leader != NO_INDEX:
        particle.leader_similarity = compute_similarity(song, particle.leader, arrays, query)
    for slot in range(NEIGHBOR_COUNT):
        other = state.neighbor_indices[song, slot]
        similarities[song, slot] = -1 if other == NO_INDEX else compute_similarity(song, other, arrays, query)
        sift_up(song, slot, state.neighbor_indices, similarities)


@compile_kernel
def sample_encounters(song: int, sibling: int, state: SwarmState, out: IndexArray) -> None:
    """Fill `out` with songs within the sensing radius, then with neighbors of neighbors, or else random songs."""
    particles, particle, count = state.particles, state.particles[song], 0
    other = particle.next
    for _ in range(2 * SPATIAL_ENCOUNTERS):
        if other == NO_INDEX or count == SPATIAL_ENCOUNTERS:
            break
        squared_distance = (particles[other].x - particle.x) ** 2 + (particles[other].y - particle.y) ** 2
        if squared_distance < SENSING_RADIUS_CELLS**2 and other != particle.leader and particles[other].leader != song:
            out[count] = other
            count += 1
        other = particles[other].next
    for index in range(count, len(out)):
        other = np.int64(state.neighbor_indices[song, draw_integer(state.rng_state, NEIGHBOR_COUNT)])
        if sibling != song and index >= len(out) - SIBLING_ENCOUNTERS:
            other = np.int64(sibling)
        if other != NO_INDEX:
            other = np.int64(state.neighbor_indices[other, draw_integer(state.rng_state, NEIGHBOR_COUNT)])
        if other in (NO_INDEX, song):
            other = (song + 1 + draw_integer(state.rng_state, len(particles) - 1)) % len(particles)
        out[index] = other


@compile_kernel
def update_particles(
    songs: IndexArray,
    version: int,
    arrays: FeatureArrays,
    weights: ContextWeights,
    query: QueryWeights,
    state: SwarmState,
) -> int:
    """Move each of `songs` and run its encounters. `version` identifies `weights`. Return the neighbors inserted."""
    particles, _, neighbors, similarities, rng_state = state
    encounters, insert_count = np.empty(ENCOUNTERS_PER_UPDATE, np.intp), 0
    for song in songs:
        particle = particles[song]
        move_particle(song, particles, state.grid_cells)
        sample_encounters(song, arrays.sibling_indices[song], state, encounters)
        load_query(song, arrays, weights, query)
        if particle.weights_version != version:
            recompute_similarities(song, arrays, query, state)
            particle.weights_version = version
        is_random = draw_integer(rng_state, RANDOM_FOLLOW_PERIOD) == 0
        best, best_similarity = encounters[0], np.float32(-1)
        for index in range(ENCOUNTERS_PER_UPDATE):
            other = encounters[index]
            similarity = compute_similarity(song, other, arrays, query)
            if similarity > similarities[song, NEIGHBOR_COUNT - 1]:
                insert_count += insert_neighbor(song, other, similarity, arrays.artist_indices, neighbors, similarities)
            if best_similarity < 0 or (similarity > best_similarity and not is_random):
                best, best_similarity = other, similarity
        # Detach from a dissimilar leader even if no better flock has capacity, or the initial flocks would persist.
        if particle.leader != NO_INDEX and particle.leader_similarity < similarities[song, NEIGHBOR_COUNT - 1]:
            set_leader(song, NO_INDEX, np.float32(0), particles)
        is_better = best_similarity > particle.leader_similarity
        if best != particle.leader and (
            is_better or (is_random and draw_integer(rng_state, 1000) < 1000 * best_similarity)
        ):
            join_flock(song, best, best_similarity, particles)
        clear_query(song, arrays, query)
    return insert_count
