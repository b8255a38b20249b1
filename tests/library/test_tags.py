import pytest
from hypothesis import given
from hypothesis import strategies as st

from patsd.library import Library
from patsd.library.metadata.derived import add_derived_attributes
from patsd.library.metadata.tags import MAX_VALUE_CHARS, MAX_VALUES, parse_mpd_entry


def test_typical_entry():
    entry = {"file": "a.flac", "last-modified": "2020-01-02T03:04:05Z", "time": "200", "duration": "200.5"}
    entry |= {"title": "So; What", "artist": "Miles Davis", "album": "Kind of Blue", "track": "03/12", "disc": "2"}
    assert parse_mpd_entry(entry) == {
        "title": ("So; What",),
        "artist": ("Miles Davis",),
        "album": ("Kind of Blue",),
        "duration": 200.5,
        "_track": 3,
        "_disc": 2,
    }


@pytest.mark.parametrize(
    ("tag_value", "genres"),
    [
        ("Rock; Pop", ("Rock", "Pop")),
        (["Rock", "Pop/Rock"], ("Rock", "Pop")),
        ("(17)", ("Rock",)),
        ("8", ("Jazz",)),
        ("(17)(13)Indie", ("Rock", "Pop", "Indie")),
        ("Singer/Songwriter", ("Singer/Songwriter",)),
        ("Folk, World, & Country", ("Folk", "World", "Country")),
        ("80s", ("80s",)),
        ("(255)", None),
        ("Other", None),
        (" ; ", None),
    ],
)
def test_genres(tag_value, genres):
    assert parse_mpd_entry({"genre": tag_value}).get("genre") == genres


@pytest.mark.parametrize("date", ["1971", "1971-02-03", "3.2.1971", "02/03/1971", "19710203", "℗ 1971", ["?", "1971"]])
def test_date_formats(date):
    assert parse_mpd_entry({"date": date}) == {"year": 1971}


@pytest.mark.parametrize("date", ["0000", "71", "unknown", "123456"])
def test_dates_without_a_year(date):
    assert parse_mpd_entry({"date": date}) == {}


def test_original_year_overrides_the_reissue_date():
    assert parse_mpd_entry({"originaldate": "1959-08-17", "date": "1997"})["year"] == 1959
    assert parse_mpd_entry({"originaldate": "0000", "date": "1997"})["year"] == 1997


def test_album_artist_is_the_fallback_unless_it_is_various():
    assert parse_mpd_entry({"albumartist": "Nina Simone", "artist": "Unknown Artist"})["artist"] == ("Nina Simone",)
    assert "artist" not in parse_mpd_entry({"albumartist": "Various Artists"})


def test_performer_credits_yield_instruments_and_soloists():
    credits = ["Miles Davis (solo trumpet and flugelhorn)", "Bill Evans (guest piano)", "Bill Evans (celesta)", "Jo"]
    assert parse_mpd_entry({"performer": credits}) == {
        "musicians": ("Miles Davis", "Bill Evans", "Jo"),
        "instruments": ("trumpet", "flugelhorn", "piano", "celesta"),
        "soloists": ("Miles Davis",),
    }


def test_repeated_and_huge_tags():
    row = parse_mpd_entry({"title": ["One" * 10**5, "Two"], "artist": [f"A{n}; B{n}" for n in range(5000)]})
    assert row["title"] == (("One" * 100)[:MAX_VALUE_CHARS],)
    assert len(row["artist"]) == MAX_VALUES


def test_unicode_forms_are_one_value():
    library = Library((name, parse_mpd_entry({"artist": name})) for name in ("Bjo\u0308rk", "BJÖRK", "Björk\u00a0"))
    assert library.categorical_columns["artist"].values == ["Björk"]


TAGS = ["title", "artist", "albumartist", "genre", "date", "originaldate", "track", "performer", "duration", "bpm"]
TEXT = st.text() | st.text("()0123456789;/, RXC²٣")


@given(st.dictionaries(st.sampled_from(TAGS), TEXT | st.lists(TEXT)))
def test_arbitrary_tags_yield_sanitized_values(entry):
    for value in parse_mpd_entry(entry).values():
        assert value
        assert isinstance(value, float) or all(text and text == text.strip() and "\n" not in text for text in value)


def derive_values(name, *entries):
    return [
        song.get_text(name)
        for song in add_derived_attributes(Library((str(n), parse_mpd_entry(e)) for n, e in enumerate(entries)))
    ]


def test_ensemble_size():
    entries = [{"performer": ["A (bass)", "B (drums)"]}, {"artist": "Bill Evans Trio"}, {"performer": "A (piano)"}]
    assert derive_values("ensemble_size", *entries, {"performer": ["A", "Berlin Philharmonic"]}) == ["2", "3", "", ""]


def test_live_detection():
    live = [{"title": "Creep (Live)"}, {"title": "Creep - Live at Leeds"}, {"title": "A", "album": "Live in Japan"}]
    studio = [
        {"title": "Live and Let Die"},
        {"title": "Song (Live Forever)"},
        {"title": "A", "album": "Live Through This"},
    ]
    assert derive_values("live", *live, *studio, {}) == ["yes"] * 3 + ["no"] * 3 + [""]
    assert derive_values("live", {"title": "A", "releasetype": ["album", "live"]}) == ["yes"]


def test_standard_requires_several_artists():
    def derive_standard(artists, **tags):
        return derive_values("standard", *({"artist": artist, **tags} for artist in artists))

    assert derive_standard("ABC", title="Autumn Leaves", genre="Cool Jazz") == ["yes"] * 3
    assert (
        derive_standard("ABC", title="Summertime", composer="Gershwin")
        == derive_standard("ABC", title="Live!", work="Oleo")
        == ["yes"] * 3
    )
    assert derive_standard("ABC", title="Forever Young", genre="Pop") == ["no"] * 3
    assert (
        derive_standard("AAB", title="Autumn Leaves", genre="Jazz")
        == derive_standard("ABC", title="Track 1", genre="Jazz")
        == ["no"] * 3
    )
