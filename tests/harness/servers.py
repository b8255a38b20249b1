"""External MPD and Mosquitto servers, as real processes on loopback."""

import os
import random
import signal
import socket
import subprocess
from contextlib import closing

from patsd.child_process import find_program
from patsd.player.address import MpdAddress
from patsd.player.connection import MpdClient
from tests.harness.polling import wait_until

_port_rng = random.SystemRandom()


def find_free_port():
    """Return a port below the ephemeral range, so that it stays free while its server restarts."""
    while True:
        port = _port_rng.randrange(10_000, 32_000)
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)):
                return port


def is_port_listening(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


class Server:
    process = None

    def __init__(self, directory):
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.port = find_free_port()

    def spawn_process(self, *command, env=None):
        with (self.directory / "log").open("a") as log:
            command = ["setpriv", "--pdeathsig", "TERM", *map(str, command)]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=env)

    @property
    def log(self):
        return (self.directory / "log").read_text()

    def stop(self, signal_number=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal_number)
            self.process.wait(30)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()


class MpdServer(Server):
    """`call` uses a client connection of its own. MPD_PROGRAM selects another MPD executable."""

    OUTPUT = 'audio_output {\ntype "null"\nname "null"\nmixer_type "software"\n}'

    def __init__(self, directory, music, extra="", output=OUTPUT, password=None):
        super().__init__(directory)
        (directory / "playlists").mkdir(exist_ok=True)
        (directory / "mpd.conf").write_text(
            f'music_directory "{music}"\ndb_file "{directory}/db"\nplaylist_directory "{directory}/playlists"\n'
            f'sticker_file "{directory}/stickers"\nbind_to_address "127.0.0.1"\nport "{self.port}"\n'
            f'zeroconf_enabled "no"\n{extra}\n{output}\n'
        )
        self.address = f"127.0.0.1:{self.port}"
        self._client = MpdClient(MpdAddress("127.0.0.1", self.port, password), timeout_s=60)
        self.call = self._client.call
        self.run_command_list = self._client.run_command_list
        self.try_commands = self._client.try_commands

    def start(self):
        program = os.environ.get("MPD_PROGRAM") or find_program("mpd")
        self.spawn_process(program, "--no-daemon", "--stderr", self.directory / "mpd.conf")
        wait_until(lambda: is_port_listening(self.port), "MPD")
        wait_until(lambda: "updating_db" not in self.get_status())
        return self

    def stop(self, signal_number=signal.SIGTERM):
        with closing(self._client):
            super().stop(signal_number)

    def get_status(self):
        return self.call("status")

    def get_queue_uris(self):
        return [entry["file"] for entry in self.call("playlistinfo")]

    def get_current_uri(self):
        return self.call("currentsong").get("file")

    def get_upcoming_uris(self):
        status, entries = self.run_command_list([("status",), ("playlistinfo",)])
        return [entry["file"] for entry in entries[int(status.get("song", -1)) + 1 :]]

    def update_database(self):
        self.call("update")
        wait_until(lambda: "updating_db" not in self.get_status())

    def wait_until_elapsed(self, seconds):
        """Wait until the playback position is at least `seconds`."""
        wait_until(lambda: float(self.get_status().get("elapsed", 0)) >= seconds, "the song to play")

    def seek_near_end(self):
        self.call("seekcur", float(self.get_status()["duration"]) - 0.7)


class Mosquitto(Server):
    def __init__(self, directory, extra="allow_anonymous true"):
        super().__init__(directory)
        user = "user root" if os.geteuid() == 0 else ""
        (directory / "mosquitto.conf").write_text(
            f"listener {self.port} 127.0.0.1\nset_tcp_nodelay true\n{user}\n{extra}\n"
        )
        self.url = f"mqtt://127.0.0.1:{self.port}"

    def start(self):
        self.spawn_process(find_program("mosquitto"), "-c", self.directory / "mosquitto.conf")
        wait_until(lambda: is_port_listening(self.port), "Mosquitto")
        return self
