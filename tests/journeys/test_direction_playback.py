"""Winding down and up with a real daemon and MPD, on imported energy and loudness."""

import signal

import msgspec
import numpy as np
import pytest

from patsd.jukebox.session_recovery import Session
from tests.harness.polling import wait_until
from tests.journeys.test_playback import skip_songs


def import_levels(daemon, mpd):
    """Return the URIs by ascending energy. Loudness ascends too, but for the second song, which is the loudest."""
    uris = sorted(song["file"] for song in mpd.call("listall") if "file" in song)
    uris = [uris[index] for index in np.random.default_rng(0).permutation(len(uris))]
    rows = [f"{uri},{0.02 * rank:.2f},{-3 if rank == 1 else rank / 2 - 30}" for rank, uri in enumerate(uris)]
    daemon.call("import", csv="\n".join(["uri,energy,loudness", *rows]))
    return uris


@pytest.fixture(scope="module")
def uris(shared_servers):
    return import_levels(*shared_servers)


def play_journey(daemon, **arguments):
    return [song["uri"] for song in daemon.call("journey", **arguments, play=True)["songs"]]


def get_queue_ranks(mpd, uris):
    return [uris.index(uri) for uri in (mpd.get_current_uri(), *mpd.get_upcoming_uris())]


def assert_radio_is_calm(daemon, mpd, uris):
    assert {*skip_songs(daemon, mpd, 12), *mpd.get_upcoming_uris()} <= {uris[0], *uris[2:7]}
    assert daemon.call("status")["state"]["mode"] == "radio"


@pytest.mark.parametrize("is_previewed", [False, True])
def test_radio_stays_calm_until_another_start(room, uris, is_previewed):
    daemon, mpd, _ = room
    arguments = {"start": uris[30], "direction": "down", "length": 4}
    if is_previewed:
        _, *via, end = (song["uri"] for song in daemon.call("journey", **arguments)["songs"])
        arguments |= {"via": via, "end": end, "length": None}
    assert skip_songs(daemon, mpd, len(play_journey(daemon, **arguments)) - 1)[-1] in uris[:4]
    daemon.call("like", song=uris[-1])
    assert_radio_is_calm(daemon, mpd, uris)
    daemon.call("start", song=uris[-1])
    assert max(map(uris.index, skip_songs(daemon, mpd, 5))) > 12


def test_wind_down_from_the_calmest_song_continues_as_calm_radio(room, uris):
    daemon, mpd, _ = room
    daemon.call("rate", mark=8, songs=uris[20:25])
    result = daemon.call("journey", start=uris[0], direction="down", play=True)
    assert [song["uri"] for song in result["songs"]] == uris[:1] and "already the calmest" in result["text"]
    assert_radio_is_calm(daemon, mpd, uris)


@pytest.mark.parametrize("is_stopped", [False, True])
def test_wind_up_starts_from_silence(room, uris, is_stopped):
    daemon, mpd, _ = room
    if is_stopped:
        daemon.call("start", song=uris[-1])
        daemon.call("stop")
    planned = play_journey(daemon, direction="up", length=6)
    ranks = get_queue_ranks(mpd, uris)
    assert mpd.get_status()["state"] == "play" and mpd.get_queue_uris()[-6:] == planned
    assert ranks == sorted(ranks) and len(ranks) == 6 and ranks[0] <= 4 and ranks[-1] >= 43


def test_replanned_wind_down_falls_and_replaces_a_rejected_end(room, uris):
    daemon, mpd, _ = room
    planned = play_journey(daemon, start=uris[40], direction="down", length=7)
    skip_songs(daemon, mpd)
    daemon.call("like", song=uris[-1])
    for excluded_uri in (planned[3], planned[-1]):
        daemon.call("reject", song=excluded_uri)
        ranks = get_queue_ranks(mpd, uris)
        assert ranks == sorted(ranks, reverse=True) and len(ranks) == 6 and uris.index(excluded_uri) not in ranks
    assert daemon.call("status")["state"]["mode"] == "journey"


@pytest.mark.slow
def test_radio_stays_calm_after_a_crash(mpd, create_daemon):
    daemon = create_daemon("--mpd", mpd.address).start()
    uris = import_levels(daemon, mpd)
    play_journey(daemon, start=uris[30], direction="down", length=3)
    skip_songs(daemon, mpd, 3)
    wait_until(lambda: daemon.state["mode"] == "radio")
    daemon.call("rate", mark=8)  # its durable write follows that of the session
    daemon.stop(signal.SIGKILL)
    assert_radio_is_calm(daemon.start(), mpd, uris)


def test_session_of_the_released_format_loads():
    stored = """{"mode": "journey", "seeds": ["c"], "theme": "", "route": ["c"], "recent": ["a", "b"],
        "journey": {"uris": ["a", "b", "c"], "context": "default", "timed": false}, "entries": {"7": "c"},
        "current": "b", "playing": true, "boot": "1", "at_s": 1.0, "elapsed_s": 2.0, "unattended_s": 3.0}"""
    session = msgspec.json.decode(stored, type=Session)
    assert (session.ceiling, session.journey.direction, session.journey.get_rated_uris()) == (None, None, [*"abc"])
