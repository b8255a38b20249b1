import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patsd.library import Library, Song
from patsd.library.schema import STANDARD_ATTRIBUTE_NAMES
from patsd.speech import tag_normalization, templates, text_normalization
from patsd.speech.synthesiser import sanitize_text

SO_WHAT = {
    "title": ("So What",),
    "artist": ("Davis, Miles",),
    "album": ("Kind of Blue (Legacy Edition)",),
    "year": 1959.0,
    "genre": ("Modal Jazz",),
    "tempo": 136.0,
    "musicians": ("Miles Davis", "John Coltrane", "Cannonball Adderley", "Bill Evans", "Paul Chambers", "Jimmy Cobb"),
    "instruments": ("trumpet", "piano"),
    "ensemble_size": 6.0,
    "soloists": ("Julian Adderley",),
    "composer": ("Gil Evans",),
    "producer": ("Irving Townsend",),
    "standard": ("yes",),
    "place": ("30th Street Studio",),
    "live": ("yes",),
    "label": ("Columbia",),
    "rhythm": ("swing",),
    "progression": ("dorian",),
}


@pytest.mark.parametrize(
    ("tag", "expected", "featured_artists"),
    [
        ("Come Together (2011 Remaster)", "Come Together", ""),
        ("Get Lucky (feat. Pharrell Williams) - Radio Edit", "Get Lucky", "Pharrell Williams"),
        ("Numb ft. Jay & Kay", "Numb", "Jay and Kay"),
        ("Sonata Op. 27 No. 2", "Sonata opus 27, number 2", ""),
        ("The Wall, Pt. II", "The Wall, part 2", ""),
        ("Suite: III. Air", "Suite, 3, Air", ""),
        ("Prelude in Bb minor", "Prelude in B flat minor", ""),
        ("Led Zeppelin IV", "Led Zeppelin 4", ""),
        ("The Part I Love", "The Part I Love", ""),
        ("(Don't Fear) The Reaper", "Don't Fear The Reaper", ""),
        ("Often - Kygo Remix", "Often, Kygo Remix", ""),
        ("Hits of the 1980s, CD 2", "Hits of the nineteen eighties", ""),
        ("WALK THE LINE", "Walk The Line", ""),
        ("SO AM I", "So Am I", ""),
        ("DON'T CRY, NADA FÁCIL", "Don't Cry, Nada Fácil", ""),
        ("Hey Ya!", "Hey Ya", ""),
        ("Дыхание улиц", "Dykhanie ulits", ""),
        ("月亮（2011 Remaster）", "", ""),
        ("夜に駆ける (Live)", "", ""),
        ("交響曲第5番", "", ""),
        ("東京（Tokyo）", "Tokyo", ""),
        ("First Love 初恋 (feat. 坂本龍一 & Ado)", "First Love", "Ado"),
        ("さくら", "sakura", ""),
        ("A Feat of Clay", "A Feat of Clay", ""),
        ("Cafe\u0301 🔥", "Café", ""),
        ("Child O' Mine", "Child of Mine", ""),
        ("Little Feat", "Little Feat", ""),
    ],
)
def test_normalize_title(tag, expected, featured_artists):
    assert tag_normalization.normalize_title(tag) == (expected, featured_artists)


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ("Davis, Miles", "Miles Davis"),
        ("Beethoven, Ludwig van", "Ludwig van Beethoven"),
        ("Beatles, The", "The Beatles"),
        ("Earth, Wind & Fire", "Earth, Wind and Fire"),
        ("Tyler, The Creator", "Tyler, The Creator"),
        ("Grover Washington, Jr.", "Grover Washington, Junior"),
        ("JAY-Z & DJ Premier", "Jay-Z and DJ Premier"),
        ("ELO", "ELO"),
        ("AC/DC", "AC DC"),
        ("P!nk feat. A$AP Rocky", "Pink, featuring Asap Rocky"),
    ],
)
def test_normalize_name(tag, expected):
    assert tag_normalization.normalize_name(tag, is_one_person=lambda surname, given_name: True) == expected


@pytest.mark.parametrize(
    ("number", "expected"),
    [(1900, "nineteen hundred"), (1905, "nineteen oh five"), (2003, "two thousand and three"), (2020, "twenty twenty")],
)
def test_format_year(number, expected):
    assert text_normalization.format_year(number) == expected


@pytest.mark.parametrize("uri", ["a/03 - so_what.flac", "1-03 so what.mp3", "03.so-what.ogg", "so what.wav"])
def test_file_name_is_fallback_for_title(uri):
    assert templates.format_song_name(Song(uri)) == "so what."


def test_song_details_include_each_of_the_18_attributes():
    details = " ".join(templates.format_song_details(Song("a.flac", SO_WHAT)))
    assert "So What, by Miles Davis, from nineteen fifty-nine." in details and "and 3 others" in details
    for name in SO_WHAT:
        assert " ".join(templates.format_song_details(Song("a.flac", {**SO_WHAT, name: ()}))) != details, name


def test_introductions_vary_and_omit_attributes_shared_with_previous_song():
    song, next_song = Song("a.flac", SO_WHAT), Song("b.flac", {**SO_WHAT, "title": ("Blue in Green",)})
    assert len({templates.format_introduction(song, None, index) for index in range(15)}) == 15
    for index in range(6):
        text = templates.format_introduction(next_song, song, index)
        assert "Blue in Green" in text and not re.search("Davis|nineteen|Kind of", text)


def test_rule_announcement_is_complete_and_expands_units():
    text = templates.format_rule_announcement(False, f"{'piano and ' * 12}tempo above 120 bpm")
    assert text.startswith("I've learned what to avoid. Piano and")
    assert text.endswith("piano and tempo above 120 beats a minute.")


def test_reasons_with_ideographs_are_omitted():
    assert templates.format_rule_announcement(True, "by 坂本龍一") == "I've learned what you like."
    assert templates.format_explanation(Song("雨.flac"), ["by 坂本龍一", "piano"]) == "Why this song? Piano."


@pytest.mark.parametrize(
    ("artist", "attributes", "library_artists", "expected"),
    [
        ("Rihanna, Drake", {}, [], "Rihanna, Drake"),
        ("Davis, Miles", {}, ["Bill Evans"], "Davis, Miles"),
        ("Davis, Miles", {}, ["Miles Davis"], "Miles Davis"),
        ("Davis, Miles", {"composer": ("Miles Davis",)}, [], "Miles Davis"),
        ("Davis, Miles", {"_artist_sort": ("Davis, Miles",)}, [], "Miles Davis"),
        ("Miles Davis", {"_artist_sort": ("Davis, Miles",)}, [], "Miles Davis"),
        ("Rihanna, Drake", {"_artist_sort": ("Rihanna", "Drake")}, [], "Rihanna, Drake"),
        ("Rihanna, Drake", {"_artist_sort": ("Rihanna, Drake",)}, ["Drake"], "Rihanna, Drake"),
        ("Rihanna, Drake", {"_artist_sort": ("Rihanna, Drake",), "_artist_id": ("1", "2")}, [], "Rihanna, Drake"),
        ("宇多田ヒカル", {"_artist_sort": ("Utada, Hikaru",)}, ["Utada"], "Hikaru Utada"),
        ("坂本龍一", {"_artist_sort": ("サカモト",)}, [], "sakamoto"),
    ],
)
def test_name_is_inverted_only_with_evidence_of_one_person(artist, attributes, library_artists, expected):
    library = Library((f"{name}.flac", {"artist": (name,)}) for name in library_artists)
    song = Song("a.flac", {"title": ("Work",), "artist": (artist,), **attributes})
    assert templates.format_song_name(song, library) == f"Work, by {expected}."
    assert expected in templates.format_introduction(song, None, 0, library)
    assert expected in templates.format_song_details(song, library)[0]


def test_title_with_kanji_is_replaced_by_sort_tag_or_omitted():
    attributes = {"title": ("夜に駆ける",), "artist": ("Yoasobi",)}
    assert templates.format_song_name(Song("a.flac", attributes)) == "a song, by Yoasobi."
    attributes["_title_sort"] = ("Yoru ni Kakeru",)
    assert templates.format_song_name(Song("a.flac", attributes)) == "Yoru ni Kakeru, by Yoasobi."


@given(st.sampled_from(list(SO_WHAT)), st.text(st.characters(min_codepoint=0x4E00, max_codepoint=0x9FFF), min_size=1))
def test_attribute_of_ideographs_is_spoken_like_an_unknown_one(name, ideographs):
    actual = templates.format_song_details(Song("雨.flac", SO_WHAT | {name: (ideographs,)}))
    assert actual == templates.format_song_details(Song("雨.flac", SO_WHAT | {name: ()}))


@given(st.dictionaries(st.sampled_from(list(SO_WHAT)), st.sampled_from([(), ("Unknown",), ("[unknown artist]",)])))
def test_placeholder_values_are_omitted(placeholders):
    song = Song("07 song.flac", SO_WHAT | placeholders)
    for text in (
        *templates.format_song_details(song),
        templates.format_song_name(song),
        templates.format_introduction(song, None, 1),
    ):
        assert not re.search(r"unknown|None| [,.]|  |\b(by|from|with|on|at)[,.]", text, re.IGNORECASE), text


TAG_FRAGMENTS = st.sampled_from(
    [*"()[]-.,&$! ", "feat. ", "Pt. ", "II", "No. 2", "ſr.", "ſ", "İ", "1959", "Live", "\x01"]
)
TAGS = st.text() | st.lists(TAG_FRAGMENTS).map("".join)


@given(st.dictionaries(st.sampled_from(STANDARD_ATTRIBUTE_NAMES), st.tuples(TAGS) | st.floats(-1e6, 1e6)))
def test_any_tags_produce_text_without_markup(attributes):
    for text in templates.format_song_details(Song("a.flac", attributes)):
        assert re.search(r"\w", text) and not re.search(r"[\[\]<>\x00-\x1f]", sanitize_text(text))
