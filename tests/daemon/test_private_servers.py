"""The MPD and the Mosquitto that the daemon runs as child processes."""

import os
import re
import signal
import socket
import stat
import subprocess

import pytest

from patsd.player.address import MpdAddress
from patsd.player.connection import MpdClient, MpdCommandError, MpdUnavailableError
from tests.harness.daemon import is_process_running
from tests.harness.fixtures import Room
from tests.harness.polling import wait_until
from tests.harness.servers import find_free_port

SEED = "jazz/amber-river.flac"


def get_mpd_status(daemon):
    """Query MPD at the MPD_HOST that the daemon logged. Return {} if it is unavailable."""
    mpd = MpdClient(MpdAddress(re.findall(r"MPD_HOST=(\S+)", daemon.log)[-1]))
    try:
        return mpd.call("status") | mpd.call("currentsong") | {"replay_gain": mpd.call("replay_gain_status")}
    except MpdUnavailableError:
        return {}
    finally:
        mpd.close()


def test_starting_worker_does_not_outlive_the_daemon(create_daemon, music):
    daemon = create_daemon("--music", music, "--sound-device", "null").start(wait_for_library=False)
    worker_pid = wait_until(
        lambda: next((pid for name, pid in daemon.get_child_pids().items() if "python" in name), None)
    )
    os.kill(worker_pid, signal.SIGSTOP)  # simulates CPU starvation
    daemon.stop()
    assert not is_process_running(worker_pid)


@pytest.mark.slow
def test_servers_require_authentication_restart_and_exit_with_the_daemon(create_daemon, music):
    mpd_port = find_free_port()
    options = ("--music", music, "--sound-device", "null", "--mpd-port", mpd_port)
    daemon = create_daemon(*options, env={"PATSD_MPD_PASSWORD": 'se"cret'}).start()
    wait_until(lambda: daemon.state["library"]["songs"] == 48)
    assert (get_mpd_status(daemon)["volume"], get_mpd_status(daemon)["replay_gain"]) == ("50", "track")
    assert stat.S_IMODE((daemon.state_directory / "access.json").stat().st_mode) == 0o600
    for login in ([], ["-u", "owner", "-P", "guess"]):
        publish_command = [
            "mosquitto_pub",
            "-h",
            "127.0.0.1",
            "-p",
            str(daemon.port),
            "-t",
            "pats/test/cmd/start",
            "-n",
        ]
        assert "not authorised" in subprocess.run([*publish_command, *login], capture_output=True, text=True).stderr
    with pytest.raises(MpdCommandError, match="permission"):
        MpdClient(MpdAddress("127.0.0.1", mpd_port)).call("status")
    assert MpdClient(MpdAddress("127.0.0.1", mpd_port, 'se"cret')).call("status")["state"] == "stop"

    daemon.call("start", song="jazz/delta-river.flac")
    daemon.call("next")
    daemon.call("start", song=SEED)
    assert Room(daemon, None, "default").read_implicit_feedback() == []  # the null output is inaudible
    for name in ("mpd", "mosquitto"):
        previous_pid = daemon.get_child_pids()[name]
        os.kill(previous_pid, signal.SIGKILL)
        wait_until(lambda: daemon.get_child_pids().get(name, previous_pid) != previous_pid)  # noqa: B023
        wait_until(lambda: (get_mpd_status(daemon).get("state"), get_mpd_status(daemon).get("file")) == ("play", SEED))
    wait_until(lambda: daemon.observer.latest_payloads.get("availability") == "online")
    daemon.call("volume", value=33)

    child_pids = daemon.get_child_pids().values()
    daemon.stop(signal.SIGKILL)
    wait_until(lambda: not any(map(is_process_running, child_pids)), "the children to exit")
    daemon.start()
    wait_until(lambda: daemon.state["player"] == "play")
    assert (daemon.state["song"]["uri"], daemon.state["mode"], daemon.state["volume"]) == (SEED, "radio", 33)

    daemon.call("pause")
    child_pids = daemon.get_child_pids().values()
    daemon.stop()
    assert not any(map(is_process_running, child_pids))
    assert daemon.start().state["player"] == "pause"


def test_daemon_waits_for_missing_sound_device(create_daemon, music):
    daemon = create_daemon("--music", music, "--sound-device", "NoSuchDac").start(wait_for_library=False)
    assert "waiting for the sound device 'NoSuchDac'" in daemon.call_expecting_error("start")["message"]
    assert (daemon.state["mpd"], "mpd" in daemon.get_child_pids()) == (False, False)

    second_daemon = create_daemon(
        "--music", music, "--state", daemon.state_directory, name="second"
    ).start_without_waiting()
    assert second_daemon.process.wait(60) == 1
    assert "already using the state directory" in second_daemon.log


def test_port_in_use_is_reported(create_daemon, music):
    daemon = create_daemon("--music", music)
    with socket.create_server(("127.0.0.1", daemon.port)):
        assert daemon.start_without_waiting().process.wait(60) == 1
    assert (
        daemon.log
        == f"patsd: cannot listen on 127.0.0.1 port {daemon.port} (address already in use); see --broker-port\n"
    )
