"""The thesis's constraints (section 3.2) hold for any library, endpoints and length."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pats_protocol.errors import BadArgument, PatsError, UnknownSong
from patsd import Curator, Library
from tests.harness.synthetic_library import build_synthetic_library

NUMERIC_VALUES = st.sampled_from([0.0, 0.5, 1.0, -3.0, 120.0, 1e30])
CATEGORICAL_VALUES = st.lists(st.sampled_from("abcd"), min_size=1, max_size=2).map(tuple)
ROWS = st.fixed_dictionaries(
    {},
    optional={
        "title": CATEGORICAL_VALUES,
        "artist": CATEGORICAL_VALUES,
        "genre": CATEGORICAL_VALUES,
        "energy": NUMERIC_VALUES,
        "year": NUMERIC_VALUES,
        "duration": st.sampled_from([0.0, 0.5, -3.0, 120.0, 900.0]),
    },
)


def get_uris(songs):
    return [song.uri for song in songs]


def assert_diverse(songs):
    artists = [song.artist or song.uri for song in songs]
    assert len(songs) == 2 or all(a != b for a, b in pairwise(artists))
    assert all(artists[position : position + 11].count(artist) <= 2 for position, artist in enumerate(artists))
    assert len(songs) < 5 or not songs[0].get_text("genre") or len({song.get_text("genre") for song in songs}) > 1


@pytest.fixture(scope="module", params=["audio and tags", "tags"])
def curator(request):
    return Curator(build_synthetic_library(1500, seed=4, audio="audio" in request.param))


@settings(max_examples=60)
@given(st.lists(ROWS, min_size=2, max_size=14), st.data())
def test_any_library_yields_the_endpoints_the_length_and_distinct_songs(rows, data):
    curator = Curator(Library((f"{index}.flac", row) for index, row in enumerate(rows)))
    start, end, *others = data.draw(st.permutations(curator.library.uris))
    length = data.draw(st.integers(2, len(rows)))
    if data.draw(st.booleans()):
        curator.rate("default", [end, *others, start], good=data.draw(st.booleans()))
    uris = get_uris(curator.journey(start, end, length=length))
    assert (uris[0], uris[-1], len(uris), len(set(uris))) == (start, end, length, length)
    assert 0 <= curator.goodness("default", uris) <= 1
    assert all(0 <= value <= 1 for value in curator.planner.compute_curve(uris)[1])


@settings(max_examples=30)
@given(st.integers(0, 1499), st.one_of(st.just(1), st.integers(1, 1499)), st.integers(2, 30))
def test_artists_genres_and_versions_are_diverse(curator, first, offset, length):
    start, end = (curator.library.uris[song % 1500] for song in (first, first + offset))
    songs = curator.journey(start, end, length=length)
    assert (songs[0].uri, songs[-1].uri, len(set(songs))) == (start, end, length)
    assert_diverse(songs)
    versions = curator.diversity.version_hashes[[curator.library.index[song.uri] for song in songs[1:]]]
    assert len(set(versions)) == length - 1


@settings(max_examples=15)
@given(st.integers(0, 1498), st.integers(25, 150))
def test_duration_is_within_tolerance(curator, first, minutes):
    songs = curator.journey(curator.library.uris[first], curator.library.uris[-1], minutes=minutes)
    assert sum(song.get_number("duration") for song in songs) == pytest.approx(60 * minutes, abs=60)
    assert_diverse(songs)


def test_diversity_holds_when_one_artist_and_genre_dominate():
    near = [(f"near {n}", {"artist": ("One",), "genre": ("Jam",), "tempo": 100 + n / 1000}) for n in range(3000)]
    far = [(f"far {n}", {"artist": (f"Other {n}",), "genre": ("Jam",), "tempo": 150.0 + n}) for n in range(8)]
    other_genre = [("odd", {"artist": ("Odd",), "genre": ("Polka",), "tempo": 300.0})]
    assert_diverse(Curator(Library(near + far + other_genre)).journey("near 0", "near 9"))


def test_journey_through_a_whole_library_of_identical_songs():
    curator = Curator(Library((str(n), {"title": ("Same",), "artist": ("Same",), "tempo": 90.0}) for n in range(200)))
    assert len(set(curator.journey("0", "1", length=200))) == 200


def test_duration_below_that_of_the_endpoints_yields_only_the_endpoints(curator):
    start, end = curator.library.uris[:2]
    assert get_uris(curator.journey(start, end, minutes=1)) == [start, end]


def test_rejected_and_banned_songs_are_excluded():
    curator = Curator(build_synthetic_library(300))
    start, end = curator.library.uris[0], curator.library.uris[-1]
    first = get_uris(curator.journey(start, end))[1:-1]
    curator.judge("default", rejected=first[:4])
    curator.set_bans(songs=first[4:])
    assert not set(get_uris(curator.journey(start, end))) & set(first)
    assert curator.journey(start, first[0])[-1].uri == first[0]
    with pytest.raises(BadArgument, match="banned"):
        curator.journey(start, first[-1])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"end": "a"}, BadArgument, "no song twice"),
        ({"end": "nowhere"}, UnknownSong, "nowhere"),
        ({"end": "b", "length": 4}, BadArgument, "only 3"),
        ({"end": "b", "length": 1}, BadArgument, "from 2 to 200"),
        ({"end": "b", "length": 2.5}, BadArgument, "an integer"),
        ({"end": "b", "minutes": float("nan")}, BadArgument, "above 0"),
        ({"end": "b", "minutes": 60}, BadArgument, "could last 12"),
        ({"end": "b", "direction": "up"}, BadArgument, "either"),
        ({"direction": "sideways"}, BadArgument, "sideways"),
        ({"direction": "down"}, PatsError, "analysed"),
    ],
)
def test_invalid_request(arguments, error, message):
    with pytest.raises(error, match=message):
        Curator(Library((uri, {}) for uri in "abc")).journey("a", **arguments)


def test_replanning_keeps_the_end_song_and_the_duration(curator):
    songs = curator.journey(curator.library.uris[3], curator.library.uris[900], minutes=60)
    prefix, remainder = get_uris(songs[:4]), get_uris(songs[4:])
    replanned = curator.replan_journey(prefix, remainder, "default", keep_time=True, avoid=remainder[:3])
    assert len(replanned) == len(remainder) and replanned[-1] == songs[-1] and not set(replanned) & set(songs[:7])
    assert np.ptp([sum(song.get_number("duration") for song in journey) for journey in (replanned, songs[4:])]) < 60
    assert_diverse(songs[:4] + replanned)
