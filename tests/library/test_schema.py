import pytest

from patsd.library import Library, Song
from patsd.library.metadata.featuring import split_featured_artists
from patsd.library.metadata.tags import parse_mpd_entry
from patsd.library.schema import SCHEMA, Kind, get_attribute, sort_attribute_names


@pytest.mark.parametrize(("name", "tag"), [(name, tag) for name, item in SCHEMA.items() for tag in item.tags])
def test_each_tag_is_parsed_as_the_kind_of_its_attribute(name, tag):
    text = "1971" if name == "year" else "300"
    if SCHEMA[name].kind is Kind.NUMERIC:
        assert parse_mpd_entry({tag: text})[name] == float(text)
    else:
        expected = ("Ann; Bob",) if SCHEMA[name].kind is Kind.TEXT else ("Ann", "Bob")
        assert parse_mpd_entry({tag: "Ann; Bob"})[name] == expected


def test_user_defined_attribute_has_a_label_and_sorts_before_internal_columns():
    assert get_attribute("play_count").label == "play count"
    assert sort_attribute_names(["_track", "stars", "year", "title"]) == ["title", "year", "stars", "_track"]


def test_song_exposes_sort_tags():
    song = Song("a", parse_mpd_entry({"albumartist": "坂本龍一", "albumartistsort": "Sakamoto, Ryuichi"}))
    assert (song.get_sort_names("artist"), song.get_sort_names("title")) == (("Sakamoto, Ryuichi",), ())
    assert Song("a", parse_mpd_entry({"titlesort": "Ai"})).get_sort_names("title") == ("Ai",)


def test_has_artist_matches_whole_names():
    library = Library([("a", {"artist": ("Rihanna, Drake",), "_album_artist": ("Rihanna",)})])
    assert [library.has_artist(name) for name in ("RIHANNA", "Drake", "")] == [True, False, False]


@pytest.mark.parametrize(
    ("text", "is_title", "expected"),
    [
        ("Jay-Z Feat Rihanna", False, ("Jay-Z", ["Rihanna"])),
        ("Maroon 5 ft. Cardi B feat. Ann", False, ("Maroon 5", ["Cardi B", "Ann"])),
        ("Little Feat", False, ("Little Feat", [])),
        ("Daft Punk", False, ("Daft Punk", [])),
        ("Song (feat. Ann & Bob) [Live]", True, ("Song [Live]", ["Ann & Bob"])),
        ("Song featuring Ann - Remix", True, ("Song - Remix", ["Ann"])),
        ("Song - feat. Ann (Part 2)", True, ("Song (Part 2)", ["Ann"])),
        ("Song (with Ann)", True, ("Song", ["Ann"])),
        ("Song (With You)", True, ("Song (With You)", [])),
        ("A Feat of Clay", True, ("A Feat of Clay", [])),
    ],
)
def test_split_featured_artists(text, is_title, expected):
    assert split_featured_artists(text, is_title=is_title) == expected
