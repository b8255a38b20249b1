"""Outages and restarts of an external MPD, an external broker and the daemon."""

import signal
from contextlib import closing

import pytest

from patsd.store.database import DATABASE_FILE_NAME, Database
from tests.harness.music import write_song
from tests.harness.polling import wait_until
from tests.harness.servers import Mosquitto, MpdServer

SEED = "jazz/amber-river.flac"


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path / "broker") as server:
        yield server


@pytest.mark.slow
def test_servers_unavailable_at_startup_and_restarted_later(create_daemon, broker, music, tmp_path):
    with MpdServer(tmp_path / "mpd", music) as mpd:
        daemon = create_daemon("--mpd", mpd.address, "--broker", broker.url).start_without_waiting()
        wait_until(lambda: "cannot reach the broker" in daemon.log)
        broker.start()
        daemon.wait_until_online(wait_for_library=False)
        assert daemon.state["mpd"] is False
        assert (
            daemon.call_expecting_error("start", song=SEED)["code"]
            == daemon.call_expecting_error("pause")["code"]
            == "mpd_away"
        )
        mpd.start()
        wait_until(lambda: daemon.state["library"]["songs"] == 48)
        daemon.call("start", song=SEED)
        mpd.call("seekcur", 10)
        wait_until(lambda: daemon.state["elapsed"] >= 10)

        mpd.stop(signal.SIGKILL)
        wait_until(lambda: daemon.state["mpd"] is False)
        daemon.call("like", song=SEED)
        mpd.start()  # with an empty queue, because it has no state file
        wait_until(lambda: mpd.get_status()["state"] == "play" and len(mpd.get_upcoming_uris()) == 3)
        assert (mpd.get_current_uri(), float(mpd.get_status()["elapsed"]) >= 10) == (SEED, True)

        broker.stop(signal.SIGKILL)
        wait_until(lambda: not daemon.observer.latest_payloads)
        mpd.call("next")
        wait_until(lambda: len(mpd.get_upcoming_uris()) == 3)
        broker.start()
        wait_until(
            lambda: daemon.observer.latest_payloads.keys() >= {"availability", "info", "state", "queue", "contexts"}
        )
        assert daemon.state["song"]["uri"] == mpd.get_current_uri()
        assert daemon.call("verdicts")["liked"] == [SEED]
        assert "Context default" in daemon.run_pats("--state", tmp_path / "none", "--broker", broker.url).stdout


def test_acknowledged_verdict_context_and_radio_survive_sigkill(create_daemon, mpd, broker):
    daemon = create_daemon("--mpd", mpd.address, "--broker", broker.start().url).start()
    assert daemon.observer.send_payload("volume", "11", retain=True)["ok"]
    mpd.call("setvol", 70)
    daemon.call("start", song=SEED, context="dinner")
    daemon.call("reject")
    daemon.process.kill()
    wait_until(lambda: daemon.observer.latest_payloads["availability"] == "offline")
    daemon.stop()
    current_uri = mpd.get_current_uri()

    daemon.start()
    assert daemon.call("verdicts", context="dinner")["rejected"] == [SEED]
    assert (daemon.state["context"], daemon.state["mode"], mpd.get_current_uri()) == ("dinner", "radio", current_uri)
    for _ in range(6):
        daemon.call("next")
    assert (len(mpd.get_upcoming_uris()), len(mpd.get_queue_uris())) == (3, 7)

    # The retained command was not replayed, and clearing one is not an empty command.
    daemon.observer.mqtt.publish(daemon.observer.topics.get_command_topic("stop"), b"", qos=1, retain=True)
    daemon.call("status")
    assert (mpd.get_status()["volume"], mpd.get_status()["state"]) == ("70", "play")
    daemon.process.terminate()
    wait_until(lambda: daemon.observer.latest_payloads["availability"] == "offline")
    assert daemon.process.wait(30) == 0


@pytest.mark.slow
def test_radio_is_restored_without_playing_after_reboot(create_daemon, mpd):
    daemon = create_daemon("--mpd", mpd.address).start()
    daemon.call("start", song=SEED, context="dinner")
    daemon.stop(signal.SIGKILL)
    mpd.stop(signal.SIGKILL)
    with closing(Database(daemon.state_directory / DATABASE_FILE_NAME)) as database:
        database.set_value("session", database.get_value("session", dict) | {"boot": "a previous boot"})
    mpd.start()
    daemon.start()
    wait_until(lambda: len(mpd.get_queue_uris()) >= 3)
    assert (daemon.state["context"], daemon.state["mode"], mpd.get_status()["state"]) == ("dinner", "radio", "stop")
    daemon.call("play")
    assert mpd.get_current_uri() == SEED


def test_library_that_is_empty_then_has_one_song_then_untagged_songs(create_daemon, tmp_path):
    music = tmp_path / "music"
    music.mkdir()
    with MpdServer(tmp_path / "mpd", music) as mpd:
        daemon = create_daemon("--mpd", mpd.start().address).start(wait_for_library=False)
        wait_until(lambda: daemon.state["mpd"])
        assert daemon.call_expecting_error("start")["code"] == "empty_library"
        assert "empty" in daemon.state["problem"]

        write_song(music / 'only "one" \\ song.flac')
        mpd.update_database()
        wait_until(lambda: daemon.state["library"]["songs"] == 1)
        assert daemon.call("start")["song"]["title"] == 'only "one" \\ song'
        assert len(daemon.call("playlist", song="only")["songs"]) == 1
        daemon.call("reject")
        wait_until(lambda: daemon.state["player"] == "stop")
        assert "no song is left" in daemon.state["problem"]

        for index in range(12):
            write_song(music / f"track {index}.flac", seconds=20, pitch_hz=300 + index)
        mpd.update_database()
        wait_until(lambda: daemon.state["library"]["songs"] == 13)
        assert mpd.get_status()["state"] == "stop"
        daemon.call("start", song="track 7")
        assert (mpd.get_current_uri(), len(set(mpd.get_upcoming_uris()))) == ("track 7.flac", 3)
