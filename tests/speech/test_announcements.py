"""Confirmations and introductions."""

from datetime import datetime, timedelta

import pytest

from pats_protocol.messages import Failure, Reply
from pats_protocol.verbs.playlists import ActiveContextResult
from pats_protocol.verbs.verb import ContextResult
from pats_protocol.verbs.verdicts import VerdictResult
from patsd.jukebox.speech_scheduler import DEBOUNCE_S
from patsd.speech.confirmations import build_confirmation, list_confirmations
from tests.harness.polling import wait_until
from tests.speech.audio_capture import (
    SAMPLE_RATE_HZ,
    SONG_DURATION_S,
    SONG_NAMES,
    RecordedMpd,
    compute_similarity,
    find_passages,
    find_passages_around_speech,
    find_speech_spans,
)


def remove_speech_option(daemon):
    index = daemon.options.index("--speech")
    del daemon.options[index : index + 2]
    return daemon


def wait_past_debounce(mpd):
    mpd.wait_until_elapsed(float(mpd.get_status()["elapsed"]) + DEBOUNCE_S + 0.4)


def test_like_is_confirmed_and_stores_no_other_feedback(recorded_room, render_audio):
    daemon, mpd, _ = recorded_room
    daemon.call("start", song="amber.flac")
    mpd.wait_for_song("amber")
    daemon.call("speech", mode="brief")
    daemon.call("like")
    mpd.wait_for_song("amber", after_speech=True)

    samples = mpd.get_samples()
    interrupted, resumed = find_passages_around_speech(samples)
    assert compute_similarity(samples[interrupted.end : resumed.start], render_audio("Liked.")) > 0.9
    assert abs(resumed.from_s - interrupted.to_s) < 0.2
    assert recorded_room.read_signals() == [("chosen", "amber.flac"), ("liked", "amber.flac")]
    assert not mpd.get_clip_uris() and len(mpd.get_upcoming_uris()) == 3


@pytest.mark.slow
def test_reject_confirmation_names_context_and_next_song_resumes(recorded_room, render_audio):
    daemon, mpd, context = recorded_room
    daemon.call("speech", mode="brief")
    daemon.call("start", song="amber.flac")
    mpd.wait_for_song("amber", after_speech=True)
    assert compute_similarity(mpd.get_samples(), render_audio(f"Music for {context}.")) > 0.9
    mpd.chunks.clear()
    daemon.call("reject")
    song = daemon.call("status")["state"]["song"]["uri"]
    mpd.wait_for_song(song.removesuffix(".flac"), after_speech=True)

    assert compute_similarity(mpd.get_samples(), render_audio(f"Not for {context}.")) > 0.9
    assert [kind for kind, _ in recorded_room.read_implicit_feedback()] == []
    assert mpd.get_current_uri() == song and not mpd.get_clip_uris()


def test_transport_queries_and_quiet_hours_are_silent(recorded_room):
    daemon, mpd, _ = recorded_room
    daemon.call("speech", mode="brief")
    for verb in ("play", "next", "status", "verdicts", "context"):
        daemon.call(verb)
    wait_past_debounce(mpd)
    hours = "-".join(f"{datetime.now() + timedelta(hours=offset):%H:%M}" for offset in (-1, 1))
    assert daemon.call("speech", quiet_hours=hours)["quiet_hours"] == hours
    daemon.call("like")
    wait_past_debounce(mpd)
    assert find_speech_spans(mpd.get_samples()) == []
    assert daemon.observer.latest_payloads["speech"]["quiet_hours"] == hours


@pytest.mark.parametrize(
    "modes",
    [(), *(pytest.param(modes, marks=pytest.mark.slow) for modes in [("random", "repeat"), ("consume", "crossfade")])],
    ids="+".join,
)
def test_introduction_is_gapless(recorded_room, modes):
    daemon, mpd, _ = recorded_room
    mpd.run_command_list([("clear",), *((mode, 1) for mode in modes)])
    daemon.call("start", song="amber.flac")
    daemon.call("speech", mode="every")
    next_uri = daemon.call("status")["next"][0]["uri"]
    daemon.call("seek", value=SONG_DURATION_S - 6)
    wait_until(mpd.get_clip_uris, "the introduction to be enqueued")
    assert daemon.call("status")["next"][0]["uri"] == next_uri
    mpd.call("seekcur", SONG_DURATION_S - 1.2)
    mpd.wait_for_song(next_uri.removesuffix(".flac"), after_speech=True)

    samples = mpd.get_samples()
    ending, beginning = find_passages_around_speech(samples)
    ((start, end),) = find_speech_spans(samples)
    assert ending.to_s > SONG_DURATION_S - 0.1 and beginning.from_s < 0.1
    assert start - ending.end < 0.3 * SAMPLE_RATE_HZ and beginning.start - end < 0.3 * SAMPLE_RATE_HZ
    wait_until(lambda: not mpd.get_clip_uris() and len(daemon.call("status")["next"]) == 3)
    assert daemon.get_events() == [("started", "amber.flac"), ("finished", "amber.flac"), ("started", next_uri)]


@pytest.mark.slow
def test_introduction_is_replaced_when_next_song_changes(recorded_room):
    daemon, mpd, _ = recorded_room
    mpd.call("seek", 0, SONG_DURATION_S - 7)
    daemon.call("status")
    daemon.call("speech", mode="every")
    stale_uri = wait_until(mpd.get_clip_uris)[0]
    mpd.call("addid", f"{SONG_NAMES[5]}.flac", 2)
    wait_until(lambda: stale_uri not in mpd.get_clip_uris())
    mpd.wait_for_song(SONG_NAMES[5], after_speech=True)
    assert len(find_speech_spans(mpd.get_samples())) == 1


def test_repeated_say_returns_further_details(recorded_room):
    daemon, mpd, context = recorded_room
    assert daemon.call_expecting_error("say")["code"] == "nothing_playing"
    mpd.call("play", 2)
    first, second = (daemon.call("say")["text"] for _ in range(2))
    assert "Cinder, by Band 2" in first and "album Tones" in second and "Cinder" not in second
    assert daemon.call("say", song="delta.flac", topic="name")["text"] == "Delta, by Band 3."
    assert "Cinder" in daemon.call("say", topic="why")["text"]
    assert context in daemon.call("say", topic="context")["text"]
    error_message = daemon.call_expecting_error("like", song="zzyzx")["message"]
    assert daemon.call("say", topic="problem")["text"] == error_message
    daemon.call("hush")
    assert mpd.get_current_uri() == "cinder.flac" and not mpd.get_clip_uris()


def test_invalid_arguments_do_not_interrupt_playback(recorded_room):
    daemon, mpd, _ = recorded_room
    mpd.call("play", 0)
    assert "1,000" in daemon.call_expecting_error("say", text="a" * 1001)["message"]
    for arguments in ({"text": " [[ ]] "}, {"text": "hello", "song": "amber.flac"}, {"text": "hello", "hold": 11}):
        assert daemon.call_expecting_error("say", **arguments)["code"] == "bad_argument"
    assert daemon.call_expecting_error("speech", voice="../voice")["code"] == "bad_argument"
    assert "no voice 'nonesuch'" in daemon.call_expecting_error("speech", voice="nonesuch")["message"]
    assert daemon.call("speech")["voice"] != "nonesuch"
    assert (mpd.get_status()["state"], mpd.get_current_uri()) == ("play", "amber.flac")


@pytest.mark.slow
def test_default_mode_never_changes_track_on_external_mpd(create_daemon, sweeps, tmp_path):
    with RecordedMpd(tmp_path / "mpd", sweeps) as mpd:
        daemon = create_daemon("--mpd", mpd.start().address)
        remove_speech_option(daemon).start().call("start", song="amber.flac")
        daemon.call("like")
        mpd.wait_for_song("amber")
        wait_past_debounce(mpd)
        samples = mpd.get_samples()
        assert find_speech_spans(samples) == [] and len(find_passages(samples)) == 1
        assert daemon.call("speech")["mode"] == "off"

        daemon.call("speech", mode="brief")
        daemon.stop()
        assert daemon.start().call("speech")["mode"] == "brief"


def test_default_mode_is_brief_on_private_mpd(create_daemon, sweeps):
    daemon = create_daemon("--music", sweeps, "--sound-device", "null")
    assert remove_speech_option(daemon).start().call("speech")["mode"] == "brief"


@pytest.mark.parametrize(
    ("verb", "reply", "expected"),
    [
        ("start", Reply(1, True, ContextResult("dinner", text="")), "Music for dinner."),
        ("start", Reply(1, True, ContextResult("夕食", text="")), "Music for this occasion."),
        ("reject", Reply(1, True, VerdictResult("default", None, text="")), "Rejected."),
        ("reject", Reply(1, True, VerdictResult("default", None, double_tap=True, text="")), None),
        ("context", Reply(1, True, ActiveContextResult("default", text="")), "Back to the usual music."),
        ("context", Reply(1, True, ActiveContextResult("dinner", [], text="")), None),
        ("like", Reply(1, False, error=Failure("ambiguous", "…")), "I'm not sure which song you mean."),
        ("search", Reply(1, False, error=Failure("unknown_song", "…")), None),
        ("volume", Reply(1, True), None),
    ],
)
def test_confirmation_text(verb, reply, expected):
    assert build_confirmation(verb, reply, "default") == expected
    assert expected is None or expected in list_confirmations(["dinner", "夕食"])
