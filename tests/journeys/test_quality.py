"""Journey and classifier quality on a synthetic library, whose latent styles are the ground truth."""

import subprocess
import sys

import numpy as np
import pytest

from pats_protocol.errors import BadArgument, UnknownSong
from patsd import Curator, Library
from patsd.engine.journeys import Rating
from patsd.library.embeddings import EMBEDDING_COLUMN, EMBEDDING_SIZE, encode_embedding
from tests.harness.synthetic_library import AUDIO_COLUMNS, build_synthetic_library

LIBRARY = build_synthetic_library(3000, seed=2)
STYLE, ENERGY = LIBRARY.numeric_columns["_style"], LIBRARY.numeric_columns["energy"]
LIBRARIES = {
    "both": LIBRARY,
    "audio": Library.from_columns(LIBRARY.index, {name: LIBRARY.numeric_columns[name] for name in AUDIO_COLUMNS}, {}),
    "tags": Library.from_columns(LIBRARY.index, {}, LIBRARY.categorical_columns),
}


def get_uris(songs):
    return [LIBRARY.uris[song] for song in songs]


def get_indices(songs):
    return [LIBRARY.index[song.uri] for song in songs]


def sample_playlists(count, seed, style=None, length=10):
    songs = np.arange(len(LIBRARY)) if style is None else np.flatnonzero(style == STYLE)
    rng = np.random.default_rng(seed)
    return [rng.choice(songs, length, replace=False) for _ in range(count)]


def train_curator(library, good=(), bad=()):
    curator = Curator(library)
    for is_good, playlists in ((True, good), (False, bad)):
        for songs in playlists:
            curator.rate("default", get_uris(songs), good=is_good)
    return curator


def compute_accuracy(curator, good, bad):
    predictions = [
        [curator.goodness("default", get_uris(songs)) > 0.5 for songs in playlists] for playlists in (good, bad)
    ]
    return (np.mean(predictions[0]) + 1 - np.mean(predictions[1])) / 2


@pytest.mark.parametrize("feature_set", LIBRARIES)
@pytest.mark.parametrize(("good", "bad"), [(0, 0), (1, 0), (15, 0), (15, 15)])
def test_classifier_separates_a_style_from_random_with_few_examples(feature_set, good, bad):
    curator = train_curator(LIBRARIES[feature_set], sample_playlists(good, 0, style=2), sample_playlists(bad, 1))
    assert compute_accuracy(curator, sample_playlists(20, 2, style=2), sample_playlists(20, 3)) >= (
        0.9 if good else 0.8
    )


@pytest.mark.parametrize("feature_set", LIBRARIES)
def test_classifier_separates_two_styles(feature_set):
    curator = train_curator(LIBRARIES[feature_set], sample_playlists(15, 0, style=2), sample_playlists(15, 1, style=0))
    assert compute_accuracy(curator, sample_playlists(20, 2, style=2), sample_playlists(20, 3, style=0)) >= 0.9


def test_classifier_learns_an_ordering_of_the_same_songs():
    def sort_by_tempo(playlists):
        return [songs[np.argsort(LIBRARY.numeric_columns["tempo"][songs])] for songs in playlists]

    train, test = sample_playlists(25, 0, style=1), sample_playlists(30, 1, style=1)
    assert compute_accuracy(train_curator(LIBRARY, sort_by_tempo(train), train), sort_by_tempo(test), test) >= 0.85


def test_classifier_handles_long_and_short_playlists():
    curator = train_curator(LIBRARY, sample_playlists(2, 0, style=2, length=80))
    for length in (4, 60):
        assert (
            compute_accuracy(curator, sample_playlists(15, 1, 2, length), sample_playlists(15, 2, None, length)) >= 0.8
        )


@pytest.mark.parametrize("feature_set", LIBRARIES)
def test_good_playlists_bias_journeys_towards_unseen_songs_of_their_style(feature_set):
    good, endpoints = sample_playlists(8, 0, style=3), sample_playlists(8, 1, length=2)
    before, after = (
        np.array([get_indices(curator.journey(*get_uris(pair)))[1:-1] for pair in endpoints])
        for curator in (train_curator(LIBRARIES[feature_set]), train_curator(LIBRARIES[feature_set], good))
    )
    assert (STYLE[after] == 3).mean() > (STYLE[before] == 3).mean() + 0.3
    assert np.isin(after, good).mean() <= 0.3


def test_good_playlists_train_the_ranker_and_bad_playlists_exclude_nothing():
    good, bad = sample_playlists(4, 0, style=3), sample_playlists(4, 1, style=0)
    curator, songs = train_curator(LIBRARY, good, bad), np.arange(len(LIBRARY))
    scores = curator.get_ranker("default")(songs)
    assert scores[STYLE == 3].mean() > scores[STYLE != 3].mean() + 0.1
    assert curator.get_allowed_mask("default")[np.concatenate(bad)].all()
    assert np.array_equal(curator.get_ranker("another")(songs), Curator(LIBRARY).get_ranker("another")(songs))


def test_replace_ratings_is_exact_and_the_latest_rating_wins():
    good, bad, (query,) = (
        sample_playlists(3, 0, style=3),
        sample_playlists(2, 1, style=3),
        sample_playlists(1, 2, style=3),
    )
    incremental, restored = train_curator(LIBRARY, [*bad, *good], bad), train_curator(LIBRARY, sample_playlists(2, 3))
    ratings = [Rating([*get_uris(songs), "gone.mp3"], True) for songs in good] + [
        Rating(get_uris(s), False) for s in bad
    ]
    restored.replace_ratings("default", ratings)
    assert restored.goodness("default", get_uris(query)) == incremental.goodness("default", get_uris(query))
    assert restored.journey(*get_uris(query[:2])) == incremental.journey(*get_uris(query[:2]))


def test_goodness_is_finite_if_all_songs_are_identical():
    curator = Curator(Library((uri, {"genre": ("Jam",)}) for uri in "abcd"))
    curator.rate("default", ["a", "b", "c"])
    assert 0 <= curator.goodness("default", ["d", "a"]) <= 1


def test_invalid_playlist_is_not_rated():
    curator = Curator(LIBRARY)
    with pytest.raises(BadArgument, match="two songs"):
        curator.rate("default", get_uris([0]))
    with pytest.raises(UnknownSong):
        curator.rate("default", [*get_uris([0, 1]), "gone.mp3"])


def test_unrated_journey_has_small_steps_and_rising_energy():
    curator, features = Curator(LIBRARY), np.column_stack([LIBRARY.numeric_columns[name] for name in AUDIO_COLUMNS[5:]])
    songs = get_indices(curator.journey(*get_uris([ENERGY.argmin(), ENERGY.argmax()])))
    assert np.diff(ENERGY[songs]).min() > -0.03 and np.diff(ENERGY[songs]).max() < 0.25
    journey_distance, random_distance = (
        np.linalg.norm(np.diff(features[playlists], axis=0), axis=1).mean()
        for playlists in (songs, *sample_playlists(1, 0))
    )
    assert journey_distance < 0.7 * random_distance


@pytest.mark.parametrize(("direction", "sign"), [("down", -1), ("up", 1)])
def test_direction_selects_the_end_song(direction, sign):
    energies = sign * ENERGY
    start = np.argsort(energies)[len(LIBRARY) // 4]
    songs = Curator(LIBRARY).journey(LIBRARY.uris[start], minutes=45, direction=direction)
    path = energies[get_indices(songs)]
    assert path[-1] >= np.quantile(energies, 0.9) and np.corrcoef(path, np.arange(len(path)))[0, 1] > 0.9
    assert sum(song.get_number("duration") for song in songs) == pytest.approx(45 * 60, abs=60)


def test_journey_and_classifier_follow_the_audio_embedding():
    rng = np.random.default_rng(0)
    angles, basis = np.linspace(0, np.pi, 400), rng.normal(size=(2, EMBEDDING_SIZE))
    vectors = np.column_stack([np.cos(angles), np.sin(angles)]) @ basis
    rows = [{"tempo": rng.uniform(60, 180), EMBEDDING_COLUMN: (encode_embedding(vector),)} for vector in vectors]
    curator = Curator(Library((str(index), row) for index, row in enumerate(rows)))
    steps = np.diff([int(song.uri) for song in curator.journey("0", "399")])
    assert steps.min() > 0 and steps.max() < 130
    smooth = [[str(index) for index in range(first, first + 20, 2)] for first in range(0, 380, 19)]
    for playlist in smooth[::2]:
        curator.rate("default", playlist)
    shuffled = rng.permutation(np.ravel(smooth[1::2])).reshape(-1, 10).tolist()
    assert all(curator.goodness("default", playlist) > 0.5 for playlist in smooth[1::2])
    assert all(curator.goodness("default", playlist) < 0.5 for playlist in shuffled)


def test_songs_of_good_playlists_stay_within_their_quota_when_they_are_most_of_a_style():
    style_indices = np.random.default_rng(0).permutation(np.flatnonzero(STYLE == 0))
    positives = style_indices[: -len(style_indices) // 10]
    curator = train_curator(LIBRARY, [positives])
    for endpoints in positives[:10].reshape(-1, 2):
        assert np.isin(get_indices(curator.journey(*get_uris(endpoints)))[1:-1], positives).sum() <= 2


@pytest.mark.slow
def test_scikit_learn_is_imported_only_for_classification():
    program = """if True:
        import sys, patsd.service.daemon
        from patsd import Curator, Library
        curator = Curator(Library((uri, {}) for uri in "abcd"))
        curator.journey("a", "b")
        curator.rate("default", ["a", "c"])
        curator.replan_journey(["a"], ["c", "b"], "default", keep_time=False)
        print("sklearn" in sys.modules)
        curator.goodness("default", ["a", "c"])
        print("sklearn" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["False", "True"]
