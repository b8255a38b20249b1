"""Inference of why a song ended, which MPD does not report. Each test covers one kind of state transition."""

from contextlib import suppress

import pytest

from patsd.player.connection import MpdCommandError
from tests.harness.fixtures import Room
from tests.harness.music import write_song
from tests.harness.polling import wait_until

SEED = "jazz/amber-river.flac"
FOREIGN_URIS = ["metal/island-river.flac", "metal/garnet-winter.flac"]


@pytest.fixture
def radio(room):
    """A room whose seed has played long enough for a skip to produce feedback."""
    room.daemon.call("start", song=SEED)
    room.mpd.wait_until_elapsed(1.2)
    room.daemon.observer.received_messages.clear()
    return room


def get_events(room):
    room.daemon.call("status")
    return room.daemon.get_events()


def finish_song(room):
    room.mpd.seek_near_end()
    wait_until(lambda: any(kind == "finished" for kind, _ in room.daemon.get_events()))


@pytest.mark.parametrize("consume", [0, 1])
def test_natural_end_is_finished(radio, consume):
    radio.mpd.call("consume", consume)
    next_uri = radio.mpd.get_upcoming_uris()[0]
    finish_song(radio)
    assert get_events(radio) == [("finished", SEED), ("started", next_uri)]
    assert radio.read_implicit_feedback() == []  # a seek adds no listened time
    assert len(radio.mpd.get_upcoming_uris()) == 3


@pytest.mark.parametrize("action", [[("next",)], [("consume", 1), ("next",)], [("delete", 0)]], ids=str)
def test_next_or_deleting_current_song_is_a_skip(radio, action):
    next_uri = radio.mpd.get_upcoming_uris()[0]
    radio.mpd.run_command_list(action)
    assert get_events(radio) == [("skipped", SEED), ("started", next_uri)]
    assert radio.read_implicit_feedback() == [("skipped", SEED)]


def test_consecutive_nexts_record_only_the_audible_song(radio):
    third_uri = radio.mpd.get_upcoming_uris()[1]
    radio.mpd.run_command_list([("next",), ("next",)])
    assert get_events(radio) == [("skipped", SEED), ("started", third_uri)]
    assert radio.read_implicit_feedback() == [("skipped", SEED)]
    assert len(radio.mpd.get_upcoming_uris()) == 3


def test_seek_pause_and_previous_on_first_song_emit_no_event(radio):
    for action in [("seekcur", 20), ("pause", 1), ("pause", 0), ("previous",)]:
        radio.mpd.call(*action)
        assert get_events(radio) == []
    assert radio.daemon.state["elapsed"] < 10
    assert radio.read_implicit_feedback() == []


def test_stop_produces_no_feedback_and_persists_after_refill(radio):
    radio.mpd.call("stop")
    assert get_events(radio) == radio.read_implicit_feedback() == []
    radio.mpd.call("delete", (1, 3))
    wait_until(lambda: len(radio.mpd.get_upcoming_uris()) == 3)
    radio.daemon.call("reject", song=radio.mpd.get_upcoming_uris()[0])
    assert radio.mpd.get_status()["state"] == radio.daemon.state["player"] == "stop"


def test_end_of_queue_and_next_on_last_song(room):
    room.mpd.run_command_list([("add", SEED), ("play",)])
    finish_song(room)
    room.mpd.call("play")
    room.mpd.wait_until_elapsed(1.2)
    room.mpd.call("next")
    assert get_events(room) == [("started", SEED), ("finished", SEED), ("started", SEED), ("skipped", SEED)]
    assert (room.daemon.state["player"], room.mpd.get_queue_uris(), room.read_signals()) == ("stop", [SEED], [])


def test_radio_resumes_after_nexts_exhaust_the_queue(radio):
    radio.mpd.run_command_list([("next",)] * 4)
    wait_until(lambda: radio.mpd.get_status()["state"] == "play" and len(radio.mpd.get_upcoming_uris()) == 3)


@pytest.mark.parametrize("uris", [FOREIGN_URIS, [SEED], []], ids=["others", "the same file", "nothing"])
def test_replacing_the_queue_stops_the_radio(radio, uris):
    radio.mpd.run_command_list([("clear",), *(("add", uri) for uri in uris), ("play",)])
    assert get_events(radio) == [("started", uri) for uri in uris[:1]]
    assert (radio.daemon.state["mode"], radio.mpd.get_queue_uris(), radio.read_implicit_feedback()) == ("off", uris, [])


@pytest.mark.parametrize("single", ["1", "oneshot"])
def test_single_mode_pauses_on_next_song(radio, single):
    next_uri = radio.mpd.get_upcoming_uris()[0]
    radio.mpd.call("single", single)
    finish_song(radio)
    assert get_events(radio)[0] == ("finished", SEED)
    assert (radio.mpd.get_status()["state"], radio.mpd.get_current_uri(), radio.read_implicit_feedback()) == (
        "pause",
        next_uri,
        [],
    )


def test_single_with_repeat_restarts_the_same_song(radio):
    radio.mpd.run_command_list([("single", 1), ("repeat", 1)])
    finish_song(radio)
    assert get_events(radio) == [("finished", SEED), ("started", SEED)]


def test_crossfade_is_not_a_skip(radio):
    radio.mpd.run_command_list([("crossfade", 2), ("seekcur", 36.5)])
    wait_until(lambda: len(radio.daemon.get_events()) == 2)
    assert get_events(radio)[0] == ("finished", SEED)
    assert radio.read_implicit_feedback() == []


def test_deleting_one_managed_entry_is_a_skip_but_deleting_several_is_not(radio):
    deleted_uri = radio.mpd.get_upcoming_uris()[1]
    radio.mpd.call("delete", 2)
    assert radio.read_implicit_feedback() == [("skipped", deleted_uri)]
    radio.mpd.call("delete", (1, 4))
    assert radio.read_implicit_feedback() == [("skipped", deleted_uri)]
    assert len(radio.mpd.get_upcoming_uris()) == 3


@pytest.mark.slow
def test_completed_song_produces_feedback_and_missing_files_do_not(create_daemon, cd_mpd, writable_music):
    mpd = cd_mpd
    # MPD may execute a command and still reply with the error from prefetching the next file.
    suppress_prefetch_error = suppress(MpdCommandError)
    write_song(writable_music / "short.flac", {"genre": "Jazz"}, seconds=4)
    mpd.update_database()
    room = Room(create_daemon("--mpd", mpd.address).start(), mpd, "default")
    room.daemon.call("start", song=SEED)
    room.daemon.call("stop")  # prevents a race between the queue edits and the short song
    missing_uri, next_uri, _ = mpd.get_upcoming_uris()
    (writable_music / missing_uri).unlink()
    with suppress_prefetch_error:
        mpd.call("playid", mpd.call("addid", "short.flac", 1))
    wait_until(lambda: mpd.get_current_uri() == next_uri)
    assert room.read_implicit_feedback() == [("heard", "short.flac")]

    remaining_uris = wait_until(lambda: len(mpd.get_upcoming_uris()) == 3 and mpd.get_upcoming_uris())
    for uri in remaining_uris:
        (writable_music / uri).unlink()
    with suppress_prefetch_error:
        mpd.seek_near_end()
    wait_until(
        lambda: (
            mpd.get_current_uri() not in (next_uri, *remaining_uris) and float(mpd.get_status().get("elapsed", 0)) > 0.3
        )
    )
    assert room.read_implicit_feedback() == [("heard", "short.flac")]

    current_uri = mpd.get_current_uri()
    for path in writable_music.rglob("*.flac"):
        if path != writable_music / current_uri:
            path.unlink()
    with suppress_prefetch_error:
        mpd.seek_near_end()
    wait_until(lambda: "no song would play" in (room.daemon.state["problem"] or ""))
    assert (mpd.get_status()["state"], room.daemon.state["mode"]) == ("stop", "off")
    assert room.read_implicit_feedback() == [("heard", "short.flac")]
    assert room.daemon.call_expecting_error("start", song=missing_uri)["code"] == "unplayable"
