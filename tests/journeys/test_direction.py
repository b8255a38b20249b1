"""Winding down and up: energy is monotonic from any start, and the radio after a wind-down stays below its end."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pats_protocol.errors import BadArgument, PatsError, UnknownSong
from patsd import Curator, Library
from patsd.engine.journeys import Ceiling
from patsd.engine.journeys.ceiling import MIN_POOL_SIZE
from tests.harness.synthetic_library import build_synthetic_library

SIGNS = {"down": -1, "up": 1}
DIRECTIONS = st.sampled_from(list(SIGNS))
SONG_COUNT = 1500
ROWS = st.fixed_dictionaries(
    {},
    optional={
        "artist": st.sampled_from("abc").map(tuple),
        "genre": st.sampled_from("ab").map(tuple),
        "energy": st.sampled_from([0.0, 0.1, 0.11, 0.5, 0.9, 1.0]),
        "loudness": st.sampled_from([-30.0, -12.0, -5.0]),
        "duration": st.sampled_from([30.0, 240.0]),
    },
)


@pytest.fixture(scope="module")
def curator():
    curator = Curator(build_synthetic_library(SONG_COUNT, seed=4))
    curator.rate("rated", curator.library.uris[100:130])
    return curator


def get_values(songs, name="energy"):
    return np.array([song.get_number(name) for song in songs], float)


def get_uris_by_energy(library, direction="up"):
    return [library.uris[index] for index in np.argsort(SIGNS[direction] * library.numeric_columns["energy"])]


def assert_monotonic(songs, direction):
    assert (SIGNS[direction] * np.diff(get_values(songs)) >= 0).all() and len(set(songs)) == len(songs)


@settings(max_examples=80)
@given(st.lists(ROWS, max_size=14), DIRECTIONS, st.data())
def test_energy_is_monotonic_in_any_library(rows, direction, data):
    rows = [{"energy": 0.3}, {"energy": 0.6}, *rows]
    curator = Curator(Library((f"{index}.flac", row) for index, row in enumerate(rows)))
    start = data.draw(st.sampled_from([None, *curator.library.uris]))
    size = data.draw(st.sampled_from([{}, {"length": 2}, {"length": len(rows)}, {"minutes": len(rows) / 2}]))
    songs = curator.journey(start, direction=direction, **size)
    assert start in (None, songs[0].uri) and len(songs) <= size.get("length", len(rows))
    assert_monotonic(songs[songs[0].get_number("energy") is None :], direction)
    assert all(0 <= value <= 1 for value in curator.planner.compute_curve([song.uri for song in songs])[1])


@given(
    st.one_of(st.integers(0, SONG_COUNT - 1), st.integers(0, 40)),
    DIRECTIONS,
    st.integers(2, 30),
    st.sampled_from(["default", "rated"]),
)
def test_length_is_met_if_enough_songs_are_beyond_the_start(curator, beyond_count, direction, length, context):
    uris = get_uris_by_energy(curator.library, direction)[::-1]
    songs = curator.journey(uris[beyond_count], context=context, length=length, direction=direction)
    assert_monotonic(songs, direction)
    assert len(songs) == min(length, beyond_count + 1)
    assert uris.index(songs[-1].uri) <= min(SONG_COUNT / 10, beyond_count / 2)


@settings(max_examples=25)
@given(st.integers(0, SONG_COUNT - 200), DIRECTIONS, st.integers(25, 90), st.booleans())
def test_replanning_is_monotonic_and_replaces_an_excluded_end(curator, rank, direction, minutes, is_end_excluded):
    start = get_uris_by_energy(curator.library, direction)[rank]
    songs = curator.journey(start, minutes=minutes, direction=direction)
    assert get_values(songs, "duration").sum() == pytest.approx(60 * minutes, abs=60)
    uris = [song.uri for song in songs]
    excluded = uris[2:] if is_end_excluded else uris[2:-1]
    replanned = curator.replan_journey(uris[:2], uris[2:], "default", True, excluded, direction)
    assert_monotonic(songs[:2] + replanned, direction)
    assert len(replanned) == len(songs) - 2 and not {song.uri for song in replanned} & set(excluded)
    assert (replanned[-1] == songs[-1]) != is_end_excluded


@settings(max_examples=25)
@given(st.integers(SONG_COUNT // 4, SONG_COUNT - 1))
def test_radio_after_a_wind_down_stays_below_its_end(curator, rank):
    library = curator.library
    songs = curator.journey(get_uris_by_energy(library)[rank], direction="down")
    uris, ceiling = [song.uri for song in songs], Ceiling.from_song(library, songs[-1].uri)
    radio = curator.select_next_songs(uris[-1:], "default", uris, 20, ceiling=ceiling)
    assert len(radio) == 20 and get_values(radio).max() <= get_values(songs)[-1]
    assert get_values(radio, "loudness").max() <= get_values(songs, "loudness")[-1]


def test_radio_below_the_calmest_song_selects_the_next_calmest():
    library = Library([*((str(n), {"energy": n / 100}) for n in range(100)), ("unanalysed", {})])
    radio = Curator(library).select_next_songs(["0"], "default", ["0"], 30, ceiling=Ceiling.from_song(library, "0"))
    assert len(radio) == 30 and {song.uri for song in radio} == set(map(str, range(MIN_POOL_SIZE)))


@pytest.mark.parametrize(("direction", "max_start_quantile"), [("up", 0.1), ("down", 0.5)])
def test_start_is_selected_among_allowed_songs_if_none_is_given(curator, direction, max_start_quantile):
    songs = curator.journey(direction=direction)
    assert_monotonic(songs, direction)
    energies = curator.library.numeric_columns["energy"]
    assert len(songs) == 10 and get_values(songs)[0] <= np.quantile(energies, max_start_quantile + 0.001)
    curator.judge(direction, rejected=[songs[0].uri])
    assert songs[0] not in curator.journey(context=direction, direction=direction)


def test_invalid_request_without_a_start():
    with pytest.raises(PatsError, match="analysed") as error:
        Curator(Library((uri, {}) for uri in "abc")).journey(direction="up")
    assert error.value.code == "not_analysed"
    curator = Curator(Library([("a", {"energy": 0.1}), ("b", {"energy": 0.2})]))
    with pytest.raises(BadArgument, match="needs a `start`"):
        curator.journey(end="a")
    curator.set_bans(songs=["a", "b"])
    with pytest.raises(UnknownSong, match="needs a `start`"):
        curator.journey(direction="up")
