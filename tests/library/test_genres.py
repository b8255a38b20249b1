"""Genre families."""

import pytest

from patsd.library import Library
from patsd.library.grouping.genres import find_genre_families, get_family_column, match_genre
from patsd.library.metadata.tags import parse_tags


@pytest.mark.parametrize(
    ("name", "expected_families"),
    [
        ("Alt. Rock", ["rock"]),
        ("Alternative", ["rock"]),
        ("Alternative Hip-Hop", ["hip hop"]),
        ("Death Metal", ["rock", "metal"]),
        ("Barock", ["classical"]),
        ("Baroque Pop", ["pop"]),
        ("Drum & Bass", ["electronic"]),
        ("Nordic Joik", ["joik"]),
        ("World Music", ["world"]),
        ("Other", []),
    ],
)
def test_find_genre_families(name, expected_families):
    assert find_genre_families(name) == expected_families


def test_family_column_lists_each_family_once():
    rows = [("a", {"genre": ("Rock", "Hard Rock", "Metal")}), ("b", {}), ("c", {"genre": ("Bebop",)})]
    assert list(get_family_column(Library(rows)).iter_values()) == [["rock", "metal"], [], ["jazz"]]


TAGS = ["Rock", "Hard Rock", "Post-Rock", "Krautrock", "Rock 'n' Roll", "Rocksteady", "Rock/Pop", "Synthpop", "Trap"]
TAGS += [
    "Hip-Hop/Rap",
    "R&B/Soul",
    "Folk, World, & Country",
    "(8)",
    "Other",
    "Singer/Songwriter",
    "Électro",
    "Grunge",
    "Heavy Metal",
    "",
]
LIBRARY = Library((tag, parse_tags({"genre": tag})) for tag in TAGS)


@pytest.mark.parametrize(
    ("text", "expected_tags"),
    [
        ("rock", ["Rock", "Hard Rock", "Post-Rock", "Krautrock", "Rock 'n' Roll", "Rock/Pop", "Grunge"]),
        ("hardrock", ["Hard Rock"]),
        ("Rock & Roll", ["Rock 'n' Roll"]),
        ("Rock; Pop", ["Rock/Pop"]),
        ("pop", ["Rock/Pop", "Synthpop"]),
        ("rap", ["Hip-Hop/Rap"]),
        ("hiphop", ["Trap", "Hip-Hop/Rap"]),
        ("RnB", ["R&B/Soul"]),
        ("jazz", ["(8)"]),
        ("electro", ["Électro"]),
        ("Unknown genre", ["Other", ""]),
        ("polka", []),
    ],
)
def test_genre_matches_its_family(text, expected_tags):
    assert [tag for tag, is_match in zip(TAGS, match_genre(LIBRARY, text), strict=True) if is_match] == expected_tags


@pytest.mark.parametrize("tag", TAGS)
def test_genre_tag_matches_its_song(tag):
    assert match_genre(LIBRARY, tag)[LIBRARY.index[tag]]
