"""Journey playback, with a real daemon and MPD."""

import signal

import pytest

from tests.harness.polling import wait_until

START, END = "jazz/amber-river.flac", "metal/lantern-winter.flac"


def start_journey(daemon, mpd, **arguments):
    result = daemon.call("journey", **{"start": START, "end": END, "length": 7, "play": True, **arguments})
    wait_until(lambda: daemon.state["mode"] == "journey")
    uris = [song["uri"] for song in result["songs"]]
    assert mpd.get_current_uri() == uris[0]
    return uris


def skip_songs(daemon, mpd, count=1):
    played = []
    for _ in range(count):
        daemon.call("next")
        played.append(mpd.get_current_uri())
    return played


def test_preview_plays_nothing_and_equals_the_played_journey(room):
    daemon, mpd, context = room
    preview = daemon.call("journey", start="amber river", end="lantern winter", length=7)
    assert mpd.get_queue_uris() == [] and daemon.state["mode"] == "off"
    assert (preview["context"], preview["goodness"], preview["minutes"]) == (context, None, 4.7)
    assert len(preview["curve"]["values"]) == 7 and all(0 <= value <= 1 for value in preview["curve"]["values"])
    assert start_journey(daemon, mpd) == [song["uri"] for song in preview["songs"]] == mpd.get_queue_uris()


def test_context_is_created_by_playing_and_not_by_a_preview(room):
    daemon, mpd, _ = room
    daemon.call("journey", start=START, end=END, context="new context")
    assert {"name": "new context"} not in daemon.call("context")["contexts"]
    start_journey(daemon, mpd, context="new context")
    assert {"name": "new context"} in daemon.call("context")["contexts"]


def test_via_songs_are_played_unchanged(room):
    daemon, mpd, _ = room
    via = ["metal/garnet-river.flac", "jazz/bridge-river.flac"]
    assert start_journey(daemon, mpd, length=None, via=via) == [START, *via, END] == mpd.get_queue_uris()


@pytest.mark.parametrize("play_mode", ["none", "random", "consume", "repeat"])
def test_journey_plays_in_order_and_radio_follows(room, play_mode):
    daemon, mpd, _ = room
    if play_mode != "none":
        mpd.call(play_mode, 1)
    uris = start_journey(daemon, mpd, length=5)
    assert skip_songs(daemon, mpd, 4) == uris[1:]
    assert daemon.call("status")["state"]["mode"] == "journey"
    mpd.seek_near_end()
    wait_until(lambda: daemon.state["mode"] == "radio")
    assert mpd.get_status()["state"] == "play" and mpd.get_current_uri() not in uris


def test_rejecting_the_current_song_replans_the_remainder(room):
    daemon, mpd, _ = room
    uris = start_journey(daemon, mpd)
    skip_songs(daemon, mpd, 2)
    daemon.call("reject")
    remainder = [mpd.get_current_uri(), *mpd.get_upcoming_uris()]
    assert len(remainder) == len(set(remainder)) == 4 and remainder[-1] == END and not set(remainder) & set(uris[:3])
    assert daemon.call("status")["state"]["mode"] == "journey"


def test_rejected_or_banned_upcoming_song_is_replaced(room):
    daemon, mpd, _ = room
    start_journey(daemon, mpd)
    for verb in ("reject", "ban"):
        excluded_uri = mpd.get_upcoming_uris()[2]
        daemon.call(verb, song=excluded_uri)
        assert mpd.get_current_uri() == START and len(mpd.get_upcoming_uris()) == 6
        assert mpd.get_upcoming_uris()[-1] == END and excluded_uri not in mpd.get_upcoming_uris()
    assert "banned" in daemon.call_expecting_error("journey", start=START, end=excluded_uri)["message"]
    daemon.call("ban", song=excluded_uri, lift=True)


def test_like_in_the_active_context_replans_all_but_the_next_song(room):
    daemon, mpd, _ = room
    via = ["jazz/bridge-river.flac", "metal/kestrel-river.flac", "jazz/cinder-river.flac", "metal/garnet-river.flac"]
    planned = start_journey(daemon, mpd, length=None, via=via)
    next_id = mpd.get_status()["nextsongid"]
    daemon.call("like", context="another context")
    assert mpd.get_queue_uris() == planned
    daemon.call("like")
    replanned = mpd.get_queue_uris()
    assert replanned != planned and (len(replanned), replanned[-1], mpd.get_status()["nextsongid"]) == (6, END, next_id)


@pytest.mark.parametrize("is_context_switched", [False, True])
def test_limits_and_a_context_switch_replan(room, is_context_switched):
    daemon, mpd, context = room
    assert any(uri.startswith("jazz/") for uri in start_journey(daemon, mpd)[1:])
    limited_context = f"{context} limited" if is_context_switched else context
    daemon.call("limit", genres=["Metal"], context=limited_context)
    daemon.call("context", name=limited_context)
    upcoming = mpd.get_upcoming_uris()
    assert len(upcoming) == 6 and upcoming[-1] == END and all(uri.startswith("metal/") for uri in upcoming)
    assert daemon.call("status")["state"]["mode"] == "journey"


def test_rejecting_the_end_song_switches_to_radio(room):
    daemon, mpd, _ = room
    start_journey(daemon, mpd)
    daemon.call("reject", song=END)
    assert daemon.call("status")["state"]["mode"] == "radio" and END not in mpd.get_queue_uris()


def test_start_defaults_to_the_current_song(room):
    daemon, mpd, _ = room
    daemon.call("start", song=START)
    song_id = mpd.get_status()["songid"]
    daemon.call("journey", end=END, minutes=4, play=True)
    assert (
        mpd.get_status()["songid"] == song_id
        and len(mpd.get_upcoming_uris()) == 5
        and mpd.get_upcoming_uris()[-1] == END
    )


def test_user_entry_plays_first_and_replacing_the_queue_ends_the_journey(room):
    daemon, mpd, _ = room
    uris = start_journey(daemon, mpd)
    user_uri = next(song["file"] for song in mpd.call("listall") if song.get("file", START) not in uris)
    mpd.call("add", user_uri)
    wait_until(lambda: mpd.get_upcoming_uris() == [user_uri, *uris[1:]])
    assert skip_songs(daemon, mpd, 2) == [user_uri, uris[1]]
    mpd.run_command_list([("clear",), ("add", user_uri), ("play",)])
    wait_until(lambda: daemon.state["mode"] == "off")
    assert mpd.get_queue_uris() == [user_uri]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ({"start": START, "end": START}, "bad_argument", "no song twice"),
        ({"start": START, "end": "qqqq zzzz"}, "unknown_song", "qqqq"),
        ({"start": START}, "bad_argument", "last song or a direction"),
        ({"start": START, "end": END, "via": [END]}, "bad_argument", "no song twice"),
        ({"start": START, "end": END, "via": ["gone.mp3"]}, "unknown_song", "gone.mp3"),
        ({"start": START, "via": []}, "bad_argument", "goes with `end`"),
        ({"end": END}, "nothing_playing", "nothing"),
        ({"start": START, "end": END, "length": 49}, "bad_argument", "only 48"),
        ({"start": START, "end": END, "length": 1}, "bad_argument", "length"),
        ({"start": START, "end": END, "minutes": 90}, "bad_argument", "could last 32"),
        ({"start": START, "end": END, "length": 5, "minutes": 3}, "bad_argument", "not both"),
    ],
)
def test_invalid_request(room, arguments, code, message):
    error = room.daemon.call_expecting_error("journey", **arguments, play=True)
    assert error["code"] == code and message in error["message"]
    assert room.mpd.get_queue_uris() == []


@pytest.mark.slow
def test_journey_and_ratings_survive_a_crash(mpd, create_daemon):
    daemon = create_daemon("--mpd", mpd.address).start()
    uris = start_journey(daemon, mpd)
    daemon.call("rate", mark=9)
    daemon.stop(signal.SIGKILL)
    mpd.run_command_list([("next",), ("next",)])
    daemon.start()
    assert daemon.call("status")["state"]["mode"] == "journey" and mpd.get_upcoming_uris() == uris[3:]
    assert daemon.call("journey", start=END, end=START)["goodness"] is not None
    daemon.call("reject")
    assert len(mpd.get_upcoming_uris()) == 3 and mpd.get_upcoming_uris()[-1] == END

    remainder = [mpd.get_current_uri(), *mpd.get_upcoming_uris()]
    mpd.stop(signal.SIGKILL)
    mpd.start()
    wait_until(lambda: [mpd.get_current_uri(), *mpd.get_upcoming_uris()] == remainder, "the journey to be restored")
    assert daemon.call("status")["state"]["mode"] == "journey"
