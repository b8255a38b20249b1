"""Diversity rules, filters and argument validation."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pats_protocol.errors import BadArgument, UnknownSong
from patsd.engine import Curator, Limits, Signal
from patsd.engine.models.feedback import SIGNAL_KINDS
from patsd.library import Library
from tests.engine.listeners import create_settled_curator, create_style_listener, get_uris, train_context

ROWS = st.fixed_dictionaries(
    {},
    optional={
        "artist": st.sampled_from([("A",), ("B",), ("A", "C")]),
        "title": st.sampled_from([("One",), ("Two",), ("One (live)",)]),
        "genre": st.sampled_from([("Pop",), ("Pop", "Rock"), ("Jazz",)]),
        "year": st.sampled_from([0.0, 1959.0, 1960.0, 9999.0]),
        "custom": st.floats(-(2.0**100), 2.0**100, width=32),
    },
)
SONG_INDICES = st.integers(0, 2999)


def build_pop_rows(count):
    return [
        (f"pop/{n}.mp3", {"title": (f"Tune {n}",), "artist": (f"Band {n % 9}",), "tempo": 80.0 + n})
        for n in range(count)
    ]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(seed=SONG_INDICES, feedback=st.lists(st.tuples(SONG_INDICES, st.sampled_from(SIGNAL_KINDS)), max_size=30))
def test_playlist_satisfies_the_diversity_rules(curator, library, seed, feedback):
    curator.replace_signals("any", [Signal(library.uris[index], kind) for index, kind in feedback])
    indices = [library.index[song.uri] for song in curator.playlist(library.uris[seed], "any", 25)]
    artists = curator.features.artist_indices[indices].tolist()
    assert (indices[0], len(set(curator.diversity.version_hashes[indices]))) == (seed, 25)
    assert all(left != right for left, right in pairwise(artists))
    assert all(max(Counter(artists[start : start + 11]).values()) <= 2 for start in range(15))
    assert not {index for index, kind in feedback if kind != "liked"} & set(indices[1:])


@pytest.mark.filterwarnings("error")
@settings(max_examples=40, deadline=None, derandomize=True)
@given(rows=st.lists(st.tuples(ROWS, st.sampled_from([None, *SIGNAL_KINDS])), min_size=1, max_size=14))
def test_small_library_returns_every_unrejected_song(rows):
    curator = create_settled_curator(Library((f"{n}.mp3", row) for n, (row, _) in enumerate(rows)))
    curator.add_signals("any", [Signal(f"{n}.mp3", kind) for n, (_, kind) in enumerate(rows) if kind])
    expected = {"0.mp3"} | {f"{n}.mp3" for n, (_, kind) in enumerate(rows) if kind != "rejected"}
    assert sorted(get_uris(curator.playlist("0.mp3", "any", 20))) == sorted(expected)
    assert np.isfinite(curator.get_ranker("any")(np.arange(len(rows)))).all()
    assert all(curator.explain_song("0.mp3", "any"))
    assert all(rule.description for rule in curator.summarize_rules("any").rules)
    assert all(curator.select_theme_seeds(station.name) for station in curator.get_stations())


def test_invalid_arguments_raise_errors_that_name_the_cause(curator, library):
    with pytest.raises(UnknownSong, match="nowhere"):
        curator.playlist("nowhere")
    with pytest.raises(BadArgument, match="length"):
        curator.playlist(library.uris[0], length=0)
    with pytest.raises(BadArgument, match="both liked and rejected"):
        curator.judge("conflict", library.uris[:1], library.uris[:2])
    with pytest.raises(UnknownSong, match="no song"):
        Curator(Library()).select_seed("default")


def test_every_seed_contributes_picks(curator, library, context):
    listeners = [create_style_listener(library, style) for style in (0, 3)]
    picks = get_uris(curator.playlist([listener.get_seed(0) for listener in listeners], context, 22))[2:]
    assert min(len(listener.fits.intersection(picks)) for listener in listeners) >= 4


def test_adventure_lowers_similarity_to_the_likes(curator, library, context):
    listener = create_style_listener(library, 1)
    train_context(curator, context, listener)
    ranker, similarities = curator.get_ranker(context), []
    for adventure in (0, 0.5, 1):
        curator.set_limits(context, Limits(adventure=adventure))
        picks = np.array([library.index[song.uri] for song in curator.playlist(listener.get_seed(0), context, 21)[1:]])
        block = ranker.kernel(picks, ranker.liked_examples.song_indices)
        similarities.append(block.exponential_similarity.max(1).mean())
    assert similarities[0] > similarities[1] > similarities[2]


def test_audiobooks_podcasts_and_seasonal_music_are_excluded_unless_requested():
    excluded_rows = [
        (f"{genre}/{n}.mp3", {"genre": (genre,), "artist": (f"{genre} {n}",), "tempo": 90.0})
        for genre in ("Audiobook", "Podcast", "Christmas")
        for n in range(4)
    ]
    curator = Curator(Library(build_pop_rows(20) + excluded_rows))

    def get_directories(seed, context="default"):
        return {song.uri.split("/")[0] for song in curator.playlist(seed, context, 40)[1:]}

    assert get_directories("pop/10.mp3") == {"pop"}
    assert get_directories("Christmas/0.mp3") == {"pop", "Christmas"}
    assert {uri.split("/")[0] for uri in curator.select_theme_seeds("christmas")} == {"Christmas"}
    curator.set_limits("walk", Limits(genres=("podcast",)))
    assert get_directories("pop/10.mp3", "walk") == {"Podcast"}


def test_movements_play_consecutively_and_in_order():
    work = [
        (f"b/{n}.flac", {"title": (f"Symphony No. 5: {name}",), "artist": ("B",), "album": ("V",), "_track": float(n)})
        for n, name in enumerate(("I. Allegro", "II. Andante", "III. Scherzo", "IV. Finale"), 1)
    ]
    curator, movements = Curator(Library([*build_pop_rows(12), *reversed(work)])), [uri for uri, _ in work]
    playlist = get_uris(curator.playlist("pop/0.mp3", length=16))
    assert playlist[playlist.index(movements[0]) :][:4] == movements
    assert get_uris(curator.playlist(movements[1], length=3)) == movements[1:]
    curator.judge("default", rejected=[movements[1]])
    assert get_uris(curator.select_next_songs([], "default", movements[:1], 2)) == movements[2:]
