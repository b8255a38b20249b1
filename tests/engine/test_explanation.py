"""Rule summaries, score explanations, attribute queries and stations."""

import numpy as np
import pytest

from patsd.engine import Signal
from patsd.engine.explanation import labels
from patsd.library import Library
from tests.engine.listeners import create_listener, create_rule_listener, create_settled_curator, train_context


def build_independent_library(song_count=240):
    """Return a library whose attributes are statistically independent."""
    rng = np.random.default_rng(0)
    return Library(
        (
            f"{index}.flac",
            {
                "title": (f"Tune {index}",),
                "artist": (f"Band {index % 60}",),
                "instruments": ("bass", str(rng.choice(["piano", "guitar", "alto saxophone"]))),
                "live": (str(rng.choice(["yes", "no"])),),
                "ensemble_size": float(rng.integers(2, 9)),
                "tempo": float(rng.integers(60, 240)),
                "year": float(rng.integers(1950, 1980)),
            },
        )
        for index in range(song_count)
    )


@pytest.fixture(scope="module")
def piano_listener():
    library = build_independent_library()
    has_piano = library.categorical_columns["instruments"].match_values(lambda value: value == "piano")
    return create_listener(library, has_piano & (library.numeric_columns["ensemble_size"] <= 5))


@pytest.fixture(scope="module")
def piano_curator(piano_listener):
    """Its context `late` is trained on `piano_listener`."""
    curator = create_settled_curator(build_independent_library())
    train_context(curator, "late", piano_listener, playlist_count=3)
    return curator


def test_summary_recovers_the_listeners_rule(piano_curator):
    (rule, *_), _, tree = piano_curator.summarize_rules("late")
    assert rule.description in ("piano and at most 5 players", "at most 5 players and piano")
    assert rule.preferred and rule.text == f"Prefers: {rule.description}"
    assert rule.liked > rule.rejected == 0
    assert tree["attribute"] == rule.attributes[0]
    assert rule.attributes[1] in (tree["yes"].get("attribute"), tree["no"].get("attribute"))


def test_unitless_threshold_is_described_by_an_adjective(curator, library, context):
    energy, sample = library.numeric_columns["energy"], np.arange(0, len(library), 20)
    is_calm = energy[sample] < np.quantile(energy, 0.3)
    curator.judge(context, *([library.uris[index] for index in sample[mask]] for mask in (is_calm, ~is_calm)))
    assert [rule.text for rule in curator.summarize_rules(context).rules] == ["Prefers: calm"]


def test_labels_follow_the_schema_and_default_for_unknown_attributes():
    assert labels.format_tag("soloists", "Ann") == "with a solo by Ann"
    assert labels.format_tag("instruments", "piano", is_present=False) == "no piano"
    assert labels.format_tag("genre", "{jazz}", is_present=False) == "not {jazz}"
    assert labels.format_tag("standard", "No") == "not a standard"
    assert labels.format_tag("tape_speed", "slow") == "tape speed slow"
    assert labels.format_threshold("loudness", -12.34, is_above=True) == "loudness above -12.3 dB"
    assert labels.format_threshold("star_rating", 3.5, is_above=False) == "star rating up to 3.5"


def test_rules_identify_two_attributes_among_forty(curator, library, context):
    name_sets = []
    for trial in range(5):
        train_context(curator, f"{context} {trial}", create_rule_listener(library), trial=trial)
        rules = curator.summarize_rules(f"{context} {trial}").rules
        name_sets.append({name for rule in rules for name in rule.attributes})
    assert sum("duration" in names for names in name_sets) >= 3
    assert max(map(len, name_sets)) <= 6


def test_random_verdicts_rarely_produce_rules(curator, library, context):
    rng, false_positive_count = np.random.default_rng(0), 0
    for trial in range(10):
        uris = rng.choice(library.uris, 40, replace=False).tolist()
        curator.judge(f"{context} {trial}", uris[:20], uris[20:])
        false_positive_count += bool(curator.summarize_rules(f"{context} {trial}").rules)
    assert false_positive_count <= 2


def test_reasons_match_the_song_and_its_score(piano_curator, piano_listener):
    library, judged = piano_curator.library, piano_curator.get_ranker("late").examples.song_indices
    for song in map(library.get_song, np.setdiff1d(np.arange(len(library)), judged)[::4]):
        reasons = piano_curator.explain_song(song.uri, "late")
        if song.uri in piano_listener.fits:
            assert {"piano", "at most 5 players"} <= set(reasons)
        else:
            assert reasons[0].startswith("against it: ")
            assert ("no piano" in reasons[0]) == ("piano" not in song.attributes["instruments"])


def test_reasons_name_the_seed_and_distinguish_implicit_feedback(piano_curator):
    seed, pick, *others = piano_curator.playlist("7.flac", "new")
    assert "close to Tune 7, which you started from" in piano_curator.explain_song(pick.uri, "new", [seed.uri])
    piano_curator.add_signals("new", [Signal(song.uri, "kept") for song in others])
    reasons = " ".join(piano_curator.explain_song(pick.uri, "new"))
    assert "you kept in a playlist" in reasons and "liked" not in reasons and "played" not in reasons
    piano_curator.judge("new", rejected=[pick.uri])
    assert piano_curator.explain_song(pick.uri, "new") == ["you rejected it"]


@pytest.mark.parametrize(
    ("query", "predicate"),
    [
        ("Fifties piano trios", lambda s: s.get_number("year") < 1960 and s.get_number("ensemble_size") == 3),
        (
            "some slow saxophone",
            lambda s: s.get_number("tempo") < 130 and "alto saxophone" in s.attributes["instruments"],
        ),
        ("live, 1965", lambda s: s.get_number("year") == 1965 and s.attributes["live"] == ("yes",)),
        ("by band 7", lambda s: s.artist == "Band 7"),
    ],
)
def test_attribute_query_selects_matching_songs(piano_curator, query, predicate):
    seeds = piano_curator.select_theme_seeds(query)
    picks = piano_curator.select_next_songs(seeds, "default", seeds[:1], 1, theme=query)
    assert seeds and all(map(predicate, [*(piano_curator.library[uri] for uri in seeds), *picks]))


@pytest.mark.parametrize("query", ["piano man", "tune 7", "band 7", "", "the"])
def test_other_text_is_not_an_attribute_query(piano_curator, query):
    assert piano_curator.select_theme_seeds(query) == []


def test_stations_are_cohesive_and_mostly_disjoint(curator):
    masks = [curator.get_theme_mask(station.name) for station in curator.get_stations()]
    assert 4 <= len(masks) <= 8
    assert np.any(masks, axis=0).sum() > 0.7 * np.sum(masks)
    for mask in masks:
        assert mask[curator.swarm.state.neighbor_indices[mask]].mean() > 2 * mask.mean()


@pytest.mark.parametrize(
    ("build_row", "expected_names"),
    [
        (lambda n: {"genre": (("Jazz", "Metal")[n % 2],), "artist": (f"Band {n % 6}",)}, ["jazz", "metal"]),
        (lambda n: {"energy": n / 24, "artist": (f"Band {n % 2}",)}, ["calm", "energetic"]),
        (lambda n: {"artist": (("Ann", "Bob")[n % 2],)}, ["by Ann", "by Bob"]),
        (lambda n: {"mood": (("sunny", "grey")[n % 2],)}, ["mood grey", "mood sunny"]),
        (lambda n: {"work": (("Mass", "Requiem")[n % 2],)}, []),
        (lambda n: {}, []),
    ],
)
def test_small_library_has_stations_if_a_queryable_attribute_varies(build_row, expected_names):
    curator = create_settled_curator(Library((f"{n}.ogg", build_row(n)) for n in range(24)))
    assert [station.name for station in curator.get_stations()] == expected_names
