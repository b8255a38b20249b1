"""The daemon's broker connection. paho's thread only posts callbacks to the event loop."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

import msgspec
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from pats_protocol.broker import KEEPALIVE_S, Broker
from pats_protocol.errors import PatsError
from pats_protocol.topics import OFFLINE, ONLINE, Topics
from patsd.control.room_lock import ClaimKind, RoomLock

CLAIM_TIMEOUT_S = 2.0  # for a daemon whose retained availability is `online` to answer our claim

log = logging.getLogger(__name__)

type MessageCallback = Callable[[str, bytes], None]

# Retained messages are not replayed, and the retain flag distinguishes clearing one from an empty command.
_LIVE_ONLY = SubscribeOptions(qos=1, retainAsPublished=True, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND)


class MqttClient:
    def __init__(self, broker: Broker, room: str) -> None:
        self.broker, self.room, self.topics = broker, room, Topics(room)
        self._loop = asyncio.get_running_loop()
        self._retained_payloads: dict[str, bytes] = {}
        self._subscriptions: list[str] = []
        self._is_online = False
        """Connected and holding the room lock. Until then nothing is published and no command is accepted."""
        self._connection_error: str | None = None
        self._room_lock, self._claim_topic = RoomLock(), self.topics.prefix + "claim"
        self._claim_timer: asyncio.TimerHandle | None = None
        self._is_reported_online = self._is_closed = False
        self._lock_lost = asyncio.Event()
        self._client = client = broker.create_client()
        client.will_set(self.topics.availability, OFFLINE, qos=1, retain=True)
        client.on_connect = self._on_connack
        client.on_connect_fail = lambda *_: self._post_callback(
            self._on_disconnect, f"cannot reach the broker at {broker}"
        )
        client.on_disconnect = lambda *_: self._post_callback(self._on_disconnect, None)
        self._add_callback(self._claim_topic, self._on_claim)
        self._add_callback(self.topics.availability, self._on_availability)

    def subscribe_topic(self, topic: str, on_message: MessageCallback) -> None:
        """Call before `open_connection`. `on_message` runs on the event loop, for live messages only."""
        self._subscriptions.append(topic)
        self._add_callback(topic, on_message)

    def open_connection(self) -> None:
        self._client.connect_async(self.broker.host, self.broker.port, KEEPALIVE_S)
        self._client.loop_start()

    async def watch_room_lock(self) -> None:
        """Never returns. Raises if another daemon holds the room."""
        await self._lock_lost.wait()
        raise PatsError(
            f"another patsd is already running in room {self.room!r} on {self.broker}; give this one another --room"
        )

    def close_connection(self) -> None:
        self._client.on_disconnect = self._client.on_connect_fail = None
        if self._is_online:  # a clean disconnect does not send the will
            publication = self._client.publish(self.topics.availability, OFFLINE, qos=1, retain=True)
            if not publication.rc:
                publication.wait_for_publish(2)
        self._set_offline()
        self._is_closed = True
        self._client.disconnect()

    def publish_message(self, topic: str, message: object) -> None:
        """Bytes are sent unchanged, anything else as JSON. Dropped while offline, since it would arrive outdated."""
        if self._is_online:
            self._client.publish(topic, _encode_payload(message))

    def publish_retained(self, topic: str, message: object) -> None:
        """Published if it differs from the topic's last payload, and again after each reconnection."""
        payload = _encode_payload(message)
        if self._retained_payloads.get(topic) != payload:
            self._retained_payloads[topic] = payload
            self.republish_retained(topic)

    def republish_retained(self, topic: str) -> None:
        if self._is_online and topic in self._retained_payloads:
            self._client.publish(topic, self._retained_payloads[topic], retain=True)

    def _add_callback(self, topic: str, on_message: MessageCallback) -> None:
        def forward_message(client: Client, userdata: Any, message: MQTTMessage) -> None:
            if message.payload or not message.retain:
                self._post_callback(on_message, message.topic, message.payload)

        self._client.message_callback_add(topic, forward_message)

    def _post_callback(self, callback: Callable[..., None], *arguments: object) -> None:
        self._loop.call_soon_threadsafe(lambda: None if self._is_closed else callback(*arguments))

    def _on_connack(self, client: Client, userdata: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        if reason.is_failure:
            self._post_callback(self._on_disconnect, f"the broker at {self.broker} refused the login ({reason})")
        else:
            self._post_callback(self._claim_room)

    def _claim_room(self) -> None:
        self._connection_error, self._is_reported_online = None, False
        self._client.subscribe([(self.topics.availability, SubscribeOptions()), (self._claim_topic, _LIVE_ONLY)])
        self._claim_timer = self._loop.call_later(CLAIM_TIMEOUT_S, self._set_online)
        self._client.publish(self._claim_topic, _encode_payload(self._room_lock.own_claim))

    def _on_claim(self, topic: str, payload: bytes) -> None:
        match self._room_lock.classify_claim(payload):
            # Our own claim arrives after the retained availability, so `_is_reported_online` is current.
            case ClaimKind.ECHO if self._claim_timer and (self._room_lock.is_held or not self._is_reported_online):
                self._set_online()
            case ClaimKind.CHALLENGER if self._is_online:
                self._publish_presence()
            case ClaimKind.HOLDER:
                self._set_offline()
                self._lock_lost.set()

    def _on_availability(self, topic: str, payload: bytes) -> None:
        self._is_reported_online = payload == ONLINE.encode()
        if self._is_online and payload == OFFLINE.encode():  # the delayed will of an earlier connection
            self._client.publish(topic, ONLINE, retain=True)

    def _set_online(self) -> None:
        self._set_offline()
        self._room_lock.acquire_room()
        self._is_online = True
        self._client.subscribe([(topic, _LIVE_ONLY) for topic in self._subscriptions])
        self._publish_presence()
        log.info("room %r is online at %s", self.room, self.broker)

    def _publish_presence(self) -> None:
        self._client.publish(self._claim_topic, _encode_payload(self._room_lock.own_claim))
        for topic in self._retained_payloads:
            self.republish_retained(topic)
        self._client.publish(self.topics.availability, ONLINE, retain=True)

    def _set_offline(self) -> None:
        if self._claim_timer:
            self._claim_timer.cancel()
        self._is_online, self._claim_timer = False, None

    def _on_disconnect(self, error: str | None) -> None:
        error = error or self._connection_error or f"lost the broker at {self.broker}"
        if error != self._connection_error:
            log.warning("%s; waiting for it", error)
        self._connection_error = error
        self._set_offline()


def _encode_payload(message: object) -> bytes:
    return message if isinstance(message, bytes) else msgspec.json.encode(message)
