import pytest
from hypothesis import given
from hypothesis import strategies as st

from pats_protocol.errors import Ambiguous, BadArgument, UnknownSong
from patsd.library import Library
from patsd.library.metadata.tags import parse_mpd_entry
from patsd.library.query.browse import Browser
from patsd.library.query.search import SearchIndex
from tests.harness.synthetic_library import build_synthetic_library

SONGS = {
    "joga": ("Jóga", "Björk", "Homogenic"),
    "love-me": ("Love Me Do", "The Beatles", "Please Please Me"),
    "love": ("Love", "John Lennon", "Plastic Ono Band"),
    "lovely": ("Lovely Day", "Bill Withers", "Menagerie"),
    "dont": ("Don't Stop Me Now", "Queen", "Jazz"),
    "rhapsody": ("Bohemian Rhapsody", "Queen", "A Night at the Opera"),
    "black": ("Back in Black", "AC/DC", "Back in Black"),
    "kino": ("Группа крови", "Кино", "Группа крови"),
    "tokyo": ("群青日和", "東京事変", "教育"),
    "spring": ("봄날", "방탄소년단", ""),
    "lodz": ("Łódź Straße", "Mø", ""),
    "hurt-1": ("Hurt", "Nine Inch Nails", ""),
    "hurt-2": ("Hurt", "Johnny Cash", ""),
    "1979": ("1979", "The Smashing Pumpkins", ""),
    "signs": ("Me and Giuliani", "!!!", ""),
    "tapes/Grandma/birthday_song.mp3": ("", "", ""),
}
LIBRARY = Library(
    (uri, parse_mpd_entry(dict(zip(("title", "artist", "album"), tags, strict=True)))) for uri, tags in SONGS.items()
)
SEARCH = SearchIndex(LIBRARY)


@pytest.mark.parametrize(
    ("query", "uri"),
    [
        ("BJORK joga", "joga"),
        ("Jo\u0301ga by Björk", "joga"),
        ("love", "love"),
        ("beatles love", "love-me"),
        ("lovely", "lovely"),
        ("bohemain rapsody", "rhapsody"),
        ("queen boh", "rhapsody"),
        ("dont stop", "dont"),
        ("don’t", "dont"),
        ("acdc", "black"),
        ("ac dc", "black"),
        ("кино груп", "kino"),
        ("事変", "tokyo"),
        ("방탄", "spring"),
        ("lodz strasse mo", "lodz"),
        ("!!!", "signs"),
        ("grandma birthday", "tapes/Grandma/birthday_song.mp3"),
    ],
)
def test_intended_song_ranks_first(query, uri):
    assert SEARCH.find_songs(query, 3)[0].uri == uri


@pytest.mark.parametrize("query", ["", "  ", "xylophone", "queen xylophone", "1978", "gone/love.flac"])
def test_no_match(query):
    assert SEARCH.find_songs(query, 3) == []
    with pytest.raises(UnknownSong):
        SEARCH.resolve_song(query)


@pytest.mark.parametrize(
    ("text", "uri"),
    [("hurt-1", "hurt-1"), ("hurt by johnny cash", "hurt-2"), ("LOVE", "love"), ("bohemian", "rhapsody")],
)
def test_strict_resolution_accepts_an_unambiguous_match(text, uri):
    assert SEARCH.resolve_song(text, strict=True).uri == uri


@pytest.mark.parametrize("text", ["hurt", "queen", "bjork", "bohemain", "rhaps", "the", "me"])
def test_ambiguous_match_lists_its_candidates(text):
    with pytest.raises(Ambiguous, match=SEARCH.resolve_song(text).title):
        SEARCH.resolve_song(text, strict=True)


def test_overlong_query_is_rejected():
    with pytest.raises(BadArgument, match="at most"):
        SEARCH.find_songs("a" * 501, 3)


@given(st.text(), st.text())
def test_song_is_found_by_its_title(title, other_title):
    library = Library([("a", parse_mpd_entry({"title": title})), ("b", parse_mpd_entry({"title": other_title}))])
    assert library["a"] in SearchIndex(library).find_songs(library["a"].title, 2)
    assert get_page(Browser(library), "songs").total == 2


def get_page(browser, kind, offset=0, limit=50, **filters):
    return browser.get_page(
        kind, browser.select_songs(**filters), by_track="album" in filters, offset=offset, limit=limit
    )


def get_names(page):
    return [entry.name for entry in page.entries]


def test_artist_order_ignores_case_accents_and_articles():
    page = get_page(Browser(LIBRARY), "artists", limit=5)
    assert get_names(page) == ["!!!", "AC/DC", "The Beatles", "Bill Withers", "Björk"]
    assert list(page.letters.items())[:4] == [("#", 0), ("A", 1), ("B", 2), ("J", 5)]
    assert page.total == 15


def test_browse_filters():
    browser = Browser(LIBRARY)
    assert get_names(get_page(browser, "albums", artist="queen")) == ["A Night at the Opera", "Jazz"]
    assert (
        get_names(get_page(browser, "songs", album="dont"))
        == get_names(get_page(browser, "songs", album="JAZZ"))
        == ["Don't Stop Me Now"]
    )
    assert get_names(get_page(browser, "songs", artist="Unknown artist")) == ["birthday_song"]
    assert get_page(browser, "songs", artist="Queen", genre="Polka").total == 0


def test_pages_cover_every_song_once_and_albums_are_in_track_order():
    library = build_synthetic_library(400, seed=1, audio=False)
    browser = Browser(library)
    pages = [get_page(browser, "songs", offset=offset, limit=70) for offset in range(0, 490, 70)]
    assert sorted(entry.song.uri for page in pages for entry in page.entries) == sorted(library.uris)
    albums = get_page(browser, "albums", limit=500).entries
    assert sum(album.song_count for album in albums) == len(library)
    longest = max((album for album in albums if album.name != "Unknown album"), key=lambda album: album.song_count)
    tracks = [entry.song.get_number("_track") for entry in get_page(browser, "songs", album=longest.song.uri).entries]
    assert tracks == list(range(1, longest.song_count + 1))


def test_numbers_are_sorted_numerically():
    library = Library((title, {"title": (title,)}) for title in ("No. 10", "No. 2", "No. 1", "99 Luftballons", "7"))
    assert get_names(get_page(Browser(library), "songs")) == ["7", "99 Luftballons", "No. 1", "No. 2", "No. 10"]
