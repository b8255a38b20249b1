"""Sharing MPD with other clients. A foreign entry is a queue entry that another client added."""

import http.server
import threading
from functools import partial

import pytest

from tests.harness.polling import wait_until
from tests.harness.servers import MpdServer

SEED = "jazz/amber-river.flac"
FOREIGN_URIS = ["metal/island-river.flac", "metal/garnet-winter.flac"]


def get_uris_by_id(mpd):
    return {entry["id"]: entry["file"] for entry in mpd.call("playlistinfo")}


def test_foreign_entries_play_first_and_are_never_removed(room):
    room.daemon.call("start", song=SEED)
    entry_ids = [room.mpd.call("addid", uri) for uri in FOREIGN_URIS]
    wait_until(lambda: room.mpd.get_upcoming_uris()[:2] == FOREIGN_URIS)
    room.daemon.call("start", song="jazz/delta-river.flac")
    assert room.mpd.get_upcoming_uris()[:2] == FOREIGN_URIS
    room.daemon.call("next")
    room.daemon.call("reject")
    assert room.mpd.get_current_uri() == FOREIGN_URIS[1]
    for _ in range(8):
        room.daemon.call("next")
    assert [get_uris_by_id(room.mpd)[entry_id] for entry_id in entry_ids] == FOREIGN_URIS
    assert len(room.mpd.get_queue_uris()) == 2 + 7


def test_start_preserves_existing_queue(room):
    room.mpd.run_command_list([*(("add", uri) for uri in FOREIGN_URIS), ("play",)])
    previous_entries = get_uris_by_id(room.mpd)
    room.daemon.call("start", song=SEED)
    assert list(get_uris_by_id(room.mpd).items())[:2] == list(previous_entries.items())
    assert room.mpd.get_current_uri() == SEED
    assert len(room.mpd.get_upcoming_uris()) == 3 and len(room.mpd.get_queue_uris()) == 2 + 1 + 3


@pytest.mark.parametrize(
    "modes", [["consume"], ["random"], ["repeat"], ["single"], ["random", "repeat", "consume"]], ids=str
)
def test_radio_preserves_playback_options(room, modes):
    room.mpd.run_command_list([("add", FOREIGN_URIS[0]), *((mode, 1) for mode in modes)])
    room.daemon.call("start", song=SEED)
    played_uris = [SEED]
    for _ in range(8):
        expected_uri = room.daemon.observer.latest_payloads["queue"][0]["uri"]
        room.daemon.call("next")
        played_uris.append(room.mpd.get_current_uri())
        assert played_uris[-1] == expected_uri
    assert len(set(played_uris)) == 9
    assert FOREIGN_URIS[0] in room.mpd.get_queue_uris()
    assert len(room.mpd.get_queue_uris()) <= 8
    status = room.mpd.get_status()
    assert [mode for mode in ("random", "repeat", "single", "consume") if status[mode] == "1"] == modes


def test_foreign_entry_plays_first_in_random_mode(room):
    room.mpd.call("random", 1)
    room.daemon.call("start", song=SEED)
    room.mpd.call("add", FOREIGN_URIS[0])
    room.daemon.call("next")
    assert room.mpd.get_current_uri() == FOREIGN_URIS[0]
    room.daemon.call("next")
    assert (room.mpd.get_status()["state"], room.daemon.state["mode"]) == ("play", "radio")


def test_stream_produces_no_feedback_and_its_password_is_not_published(room, music):
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=music)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        room.daemon.call("start", song=SEED)
        url = f"127.0.0.1:{server.server_port}/{FOREIGN_URIS[0]}"
        room.mpd.call("playid", room.mpd.call("addid", f"http://me:secret@{url}", 1))
        room.mpd.wait_until_elapsed(1.2)
        assert room.daemon.call("status")["state"]["song"]["uri"] == f"http://{url}"
        assert room.daemon.call_expecting_error("reject")["code"] == "unknown_song"
        room.mpd.call("next")
        server.shutdown()
    assert [uri for _, uri in room.read_implicit_feedback() if uri != SEED] == []
    assert "secret" not in str(room.daemon.observer.received_messages)


@pytest.mark.slow
def test_radio_times_out_without_user_activity(create_daemon, mpd):
    daemon = create_daemon("--mpd", mpd.address, "--radio-hours", 2 / 3600).start()
    mpd.call("repeat", 1)
    daemon.call("start", song=SEED)
    mpd.wait_until_elapsed(2.5)
    assert daemon.call("status")["state"]["mode"] == "off"
    assert mpd.get_queue_uris() == [SEED]
    mpd.seek_near_end()
    wait_until(lambda: mpd.get_status()["state"] == "stop")
    wait_until(lambda: mpd.get_queue_uris() == [])


@pytest.mark.slow
def test_mpd_with_password_short_queue_and_no_mixer(create_daemon, music, tmp_path):
    extra = 'password "open sesame@read,add,control,player"\nmax_playlist_length "3"\nconnection_timeout "1"'
    output = 'audio_output {\ntype "null"\nname "null"\nmixer_type "none"\n}'
    with MpdServer(tmp_path / "mpd", music, extra, output, password="open sesame") as mpd:
        mpd.start()
        unauthorized = create_daemon("--mpd", mpd.address, name="unauthorized").start(wait_for_library=False)
        wait_until(lambda: "permission" in unauthorized.state["problem"])
        unauthorized.stop()
        daemon = create_daemon("--mpd", mpd.address, env={"PATSD_MPD_PASSWORD": "open sesame"}).start()
        daemon.call("start", song=SEED)
        assert daemon.state["volume"] is None
        assert (
            daemon.call_expecting_error("volume", value=10)["code"]
            == daemon.call_expecting_error("volume", value="+1")["code"]
            == "no_mixer"
        )
        assert "too large" in daemon.state["problem"]
        mpd.wait_until_elapsed(2.5)  # exceeds `connection_timeout`, so MPD closes the daemon's idle connection
        daemon.call("reject")
        assert mpd.get_current_uri() != SEED
        assert mpd.get_status()["state"] == "play"
