"""A real patsd process, and an MQTT client that uses only its public topics."""

import itertools
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

from pats_protocol.connection_config import ConnectionConfig
from pats_protocol.topics import Topics
from tests.harness.polling import wait_until
from tests.harness.servers import Server, find_free_port


def build_clean_environment(home, **extra):
    """Without the developer's own settings, MPD, sound server and models. It speaks with eSpeak NG, offline."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("PATSD_", "MPD_", "XDG_"))}
    kept |= {"HF_HUB_OFFLINE": "1", "PATSD_MODEL_DIRECTORY": str(home / "models"), "PATSD_SPEECH_VOICE": "en-us"}
    kept |= {"PATSD_EMBEDDING": "off"}
    return {**kept, "XDG_CONFIG_HOME": str(home / "config"), "XDG_STATE_HOME": str(home / "xdg"), **extra}


class MqttObserver:
    """Records every message of a room, by its topic relative to the room's prefix."""

    def __init__(self, config):
        self.topics = Topics(config.room)
        self.received_messages = []
        self.latest_payloads = {}
        self._ids = itertools.count()
        self.mqtt = config.broker.create_client()
        self.mqtt.on_connect = lambda *_: self.mqtt.subscribe(self.topics.prefix + "#", qos=1)
        self.mqtt.on_disconnect = lambda *_: self.latest_payloads.clear()
        self.mqtt.on_message = self._record_message
        self.mqtt.connect_async(config.broker.host, config.broker.port)
        self.mqtt.loop_start()

    def _record_message(self, mqtt, userdata, message):
        topic = message.topic.removeprefix(self.topics.prefix)
        if not topic.startswith("cmd/"):
            try:
                payload = json.loads(message.payload)
            except ValueError:
                payload = message.payload.decode(errors="replace")
            self.latest_payloads[topic] = payload
            self.received_messages.append((topic, payload))

    def get_payloads(self, topic, since=0):
        return [payload for name, payload in self.received_messages[since:] if name == topic]

    def send_payload(self, verb, payload=b"", topic="reply", **options):
        """Publish `payload` as a command, and return the next message on `topic`."""
        since = len(self.received_messages)
        payload = json.dumps(payload) if isinstance(payload, dict) else payload
        self.mqtt.publish(self.topics.get_command_topic(verb), payload, qos=1, **options)
        return wait_until(lambda: self.get_payloads(topic, since), f"the reply to {verb}", 120)[0]

    def request_reply(self, verb, /, **arguments):
        client = f"test-{id(self)}-{next(self._ids)}"
        return self.send_payload(verb, {**arguments, "client": client}, f"reply/{client}")

    def close(self):
        self.mqtt.disconnect()


class Daemon(Server):
    """Uses a private broker and disables speech, unless `options` contains `--broker` or `--speech`."""

    observer = None

    def __init__(self, directory, *options, env=None):
        super().__init__(directory)
        self.state_directory = directory / "state"
        self.panel_port = find_free_port()
        self.env = build_clean_environment(directory, **(env or {}))
        self.options = [
            *("--state", self.state_directory, "--listen", "127.0.0.1", "--room", "test", "--speech", "off"),
            *("--broker-port", self.port, "--panel-port", self.panel_port, *options),
        ]

    def start_without_waiting(self):
        self.spawn_process(sys.executable, "-m", "patsd", *self.options, env=self.env)
        return self

    def start(self, wait_for_library=True):
        return self.start_without_waiting().wait_until_online(wait_for_library)

    def wait_until_online(self, wait_for_library=True):
        """With `wait_for_library`, also wait until the library has songs."""
        self.observer = MqttObserver(
            wait_until(
                lambda: self._assert_running() and ConnectionConfig.load(self.state_directory), "the connection file"
            )
        )
        wait_until(
            lambda: self._assert_running() and self.observer.latest_payloads.get("availability") == "online",
            "patsd",
            120,
        )
        if wait_for_library:
            wait_until(lambda: self._assert_running() and self.state["library"]["songs"], "the library", 180)
        return self

    def _assert_running(self):
        assert self.process.poll() is None, self.log
        return True

    def stop(self, signal_number=signal.SIGTERM):
        super().stop(signal_number)
        if self.observer:
            self.observer.close()
            self.observer = None

    def __exit__(self, *exception):
        self.stop()
        print(self.log, file=sys.stderr)
        assert "Traceback" not in self.log

    def call(self, verb, /, **arguments):
        reply = self.observer.request_reply(verb, **arguments)
        assert reply["ok"], reply
        return reply["result"]

    def call_expecting_error(self, verb, /, **arguments):
        reply = self.observer.request_reply(verb, **arguments)
        assert not reply["ok"], reply
        return reply["error"]

    def run_pats(self, *arguments):
        command = [sys.executable, "-m", "pats_remote", "--state", self.state_directory, *arguments]
        return subprocess.run(command, capture_output=True, text=True, env=self.env, timeout=120)

    @property
    def state(self):
        return wait_until(lambda: self.observer.latest_payloads.get("state"), "a state")

    def get_events(self):
        """Return (event type, uri) pairs in order of arrival."""
        return [
            (event["event_type"], event["song"] and event["song"]["uri"])
            for event in self.observer.get_payloads("event")
        ]

    def get_child_pids(self):
        """Return the process ID of each running child, by process name."""
        pids = {}
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.NoSuchProcess):
                if child.status() != psutil.STATUS_ZOMBIE:
                    pids[child.name()] = child.pid
        return pids


def is_process_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
