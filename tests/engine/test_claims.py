"""Each claim that an explanation, a rule or a station name makes is true of the signals and of the songs."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patsd.engine import Signal
from patsd.engine.explanation.score_attribution import COUNT_WORDS
from patsd.engine.models.feedback import SIGNAL_KINDS
from patsd.library import Library
from tests.engine.listeners import create_settled_curator, partition_uris
from tests.engine.styled_library import (
    CLASSICAL,
    ELECTRONIC,
    ROCK,
    build_styled_library,
    build_styled_rows,
    get_style,
    sample_uris,
)

LIBRARY = build_styled_library()
URIS = st.sampled_from(LIBRARY.uris[:120:2] + LIBRARY.uris[-30:])
SIGNALS = st.lists(st.builds(Signal, URIS, st.sampled_from(SIGNAL_KINDS), st.none() | URIS), min_size=5, max_size=60)
SETTINGS = settings(max_examples=30, deadline=None, derandomize=True)
KINDS_BY_VERB = {"liked": "liked", "rejected": "rejected", "kept": "kept", "skipped": "skipped", "played": "heard"}
CLAIM = re.compile(r"(same artist as )?(?:Tune (\S+), which |(\w+) songs )?you (\w+)")


@pytest.fixture(scope="module")
def library():
    return LIBRARY


def get_verdicts(signals):
    return {uri: kind for uri, kind, _ in signals if kind in ("liked", "rejected")}


def list_nodes(tree):
    return [tree, *(node for branch in ("yes", "no") if branch in tree for node in list_nodes(tree[branch]))]


@SETTINGS
@given(signals=SIGNALS, seeds=st.lists(URIS, max_size=3, unique=True), uris=st.lists(URIS, min_size=4, max_size=4))
def test_reasons_claim_only_what_the_user_did(curator, signals, seeds, uris):
    curator.replace_signals("any", signals)
    uris_by_kind = {kind: {signal.uri for signal in signals if signal.kind == kind} for kind in SIGNAL_KINDS}
    for verdict in ("liked", "rejected"):
        uris_by_kind[verdict] = {uri for uri, kind in get_verdicts(signals).items() if kind == verdict}
    for uri in [*uris, *seeds]:
        text = "; ".join(reasons := curator.explain_song(uri, "any", seeds))
        assert len(reasons) <= 2 and not re.search(r"colour|\bin [A-G]\b", text)
        for is_same_artist, named_uri, count_word, verb in CLAIM.findall(text):
            supporting = set(seeds[:1]) if verb == "started" else uris_by_kind[KINDS_BY_VERB[verb]]
            if is_same_artist:
                supporting = {other for other in supporting if LIBRARY[other].artist == LIBRARY[uri].artist}
            if count_word:
                counts_by_word = {word: count for count, word in COUNT_WORDS.items()}
                assert len(supporting) >= int(counts_by_word.get(count_word, count_word))
            else:
                assert (named_uri or uri) in supporting


@SETTINGS
@given(signals=SIGNALS)
def test_rules_count_only_verdicts(curator, signals):
    curator.replace_signals("any", signals)
    rules, trends, tree = curator.summarize_rules("any")
    verdicts = list(get_verdicts(signals).values())
    for kind in ("liked", "rejected"):
        assert sum(node.get(kind, 0) for node in list_nodes(tree)) <= verdicts.count(kind)
        assert all(getattr(rule, kind) <= verdicts.count(kind) for rule in rules)
    assert all((rule.liked > rule.rejected) == rule.preferred for rule in rules)
    assert not trends or verdicts.count("liked") >= 3


def test_a_seed_that_the_user_did_not_choose_is_not_attributed_to_them(curator, context):
    pick = curator.playlist("1/5/0", context)[1].uri
    assert curator.explain_song(pick, context, ["1/5/0"])[0] == "close to Tune 1/5/0, which you started from"
    expected = "close to Tune 1/5/0, which the radio is following"
    assert curator.explain_song(pick, context, ["1/5/0"], is_seed_chosen=False)[0] == expected
    assert curator.explain_song(pick, context, ["0/0/0", "1/5/0"])[0] == expected
    assert curator.get_last_chosen_uri(context) is None
    curator.add_signals(context, [Signal("0/0/0", "chosen"), Signal("1/5/0", "chosen"), Signal(pick, "heard")])
    assert curator.get_last_chosen_uri(context) == "1/5/0"


@pytest.mark.parametrize(
    ("styles", "expected_texts"),
    [
        ([CLASSICAL], {"Prefers: Classical"}),
        ([CLASSICAL, ELECTRONIC], {"Prefers: Classical", "Prefers: electronic"}),
    ],
)
def test_likes_alone_yield_a_rule_for_each_taste(curator, context, styles, expected_texts):
    curator.judge(context, [uri for style in styles for uri in sample_uris(LIBRARY, style, 15)])
    rules = curator.summarize_rules(context).rules
    assert {(rule.text, rule.liked, rule.rejected) for rule in rules} == {(text, 15, 0) for text in expected_texts}


def test_rejections_and_plays_yield_no_preference(curator, context):
    short = {song.uri for song in LIBRARY if song.get_number("duration") < 220}
    heard, rejected = partition_uris(sample_uris(LIBRARY, ROCK, 40), short)
    curator.add_signals(context, [Signal(uri, "heard" if uri in short else "rejected") for uri in [*heard, *rejected]])
    (rule,) = curator.summarize_rules(context).rules
    assert rule.text.startswith("Avoids: duration above") and rule.liked == 0 < rule.rejected <= len(rejected)


def test_tree_asks_no_negated_question(curator, context):
    not_calm = {song.uri for song in LIBRARY if song.get_number("energy") > 0.3}
    curator.judge(context, *partition_uris(LIBRARY.uris[::6], not_calm))
    tree = curator.summarize_rules(context).tree
    assert (tree["test"], tree["yes"]["category"], tree["no"]["category"]) == ("calm", "rejected", "preferred")


def test_stations_name_genre_families_and_no_decade_of_classical_recordings(curator):
    names_by_style = {style: [] for style in range(4)}
    for station in curator.get_stations():
        names_by_style[get_style(curator.select_theme_seeds(station.name)[0])].append(station.name)
    assert all(names_by_style.values())
    assert not any("seventies" in name for name in names_by_style[CLASSICAL])


def test_predicted_genre_applies_only_to_songs_without_a_genre_tag():
    rows = [(uri, row | {"predicted_tags": ("folk", "sad")}) for uri, row in build_styled_rows(genre_fraction=0.5)]
    curator = create_settled_curator(library := Library(rows))
    assert (curator.get_theme_mask("folk") == ~library.get_known_mask("genre")).all()
    assert curator.get_theme_mask("sad").all() and curator.get_theme_mask("folk sound").all()
