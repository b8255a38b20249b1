"""One running daemon, on a broker with a password and TLS: discovery, the manual's commands, and the doctor."""

import json
import shlex
import subprocess
import sys
from queue import Queue

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pats_protocol.connection_config import ConnectionConfig
from patsd.control.home_assistant.discovery import build_device_id, build_discovery_message
from tests.harness.daemon import Daemon
from tests.harness.polling import wait_until
from tests.harness.servers import MpdServer
from tests.system.brokers import PASSWORD, USER, TlsBroker
from tests.system.home_assistant import read_code_blocks

DISCOVERY_TOPIC = "homeassistant/device/patsd_lounge/config"
SEED = "jazz/amber-river.flac"


@pytest.fixture(scope="module")
def lounge(music, tmp_path_factory):
    directory = tmp_path_factory.mktemp("lounge")
    with (
        TlsBroker(directory / "broker") as broker,
        MpdServer(directory / "mpd", music) as mpd,
        Daemon(
            directory / "patsd", "--room", "lounge", "--mpd", mpd.start().address, *broker.start().options
        ) as daemon,
    ):
        yield daemon.start(), mpd, broker


@pytest.fixture
def discovery_client(lounge):
    """Yield a client that stands in for Home Assistant, and a function that receives its next discovery message."""
    broker, messages = ConnectionConfig.load(lounge[0].state_directory).broker, Queue()
    mqtt = broker.create_client()
    mqtt.on_connect = lambda *_: mqtt.subscribe(DISCOVERY_TOPIC)
    mqtt.on_message = lambda mqtt, userdata, message: messages.put(message)
    mqtt.connect(broker.host, broker.port)
    mqtt.loop_start()
    yield mqtt, lambda: messages.get(timeout=60)
    mqtt.disconnect()


def test_discovery_is_retained_updated_and_republished_on_a_birth_message(lounge, discovery_client):
    (daemon, _, _), (mqtt, receive_message) = lounge, discovery_client
    assert receive_message().retain
    daemon.call("context", name="Été")
    wait_until(lambda: "Été" in json.loads(receive_message().payload)["components"]["context"]["options"])
    wait_until(lambda: daemon.observer.latest_payloads.get("selected", {}).get("context") == "Été")
    mqtt.publish("homeassistant/status", "online")
    assert "Été" in json.loads(receive_message().payload)["components"]["context"]["options"]


def test_every_button_sends_a_valid_command(lounge):
    daemon, _, _ = lounge
    entities = build_discovery_message("lounge", "", [], [])["components"]
    buttons = [entity for entity in entities.values() if entity["platform"] == "button"]
    assert len(buttons) == 11
    for button in buttons:
        daemon.call("start", song=SEED, context="buttons")
        reply = daemon.observer.send_payload(button["command_topic"].rpartition("/")[2], button["payload_press"])
        assert reply["ok"], reply


def test_manual_mosquitto_commands_succeed(lounge):
    daemon, mpd, broker = lounge
    login = ["-h", "127.0.0.1", "-p", str(broker.port), "-u", USER, "-P", PASSWORD, "--cafile", broker.certificate]
    (lines,) = read_code_blocks("sh")
    for line in lines.splitlines():
        start_index = len(daemon.observer.received_messages)
        subprocess.run([*shlex.split(line), *login], check=True)
        (reply,) = wait_until(lambda: daemon.observer.get_payloads("reply", start_index), line, 120)  # noqa: B023
        assert reply["ok"], (line, reply)
    assert [len(uris) for uris in map(daemon.call("verdicts", context="dinner").get, ("liked", "rejected"))] == [0, 1]
    wait_until(lambda: (daemon.state["mode"], daemon.state["player"]) == ("journey", "pause"))
    assert mpd.get_status()["volume"] == "45"


def test_doctor_passes_and_prints_no_secret(lounge, music):
    daemon, _, _ = lounge
    doctor_command = [sys.executable, "-m", "patsd", "doctor", *map(str, daemon.options), "--music", music]
    result = subprocess.run(doctor_command, capture_output=True, text=True, env=daemon.env)
    assert (result.returncode, result.stderr, PASSWORD in result.stdout) == (0, "", False), result.stdout
    subjects = {line.split()[1] for line in result.stdout.splitlines()[1:] if line[0] != " "}
    assert subjects == {
        "patsd",
        "MPD",
        "broker",
        "music",
        "names",
        "analysis",
        "sound",
        "speech",
        "store",
        "disk",
        "zeroconf",
    }


room_names = st.text("aB_- é/\n", min_size=1, max_size=4)


@given(room_names, room_names)
def test_device_ids_are_unique_per_room(first, second):
    assert (build_device_id(first) == build_device_id(second)) == (first == second)
    assert build_device_id(first).replace("-", "_").isidentifier() and build_device_id(first).isascii()


@given(st.text(min_size=1), st.lists(st.text()))
def test_templates_contain_no_user_text(room, names):
    def list_templates(*arguments):
        entities = build_discovery_message(*arguments)["components"].values()
        return [value for entity in entities for key, value in entity.items() if key.endswith("template")]

    assert list_templates(room, "", names, names) == list_templates("lounge", "", [], [])
