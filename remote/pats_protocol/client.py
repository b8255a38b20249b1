"""The MQTT client of one room: sends commands and subscribes to its topics."""

import itertools
import os
import queue
import threading
from collections.abc import Callable
from typing import Any, BinaryIO, Self

import msgspec
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from pats_protocol.broker import KEEPALIVE_S, Broker
from pats_protocol.connection_config import ConnectionConfig
from pats_protocol.errors import PatsError, describe_error
from pats_protocol.messages import Failure, Reply
from pats_protocol.topics import AVAILABILITY_FILTER, OFFLINE, ONLINE, Topics, parse_room_name
from pats_protocol.verbs import Verb
from pats_protocol.verbs.library import Export

CONNECT_TIMEOUT_S = 10.0
REPLY_TIMEOUT_S = 120.0  # on its first start, the daemon compiles its kernels before it can pick songs

type MessageCallback = Callable[[str, Any], None]
"""Receives a topic relative to the room, such as `state`, and its decoded payload. Runs on paho's thread."""


class Remote:
    """Reconnects automatically. While the room is offline, commands fail instead of being queued and replayed.

    If the broker connection is lost, `on_message` receives `availability` as `offline`, and `connection_error` is set.
    """

    def __init__(self, config: ConnectionConfig, on_message: MessageCallback | None = None) -> None:
        self.config = config
        self.connection_error: PatsError | None = self._create_offline_error()
        self._message_callback = on_message
        self._topics = Topics(config.room)
        self._client_name = f"pats-{os.urandom(6).hex()}"
        self._reply_topic = self._topics.get_reply_topic(self._client_name)
        self._command_ids = itertools.count(1)
        self._reply_callbacks: dict[object, Callable[[Reply], None]] = {}
        self._availability_known = threading.Event()
        self._mqtt = config.broker.create_client()
        self._mqtt.on_connect = self._on_connect
        self._mqtt.on_connect_fail = self._mqtt.on_disconnect = self._on_disconnect
        self._mqtt.on_message = self._on_message

    def open(self) -> None:
        """Start connecting, without blocking."""
        self._mqtt.connect_async(self.config.broker.host, self.config.broker.port, KEEPALIVE_S)
        self._mqtt.loop_start()

    def close(self) -> None:
        """Disconnect without joining paho's thread, which may be in a reconnection delay."""
        self._mqtt.on_disconnect = None
        self._mqtt.disconnect()

    def __enter__(self) -> Self:
        """Wait until the room is online, or raise `connection_error`."""
        self.open()
        self._availability_known.wait(CONNECT_TIMEOUT_S)
        if self.connection_error:
            self.close()
            raise self.connection_error
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def send_command(self, verb: str, arguments: dict[str, Any], on_reply: Callable[[Reply], None]) -> None:
        """Call `on_reply` exactly once, with a failure if the room is offline or goes offline."""
        command_id = next(self._command_ids)
        self._reply_callbacks[command_id] = on_reply
        if error := self.connection_error:
            self._fail_command(command_id, error)
        else:
            payload = msgspec.json.encode({**arguments, "id": command_id, "client": self._client_name})
            self._mqtt.publish(self._topics.get_command_topic(verb), payload)

    def call(self, verb: str, /, **arguments: Any) -> Any:
        """Send a command and return its result as decoded JSON, or raise its error."""
        replies: queue.SimpleQueue[Reply] = queue.SimpleQueue()
        self.send_command(verb, arguments, replies.put)
        try:
            reply = replies.get(timeout=REPLY_TIMEOUT_S)
        except queue.Empty:
            raise PatsError(f"room {self.config.room!r} did not answer in {REPLY_TIMEOUT_S:.0f} s", "timeout") from None
        if isinstance(reply.error, Failure):
            raise PatsError(reply.error.message, reply.error.code)
        return reply.result

    def execute_command[ResultT: msgspec.Struct](self, command: Verb[ResultT]) -> ResultT:
        """The typed form of `call`."""
        return command.parse_result(self.call(command.get_name(), **msgspec.structs.asdict(command)))

    def _on_connect(self, mqtt: Client, userdata: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        if reason.is_failure:
            message = f"the broker at {self.config.broker} refused the login ({reason})"
            self._set_connection_error(PatsError(f"{message}; pair again, or check the password", "not_paired"))
            return
        topics = self._topics
        self.connection_error = self._create_offline_error()
        state_topics = [topics.info, topics.state, topics.queue, topics.contexts, topics.browsers, topics.event]
        subscriptions = [self._reply_topic, *(state_topics if self._message_callback else []), topics.availability]
        mqtt.subscribe([(topic, 0) for topic in subscriptions])

    def _on_disconnect(self, *details: Any) -> None:
        if not (self.connection_error and self.connection_error.code == "not_paired"):
            message = f"cannot reach the broker at {self.config.broker}; is patsd running?"
            self._set_connection_error(PatsError(message, "away"))

    def _create_offline_error(self) -> PatsError:
        return PatsError(f"patsd is not running in room {self.config.room!r} on {self.config.broker}", "away")

    def _on_message(self, mqtt: Client, userdata: Any, message: MQTTMessage) -> None:
        if message.topic == self._topics.availability:
            self._set_connection_error(None if message.payload == ONLINE.encode() else self._create_offline_error())
        elif message.topic == self._reply_topic:
            reply = msgspec.json.decode(message.payload, type=Reply)
            if on_reply := self._reply_callbacks.pop(reply.id, None):
                on_reply(reply)
        elif self._message_callback:
            topic = message.topic.removeprefix(self._topics.prefix)
            self._message_callback(topic, msgspec.json.decode(message.payload))

    def _set_connection_error(self, error: PatsError | None) -> None:
        self.connection_error = error
        self._availability_known.set()
        if error:
            for command_id in list(self._reply_callbacks):
                self._fail_command(command_id, error)
        if self._message_callback:
            self._message_callback("availability", OFFLINE if error else ONLINE)

    def _fail_command(self, command_id: object, error: PatsError) -> None:
        if on_reply := self._reply_callbacks.pop(command_id, None):
            on_reply(Reply(None, ok=False, error=Failure(error.code, str(error))))


def fetch_table(remote: Remote, file: BinaryIO, on_progress: Callable[[int], None] = lambda _: None) -> None:
    """Write the room's song table to `file`, as CSV in UTF-8. `on_progress` receives the line count so far."""
    ticket, line_count = None, 0
    while True:
        chunk = remote.execute_command(Export(ticket))
        file.write(chunk.csv.encode())
        on_progress(line_count := line_count + chunk.csv.count("\n"))
        if (ticket := chunk.ticket) is None:
            return


def list_online_rooms(broker: Broker) -> list[str]:
    rooms: list[str] = []
    login_failures: list[ReasonCode] = []
    finished = threading.Event()

    def on_connect(mqtt: Client, userdata: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        if reason.is_failure:
            login_failures.append(reason)
            finished.set()
        else:
            mqtt.subscribe(AVAILABILITY_FILTER)
            mqtt.unsubscribe(AVAILABILITY_FILTER)  # retained messages arrive before the UNSUBACK

    def on_message(mqtt: Client, userdata: Any, message: MQTTMessage) -> None:
        if message.payload == ONLINE.encode():
            rooms.append(parse_room_name(message.topic))

    mqtt = broker.create_client()
    mqtt.on_connect, mqtt.on_message = on_connect, on_message
    mqtt.on_unsubscribe = lambda *details: finished.set()
    try:
        mqtt.connect(broker.host, broker.port)
    except OSError as error:
        raise PatsError(f"cannot reach the broker at {broker}: {describe_error(error)}", "away") from error
    mqtt.loop_start()
    finished.wait(CONNECT_TIMEOUT_S)
    mqtt.disconnect()
    if login_failures:
        raise PatsError(f"the broker at {broker} refused the login ({login_failures[0]})", "not_paired")
    return sorted(rooms)
