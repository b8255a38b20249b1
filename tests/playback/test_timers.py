"""The sleep timer and alarms, against a real MPD."""

import signal
import time
from glob import glob

import pytest

from tests.harness.polling import wait_until
from tests.journeys.test_direction_playback import get_queue_ranks, import_levels

SEED, LAST_TRACK = "jazz/amber-river.flac", "jazz/amber-winter.flac"


def get_volume(mpd):
    return int(mpd.get_status()["volume"])


def wait_until_asleep(daemon, mpd):
    wait_until(lambda: mpd.get_status()["state"] == "pause" and daemon.call("sleep")["sleep"] is None)


@pytest.mark.parametrize(("after", "is_waiting_for_next"), [("song", False), ("album", True)])
def test_sleep_pauses_at_the_start_of_the_following_song(room, after, is_waiting_for_next):
    daemon, mpd, _ = room
    daemon.call("start", album="amber", song="station")
    assert daemon.call("sleep", after=after)["sleep"] == {"at": None, "after": after}
    if is_waiting_for_next:
        state = daemon.call("next")["state"]
        assert (state["song"]["uri"], state["player"], state["sleep"]["after"]) == (LAST_TRACK, "play", "album")
    expected_uri = mpd.get_upcoming_uris()[0]
    daemon.call("seek", value=38)
    wait_until_asleep(daemon, mpd)
    assert (mpd.get_current_uri(), get_volume(mpd)) == (expected_uri, 50)
    assert float(mpd.get_status()["elapsed"]) < 0.5


def test_volume_change_during_the_fade_cancels_the_timer(room):
    daemon, mpd, _ = room
    daemon.call("start", song=SEED)
    daemon.call("sleep", after="song")
    daemon.call("seek", value=32)
    wait_until(lambda: get_volume(mpd) < 50)
    daemon.call("volume", value=70)
    wait_until(lambda: daemon.call("sleep")["sleep"] is None)
    assert (mpd.get_status()["state"], get_volume(mpd)) == ("play", 70)


def test_timer_is_shown_cancelled_and_validated(room):
    assert room.daemon.call("sleep", minutes=30)["text"] == "The music stops in 30:00."
    assert room.daemon.call("status")["state"]["sleep"]["at"] == pytest.approx(time.time() + 1800, abs=60)
    assert room.daemon.call("sleep", minutes=0)["sleep"] is None
    assert room.daemon.call_expecting_error("sleep", after="song")["code"] == "nothing_playing"
    assert "time of day" in room.daemon.call_expecting_error("alarm", time="25:00")["message"]


@pytest.mark.slow
def test_timer_alarm_and_volume_survive_a_kill_during_the_fade(create_daemon, mpd):
    daemon = create_daemon("--mpd", mpd.address).start()
    daemon.call("start", song=SEED)
    daemon.call("volume", value=60)
    clock_time = time.strftime("%H:%M", time.localtime(time.time() + 7200))
    alarms = daemon.call("alarm", time=clock_time, days=["weekdays"], context="morning")["alarms"]
    daemon.call("sleep", minutes=0.1)
    wait_until(lambda: get_volume(mpd) < 55)
    daemon.stop(signal.SIGKILL)
    wait_until_asleep(daemon.start(), mpd)
    assert get_volume(mpd) == 60
    assert (daemon.call("alarm")["alarms"], daemon.state["alarm"]["time"]) == (alarms, clock_time)
    assert daemon.call("alarm", time=clock_time, delete=True)["alarms"] == []


@pytest.fixture
def daemon_with_clock(create_daemon, mpd, tmp_path):
    """A daemon under faketime at 05:00 on a Monday, and a function that sets its wall clock."""

    def set_clock(text):
        (tmp_path / "next").write_text(f"@{text}")
        (tmp_path / "next").replace(tmp_path / "clock")

    set_clock("2027-03-01 05:00:00")
    environment = {
        "LD_PRELOAD": glob("/usr/lib/*/faketime/libfaketimeMT.so.1")[0],  # noqa: PTH207
        "FAKETIME_TIMESTAMP_FILE": str(tmp_path / "clock"),
        **dict.fromkeys(("FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"), "1"),
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
    }
    return create_daemon("--mpd", mpd.address, env=environment).start(), set_clock


@pytest.mark.slow
def test_alarm_winds_up_in_its_context(daemon_with_clock, mpd):
    daemon, set_clock = daemon_with_clock
    uris = import_levels(daemon, mpd)
    daemon.call("alarm", time="6:30", context="morning", rise=1, wind_up=5)
    set_clock("2027-03-01 06:30:00")
    wait_until(lambda: (daemon.state["mode"], daemon.state["player"]) == ("journey", "play"))
    ranks = get_queue_ranks(mpd, uris)
    assert ranks == sorted(ranks) and ranks[0] <= 4 and ranks[-1] >= 43
    wait_until(lambda: daemon.state["context"] == "morning" and daemon.state["alarm"] is None)


@pytest.mark.slow
def test_alarm_rings_on_time_with_rising_volume_but_not_after_a_clock_jump(daemon_with_clock, mpd):
    daemon, set_clock = daemon_with_clock
    daemon.call("like", song=SEED, context="morning")
    daemon.call("alarm", time="6.30am", days=["mon", "wed"], context="morning", volume=40, rise=3)
    monday_at = daemon.call("status")["state"]["alarm"]["at"]

    set_clock("2027-03-01 06:35:00")
    wait_until(lambda: daemon.state["alarm"]["at"] == monday_at + 2 * 86400)
    assert mpd.get_status()["state"] == "stop"

    set_clock("2027-03-03 06:30:00")
    status = wait_until(lambda: (status := mpd.get_status())["state"] == "play" and status)
    assert int(status["volume"]) < 40
    wait_until(lambda: get_volume(mpd) == 40 and daemon.state["alarm"]["at"] == monday_at + 7 * 86400)
    assert (daemon.state["context"], mpd.get_current_uri()) == ("morning", SEED)
