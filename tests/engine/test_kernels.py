"""Compares each numba kernel of the swarm with a plain reference implementation."""

import copy
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patsd.engine import Curator
from patsd.engine.swarm import kernels
from patsd.engine.swarm.kernels import ENCOUNTERS_PER_UPDATE, MAX_FLOCK_SIZE, NEIGHBOR_COUNT, NO_INDEX
from tests.harness.synthetic_library import build_synthetic_library

LIBRARY = build_synthetic_library(150, seed=1)
SONG_INDICES = st.integers(0, len(LIBRARY) - 1)
SETTINGS = settings(max_examples=40, deadline=None, derandomize=True)


@pytest.fixture(scope="module")
def swarm():
    """Partly converged, under the weights of a tree with both a tag and a numeric split."""
    curator = Curator(LIBRARY)
    genre = Counter(genre for song in LIBRARY for genre in song.attributes.get("genre", ())).most_common(1)[0][0]
    liked = {s.uri for s in LIBRARY if genre in s.attributes.get("genre", ()) and s.get_number("duration") > 220}
    curator.judge("trained", liked=sorted(liked), rejected=sorted(set(LIBRARY.uris) - liked))
    curator.step_swarm(3 * len(LIBRARY) * ENCOUNTERS_PER_UPDATE)
    assert (curator.swarm.similarity.weights.numeric_factors != 1).any()
    return curator.swarm


def compute_similarity(song, other, arrays, weights):
    def get_tag_weights(index):
        entries = range(arrays.tag_indptr[index], arrays.tag_indptr[index + 1])
        return {arrays.tag_indices[entry]: arrays.tag_weights[entry] for entry in entries}

    leaf, other_tags = weights.leaf_indices[song], get_tag_weights(other)
    factors = weights.tag_factors[leaf, weights.tag_slots]
    terms = [(weight * factors[tag], tag in other_tags) for tag, weight in get_tag_weights(song).items()]
    for column in np.flatnonzero(arrays.known_mask[song]):
        distance = abs(int(arrays.quantized_values[song, column]) - int(arrays.quantized_values[other, column]))
        weight = arrays.numeric_weights[column] * weights.numeric_factors[leaf, column]
        terms.append((weight, max(1 - distance / kernels.MAX_LEVEL_DISTANCE, 0)))
    cosine = arrays.embedding_levels[song].astype(int) @ arrays.embedding_levels[other] / 127**2
    terms.append((arrays.embedding_weight, (min(cosine, 1) + 1) / 2))
    return sum(weight * match for weight, match in terms) / sum(weight for weight, _ in terms)


def draw_integer(rng_state, stop):
    rng_state[0] = (int(rng_state[0]) * 6364136223846793005 + 1442695040888963407) % 2**64
    return int(rng_state[0]) // 2**33 * stop // 2**31


def get_neighbors(state, song):
    pairs = zip(state.neighbor_indices[song], state.neighbor_similarities[song], strict=True)
    return [pair for pair in pairs if pair[0] != NO_INDEX]


def set_neighbors(state, song, pairs):
    pairs = [*sorted(pairs, key=lambda pair: -pair[1]), *[(NO_INDEX, -1)] * NEIGHBOR_COUNT][:NEIGHBOR_COUNT]
    state.neighbor_indices[song], state.neighbor_similarities[song] = zip(*pairs, strict=True)


def insert_neighbor(song, other, similarity, artists, state):
    pairs = get_neighbors(state, song)
    if any(index == other or (artists[index] == artists[other] and value >= similarity) for index, value in pairs):
        return False
    set_neighbors(state, song, [*(pair for pair in pairs if artists[pair[0]] != artists[other]), (other, similarity)])
    return other in state.neighbor_indices[song]


def get_path_to_root(particles, song):
    return [] if song == NO_INDEX else [song, *get_path_to_root(particles, particles["leader"][song])]


def join_flock(song, other, similarity, particles):
    path, own_root = get_path_to_root(particles, other), get_path_to_root(particles, song)[-1]
    has_capacity = path[-1] == own_root or particles["subtree_size"][[path[-1], song]].sum() <= MAX_FLOCK_SIZE
    if song not in path and has_capacity:
        set_leader(song, other, similarity, particles)


def set_leader(song, other, similarity, particles):
    particles["leader"][song], particles["leader_similarity"][song] = other, similarity
    ancestors = [ancestor for index in range(len(particles)) for ancestor in get_path_to_root(particles, index)]
    particles["subtree_size"] = np.bincount(ancestors)


def get_cell_members(state, cell):
    members = [state.grid_cells.flat[cell]]
    while members[-1] != NO_INDEX:
        members.append(state.particles["next"][members[-1]])
    return members[:-1]


def move_particle(song, state):
    particles, grid_size = state.particles, len(state.grid_cells)
    particle, old_cell = particles[song], particles["cell"][song]
    for axis, velocity in (("x", "dx"), ("y", "dy")):
        if particle["leader"] == NO_INDEX and not 0 <= particle[axis] + particle[velocity] < grid_size:
            particle[velocity] *= -1
        origin = particle if particle["leader"] == NO_INDEX else particles[particle["leader"]]
        particle[axis] = np.clip(origin[axis] + particle[velocity], 0, grid_size - 0.01)
    new_cell = particle["cell"] = int(particle["y"]) * grid_size + int(particle["x"])
    lists = {cell: [index for index in get_cell_members(state, cell) if index != song] for cell in {old_cell, new_cell}}
    lists[new_cell].insert(0, song)
    for cell, members in lists.items():
        state.grid_cells.flat[cell] = [*members, NO_INDEX][0]
        particles["next"][members], particles["previous"][members] = [*members, NO_INDEX][1:], [NO_INDEX, *members][:-1]


def sample_encounters(song, sibling, state):
    particles, particle, neighbors = state.particles, state.particles[song], state.neighbor_indices
    members = get_cell_members(state, particle["cell"])
    distances = np.hypot(particles["x"] - particle["x"], particles["y"] - particle["y"])
    encounters = [
        other
        for other in members[members.index(song) + 1 :][: 2 * kernels.SPATIAL_ENCOUNTERS]
        if distances[other] < kernels.SENSING_RADIUS_CELLS
        and other != particle["leader"]
        and song != particles["leader"][other]
    ][: kernels.SPATIAL_ENCOUNTERS]
    while len(encounters) < ENCOUNTERS_PER_UPDATE:
        source = neighbors[song, draw_integer(state.rng_state, NEIGHBOR_COUNT)]
        if sibling != song and len(encounters) >= ENCOUNTERS_PER_UPDATE - kernels.SIBLING_ENCOUNTERS:
            source = sibling
        other = NO_INDEX if source == NO_INDEX else neighbors[source, draw_integer(state.rng_state, NEIGHBOR_COUNT)]
        if other in (NO_INDEX, song):
            other = (song + 1 + draw_integer(state.rng_state, len(particles) - 1)) % len(particles)
        encounters.append(other)
    return encounters


def update_particle(song, version, similarity, state):
    """Uses the compiled `similarity`, which is tested separately, so that rounding cannot break ties differently."""

    def get_similarity(other):
        return similarity(song, np.array([other], np.intp))[0]

    particle, artists = state.particles[song], similarity.arrays.artist_indices
    move_particle(song, state)
    siblings = np.flatnonzero(artists == artists[song]).tolist()
    encounters = sample_encounters(song, siblings[siblings.index(song) - 1], state)
    if particle["weights_version"] != version:
        set_neighbors(state, song, [(other, get_similarity(other)) for other, _ in get_neighbors(state, song)])
        particle["weights_version"] = version
        if particle["leader"] != NO_INDEX:
            particle["leader_similarity"] = get_similarity(particle["leader"])
    is_random = draw_integer(state.rng_state, kernels.RANDOM_FOLLOW_PERIOD) == 0
    best = encounters[0] if is_random else max(encounters, key=get_similarity)
    insert_count = sum(insert_neighbor(song, other, get_similarity(other), artists, state) for other in encounters)
    if particle["leader_similarity"] < state.neighbor_similarities[song].min():
        set_leader(song, NO_INDEX, 0, state.particles)
    if best != particle["leader"] and (
        get_similarity(best) > particle["leader_similarity"]
        or (is_random and draw_integer(state.rng_state, 1000) < 1000 * get_similarity(best))
    ):
        join_flock(song, best, get_similarity(best), state.particles)
    return insert_count


def copy_state_twice(swarm):
    return copy.deepcopy(swarm.state), copy.deepcopy(swarm.state)


def assert_states_equal(actual, expected):
    for name in actual.particles.dtype.names:
        np.testing.assert_allclose(actual.particles[name], expected.particles[name], atol=1e-5, err_msg=name)
    for actual_array, expected_array in zip(actual[1:-1], expected[1:-1], strict=True):
        np.testing.assert_allclose(actual_array, expected_array, atol=1e-5)
    assert actual.rng_state == expected.rng_state


@SETTINGS
@given(seed=st.integers(0, 2**64 - 1), stop=st.integers(1, 10**7))
def test_draw_integer(seed, stop):
    actual, expected = np.full((2, 1), seed, np.uint64)
    assert kernels.draw_integer(actual, stop) == draw_integer(expected, stop) < stop
    assert actual == expected


@SETTINGS
@given(song=SONG_INDICES, others=st.lists(SONG_INDICES, max_size=8))
def test_compute_similarities(swarm, song, others):
    similarity = swarm.similarity
    expected = [compute_similarity(song, other, similarity.arrays, similarity.weights) for other in [song, *others]]
    assert similarity(song, np.array([song, *others])) == pytest.approx(expected, abs=1e-5)
    assert expected[0] == pytest.approx(1)
    assert not similarity.query.tags.any()


@SETTINGS
@given(song=SONG_INDICES, pairs=st.lists(st.tuples(SONG_INDICES, st.floats(0, 1, width=32)), max_size=20))
def test_insert_neighbor(swarm, song, pairs):
    (actual, expected), artists = copy_state_twice(swarm), swarm.features.artist_indices
    for other, similarity in pairs:
        arrays = artists, actual.neighbor_indices, actual.neighbor_similarities
        is_inserted = kernels.insert_neighbor(song, other, np.float32(similarity), *arrays)
        assert is_inserted == insert_neighbor(song, other, similarity, artists, expected)
    assert_states_equal(actual, expected)


@SETTINGS
@given(pairs=st.lists(st.tuples(SONG_INDICES, SONG_INDICES), max_size=10))
def test_join_flock(swarm, pairs):
    actual, expected = copy_state_twice(swarm)
    for song, other in pairs:
        kernels.join_flock(song, other, np.float32(0.5), actual.particles)
        join_flock(song, other, 0.5, expected.particles)
    assert_states_equal(actual, expected)
    assert actual.particles["subtree_size"].max() <= MAX_FLOCK_SIZE


@SETTINGS
@given(songs=st.lists(SONG_INDICES, max_size=20))
def test_move_particle_and_sample_encounters(swarm, songs):
    (actual, expected), encounters = copy_state_twice(swarm), np.empty(ENCOUNTERS_PER_UPDATE, np.intp)
    for song in songs:
        kernels.move_particle(song, actual.particles, actual.grid_cells)
        move_particle(song, expected)
        kernels.sample_encounters(song, songs[0], actual, encounters)
        assert encounters.tolist() == sample_encounters(song, songs[0], expected)
    assert_states_equal(actual, expected)


def test_update_particles_under_new_weights(swarm):
    (actual, expected), songs = copy_state_twice(swarm), np.arange(2 * len(LIBRARY)) % len(LIBRARY)
    similarity = copy.copy(swarm.similarity)
    similarity.weights = similarity.neutral_weights
    insert_count = kernels.update_particles(songs, 99, similarity.arrays, similarity.weights, similarity.query, actual)
    assert insert_count == sum(update_particle(song, 99, similarity, expected) for song in songs) > 0
    assert_states_equal(actual, expected)
