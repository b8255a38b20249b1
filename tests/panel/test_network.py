"""Zeroconf discovery and pairing between two isolated network namespaces, connected by a veth pair."""

import json
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

from tests.harness.daemon import build_clean_environment
from tests.harness.polling import wait_until
from tests.harness.servers import Server

pytestmark = pytest.mark.slow

SERVICE_BROWSER_SCRIPT = """
import signal, zeroconf
zeroconf.ServiceBrowser(zeroconf.Zeroconf(), "_pats._tcp.local.", [lambda state_change, **_: print(state_change)])
signal.pause()
"""


class NamespaceHost:
    def __init__(self, pid, home):
        self.pid, self.env = pid, build_clean_environment(home)
        self.nsenter = ["nsenter", "--target", str(pid), "--user", "--net", "--preserve-credentials"]

    def run_command(self, *command, check=True):
        result = subprocess.run([*self.nsenter, *command], capture_output=True, text=True, env=self.env, timeout=120)
        assert not (check and result.returncode), result.stderr
        return result

    def run_ip(self, arguments):
        self.run_command("ip", *arguments.split())

    def run_pats(self, *arguments):
        return json.loads(self.run_command(sys.executable, "-m", "pats_remote", "--json", *arguments).stdout)

    def get_pats_error(self, *arguments):
        result = self.run_command(sys.executable, "-m", "pats_remote", *arguments, check=False)
        return result.stderr if result.returncode else ""


@contextmanager
def create_host(home, *unshare):
    """The namespace exists until the `cat` process in it exits."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*unshare, "--net", "sh", "-c", "echo ready; exec cat"], **pipes) as process:
        if not process.stdout.readline():
            pytest.skip(f"network namespaces cannot be created here: {process.stderr.read().decode().strip()}")
        yield NamespaceHost(process.pid, home)


@pytest.fixture
def hosts(tmp_path):
    with ExitStack() as stack:
        server = stack.enter_context(create_host(tmp_path / "server", "unshare", "--map-root-user"))
        remote = stack.enter_context(create_host(tmp_path / "remote", *server.nsenter, "unshare"))
        result = server.run_command(
            *f"ip link add eth0 type veth peer name eth0 netns {remote.pid}".split(), check=False
        )
        if result.returncode:
            pytest.skip(f"a veth pair cannot be created here: {result.stderr.strip()}")
        for host_number, host in enumerate((server, remote), 1):
            for arguments in ("link set lo up", f"address add 10.9.0.{host_number}/24 dev eth0", "link set eth0 up"):
                host.run_ip(arguments)
        yield server, remote


def test_unconfigured_remote_discovers_pairs_and_survives_an_address_change(hosts, music, tmp_path):
    server, remote = hosts
    with Server(tmp_path / "patsd") as daemon, Server(tmp_path / "watcher") as watcher:
        options = ["--music", music, "--room", "lounge", "--sound-device", "null", "--speech", "off"]
        daemon.spawn_process(*server.nsenter, sys.executable, "-m", "patsd", *options, env=server.env)
        (room,) = wait_until(lambda: remote.run_pats("rooms")["rooms"], "the room", 120)
        assert room == {"room": "lounge", "broker": "mqtt://10.9.0.1:8781", "panel": "http://10.9.0.1:8780/"}

        assert "not paired" in remote.get_pats_error("start")
        assert "refused the login" in remote.get_pats_error("--broker", room["broker"], "status")
        code = server.run_pats("invite", "--quiet")["code"]
        assert "not the code" in remote.get_pats_error("pair", f"{(int(code) + 1) % 10**6:06}")
        assert server.run_pats("status")["state"]["player"] == "stop"

        assert remote.run_pats("pair", code)["room"] == "lounge"
        assert remote.run_pats("start", "amber river")["song"]["title"] == "Amber River"
        assert server.run_pats("status")["state"]["player"] == "play"

        server.run_ip("address del 10.9.0.1/24 dev eth0")
        server.run_ip("address add 10.9.0.7/24 dev eth0")
        wait_until(lambda: not remote.get_pats_error("pause"), "the remote to find the new address", 120)
        assert server.run_pats("status")["state"]["player"] == "pause"

        watcher.spawn_process(*remote.nsenter, sys.executable, "-uc", SERVICE_BROWSER_SCRIPT)
        wait_until(lambda: "Added" in watcher.log, "the service registration")
        daemon.stop()
        wait_until(lambda: "Removed" in watcher.log, "the service removal")
        assert "Traceback" not in daemon.log
