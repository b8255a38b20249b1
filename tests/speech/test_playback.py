"""Speech and music in MPD's recorded output."""

import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.harness.polling import wait_until
from tests.speech.audio_capture import (
    SAMPLE_RATE_HZ,
    SONG_DURATION_S,
    compute_similarity,
    find_passages,
    find_passages_around_speech,
    find_speech_spans,
)

TEXT = "Tea time."
MODES = ("consume", "random", "repeat", "single", "crossfade")
FAST_COMBINATIONS = [(), MODES]
COMBINATIONS = [*FAST_COMBINATIONS, *zip(MODES), ("consume", "random"), ("random", "repeat"), ("repeat", "single")]


def start_song(mpd, modes=()):
    mpd.run_command_list([*((mode, 3 if mode == "crossfade" else 1) for mode in modes), ("seek", 1, 10)])
    mpd.wait_for_song("bridge")


def get_mpd_state(mpd):
    status, queue = mpd.run_command_list([("status",), ("playlistinfo",)])
    names = ("state", "songid", "nextsongid", "consume", "random", "repeat", "single", "xfade", "error")
    return {name: status.get(name) for name in names}, queue


def wait_until_clip_removed(recorded_room):
    wait_until(lambda: not recorded_room.mpd.get_clip_uris(), "the clip's removal")
    recorded_room.daemon.call("status")


@pytest.mark.parametrize(
    "modes",
    [pytest.param(m, id="+".join(m), marks=() if m in FAST_COMBINATIONS else pytest.mark.slow) for m in COMBINATIONS],
)
def test_speech_is_complete_and_song_resumes_at_position(recorded_room, render_audio, modes):
    daemon, mpd, _ = recorded_room
    start_song(mpd, modes)
    expected_state = get_mpd_state(mpd)
    daemon.call("say", text=TEXT, wait=True)
    mpd.wait_for_song("bridge", after_speech=True)

    samples = mpd.get_samples()
    interrupted, resumed = find_passages_around_speech(samples)
    assert {passage.song for passage in find_passages(samples) if passage.end >= interrupted.end} == {"bridge"}
    assert abs(resumed.from_s - interrupted.to_s) < 0.2
    assert compute_similarity(samples[interrupted.end : resumed.start], render_audio(TEXT)) > 0.9
    assert get_mpd_state(mpd) == expected_state
    assert daemon.get_events() == [("started", "bridge.flac")]
    assert {state["song"]["uri"] for state in daemon.observer.get_payloads("state") if state["song"]} == {"bridge.flac"}
    assert "patsd-speech" not in str(daemon.observer.received_messages)
    assert recorded_room.read_signals() == []


@pytest.mark.parametrize("state", ["pause", "stop", "never played", "empty"])
def test_speech_does_not_start_playback(recorded_room, render_audio, state):
    daemon, mpd, _ = recorded_room
    if state in ("pause", "stop"):
        start_song(mpd)
        mpd.call(*(("pause", 1) if state == "pause" else ("stop",)))
    elif state == "empty":
        mpd.call("clear")
    expected_state, elapsed_s = get_mpd_state(mpd), float(mpd.get_status().get("elapsed", 0))
    daemon.call("say", text=TEXT, wait=True)

    samples = mpd.get_samples()
    ((start, _),) = find_speech_spans(samples)
    assert compute_similarity(samples, render_audio(TEXT)) > 0.9
    assert all(passage.end < start for passage in find_passages(samples))
    assert get_mpd_state(mpd) == expected_state
    assert float(mpd.get_status().get("elapsed", 0)) == pytest.approx(elapsed_s, abs=0.1)


@pytest.mark.parametrize(
    ("commands", "modes", "state", "song", "queue"),
    [
        ([("next",)], (), "play", "cinder", "amber bridge cinder delta"),
        ([("next",)], ("consume",), "play", "cinder", "amber cinder delta"),
        ([("play", 0)], (), "play", "amber", "amber bridge cinder delta"),
        ([("play", 0)], ("consume", "random"), "play", "amber", "amber bridge cinder delta"),
        ([("clear",), ("add", "ember.flac"), ("play",)], ("consume",), "play", "ember", "ember"),
        ([("delete", 1)], (), "play", "cinder", "amber cinder delta"),
        ([("pause", 1)], (), "pause", "bridge", "amber bridge cinder delta"),
        ([("stop",)], (), "stop", "bridge", "amber bridge cinder delta"),
    ],
)
def test_external_command_ends_speech(recorded_room, commands, modes, state, song, queue):
    daemon, mpd, _ = recorded_room
    start_song(mpd, modes)
    if song == "cinder":
        mpd.wait_until_elapsed(11.3)  # an earlier skip produces no feedback
    daemon.call("say", text=TEXT, hold=10)
    mpd.run_command_list(commands)
    wait_until_clip_removed(recorded_room)

    assert (mpd.get_status()["state"], mpd.get_current_uri()) == (state, f"{song}.flac")
    assert mpd.get_queue_uris() == [f"{name}.flac" for name in queue.split()]
    assert (("skipped", "bridge.flac") in daemon.get_events()) == (song == "cinder")
    if state == "play":
        mpd.wait_for_song(song)
        assert find_passages(mpd.get_samples())[-1].from_s < 0.2
    elif state == "pause":
        assert float(mpd.get_status()["elapsed"]) == pytest.approx(find_passages(mpd.get_samples())[-1].to_s, abs=0.2)


@pytest.mark.parametrize(("target", "expected_s"), [("1", 1), ("30", 30), ("+12", 22)])
def test_clip_mirrors_song_times_and_external_seek_applies_to_song(recorded_room, target, expected_s):
    daemon, mpd, _ = recorded_room
    start_song(mpd)
    daemon.call("say", text=TEXT, hold=10)
    status = mpd.get_status()
    assert mpd.is_speaking() and float(status["elapsed"]) > 10
    assert float(status["duration"]) == pytest.approx(SONG_DURATION_S, abs=0.1)
    mpd.call("seekcur", target)
    wait_until_clip_removed(recorded_room)
    mpd.chunks.clear()
    mpd.wait_for_song("bridge")

    assert expected_s - 0.1 < find_passages(mpd.get_samples())[-1].from_s < expected_s + 8
    assert daemon.get_events() == [("started", "bridge.flac")]


def test_next_ends_speech_and_volume_does_not(recorded_room):
    daemon, mpd, _ = recorded_room
    start_song(mpd)
    daemon.call("say", text=TEXT, hold=10)
    assert mpd.call("currentsong")["title"] == "Bridge"
    daemon.observer.request_reply("volume", value=100)
    assert daemon.call("status")["state"]["song"]["uri"] == "bridge.flac"
    assert mpd.is_speaking()
    assert daemon.call("next")["state"]["song"]["uri"] == mpd.get_current_uri() == "cinder.flac"
    assert not mpd.get_clip_uris()


def test_newer_utterance_replaces_older_within_one_interruption(recorded_room, render_audio):
    daemon, mpd, _ = recorded_room
    start_song(mpd)
    long_reply = daemon.call("say", text="This goes on and on. " * 20, hold=5)
    daemon.call("hush", hold=10)
    daemon.call("say", text=TEXT, wait=True)
    mpd.wait_for_song("bridge", after_speech=True)

    samples = mpd.get_samples()
    interrupted, resumed = find_passages_around_speech(samples)
    assert interrupted.from_s < 10.1 and abs(resumed.from_s - interrupted.to_s) < 0.2
    assert resumed.start - interrupted.end < long_reply["seconds"] * SAMPLE_RATE_HZ
    assert compute_similarity(samples[interrupted.end : resumed.start], render_audio(TEXT)) > 0.9
    assert not mpd.get_clip_uris()


@pytest.mark.slow
def test_hundred_utterances_are_complete_under_cpu_load(recorded_room, render_audio):
    daemon, mpd, _ = recorded_room
    words = [f"{onset}{rhyme}." for onset in "bdfghlmnpt" for rhyme in "ad ed id od ug um in an et op".split()]  # noqa: SIM905
    start_song(mpd, ("repeat", "single"))
    busy_loop = ["setpriv", "--pdeathsig", "KILL", sys.executable, "-c", "while True: pass"]
    with ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            stack.callback(stack.enter_context(subprocess.Popen(busy_loop)).kill)
        recordings = []
        for word in words:
            mpd.chunks.clear()
            assert daemon.call("say", text=word, wait=True)["spoken"]
            recordings.append(mpd.get_samples())
    assert [
        word
        for word, samples in zip(words, recordings, strict=True)
        if compute_similarity(samples, render_audio(word)) < 0.9
    ] == []
    assert mpd.get_current_uri() == "bridge.flac" and not mpd.get_clip_uris()
