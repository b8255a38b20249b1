"""Routes each command to its handler, and publishes exactly one reply, also on failure."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Iterable

import msgspec
from cachetools import TTLCache

from pats_protocol.commands import Envelope, parse_command, parse_envelope
from pats_protocol.errors import PatsError
from pats_protocol.messages import Failure, Reply
from pats_protocol.verbs import VERBS
from patsd.control.mqtt_client import MqttClient
from patsd.jukebox.events import Channel
from patsd.jukebox.tasks import spawn_task

REPLY_CACHE_TTL_S = 60.0
REPLY_CACHE_BYTES = 2 << 20
CACHE_KEY_BYTES = 400
MAX_PENDING_COMMANDS = 1000
CHANNEL_VERBS = ("like", "reject", "undo", "start", "context")

log = logging.getLogger(__name__)

type CommandKey = tuple[Envelope, str]


class Dispatcher:
    """A repeated command with the same `id` gets the first one's reply, and is not run again."""

    def __init__(self, mqtt: MqttClient, handlers: Iterable[object]) -> None:
        self._mqtt = mqtt
        self._methods: dict[str, Callable[..., Awaitable[object]]] = {
            name.removeprefix("handle_"): method
            for handler in handlers
            for name, method in inspect.getmembers(handler, inspect.iscoroutinefunction)
            if name.startswith("handle_")
        }
        self.verb_names = [verb for verb in VERBS if verb in self._methods]
        self.reply_sent: Channel[[str, Reply]] = Channel()
        self._running_tasks: dict[CommandKey, asyncio.Task[bytes]] = {}
        self._replies: TTLCache[CommandKey, bytes] = TTLCache(REPLY_CACHE_BYTES, REPLY_CACHE_TTL_S, getsizeof=_get_size)
        self._pending_count = 0
        prefix = mqtt.topics.get_command_topic("")
        mqtt.subscribe_topic(prefix + "#", lambda topic, payload: self._on_command(topic.removeprefix(prefix), payload))

    def dispatch_channel_message(self, message: str) -> None:
        """Handle `mpc sendmessage pats "reject"`: a verb, then its payload."""
        verb, _, payload = message.strip().partition(" ")
        if verb.lower() in CHANNEL_VERBS:
            self._on_command(verb.lower(), payload.encode())
        else:
            log.warning("MPD's message channel takes %s, not %r", ", ".join(CHANNEL_VERBS), verb[:100])

    def _on_command(self, verb: str, payload: bytes) -> None:
        envelope = parse_envelope(payload)
        topic, key = self._mqtt.topics.get_reply_topic(envelope.client), (envelope, verb)
        if cached_reply := self._replies.get(key):
            self._mqtt.publish_message(topic, cached_reply)
        elif self._pending_count >= MAX_PENDING_COMMANDS:
            failure = Failure("busy", f"{MAX_PENDING_COMMANDS} commands are already waiting")
            self._mqtt.publish_message(topic, Reply(envelope.id, ok=False, error=failure))
        elif key in self._running_tasks:
            self._running_tasks[key].add_done_callback(lambda task: self._mqtt.publish_message(topic, task.result()))
        else:
            self._pending_count += 1
            task = spawn_task(self._run_command(topic, key, payload))
            if envelope.id is not None:
                self._running_tasks[key] = task

    async def _run_command(self, topic: str, key: CommandKey, payload: bytes) -> bytes:
        envelope, verb = key
        try:
            command = parse_command(verb, payload)
            reply = Reply(envelope.id, ok=True, result=await self._methods[verb](command))
            encoded = msgspec.json.encode(reply)
        except Exception as error:
            reply = Reply(envelope.id, ok=False, error=_convert_error(verb, error))
            encoded = msgspec.json.encode(reply)
        self._mqtt.publish_message(topic, encoded)
        self._pending_count -= 1
        if self._running_tasks.pop(key, None) and _get_size(encoded) <= REPLY_CACHE_BYTES:
            self._replies[key] = encoded
        self.reply_sent.emit(verb, reply)
        return encoded


def _get_size(encoded_reply: bytes) -> int:
    return len(encoded_reply) + CACHE_KEY_BYTES


def _convert_error(verb: str, error: Exception) -> Failure:
    if isinstance(error, PatsError):
        log.debug("%s: %s", verb, error)
        return Failure(error.code, str(error))
    log.error("%s failed", verb, exc_info=error)
    return Failure("internal", f"{verb} failed inside patsd; its log has the details")
