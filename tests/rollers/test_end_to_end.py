"""`pats rollers` against a real daemon: headless with evdev input, and under Xvfb with xdotool."""

import subprocess
import sys
import time
from copy import replace
from functools import partial

import pytest

from pats_protocol.connection_config import ConnectionConfig
from pats_remote.rollers.input.gestures import LONG_PRESS_S
from pats_remote.rollers.settings import Settings
from tests.harness.daemon import build_clean_environment
from tests.harness.polling import wait_until
from tests.rollers.process_harness import FakeTrackball, RollersProcess, Xvfb, get_results

NOTCH = Settings().notch
FIRST_URI = "jazz/amber-morning.flac"


@pytest.fixture
def state_directory(room, tmp_path):
    """The state directory of a paired remote."""
    ConnectionConfig.load(room.daemon.state_directory).save(tmp_path / "state")
    return tmp_path / "state"


@pytest.fixture
def start_rollers(state_directory, tmp_path):
    return partial(RollersProcess, tmp_path / "rollers", state_directory)


@pytest.fixture
def trackball(tmp_path):
    return FakeTrackball(tmp_path / "trackball").attach_device()


@pytest.fixture
def xvfb(tmp_path):
    with Xvfb(tmp_path / "xvfb") as server:
        yield server.start()


def move_focus(device, step_count):
    for _ in range(abs(step_count)):
        device.move_by(3 * NOTCH * (1 if step_count > 0 else -1), 20)


def scroll_by(device, notch_count):
    device.move_by(14, notch_count * NOTCH + 10)


def wait_for_recommendations(daemon, seed_uri):
    def get_latest_uris():
        playlists = [[song["uri"] for song in result["songs"]] for result in get_results(daemon, "songs")]
        return playlists and playlists[-1][0] == seed_uri and playlists[-1]

    return wait_until(get_latest_uris, f"the playlist of {seed_uri}")


def get_spoken_text(daemon):
    return " ".join(result["text"] for result in get_results(daemon, "spoken"))


def select_menu_item(device, index):
    device.set_button(True)
    time.sleep(2 * LONG_PRESS_S)
    device.set_button(False)
    if index:
        scroll_by(device, index)
    device.click_button(1)


def run_playlist_scenario(device, rollers, room):
    """Preview a song, add two of its recommendations to the playlist, then save and play the playlist."""
    daemon, mpd = room.daemon, room.mpd
    previous_playlists = mpd.call("listplaylists")
    wait_for_recommendations(daemon, FIRST_URI)
    move_focus(device, -1)
    scroll_by(device, len(get_results(daemon, "stations")[-1]["stations"]) + 2)  # past the stations and Jazz
    wait_for_recommendations(daemon, "metal/garnet-morning.flac")
    move_focus(device, 1)
    scroll_by(device, 2)
    uris = wait_for_recommendations(daemon, "metal/garnet-station.flac")

    device.click_button(1)
    wait_until(lambda: daemon.state["player"] == "play" and daemon.state["song"]["uri"] == uris[0], "the preview")
    move_focus(device, 1)
    device.click_button(2)
    wait_until(lambda: rollers.read_playlist_uris() == [uris[1]], "the first song to be added")
    scroll_by(device, 2)
    device.click_button(2)
    expected = [uris[1], uris[3]]
    wait_until(lambda: rollers.read_playlist_uris() == expected, "the second song to be added")
    assert daemon.state["song"]["uri"] == uris[0]

    move_focus(device, -3)
    select_menu_item(device, 1)
    (saved,) = wait_until(lambda: [item for item in mpd.call("listplaylists") if item not in previous_playlists])
    assert mpd.call("listplaylist", saved["playlist"]) == expected
    select_menu_item(device, 0)
    wait_until(
        lambda: (
            [mpd.get_current_uri(), *mpd.get_upcoming_uris()[:1]] == expected and mpd.get_status()["state"] == "play"
        )
    )
    assert room.read_implicit_feedback() == []  # leaving a previewed song is not a skip


@pytest.mark.slow
def test_narrated_browsing_pauses_playback_once(room, start_rollers, trackball):
    uri = room.daemon.call("start", song="metal/kestrel-river.flac")["song"]["uri"]
    playback_states = [True]

    def record_playback_until(condition):
        def poll_playback():
            status, current = room.mpd.run_command_list([("status",), ("currentsong",)])
            if (is_playing := status["state"] == "play" and current.get("file") == uri) != playback_states[-1]:
                playback_states.append(is_playing)
            return condition()

        wait_until(poll_playback)

    with start_rollers("--no-screen", "--device", trackball.path):
        wait_for_recommendations(room.daemon, FIRST_URI)
        for title in ("Amber River", "Amber Station", "Amber Winter"):
            scroll_by(trackball, 1)
            record_playback_until(lambda title=title: title in get_spoken_text(room.daemon))
        assert playback_states == [True, False]
        record_playback_until(lambda: playback_states[-1])
    assert room.read_implicit_feedback() == []


@pytest.mark.slow
def test_playlist_scenario_without_a_screen(room, start_rollers, trackball):
    with start_rollers("--no-screen", "--device", trackball.path) as rollers:
        run_playlist_scenario(trackball, rollers, room)
    for phrase in ("Garnet Station, by Anvil Chorus", "2 songs in your playlist", "Saved"):
        assert phrase in get_spoken_text(room.daemon)


@pytest.mark.slow
def test_playlist_scenario_in_full_screen(room, start_rollers, xvfb):
    with start_rollers(DISPLAY=xvfb.display) as rollers:
        run_playlist_scenario(xvfb, rollers, room)


@pytest.mark.slow
def test_keyboard_wheel_and_pointer_in_a_window(room, start_rollers, xvfb):
    uri = "jazz/amber-station.flac"
    with start_rollers("--window", "800x480", DISPLAY=xvfb.display) as rollers:
        wait_for_recommendations(room.daemon, FIRST_URI)
        xvfb.run_xdotool("mousemove", 470, 250, "click", 5, "key", "Down", "key", "Return")
        wait_until(lambda: (room.daemon.state["song"] or {}).get("uri") == uri, "the preview")
        xvfb.run_xdotool("mousemove", 650, 440, "click", 1)  # the Add button
        wait_until(lambda: rollers.read_playlist_uris() == [uri])
        xvfb.run_xdotool("click", 3)
        wait_until(lambda: ("rejected", uri) in room.daemon.get_events())


def test_trackball_scrolls_adds_and_plays(room, start_rollers, trackball):
    uri = "jazz/amber-river.flac"
    with start_rollers("--no-screen", "--device", trackball.path) as rollers:
        wait_for_recommendations(room.daemon, FIRST_URI)
        scroll_by(trackball, 1)
        trackball.click_button(3)  # a double press, then a single press
        wait_until(lambda: ("started", uri) in room.daemon.get_events())
        assert rollers.read_playlist_uris() == [uri]


@pytest.mark.slow
def test_pairing_and_device_errors_are_logged_and_recovered_from(room, tmp_path):
    trackball, state_directory = FakeTrackball(tmp_path / "trackball"), tmp_path / "state"
    config = ConnectionConfig.load(room.daemon.state_directory)
    with RollersProcess(tmp_path / "rollers", state_directory, "--no-screen", "--device", trackball.path) as rollers:
        rollers.wait_for_log_line("pats pair")
        replace(config, broker=replace(config.broker, password="revoked")).save(state_directory)
        rollers.wait_for_log_line("refused the login")
        config.save(state_directory)
        rollers.wait_for_log_line("no input device")
        assert "Plug it in" in rollers.read_local_speech()
        for expected_uri in ("jazz/amber-river.flac", "jazz/amber-station.flac"):
            trackball.attach_device()
            rollers.wait_for_log_line("ready")
            scroll_by(trackball, 1)
            wait_for_recommendations(room.daemon, expected_uri)
            trackball.detach_device()
            rollers.wait_for_log_line("no input device")


@pytest.mark.slow
def test_reconnects_after_a_server_restart(room, start_rollers, trackball):
    with start_rollers("--no-screen", "--device", trackball.path) as rollers:
        wait_for_recommendations(room.daemon, FIRST_URI)
        room.daemon.stop()
        rollers.wait_for_log_line("is patsd running?")
        scroll_by(trackball, 1)
        wait_until(lambda: "is patsd running?" in rollers.read_local_speech())
        room.daemon.start()
        rollers.wait_for_log_line("ready")
        scroll_by(trackball, 1)
        wait_for_recommendations(room.daemon, "jazz/amber-station.flac")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("notch = 0", "`notch` must be a number from 1 to 2000, not 0"),
        ("nocth = 3", "no setting 'nocth'"),
        ("[", "cannot read rollers.toml"),
        ("", "--no-screen"),
    ],
)
def test_invalid_settings_or_missing_display_exit_with_a_one_line_error(tmp_path, settings, message):
    (tmp_path / "rollers.toml").write_text(settings)
    env = build_clean_environment(tmp_path, SDL_VIDEODRIVER="offscreen", SDL_AUDIODRIVER="dummy")
    command = [sys.executable, "-m", "pats_remote", "--state", ".", "rollers", "--config", "rollers.toml"]
    process = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=60)
    (line,) = process.stderr.splitlines()
    assert process.returncode == 1
    assert message in line
