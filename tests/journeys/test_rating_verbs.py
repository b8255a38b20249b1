"""`rate`, `learn`, `ratings` and `unrate`, with a real daemon and MPD."""

import base64
import json
import os
from contextlib import closing

import pytest

from patsd.store.database import DATABASE_FILE_NAME, Database
from patsd.store.ratings import RatingStore
from tests.harness.polling import wait_until
from tests.journeys.test_playback import skip_songs, start_journey

JAZZ = [f"jazz/{word}-river.flac" for word in ("amber", "bridge", "cinder", "delta", "ember", "fable")]


def get_ratings(room):
    return [(rating["name"], rating["good"], rating["songs"]) for rating in room.daemon.call("ratings")["ratings"]]


@pytest.mark.parametrize(("mark", "good"), [(6, True), ("5.9", False), (0, False), ("Good", True), ("bad", False)])
def test_mark_of_at_least_six_is_good(room, mark, good):
    assert room.daemon.call("rate", mark=mark, songs=JAZZ)["good"] is good
    assert [rating[1:] for rating in get_ratings(room)] == [(good, 6)]
    assert room.read_signals() == []


@pytest.mark.parametrize(
    "arguments",
    [{"mark": 11}, {"mark": "nan"}, {"mark": "fine"}, {"songs": JAZZ[:1]}, {"songs": [JAZZ[0], "river"]}],
)
def test_invalid_or_ambiguous_arguments_store_no_rating(room, arguments):
    error = room.daemon.call_expecting_error("rate", **{"mark": 8, "songs": JAZZ, **arguments})
    assert error["code"] in ("bad_argument", "ambiguous") and get_ratings(room) == []


def test_rate_defaults_to_the_last_journey_and_unrate_removes_it(room):
    daemon, journey_arguments = room.daemon, {"start": JAZZ[0], "end": JAZZ[1], "length": 4}
    daemon.call("journey", **journey_arguments)
    assert daemon.observer.send_payload("rate", b"3")["ok"] and daemon.observer.send_payload("rate", b"good")["ok"]
    assert get_ratings(room) == [("the way from Amber River by Blue Quartet to Bridge River by Étienne Trio", True, 4)]
    assert 0 <= daemon.call("journey", **journey_arguments)["goodness"] <= 1
    assert daemon.call_expecting_error("unrate", number=2)["code"] == "bad_argument"
    daemon.call("unrate")
    assert daemon.call("journey", **journey_arguments)["goodness"] is None
    assert daemon.call_expecting_error("unrate")["code"] == "nothing_to_undo"


def rate_last_journey(room):
    """Return the URIs of the stored rating."""
    room.daemon.call("rate", mark=8)
    with closing(Database(room.daemon.state_directory / DATABASE_FILE_NAME, snapshot=True)) as database:
        return [*RatingStore(database).load_ratings(room.context).values()][-1].uris


def finish_song(daemon, mpd):
    """Return its URI, once the daemon has seen the next song start."""
    uri = mpd.get_current_uri()
    mpd.seek_near_end()
    wait_until(lambda: daemon.state["song"]["uri"] == mpd.get_current_uri() != uri)
    return uri


def test_rate_omits_songs_that_were_skipped_passed_over_rejected_or_only_planned(room):
    daemon, mpd, _ = room
    start_journey(daemon, mpd, length=10)
    played = [finish_song(daemon, mpd)]
    daemon.call("next")
    daemon.call("reject")
    played.append(finish_song(daemon, mpd))
    mpd.call("play", int(mpd.get_status()["song"]) + 2)
    daemon.call("journey", start=JAZZ[1], end=JAZZ[2])
    assert rate_last_journey(room) == [*played, mpd.get_current_uri()]


def test_rate_includes_user_entries_in_order_and_not_the_radio_afterwards(room):
    daemon, mpd, _ = room
    planned = start_journey(daemon, mpd, length=3)
    user_uri = next(uri for uri in JAZZ if uri not in mpd.get_queue_uris())
    daemon.call("enqueue", songs=[user_uri])
    played = [finish_song(daemon, mpd) for _ in range(5)]
    assert rate_last_journey(room) == played[:4] == [planned[0], user_uri, *planned[1:]]


def test_rate_falls_back_to_the_plan_and_to_skipped_songs(room):
    daemon, mpd, _ = room
    planned = start_journey(daemon, mpd)
    assert rate_last_journey(room) == planned
    skip_songs(daemon, mpd, 2)
    daemon.call("start", song=JAZZ[3])
    assert rate_last_journey(room) == planned[:3]


def test_learning_a_stored_playlist_again_replaces_its_rating(room):
    daemon, mpd, _ = room
    mpd.run_command_list([("playlistadd", "Late", uri) for uri in (*JAZZ, "http://me:secret@127.0.0.1:9/live")])
    mpd.call("playlistadd", "Lonely", JAZZ[0])
    result = daemon.call("learn")
    assert result["unmatched"] == [{"playlist": "Late", "entry": "http://127.0.0.1:9/live"}]
    assert "Left out Lonely" in result["text"] and get_ratings(room) == [("Late", True, 6)]
    mpd.call("playlistdelete", "Late", 0)
    daemon.call("learn", playlist="Late", mark=2)
    assert get_ratings(room) == [("Late", False, 5)]
    assert "did you mean 'Late'" in daemon.call_expecting_error("learn", playlist="Lat")["message"]


def test_learn_never_reads_a_path_from_a_remote(room, tmp_path):
    private = tmp_path / "private.m3u"
    private.write_text("a secret\n")
    for name in (str(private), f"file://{private}", "../playlists/Late"):
        assert room.daemon.call_expecting_error("learn", playlist=name)["code"] == "unknown_playlist"
    assert room.daemon.call("learn", playlist=str(private), m3u="")["unmatched"] == []
    png_base64 = base64.b64encode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))).decode()
    assert "not text" in room.daemon.call_expecting_error("learn", m3u=png_base64)["message"]


def test_cli_uploads_a_file_and_lists_unmatched_entries(room, tmp_path):
    path = tmp_path / "Café.m3u"
    lines = ["#EXTM3U", *("D:\\Music\\" + uri.replace("/", "\\") for uri in JAZZ), "D:\\Music\\Déjà vu.mp3"]
    path.write_text("\r\n".join(lines), encoding="cp1252")
    result = json.loads(room.daemon.run_pats("--json", "learn", path).stdout)
    assert [entry["entry"] for entry in result["unmatched"]] == ["D:\\Music\\Déjà vu.mp3"]
    assert get_ratings(room) == [(str(path), True, 6)]
    latin1_path = path.rename(tmp_path / os.fsdecode(b"Caf\xe9.m3u"))
    assert "Déjà vu.mp3" in room.daemon.run_pats("learn", latin1_path).stdout
    assert "cannot read" in room.daemon.run_pats("learn", tmp_path / "gone.m3u8").stderr
