"""At most one daemon serves a room. The tests use real MQTT clients and a real broker."""

import asyncio
from contextlib import ExitStack

import pytest

from pats_protocol.broker import Broker
from pats_protocol.connection_config import ConnectionConfig
from pats_protocol.errors import PatsError
from patsd.control import mqtt_client
from patsd.control.mqtt_client import MqttClient
from tests.harness.daemon import MqttObserver
from tests.harness.polling import wait_until
from tests.harness.servers import Mosquitto


class BrokerHarness:
    def __init__(self, mosquitto, stack):
        self.mosquitto, self._stack = mosquitto, stack
        self.broker = Broker.from_url(mosquitto.url)
        self.observer = MqttObserver(ConnectionConfig(self.broker, "den"))
        stack.callback(self.observer.close)
        self.commands = []

    def connect_client(self, name):
        """Return a task that fails if the client loses the room lock."""
        client = MqttClient(self.broker, "den")
        client.subscribe_topic(client.topics.get_command_topic("#"), lambda *_: self.commands.append(name))
        client.publish_retained(client.topics.state, name)
        client.open_connection()
        self._stack.callback(client.close_connection)
        return asyncio.create_task(client.watch_room_lock())

    def publish_message(self, topic, payload, retain=False):
        wait_until(self.observer.mqtt.is_connected)
        self.observer.mqtt.publish(f"pats/den/{topic}", payload, qos=1, retain=retain).wait_for_publish(60)

    async def wait_for_condition(self, condition):
        await asyncio.to_thread(wait_until, condition)

    async def wait_until_online(self, name):
        await self.wait_for_condition(
            lambda: self.observer.latest_payloads.items() >= {"availability": "online", "state": name}.items()
        )


@pytest.fixture
def run_scenario(tmp_path):
    async def run_with_broker(scenario):
        with Mosquitto(tmp_path) as mosquitto, ExitStack() as stack:
            await asyncio.wait_for(scenario(BrokerHarness(mosquitto.start(), stack)), 100)

    return lambda scenario: asyncio.run(run_with_broker(scenario))


def test_second_daemon_is_refused_and_publishes_nothing(run_scenario, monkeypatch):
    monkeypatch.setattr(mqtt_client, "CLAIM_TIMEOUT_S", 60)

    async def scenario(harness):
        first = harness.connect_client("first")
        await harness.wait_until_online("first")
        with pytest.raises(PatsError, match="another patsd is already running in room 'den'"):
            await harness.connect_client("second")
        harness.publish_message("claim", b"\xff not a claim")
        harness.publish_message("cmd/play", b"")
        await harness.wait_for_condition(lambda: harness.commands)
        assert (harness.commands, first.done()) == (["first"], False)
        assert {*harness.observer.get_payloads("state"), *harness.observer.get_payloads("availability")} == {
            "first",
            "online",
        }

    run_scenario(scenario)


def test_stale_availability_and_a_late_will_are_overwritten(run_scenario, monkeypatch):
    monkeypatch.setattr(mqtt_client, "CLAIM_TIMEOUT_S", 0.2)

    async def scenario(harness):
        harness.publish_message(
            "availability", "online", retain=True
        )  # after a power loss, before the keep-alive timeout
        restarted = harness.connect_client("restarted")
        await harness.wait_until_online("restarted")
        await harness.wait_for_condition(
            lambda: harness.observer.get_payloads("availability").count("online") >= 2
        )  # otherwise its own message may arrive after the will
        harness.publish_message("availability", "offline", retain=True)  # the previous connection's will
        await harness.wait_for_condition(
            lambda: harness.observer.get_payloads("availability")[-2:] == ["offline", "online"]
        )
        assert not restarted.done()

    run_scenario(scenario)


def test_exactly_one_of_several_concurrent_daemons_wins(run_scenario):
    async def scenario(harness):
        tasks = {name: harness.connect_client(name) for name in "abcd"}
        await harness.wait_for_condition(lambda: sum(task.done() for task in tasks.values()) >= 3)
        (winner,) = [name for name, task in tasks.items() if not (task.done() and task.exception())]
        await harness.wait_until_online(winner)
        assert not tasks[winner].done()

    run_scenario(scenario)
