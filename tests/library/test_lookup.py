from itertools import pairwise

import pytest

from pats_protocol.errors import BadArgument
from patsd.library import Song
from patsd.library.metadata.musicbrainz import LookupFailedError, MusicBrainzClient
from patsd.library.metadata.recording_matcher import look_up_song
from patsd.library.metadata.tags import parse_mpd_entry
from tests.library.musicbrainz_server import build_recording, build_release, run_musicbrainz_server

TITLE = 'Say "When" \\ OR *'
RELEASES = [
    build_release("Hits", "1990", "Cheap"),
    build_release("First", "2001", "Reissue"),
    build_release("First", "1960-05", "Blue"),
]
RECORDINGS = [
    *(build_recording(100 + number, f"{TITLE} again", "The Band", 200, RELEASES) for number in range(120)),
    build_recording(1, TITLE, "The Band", 200, [*RELEASES, build_release("First", "", None)]),
    build_recording(2, TITLE, "The Band", 260, RELEASES),
    build_recording(3, TITLE, "Another Band", 200, RELEASES),
    build_recording(4, "Twice", "The Band", 200, RELEASES),
    build_recording(5, "Twice", "The Band", None, RELEASES),
]
INTERVAL_S = 0.01


@pytest.fixture
def server():
    with run_musicbrainz_server(RECORDINGS) as server:
        yield server


def look_up_tags(server, **tags):
    tags = {"title": TITLE, "artist": "the band", "album": "First", "duration": "201", "date": "1960"} | tags
    return look_up_song(
        MusicBrainzClient("me@example.org", server.url, interval_s=INTERVAL_S), Song("a", parse_mpd_entry(tags))
    )


def test_unique_match_on_a_later_page(server):
    status, row = look_up_tags(server)
    assert status == "found"
    assert row == {
        "musicians": ("Pia Nist", "Drew Mer", "Sing Er"),
        "instruments": ("piano", "drums", "vocals"),
        "soloists": ("Pia Nist",),
        "producer": ("Pro Ducer",),
        "composer": ("Cora Poser",),
        "place": ("Studio Two",),
        "label": ("Blue",),
        "live": ("yes",),
        "_work": (TITLE,),
    }
    assert all(current[0] - previous[0] >= INTERVAL_S for previous, current in pairwise(server.requests))


def test_ambiguous_or_mismatched_song_yields_no_values(server):
    assert look_up_tags(server, title="Twice") == ("doubtful", {})
    assert (
        look_up_tags(server, duration="230")
        == look_up_tags(server, album="Second")
        == look_up_tags(server, artist="")
        == ("unknown", {})
    )
    assert "label" not in look_up_tags(server, date="1975")[1]


def test_recording_id_skips_the_search_unless_it_is_invalid(server):
    assert look_up_tags(server, title="Twice", musicbrainz_trackid=RECORDINGS[-1]["id"])[0] == "found"
    assert not any("query" in path for _, path, _ in server.requests)
    assert look_up_tags(server, musicbrainz_trackid="f" * 8 + "-ffff" * 3 + "-" + "f" * 12)[0] == "found"
    assert look_up_tags(server, musicbrainz_trackid="../../admin")[0] == "found"
    assert not any("admin" in path for _, path, _ in server.requests)


def test_busy_server_is_retried_with_backoff(server):
    server.error_statuses = [503, 503]
    assert look_up_tags(server)[0] == "found"
    assert server.requests[2][0] - server.requests[1][0] >= 4 * INTERVAL_S


@pytest.mark.parametrize(
    ("error_statuses", "message"),
    [([503] * 5, "too busy"), ([403], "403"), ([404], "404"), ([203], "did not return a MusicBrainz response")],
)
def test_errors_name_their_cause(server, error_statuses, message):
    server.error_statuses = list(error_statuses)
    with pytest.raises(LookupFailedError, match=message):
        look_up_tags(server)


def test_contact_cannot_inject_a_header(server):
    with pytest.raises(BadArgument, match="contact"):
        MusicBrainzClient("me@example.org\r\nX: y", server.url)
