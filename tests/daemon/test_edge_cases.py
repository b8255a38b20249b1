"""Repeated commands, special characters, unreadable files and races with other MPD clients."""

import json
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.fixtures import Room
from tests.harness.music import write_song
from tests.harness.polling import wait_until
from tests.harness.servers import MpdServer

SEED = "jazz/amber-river.flac"
FOREIGN_URI = "metal/island-river.flac"
SPECIAL_FILE_NAMES = [
    'say "hi".flac',
    "back\\slash.flac",
    "$(true)  ;#%20+*?.flac",
    "-n.flac",
    "e\u0301 東京 🎷/it's.flac",
]


def send_burst(daemon, verb, command_count):
    observer = daemon.observer
    since = len(observer.received_messages)
    for _ in range(command_count):
        observer.mqtt.publish(observer.topics.get_command_topic(verb))
    wait_until(lambda: len(observer.get_payloads("reply", since)) == command_count, timeout_s=120)
    return observer.get_payloads("reply", since)


def test_repeated_next_produces_bounded_feedback(room):
    room.daemon.call("start", song=SEED)
    room.mpd.wait_until_elapsed(1.2)
    assert all(reply["ok"] for reply in send_burst(room.daemon, "next", 40))
    assert len(room.read_implicit_feedback()) == 1 + 10
    assert room.mpd.get_status()["state"] == "play"


def test_repeated_like_is_one_verdict(room):
    room.daemon.call("start", song=SEED)
    send_burst(room.daemon, "like", 20)
    room.daemon.call("undo")
    assert room.daemon.call("verdicts") == {"liked": [], "rejected": []}


def test_repeated_undo_is_rate_limited(room, music):
    for path in sorted(music.glob("*/*.flac"))[:35]:
        room.daemon.call("like", song=path.relative_to(music).as_posix())
    assert "stuck button" in send_burst(room.daemon, "undo", 50)[-1]["error"]["message"]
    assert len(room.daemon.call("verdicts")["liked"]) == 5


@pytest.mark.parametrize("name", ["Sunday  morning", "a/b", "+", "#", "🎷 late", "'; DROP TABLE signals; --", "1979"])
def test_context_name_may_contain_special_characters(room, name):
    name = room.daemon.call("like", song=SEED, context=name)["context"]
    reply = room.daemon.observer.send_payload("start", name)["result"]
    assert (reply["matched"], reply["context"], room.mpd.get_current_uri()) == ("context", name, SEED)
    assert {"name": name} in room.daemon.observer.latest_payloads["contexts"]


def test_managed_entry_may_be_moved_before_foreign_entry(room):
    room.daemon.call("start", song=SEED)
    room.mpd.call("add", FOREIGN_URI)
    wait_until(lambda: room.mpd.get_upcoming_uris()[0] == FOREIGN_URI)
    room.mpd.call("move", 3, 1)
    expected_uris = room.mpd.get_upcoming_uris()
    room.daemon.call("status")
    assert room.mpd.get_upcoming_uris() == expected_uris


def test_two_daemons_on_one_mpd_converge(room, create_daemon):
    name = "Küche / 1+1 # 🎷"
    second_daemon = create_daemon("--mpd", room.mpd.address, "--room", name).start()
    assert json.loads(second_daemon.run_pats("--json", "status").stdout)["state"]["mpd"]
    room.daemon.call("start", song=SEED)
    second_daemon.call("start")
    for _ in range(6):
        room.mpd.call("next")
        for daemon in (room.daemon, second_daemon) * 4:
            daemon.call("status")
        version = room.mpd.get_status()["playlist"]
        for daemon in (room.daemon, second_daemon):
            assert daemon.call("status")["state"]["mode"] == "radio"
        assert room.mpd.get_status()["playlist"] == version
    assert len(room.mpd.get_queue_uris()) <= 14


def test_special_file_names_rescan_during_playback_and_unmounted_library(create_daemon, mpd, writable_music, tmp_path):
    room = Room(create_daemon("--mpd", mpd.address).start(), mpd, "default")
    daemon = room.daemon
    daemon.call("start", song=SEED)
    deleted_uri, retagged_uri, _ = mpd.get_upcoming_uris()
    (writable_music / deleted_uri).unlink()
    write_song(writable_music / retagged_uri, {"title": "Changed", "artist": "Blue Quartet"}, seconds=30)
    for name in SPECIAL_FILE_NAMES:
        write_song(writable_music / name)
    mpd.update_database()
    wait_until(lambda: daemon.state["library"]["songs"] == 47 + len(SPECIAL_FILE_NAMES))
    wait_until(lambda: len(daemon.observer.latest_payloads["queue"]) == 3)
    assert (mpd.get_current_uri(), daemon.observer.latest_payloads["queue"][0]["title"]) == (SEED, "Changed")
    assert room.read_implicit_feedback() == []

    for name in SPECIAL_FILE_NAMES:
        daemon.call("start", song=name)
        assert daemon.call("like")["song"]["uri"] == mpd.get_current_uri() == name
    daemon.call("save", name='odd "ones"', songs=SPECIAL_FILE_NAMES)
    assert mpd.call("listplaylist", 'odd "ones"') == SPECIAL_FILE_NAMES

    shutil.move(writable_music, tmp_path / "unmounted")
    writable_music.mkdir()
    mpd.update_database()
    wait_until(lambda: daemon.state["library"]["songs"] == 0)
    writable_music.rmdir()
    shutil.move(tmp_path / "unmounted", writable_music)
    mpd.update_database()
    wait_until(lambda: daemon.state["library"]["songs"] == 47 + len(SPECIAL_FILE_NAMES))
    assert daemon.call("verdicts") == {"liked": SPECIAL_FILE_NAMES, "rejected": []}
    assert room.read_implicit_feedback() == []
    assert daemon.call("start", context="default")["song"]["uri"] in [SEED, *SPECIAL_FILE_NAMES]


@pytest.mark.slow
def test_blocking_files_produce_no_feedback_and_stop_the_radio(create_daemon, mpd, writable_music):
    """A FIFO with a delayed writer simulates an unreachable NAS: each `open` blocks, and the read then fails."""
    room = Room(create_daemon("--mpd", mpd.address).start(), mpd, "default")
    room.daemon.call("start", song=SEED)
    fifos = [path for path in writable_music.rglob("*.flac") if path != writable_music / SEED]
    for fifo in fifos:
        fifo.unlink()
        os.mkfifo(fifo)

    def unblock_readers():
        while not stop_event.wait(1.5):
            for fifo in fifos:
                os.close(os.open(fifo, os.O_RDWR | os.O_NONBLOCK))
        for fifo in fifos:  # MPD cannot terminate while it is blocked on a FIFO
            writer = os.open(fifo, os.O_RDWR | os.O_NONBLOCK)
            fifo.unlink()
            os.close(writer)

    stop_event = threading.Event()
    (unblock_thread := threading.Thread(target=unblock_readers)).start()
    try:
        mpd.seek_near_end()
        wait_until(lambda: room.daemon.state["mode"] == "off")
        mpd.call("stop")
    finally:
        stop_event.set()
        unblock_thread.join()
    assert "no song would play" in room.daemon.state["problem"]
    assert room.read_implicit_feedback() == []


def test_start_reports_delayed_open_failure(create_daemon, mpd, writable_music):
    daemon = create_daemon("--mpd", mpd.address).start()
    fifo = writable_music / SEED
    fifo.unlink()
    os.mkfifo(fifo)
    with ThreadPoolExecutor() as executor:
        reply = executor.submit(daemon.call_expecting_error, "start", song=SEED)
        wait_until(lambda: reply.done() or mpd.get_status()["state"] == "play")  # MPD 0.24 does not block on a FIFO
        os.close(os.open(fifo, os.O_RDWR))  # unblocks `open` in MPD 0.23
        assert reply.result()["code"] == "unplayable"
    assert (mpd.get_status()["state"], mpd.get_queue_uris(), daemon.call("status")["state"]["mode"]) == (
        "stop",
        [],
        "off",
    )


def test_read_only_mpd(create_daemon, music, tmp_path):
    with MpdServer(tmp_path / "mpd", music, 'default_permissions "read"') as mpd:
        daemon = create_daemon("--mpd", mpd.start().address).start()
        for verb, arguments in [("start", {"song": SEED}), ("pause", {}), ("save", {"name": "x", "songs": [SEED]})]:
            assert "permission" in daemon.call_expecting_error(verb, **arguments)["message"]
        daemon.call("reject", song=FOREIGN_URI)
        assert FOREIGN_URI not in [song["uri"] for song in daemon.call("playlist", song=SEED, length=48)["songs"]]
        assert daemon.state["mode"] == "off"


def test_context_with_nearly_all_songs_rejected(room, music):
    remaining_uri = "jazz/amber-winter.flac"
    rejected_uris = {path.relative_to(music).as_posix() for path in music.glob("*/*.flac")} - {SEED, remaining_uri}
    room.daemon.call("judge", rejected=sorted(rejected_uris))
    room.daemon.call("start", song=SEED)
    for _ in range(5):
        room.daemon.call("next")
        assert room.mpd.get_current_uri() in (SEED, remaining_uri)
    room.daemon.call("judge", rejected=[SEED, remaining_uri])
    assert room.mpd.get_status()["state"] == "stop"
    assert "no song is left" in room.daemon.state["problem"]


def test_clearing_queue_during_refill_stops_the_radio(room):
    for _ in range(15):
        room.daemon.observer.mqtt.publish(room.daemon.observer.topics.get_command_topic("start"), SEED)
        while room.mpd.get_status()["state"] != "play":  # busy wait, because the refill takes milliseconds
            pass
        room.mpd.call("clear")
        wait_until(lambda: room.daemon.call("status")["state"]["mode"] == "off")
        assert (room.mpd.get_status()["state"], room.mpd.get_queue_uris()) == ("stop", [])


def test_clearing_queue_in_last_second_of_song_stops_the_radio(room):
    room.daemon.call("start", song=SEED)
    room.mpd.seek_near_end()
    room.daemon.call("status")
    room.mpd.call("clear")
    assert room.daemon.call("status")["state"]["mode"] == "off"
    assert room.mpd.get_queue_uris() == []


@pytest.mark.slow
def test_verdict_at_end_of_song_does_not_stop_playback(create_daemon, tmp_path):
    for index in range(40):  # each song fits in MPD's output buffer
        write_song(tmp_path / "music" / f"{index}.flac", {"artist": f"Artist {index}"}, seconds=2)
    with MpdServer(tmp_path / "mpd", tmp_path / "music") as mpd:
        daemon = create_daemon("--mpd", mpd.start().address).start()
        daemon.call("start", song="0.flac")
        for index in range(20):
            mpd.wait_until_elapsed(0.2 + 0.07 * (index % 8))
            daemon.call("reject", song=wait_until(mpd.get_current_uri))
        mpd.wait_until_elapsed(0.2)
        assert daemon.state["mode"] == "radio"
