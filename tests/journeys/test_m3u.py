"""Parsing and matching of M3U files written by various players."""

import unicodedata
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pats_protocol.errors import BadArgument
from patsd.library import Library
from patsd.library.formats.m3u import PlaylistEntry, PlaylistMatcher, read_m3u

JOGA, KINO = "Björk/Homogenic/02 Jóga.flac", "Кино/Группа крови/01 Группа крови.mp3"
LIBRARY = Library(
    [
        (JOGA, {"artist": ("Björk",), "title": ("Jóga",)}),
        *((uri, {}) for uri in (KINO, "a/x/01.mp3", "b/x/01.mp3", "a/x/01.flac", "100%25 #1.ogg", "c.cue/track0002")),
    ]
)


@pytest.mark.parametrize(
    ("location", "uri"),
    [
        (JOGA, JOGA),
        (f"/home/me/Music/{JOGA}", JOGA),
        ("C:\\Users\\Me\\Music\\BJÖRK\\Homogenic\\02 Jóga.flac", JOGA),
        ("\\\\nas\\music\\Björk\\Homogenic\\02 Jóga.flac", JOGA),
        ("..\\..\\Björk\\Homogenic\\.\\02 Jóga.flac", JOGA),
        (f"file:///C:/My%20Music/{quote(JOGA)}", JOGA),
        (f"file://localhost/Users/me/{quote(unicodedata.normalize('NFD', JOGA))}", JOGA),
        (quote(KINO), KINO),
        ("/phone/Bjork/Homogenic/02 Jóga.mp3", JOGA),
        ("02 Jóga.flac", JOGA),
        ("/music/a/x/01.mp3", "a/x/01.mp3"),
        ("/music/a/x/01.flac", "a/x/01.flac"),
        ("/music/100%25 #1.ogg", "100%25 #1.ogg"),
        ("/music/c.cue/track0002", "c.cue/track0002"),
        ("x/01.mp3", None),
        ("/music/Somebody/Else/02 Jóga.flac", None),
        (f"http://radio.example/{JOGA}", None),
        ("..", None),
    ],
)
def test_entry_matches_its_song_or_none(location, uri):
    assert PlaylistMatcher(LIBRARY).find_uri(PlaylistEntry(location)) == uri


def test_relative_entry_resolves_against_the_playlist_directory():
    matcher = PlaylistMatcher(LIBRARY)
    assert matcher.find_uri(PlaylistEntry("01.mp3"), "/srv/music/b/x/album.m3u") == "b/x/01.mp3"
    assert matcher.find_uri(PlaylistEntry("..\\x\\01.mp3"), "D:\\music\\a\\lists\\best.m3u") == "a/x/01.mp3"
    assert matcher.find_uri(PlaylistEntry("b/x/01.mp3"), "/var/lib/mpd/playlists/best.m3u") == "b/x/01.mp3"


def test_extinf_title_is_matched_if_the_path_is_not():
    entries = read_m3u('#EXTINF:305 group="a,b",björk - Jóga\r/ipod/F03/QXZT.m4a\r/ipod/F04/ABCD.m4a'.encode())
    assert [PlaylistMatcher(LIBRARY).find_uri(entry) for entry in entries] == [JOGA, None]


@pytest.mark.parametrize(
    ("encoding", "uri"),
    [
        ("utf-8", KINO),
        ("cp1252", "La bohème.flac"),
        ("utf-8-sig", JOGA),
        ("utf-16", KINO),
        ("cp1252", JOGA),
        ("cp1251", KINO),
    ],
)
def test_encodings_comments_and_blank_lines(encoding, uri):
    text = f"#EXTM3U\r\n\r\n# a comment\r\n#EXTINF:-1,One, two\r\n  {uri}  \r\n#EXTGRP:x\n{uri}"
    assert read_m3u(text.encode(encoding)) == [PlaylistEntry(uri, "One, two"), PlaylistEntry(uri)]


@given(st.one_of(st.binary(), st.text("./\\:%#\n01ax.mp3").map(str.encode)))
def test_arbitrary_bytes_yield_library_songs_or_bad_argument(data):
    try:
        entries = read_m3u(data)
    except BadArgument as error:
        assert "not text" in str(error)
    else:
        assert {PlaylistMatcher(LIBRARY).find_uri(entry, "/a/b.m3u") for entry in entries} <= {None, *LIBRARY.uris}
