"""Convergence of the swarm, its candidates, and its transfer to a new library."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patsd.engine import Curator
from patsd.engine.selection.candidates import search_swarm
from patsd.engine.swarm.kernels import MAX_FLOCK_SIZE, NO_INDEX
from patsd.library import Library
from tests.engine.listeners import (
    create_rule_listener,
    create_settled_curator,
    create_style_listener,
    partition_uris,
    train_context,
)
from tests.harness.synthetic_library import build_synthetic_rows

ROWS = build_synthetic_rows(60, seed=3)
ROW_INDICES = st.lists(st.integers(0, len(ROWS) - 1), unique=True, max_size=len(ROWS))


def create_successor(previous, rows):
    curator = Curator(Library(rows))
    curator.inherit_state(previous)
    return curator


def get_neighbor_uris(curator):
    uris, neighbors = curator.library.uris, curator.swarm.state.neighbor_indices
    return {uri: {uris[index] for index in row if index != NO_INDEX} for uri, row in zip(uris, neighbors, strict=True)}


def assert_flock_sizes_consistent(swarm):
    sizes = np.bincount(swarm.find_flock_roots(np.arange(len(swarm))), minlength=len(swarm))
    assert (swarm.state.particles["subtree_size"] == sizes)[sizes > 0].all()


def test_neighbors_and_flocks_share_the_latent_style(curator, library):
    styles = library.numeric_columns["_style"]
    assert (styles == styles[::-1]).mean() < 0.2
    assert (styles[curator.swarm.state.neighbor_indices] == styles[:, None]).mean() > 0.6
    roots = curator.swarm.find_flock_roots(np.arange(len(library)))
    assert (styles[roots] == styles).mean() > 0.7
    assert 2 < len(library) / len(set(roots)) <= np.bincount(roots).max() <= MAX_FLOCK_SIZE
    assert sorted(curator.swarm.get_flock(5)) == np.flatnonzero(roots == roots[5]).tolist()


def test_settled_swarm_supplies_candidates_in_the_style_of_the_seed(curator, library, context):
    listener = create_style_listener(library, 2)
    sources, eligible_mask = np.array([library.index[listener.get_seed(0)]]), np.arange(len(library)) % 2 == 0
    candidates = search_swarm(curator.swarm, sources, eligible_mask, 50)
    assert 40 <= len(candidates) <= 50 and eligible_mask[candidates].all()
    assert (library.numeric_columns["_style"][candidates] == 2).mean() > 0.6
    assert len(listener.fits.intersection(train_context(curator, context, listener))) > 25


def test_first_playlist_is_relevant_before_settling(library):
    listener, curator = create_style_listener(library, 0), Curator(library)
    assert len(listener.fits.intersection(train_context(curator, "new", listener, playlist_count=1))) >= 7
    assert not curator.is_settled


def test_swarm_uses_the_weights_of_the_active_context(curator, library, context):
    similarity = curator.swarm.similarity
    curator.judge(context, *partition_uris(library.uris[::20], create_rule_listener(library).fits))
    factors = similarity.weights.numeric_factors[:, curator.features.numeric_names.index("duration")]
    assert factors.max() > 1 > factors.min()
    curator.activate_context("untrained")
    assert similarity.weights is similarity.neutral_weights


def test_view_starts_with_the_flock_and_links_only_visible_leaders(curator, library):
    view = curator.get_swarm_view(library.uris[5], limit=50)
    uris, flock = [particle.song.uri for particle in view], curator.get_flock(library.uris[5])
    assert (uris[0], len(set(uris))) == (library.uris[5], 50)
    assert {particle.flock for particle in view[: len(flock)]} == {flock[0].uri}
    assert {particle.leader for particle in view} <= {*uris, None}
    assert all(0 < particle.x < 1 and 0 < particle.y < 1 and 0 <= particle.hue < 360 for particle in view)


@pytest.mark.filterwarnings("error")
@settings(max_examples=30, deadline=None, derandomize=True)
@given(old_indices=ROW_INDICES, new_indices=ROW_INDICES)
def test_neighbors_are_inherited_by_uri_without_modifying_the_previous_swarm(old_indices, new_indices):
    previous = create_settled_curator(Library(ROWS[index] for index in old_indices))
    old_state, old_neighbors = copy.deepcopy(previous.swarm.state), get_neighbor_uris(previous)
    curator = create_successor(previous, (ROWS[index] for index in new_indices))
    uris = set(curator.library.uris)
    assert get_neighbor_uris(curator) == {uri: old_neighbors.get(uri, set()) & uris for uri in uris}
    assert_flock_sizes_consistent(curator.swarm)
    curator.settle()
    assert_flock_sizes_consistent(curator.swarm)
    assert all(map(np.array_equal, previous.swarm.state, old_state, strict=True))


def test_small_change_retains_settled_state_and_stations_and_prioritizes_new_songs(library):
    rows = list(library.iter_rows())
    previous = create_settled_curator(Library(rows[:-5]))
    names = [station.name for station in previous.get_stations()]
    curator = create_successor(create_successor(previous, rows), rows)  # pending updates survive a second snapshot
    assert curator.is_settled
    assert [station.name for station in curator.get_stations(search=False)] == names != []
    curator.step_swarm(2500)
    assert (curator.swarm.state.neighbor_indices[-5:] != NO_INDEX).all()


def test_swarm_settles_again_after_audio_analysis():
    previous = create_settled_curator(Library(build_synthetic_rows(300, audio=False)))
    assert previous.get_stations()
    curator = create_successor(previous, build_synthetic_rows(300))
    assert not curator.is_settled
    curator.settle()
    assert curator.needs_station_search
