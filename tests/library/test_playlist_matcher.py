"""Playlists from players whose paths differ from the library's."""

import pytest

from patsd.library import Library
from patsd.library.formats.m3u import PlaylistMatcher, read_m3u

STUDIO, HITS, WHY = "flac/ada/tides/03 - low tide.flac", "flac/ada/hits/07 - low tide.flac", "x/Why?/01.flac"
LIBRARY = Library(
    [
        (STUDIO, {"artist": ("Åda Lund",), "title": ("Low Tide",), "album": ("Tides",)}),
        (HITS, {"artist": ("Åda Lund",), "title": ("Low Tide",), "album": ("Hits",)}),
        (WHY, {}),
    ]
)


@pytest.mark.parametrize(
    ("text", "expected_uri"),
    [
        ("#EXTINF:200,Low Tide - Åda Lund\r/Users/me/Music/Media/F01/ABCD.m4a", STUDIO),
        ("/Users/me/Music/Media/Ada Lund/Hits/1-07 Low Tide.m4a", HITS),
        ("C:\\Music\\Ada Lund\\1999 - Tides\\03. Low Tide.mp3", STUDIO),
        ("/storage/emulated/0/Download/Ada Lund - Low Tide.mp3", STUDIO),
        ("local:track:flac/ada/hits/07%20-%20low%20tide.flac", HITS),
        ('"E:\\x\\Why_\\01.flac"', WHY),
        ("/music/Bo Ek/Tides 2/03 Low Tide.mp3", None),
    ],
)
def test_entry_matches_by_path_or_by_tags(text, expected_uri):
    (entry,) = read_m3u(text.encode())
    assert PlaylistMatcher(LIBRARY).find_uri(entry) == expected_uri
