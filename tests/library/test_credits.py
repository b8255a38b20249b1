"""Artists as entities, in bans and in browsing."""

import pytest

from pats_protocol.errors import Ambiguous, BadArgument
from patsd.library import Library
from patsd.library.grouping.artist_bans import (
    build_ban_rows,
    format_artist_ban,
    match_banned_artists,
    resolve_artist_ban,
)
from patsd.library.grouping.credits import get_credits
from patsd.library.merge import merge_columns
from patsd.library.metadata.tags import parse_tags
from patsd.library.query.browse import Browser

KNOWN_ARTISTS = ["Ada Lund", "Simon", "AC", "Earth", "Tyler", "Mika", "Noor", "Simon & Garfunkel"]
FIRST_ID, SECOND_ID = "aaaaaaaa-0000-0000-0000-000000000001", "bbbbbbbb-0000-0000-0000-000000000002"


def build_library(*entries):
    tags = ({"artist": entry} if isinstance(entry, str) else entry for entry in entries)
    return Library((f"{index}.flac", parse_tags(entry)) for index, entry in enumerate(tags))


def get_banned_flags(library, text):
    return match_banned_artists(library, [resolve_artist_ban(library, text)]).astype(int).tolist()


@pytest.mark.parametrize(
    "separator", [" feat. ", " ft ", " & ", "/", " / ", "; ", ", ", " and ", " x ", " vs. ", " with ", " + "]
)
def test_ban_and_browse_cover_joint_credits(separator):
    library = build_library("Ada Lund", f"Ada Lund{separator}Bo Ek", f"Bo Ek{separator}ADA LUND", "Ada Lundgren", "Ada")
    assert get_banned_flags(library, "ada lund") == [1, 1, 1, 0, 0]
    assert Browser(library).select_songs(artist="Ada Lund").tolist() == [True, True, True, False, False]


@pytest.mark.parametrize(
    ("entry", "expected_names"),
    [
        *((name, [name]) for name in ("Simon & Garfunkel", "AC/DC", "Earth, Wind & Fire", "Tyler, The Creator")),
        *((name, [name]) for name in ("Black Country, New Road", "Ada Lund, Jr.", "Big Sky & The Holding Pens", "&")),
        ("Mika & Noor", ["Mika", "Noor"]),
        ({"artist": "Mika & Noor", "albumartist": "Mika & Noor"}, ["Mika & Noor"]),
        ({"artist": "Mika & Zed", "albumartist": "Mika"}, ["Mika", "Zed"]),
        ({"artist": "Yann & Zed", "musicbrainz_artistid": f"{FIRST_ID}/{SECOND_ID}"}, ["Yann", "Zed"]),
        ({"artist": "Yann & Zed", "artists": ["Yann", "Zed"]}, ["Yann", "Zed"]),
        ({"artist": "Yann", "artists": ["Ada Lund"]}, ["Yann"]),
        ({"artist": "Yann", "title": "Tide (feat. Ada Lund & Mika)"}, ["Yann", "Ada Lund", "Mika"]),
        ("Simon & Garfunkel & Ada Lund", ["Simon & Garfunkel", "Ada Lund"]),
        ("Yann, Ada Lund & Zed", ["Yann", "Ada Lund", "Zed"]),
        ("Eva Holm & Per Dahl", ["Eva Holm", "Per Dahl"]),
        ("Ada Lund & the Tides", ["Ada Lund & the Tides", "Ada Lund"]),
        ("The Ada Lund Quintet", ["The Ada Lund Quintet", "Ada Lund"]),
        ("Ada Lund Trio", ["Ada Lund Trio", "Ada Lund"]),
    ],
)
def test_credit_is_split_into_artists(entry, expected_names):
    library = build_library(*KNOWN_ARTISTS, entry)
    assert list(get_credits(library).column.get_values(len(KNOWN_ARTISTS))) == expected_names


def test_artists_of_one_name_stay_apart():
    library = build_library(
        {"artist": "Nirvana", "album": "North", "musicbrainz_artistid": FIRST_ID},
        {"artist": "Nirvana", "album": "South", "musicbrainz_artistid": SECOND_ID},
        {"artist": "Zed feat. Nirvana", "musicbrainz_artistid": ["cccccccc", SECOND_ID]},
        {"artist": "Nirvana UK", "musicbrainz_artistid": SECOND_ID},
    )
    browser = Browser(library)
    entries = browser.get_page("artists", browser.select_songs()).entries[:2]
    assert [(entry.name, entry.song_count) for entry in entries] == [
        ("Nirvana (aaaaaaaa)", 1),
        ("Nirvana (bbbbbbbb)", 2),
    ]
    assert browser.select_songs(artist=entries[1].name).tolist() == [False, True, True, False]
    assert get_banned_flags(library, entries[1].name) == get_banned_flags(library, "1.flac") == [0, 1, 1, 1]
    assert get_banned_flags(library, FIRST_ID) == [1, 0, 0, 0]
    assert format_artist_ban(library, resolve_artist_ban(library, "0.flac")) == entries[0].name
    with pytest.raises(Ambiguous, match=r"\(aaaaaaaa\)', of North"):
        resolve_artist_ban(library, "Nirvana")
    with pytest.raises(BadArgument, match="did you mean 'Zed'"):
        resolve_artist_ban(library, "Zedd")


def test_edited_artist_keeps_its_ban_but_not_its_id():
    library = build_library(*[{"artist": "Ada Lund", "musicbrainz_artistid": FIRST_ID}] * 2, "Bo Ek")
    bans = [resolve_artist_ban(library, "Ada Lund")]
    rows = build_ban_rows(library, bans, ["0.flac", "2.flac"])
    edited = merge_columns(library.index, [library, Library([("0.flac", rows["0.flac"] | {"artist": ("Bo Ek",)})])])
    assert match_banned_artists(edited, bans).tolist() == [True, True, False]
    assert get_banned_flags(edited, "Bo Ek") == [1, 0, 1]


def test_empty_library_has_no_artists():
    assert get_credits(Library()).artists == []
