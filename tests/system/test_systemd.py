"""The systemd units, checked with systemd-analyze, and the daemon's readiness and watchdog notifications."""

import asyncio
import configparser
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from patsd.service.systemd import report_to_systemd
from tests.harness.polling import wait_until
from tests.harness.servers import find_free_port
from tests.system.namespaces import run_command, run_in_namespaces

ROOT = Path(__file__).parents[2]
UNITS = sorted((ROOT / "systemd").glob("*.service"))
SEED = "jazz/amber-river.flac"

needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")


def run_systemd_analyze(*arguments):
    result = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    return result.stdout


@needs_systemd
def test_every_unit_is_valid(tmp_path):
    for unit in UNITS:  # the programs must exist, and need not be installed here
        (tmp_path / unit.name).write_text(re.sub(r"(?m)^ExecStart=/\S+", "ExecStart=/bin/true", unit.read_text()))
    assert len(UNITS) == 4
    assert run_systemd_analyze("verify", "--recursive-errors=no", *tmp_path.iterdir()) == ""


@needs_systemd
def test_exposure_score_is_at_most_2_5():
    assert "Overall exposure" in run_systemd_analyze(
        "security", "--offline=true", "--threshold=25", ROOT / "systemd/patsd.service"
    )


@pytest.fixture
def notify_socket():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notifications:
        notifications.bind("")  # autobinds to an unused abstract address
        notifications.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        notifications.settimeout(120)
        yield notifications


def get_socket_address(notify_socket):
    return "@" + notify_socket.getsockname()[1:].decode()


def receive_notification(notify_socket):
    """Return the message and the sender's process id."""
    message, ((_, _, credentials),), _, _ = notify_socket.recvmsg(100, 100)
    return message.decode(), int.from_bytes(credentials[:4], sys.byteorder)


def drain_notifications(notify_socket):
    messages = []
    notify_socket.setblocking(False)
    with suppress(BlockingIOError):
        while True:
            messages.append(receive_notification(notify_socket)[0])
    return messages


def test_readiness_and_watchdog_are_reported_while_mpd_is_unavailable(create_daemon, notify_socket):
    environment = {"NOTIFY_SOCKET": get_socket_address(notify_socket), "WATCHDOG_USEC": "2000000"}
    daemon = create_daemon("--mpd", f"127.0.0.1:{find_free_port()}", env=environment).start_without_waiting()
    pid = daemon.process.pid  # the private broker must not send notifications
    assert [receive_notification(notify_socket) for _ in range(4)] == [("READY=1", pid), *[("WATCHDOG=1", pid)] * 3]
    daemon.stop(signal.SIGTERM)
    assert daemon.process.returncode == 0


@pytest.mark.parametrize(("watched_pid", "expected_pings"), [(os.getpid, ["WATCHDOG=1"]), (os.getppid, [])])
def test_blocked_event_loop_sends_no_watchdog_pings(notify_socket, monkeypatch, watched_pid, expected_pings):
    monkeypatch.setenv("NOTIFY_SOCKET", get_socket_address(notify_socket))
    monkeypatch.setenv("WATCHDOG_USEC", "4000")
    monkeypatch.setenv("WATCHDOG_PID", str(watched_pid()))

    async def block_event_loop():
        report_task = asyncio.create_task(report_to_systemd())
        await asyncio.sleep(0)
        run_command("sleep", 0.1)
        report_task.cancel()
        return drain_notifications(notify_socket)

    assert asyncio.run(block_event_loop()) == ["READY=1", *expected_pings]


@pytest.mark.slow
@pytest.mark.timeout(900)
@run_in_namespaces()
def test_unprivileged_read_only_daemon_compiles_kernels_only_once(create_daemon, music, tmp_path):
    for directory in {ROOT, Path(sys.prefix), Path(sys.base_prefix), music}:
        run_command("mount", "--bind", "-o", "ro", directory, directory)
    unit = configparser.ConfigParser(strict=False)
    unit.read(ROOT / "systemd/patsd.service")
    cache = tmp_path / "cache"
    variables = unit["Service"]["Environment"].replace("/var/cache/patsd", str(cache)).split()
    daemon = create_daemon("--music", music, "--sound-device", "null", env={"HOME": "/nonexistent"})

    def run_daemon():
        unprivileged = ("unshare", "--map-user=999", "--map-group=999", "env", *variables)
        daemon.spawn_process(*unprivileged, sys.executable, "-m", "patsd", *daemon.options, env=daemon.env)
        daemon.wait_until_online()
        assert re.search(r"CapEff:\s+0+\n", Path(f"/proc/{daemon.process.pid}/status").read_text())
        wait_until(lambda: daemon.state["library"]["analysed"] == 48, "the analysis", 600)
        daemon.call("start", song=SEED)
        daemon.call("reject")
        daemon.call("say", text="Hello.", wait=True)
        daemon.stop()
        return {path: path.stat().st_mtime_ns for path in cache.rglob("*.nbc")}

    cache_mtimes = run_daemon()
    assert cache_mtimes
    assert run_daemon().items() >= cache_mtimes.items()
