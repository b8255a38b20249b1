"""The daemon is terminated or killed during an utterance."""

import signal
from contextlib import closing

import pytest

from patsd.player.address import MpdAddress
from patsd.player.connection import MpdClient
from tests.harness.fixtures import Room
from tests.harness.polling import wait_until
from tests.speech.audio_capture import RecordedMpd, find_passages_around_speech

pytestmark = pytest.mark.slow

SONG_URI = "jazz/amber-river.flac"


def speak_while_paused(daemon):
    daemon.call("start", song=SONG_URI)
    daemon.call("pause")
    daemon.call("seek", value=20)
    daemon.call("say", text="Dinner is ready.", hold=10)


def assert_paused_at_position(mpd, single="0"):
    status, song, queue = mpd.run_command_list([("status",), ("currentsong",), ("playlistinfo",)])
    assert (status["state"], song["file"], status["single"]) == ("pause", SONG_URI, single)
    assert float(status["elapsed"]) == pytest.approx(20, abs=0.5)
    assert not [entry for entry in queue if "patsd-speech" in entry["file"]]


def test_restart_during_speech_restores_queue_and_settings(create_daemon, mpd):
    daemon = create_daemon("--mpd", mpd.address).start()
    daemon.call("start", song=SONG_URI)
    daemon.call("seek", value=20)
    daemon.call("speech", rate=120, mode="every")
    queue = mpd.get_queue_uris()
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        daemon.call("pause")
        daemon.call("say", text="Dinner is ready.", hold=10)
        daemon.stop(signal_number)
        assert (mpd.get_queue_uris() == queue) == (signal_number == signal.SIGTERM)
        daemon.start()
        wait_until(lambda: mpd.get_queue_uris() == queue)
        status = mpd.get_status()
        assert (status["state"], mpd.get_current_uri(), status["single"]) == ("pause", SONG_URI, "0")
        assert 20 <= float(status["elapsed"]) < 25 and daemon.state["mode"] == "radio"
    assert daemon.observer.latest_payloads["speech"] == daemon.call("speech") | {"rate": 120, "mode": "every"}


@pytest.mark.parametrize("is_mpd_state_saved", [False, True])
def test_kill_while_paused_keeps_position_on_private_mpd(create_daemon, music, is_mpd_state_saved):
    daemon = create_daemon("--music", music, "--sound-device", "null").start()
    speak_while_paused(daemon)
    if is_mpd_state_saved:
        wait_until(lambda: "patsd-speech" in (daemon.state_directory / "mpd" / "state").read_text())
    daemon.stop(signal.SIGKILL)
    daemon.start()
    with closing(MpdClient(MpdAddress(str(daemon.state_directory / "mpd" / "socket")))) as mpd:
        assert_paused_at_position(mpd)


@pytest.mark.parametrize("mode", [None, "consume", "single", "repeat", "random"])
def test_kill_while_paused_keeps_position_after_clip_has_ended(create_daemon, mpd, mode):
    mpd.run_command_list([(mode, 1)] if mode else [("ping",)])
    daemon = create_daemon("--mpd", mpd.address).start()
    speak_while_paused(daemon)
    daemon.stop(signal.SIGKILL)
    wait_until(lambda: "patsd-speech" not in (mpd.get_current_uri() or ""), "the end of the clip")
    daemon.start()
    assert_paused_at_position(mpd, single="1" if mode == "single" else "0")


@pytest.mark.parametrize("route", ["file", "http"])
def test_kill_while_playing_resumes_at_interruption(create_daemon, sweeps, tmp_path, route):
    with RecordedMpd(tmp_path / "mpd", sweeps, f'bind_to_address "{tmp_path}/socket"') as mpd:
        mpd.start()
        daemon = create_daemon("--mpd", tmp_path / "socket" if route == "file" else mpd.address).start()
        daemon.call("start", song="bridge.flac")
        daemon.call("seek", value=5)
        mpd.wait_for_song("bridge")
        queue = mpd.get_queue_uris()
        daemon.call("say", text="Dinner is ready, and it is getting cold.", hold=10)
        # Let MPD buffer the whole clip: if its download is aborted, it advances to the next song.
        mpd.wait_until_elapsed(float(mpd.get_status()["elapsed"]) + 1)
        daemon.stop(signal.SIGKILL)
        assert mpd.get_current_uri().startswith("http:") == (route == "http")
        mpd.wait_until_elapsed(float(mpd.get_status()["elapsed"]) + 2)
        daemon.start()
        mpd.wait_for_song("bridge", after_speech=True)

        interrupted, resumed = find_passages_around_speech(mpd.get_samples())
        assert abs(resumed.from_s - interrupted.to_s) < 0.2
        assert (mpd.get_queue_uris(), daemon.state["mode"]) == (queue, "radio")
        assert Room(daemon, mpd, "default").read_implicit_feedback() == []
