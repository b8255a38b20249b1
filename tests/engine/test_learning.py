"""Learning under label noise, negative-only feedback, preference drift and multimodal preferences."""

import numpy as np
import pytest

from patsd import Library
from patsd.engine import Signal, build_verdict_signals
from patsd.evaluation import playlists
from patsd.evaluation.listeners import Suite
from patsd.evaluation.radio import RadioSession
from tests.engine.listeners import (
    create_listener,
    create_rule_listener,
    create_settled_curator,
    create_style_listener,
    get_uris,
    partition_uris,
    train_context,
)
from tests.harness.synthetic_library import build_synthetic_library


def score_library(curator, context):
    return curator.get_ranker(context)(np.arange(len(curator.library))).tolist()


def test_noisy_and_negative_only_feedback_retain_most_of_the_gain(library):
    energy = library.numeric_columns["energy"]
    calm_listener = create_listener(library, energy < np.quantile(energy, 0.2))
    suite = Suite(library, [create_rule_listener(library), calm_listener, create_style_listener(library, 3)])
    results = playlists.compare_variants([suite], 2, ["random", "patsd", "1 in 10 wrong", "only rejects"])
    gains = {name: result.coverage[-1].mean - results["random"].coverage[-1].mean for name, result in results.items()}
    assert gains["patsd"] > 16
    assert min(gains["1 in 10 wrong"], gains["only rejects"]) > gains["patsd"] * 2 / 3
    assert results["patsd"].precision[-1].mean > results["patsd"].precision[0].mean


def test_one_context_learns_two_styles(curator, library, context):
    first, second = (create_style_listener(library, style).fits for style in (2, 5))
    curator.judge(context, *partition_uris(library.uris[::37], first | second))
    picks = set(get_uris(curator.select_next_songs([], context, [], 40)))
    assert len(picks & (first | second)) >= 34
    assert min(len(picks & first), len(picks & second)) >= 6


def test_radio_adapts_to_a_preference_change_without_a_new_seed(curator, library, context):
    old, new = create_style_listener(library, 0), create_style_listener(library, 1, 4)
    session = RadioSession(curator, context, old.get_seed(0))
    assert np.mean(session.play_songs(old.fits, 60)) > 0.7
    session.play_songs(new.fits, 30)
    assert np.mean(session.play_songs(new.fits, 20)) > 0.6


@pytest.mark.slow
def test_long_radio_session_maintains_precision_and_diversity():
    curator = create_settled_curator(build_synthetic_library(12_000, seed=4))
    listener = create_style_listener(curator.library, 0)
    session = RadioSession(curator, "evening", listener.get_seed(0))
    is_liked = session.play_songs(listener.fits, 500)
    assert np.mean(is_liked[400:]) >= 0.8 * np.mean(is_liked[:100]) > 0.5
    assert (session.get_min_repeat_gap() or 500) > 200
    assert session.get_max_artist_fraction() <= 0.05


def test_unattended_playback_weighs_less_than_one_verdict(curator, library, context):
    heard, liked = (sorted(create_style_listener(library, style).fits) for style in (0, 3))
    curator.add_signals(context, [Signal(liked[0], "liked"), *(Signal(uri, "heard") for uri in heard[:150])])
    examples = curator.get_ranker(context).examples
    assert examples.sample_weight[~examples.is_explicit].sum() < examples.sample_weight[examples.is_explicit].sum() == 1


def test_contexts_are_independent(curator, library, context):
    train_context(curator, context, create_rule_listener(library))
    expected = curator.summarize_rules(context), score_library(curator, context)
    train_context(curator, f"{context} other", create_style_listener(library, 1))
    curator.add_signals(context, [])  # invalidates the cached models
    assert (curator.summarize_rules(context), score_library(curator, context)) == expected


def test_models_depend_only_on_the_signals(curator, library, context):
    """This makes undo exact."""
    liked = create_rule_listener(library).fits
    signals = build_verdict_signals(*partition_uris(library.uris[::60], liked))
    for signal in signals:
        curator.add_signals(context, [signal])
        summary = curator.summarize_rules(context)
    scores = score_library(curator, context)
    curator.judge(context, rejected=sorted(liked)[:5])
    assert score_library(curator, context) != scores
    curator.replace_signals(context, signals)
    assert (curator.summarize_rules(context), score_library(curator, context)) == (summary, scores)


def test_playlist_records_no_feedback(curator, library, context):
    curator.playlist(library.uris[0], context)
    assert not len(curator.get_ranker(context).examples)


def test_results_are_deterministic_given_the_random_seed():
    library = build_synthetic_library(400)
    listener = create_rule_listener(library)
    first, second = (train_context(create_settled_curator(library, seed=7), "same", listener) for _ in range(2))
    assert first == second
    assert len(set(first)) == 40


def test_first_playlist_stays_in_genre_without_audio_features():
    rng = np.random.default_rng(0)
    rows = [
        (f"{n}", {"artist": (f"A{n // 4}",), "genre": (f"G{n // 4 % 3}",), "year": 1990.0 + rng.integers(30)})
        for n in range(150)
    ]
    curator = create_settled_curator(Library(rows))
    for uri, row in rows[::5]:
        assert {song.attributes["genre"] for song in curator.playlist(uri, length=6)} == {row["genre"]}
