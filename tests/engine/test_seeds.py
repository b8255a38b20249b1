"""Playlists follow their seeds, whatever the context has learned, and spread over the library."""

from collections import Counter

import numpy as np
import pytest

from patsd.engine import Curator, Signal
from patsd.library import Library
from tests.engine.listeners import create_settled_curator, get_uris, partition_uris
from tests.engine.styled_library import (
    CLASSICAL,
    ELECTRONIC,
    JAZZ,
    ROCK,
    build_styled_library,
    build_styled_rows,
    get_style,
    sample_uris,
)


@pytest.fixture(scope="module")
def library():
    return build_styled_library()


def get_pick_styles(curator, seed, context="default"):
    return [get_style(song.uri) for song in curator.playlist(seed, context)[1:]]


def run_radio(curator, seed, context, count, **options):
    played = [seed]
    for _ in range(count):
        played += get_uris(curator.select_next_songs([seed], context, played[-24:], 1, **options))
        curator.add_signals(context, [Signal(played[-1], "heard")])
    return played[1:]


@pytest.mark.parametrize("count", [3, 150])
@pytest.mark.parametrize("kind", ["liked", "chosen", "kept", "heard"])
def test_playlist_follows_the_seed_after_feedback_on_another_style(curator, library, context, kind, count):
    curator.add_signals(context, [Signal(uri, kind) for uri in sample_uris(library, ROCK, count)])
    assert get_pick_styles(curator, "1/5/0", context) == [CLASSICAL] * 10


@pytest.mark.parametrize("seed", [None, "0/0/0"])
def test_playlist_follows_a_seed_whose_style_was_rejected(curator, library, context, seed):
    rejected = sample_uris(library, CLASSICAL, 20)
    signals = zip(sample_uris(library, ROCK, 20), rejected, strict=True)
    curator.add_signals(
        context, [s for a, b in signals for s in (Signal(a, "liked", seed), Signal(b, "rejected", seed))]
    )
    picks = get_uris(curator.playlist("1/5/0", context)[1:])
    assert {get_style(uri) for uri in picks} == {CLASSICAL} and not set(picks) & set(rejected)


def test_each_seed_recalls_its_own_taste(curator, library, context):
    calm = {song.uri for song in library if song.get_number("energy") < 0.5}
    tastes = {"0/5/0": set(library.uris) - calm, "3/5/0": calm}
    for seed, fits in tastes.items():
        for _ in range(4):
            curator.judge(context, *partition_uris(get_uris(curator.playlist(seed, context)[1:]), fits))
    for seed, fits in tastes.items():
        picks = get_uris(curator.playlist(seed, context)[1:])
        assert {get_style(uri) for uri in picks} == {get_style(seed)}
        assert len(fits.intersection(picks)) >= 8


def test_taste_chooses_within_a_style_that_has_no_verdicts(curator, library, context):
    calm = {song.uri for song in library if song.get_number("energy") < 0.4}
    curator.judge(context, *partition_uris(sample_uris(library, ROCK, 60), calm))
    picks = get_uris(curator.playlist(min(uri for uri in calm if get_style(uri) == JAZZ), context)[1:])
    assert {get_style(uri) for uri in picks} == {JAZZ}
    assert len(calm.intersection(picks)) >= 8


def test_likes_given_under_the_seed_count_however_unlike_it(curator, library, context):
    pairs = zip(sample_uris(library, ELECTRONIC, 15), sample_uris(library, JAZZ, 15), strict=True)
    signals = [s for a, b in pairs for s in (Signal(a, "liked", "3/5/0"), Signal(b, "rejected", "3/5/0"))]
    curator.add_signals(context, signals)
    assert get_pick_styles(curator, "3/5/0", context).count(ELECTRONIC) >= 8


def test_seeds_are_attached_only_to_recommended_songs_and_survive_a_new_snapshot(curator, library, context):
    pick, successor = curator.playlist("3/5/0", context)[1].uri, Curator(library)
    successor.inherit_state(curator)
    signals = [Signal(pick, "liked"), Signal("0/0/0", "liked")]
    assert successor.attach_seeds(context, signals) == [Signal(pick, "liked", "3/5/0"), signals[1]]
    assert successor.attach_seeds("another", signals) == signals


@pytest.mark.parametrize("kind", ["chosen", "kept", "heard"])
def test_implicit_likes_do_not_outweigh_verdicts(curator, library, context, kind):
    curator.judge(context, sample_uris(library, ELECTRONIC, 5), sample_uris(library, ROCK, 5))
    summary = curator.summarize_rules(context)
    curator.add_signals(context, [Signal(uri, kind) for uri in sample_uris(library, ROCK, 60, seed=1)])
    assert curator.summarize_rules(context) == summary and summary.rules
    assert {get_style(song.uri) for song in curator.select_next_songs([], context, [], 10)} == {ELECTRONIC}


@pytest.mark.parametrize(
    ("genre_fraction", "embedded_fraction", "min_precision"),
    [(0, 1, 0.98), (1, 0, 0.9), (0, 0.5, 0.85), (0.6, 1, 0.98)],
)
def test_genre_or_embedding_alone_identifies_the_style(genre_fraction, embedded_fraction, min_precision):
    library = build_styled_library(genre_fraction=genre_fraction, embedded_fraction=embedded_fraction)
    curator = create_settled_curator(library)
    pairs = [(seed, song) for seed in library.uris[::15] for song in curator.playlist(seed)[1:]]
    assert np.mean([get_style(seed) == get_style(song.uri) for seed, song in pairs]) >= min_precision
    for name, fraction in (("genre", genre_fraction), ("_embedding", embedded_fraction)):
        assert np.mean([name not in song.attributes for _, song in pairs]) >= (1 - fraction) / 3


@pytest.mark.slow
def test_no_song_is_a_hub_and_prolific_artists_have_no_advantage(curator, library, context):
    counts = Counter(song.uri for seed in library.uris for song in curator.playlist(seed, context)[1:])
    assert max(counts.values()) <= 60 and len(counts) >= 0.9 * len(library)
    exposure = np.array([counts[uri] for uri in library.uris])
    is_prolific = curator.features.artist_song_counts[curator.features.artist_indices] >= 10
    assert exposure[is_prolific].mean() < 1.5 * exposure[~is_prolific].mean()


def test_radio_rotates_the_artists_of_a_style(curator, library, context):
    played = run_radio(curator, "1/0/0", context, 60)
    assert {get_style(uri) for uri in played} == {CLASSICAL}
    assert sum(count for _, count in Counter(library[uri].artist for uri in played).most_common(4)) <= 27


def test_smooth_loudness_makes_large_steps_rare(curator, library, context):
    large_step_fractions = []
    for is_smooth in (False, True):
        played = run_radio(curator, "0/5/0", f"{context} {is_smooth}", 40, smooth_loudness=is_smooth)
        assert {get_style(uri) for uri in played} == {ROCK}
        large_step_fractions.append(
            np.mean(np.abs(np.diff([library[uri].get_number("loudness") for uri in played])) > 6)
        )
    assert large_step_fractions[0] > 0.2 > 0.06 > large_step_fractions[1]


def test_long_mixes_follow_only_long_mixes():
    rows = build_styled_rows()[:40]
    mixes = {
        f"mix/{n}": rows[n][1] | {"duration": 7200.0, "artist": (f"DJ {n}",), "mood": ("party",)} for n in range(3)
    }
    curator = Curator(Library([*rows, *mixes.items()]))
    assert len(uris := get_uris(curator.playlist(rows[0][0], length=50))) == 40 and not mixes.keys() & uris
    assert mixes.keys() <= set(get_uris(curator.playlist("mix/0", length=50)))
    assert set(curator.select_theme_seeds("party")) == mixes.keys()
    curator.judge("mixes", liked=["mix/1"])
    assert curator.select_seed("mixes").uri == "mix/1"
