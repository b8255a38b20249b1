"""Commands in the mode `brief`: MPD's state as other clients see it, and the recorded output."""

import pytest

from tests.harness.polling import wait_until
from tests.speech.audio_capture import SAMPLE_RATE_HZ, compute_similarity, find_passages, find_speech_spans


@pytest.fixture
def brief_room(recorded_room):
    recorded_room.daemon.call("start", song="amber.flac")
    recorded_room.mpd.wait_for_song("amber")
    recorded_room.daemon.call("speech", mode="brief")
    return recorded_room


def test_commands_during_confirmation_apply_to_song(brief_room):
    daemon, mpd, _ = brief_room
    daemon.call("like")
    wait_until(lambda: mpd.is_speaking() or find_speech_spans(mpd.get_samples()))
    assert daemon.call("reject")["song"]["uri"] == "amber.flac"
    song = daemon.call("status")["state"]["song"]["uri"]
    assert song != "amber.flac" and mpd.call("currentsong")["title"] == song.removesuffix(".flac").title()
    assert daemon.call("like")["song"]["uri"] == song
    daemon.call("pause")

    assert (mpd.get_status()["state"], mpd.get_current_uri()) == ("pause", song) and not mpd.get_clip_uris()
    verdicts = [signal for signal in brief_room.read_signals() if signal[0] not in ("chosen", "played")]
    assert verdicts == [("liked", "amber.flac"), ("rejected", "amber.flac"), ("liked", song)]


@pytest.mark.parametrize("verb", ["pause", "toggle"])
def test_pause_during_speech_is_silent_and_keeps_position(brief_room, verb):
    daemon, mpd, _ = brief_room
    daemon.call("say", text="This goes on and on. " * 20)
    wait_until(lambda: find_speech_spans(mpd.get_samples()))
    assert daemon.call(verb)["state"]["player"] == mpd.get_status()["state"] == "pause"
    assert mpd.get_current_uri() == "amber.flac" and not mpd.get_clip_uris()
    (interrupted,) = find_passages(mpd.get_samples())

    daemon.call("play")
    mpd.wait_for_song("amber", after_speech=True)
    assert abs(find_passages(mpd.get_samples())[1].from_s - interrupted.to_s) < 0.2
    assert brief_room.read_implicit_feedback() == []


def test_burst_of_commands_is_confirmed_once(brief_room, render_audio):
    daemon, mpd, _ = brief_room
    since = len(daemon.observer.received_messages)
    for verb in ("like", "like", "undo", "like", "undo"):
        daemon.observer.mqtt.publish(daemon.observer.topics.get_command_topic(verb), qos=1)
    wait_until(lambda: len(daemon.observer.get_payloads("reply", since)) == 5)
    mpd.wait_for_song("amber", after_speech=True)

    samples = mpd.get_samples()
    ((start, end),) = find_speech_spans(samples)
    assert compute_similarity(samples, render_audio("Undone.")) > 0.9
    assert end - start < (render_audio("Undone.").duration_s + 0.5) * SAMPLE_RATE_HZ
