"""A long-lived connection to one room, for the panel server and the rollers."""

import asyncio
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import msgspec

from pats_protocol.client import REPLY_TIMEOUT_S, Remote
from pats_protocol.connection_config import ConnectionConfig
from pats_protocol.errors import PatsError
from pats_protocol.messages import Context, Failure, Reply, State
from pats_protocol.verbs import Verb

type ConfigResolver = Callable[[ConnectionConfig | None], ConnectionConfig]
"""Receives the current configuration, if any, and returns the one to connect with. May block or raise PatsError."""
type ErrorHandler = Callable[[str], object]

RESOLVE_INTERVAL_S = 3.0
CONNECTING_MESSAGE = "Looking for the server."


class RoomClient:
    """Stays connected while the context is entered, across changes of address and of pairing.

    `dispatch` is a thread-safe function that schedules a callback on the owner's thread. Every public attribute is
    updated on that thread, and every callback and listener runs on it.
    """

    def __init__(self, resolve_config: ConfigResolver, dispatch: Callable[[Callable[[], object]], object]) -> None:
        self.state: State | None = None
        self.context_names: list[str] = []
        self.retained_payloads: dict[str, Any] = {}
        self.connection_error: str | None = CONNECTING_MESSAGE
        self.listeners: set[Callable[[str, Any], None]] = set()
        """Each receives every message's topic and payload."""
        self._resolve_config, self._dispatch = resolve_config, dispatch
        self._remote: Remote | None = None
        self._stop_event = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._maintain_connection, name="room-resolver", daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop_event.set()
        if self._remote:
            self._remote.close()

    def execute_command[ResultT: msgspec.Struct](
        self, command: Verb[ResultT], on_result: Callable[[ResultT], object], on_error: ErrorHandler
    ) -> None:
        """Send `command`. Exactly one of the callbacks runs, after this method has returned."""

        def on_reply(reply: Reply) -> None:
            try:
                if isinstance(reply.error, Failure):
                    raise PatsError(reply.error.message)
                result = command.parse_result(reply.result)
            except PatsError as error:
                on_error(format_sentence(str(error)))
            else:
                on_result(result)

        self._send_command(command.get_name(), msgspec.structs.asdict(command), on_reply)

    async def forward_command(self, verb: str, arguments: dict[str, Any]) -> Reply:
        """Send an unvalidated command and return its raw reply. `dispatch` must target the running event loop."""
        replies: asyncio.Queue[Reply] = asyncio.Queue()
        self._send_command(verb, arguments, replies.put_nowait)
        try:
            return await asyncio.wait_for(replies.get(), REPLY_TIMEOUT_S)
        except TimeoutError:
            return Reply(None, ok=False, error=Failure("timeout", "the jukebox did not answer"))

    def _send_command(self, verb: str, arguments: dict[str, Any], on_reply: Callable[[Reply], None]) -> None:
        def dispatch_reply(reply: Reply) -> None:
            self._dispatch(partial(on_reply, reply))

        if self._remote:
            self._remote.send_command(verb, arguments, dispatch_reply)
        else:
            dispatch_reply(Reply(None, ok=False, error=Failure("away", self.connection_error or CONNECTING_MESSAGE)))

    def _maintain_connection(self) -> None:
        """`Remote` only reconnects to the same broker. Resolving again finds a new pairing or a new address."""
        while not self._stop_event.is_set():
            if self._remote is None or self._remote.connection_error:
                try:
                    self._connect_remote(self._resolve_config(self._remote.config if self._remote else None))
                except PatsError as error:
                    self._dispatch(partial(self._on_resolve_error, error))
            self._stop_event.wait(RESOLVE_INTERVAL_S)

    def _connect_remote(self, config: ConnectionConfig) -> None:
        if self._remote and self._remote.config == config:
            self._dispatch(self._update_connection_error)  # a broker without this room sends no `availability`
            return
        if self._remote:
            self._remote.close()
        self._remote = Remote(config, self._dispatch_message)
        self._remote.open()

    def _dispatch_message(self, topic: str, payload: Any) -> None:
        self._dispatch(partial(self._on_message, topic, payload))

    def _on_resolve_error(self, error: PatsError) -> None:
        if self.connection_error:
            self.connection_error = format_sentence(str(error))

    def _update_connection_error(self) -> None:
        error = self._remote and self._remote.connection_error
        self.connection_error = format_sentence(str(error)) if error else None

    def _on_message(self, topic: str, payload: Any) -> None:
        if topic != "event":
            self.retained_payloads[topic] = payload
        for listener in list(self.listeners):
            listener(topic, payload)
        if topic == "availability":
            self._update_connection_error()
        elif topic == "state":
            self.state = msgspec.convert(payload, State)
        elif topic == "contexts":
            self.context_names = [context.name for context in msgspec.convert(payload, list[Context])]


def format_sentence(message: str) -> str:
    """Convert an error message, which is written to follow `pats: `, to a sentence for display or speech."""
    message = message.replace("`", "")
    capitalized = message if message.startswith("pats") else message[:1].upper() + message[1:]
    return capitalized if capitalized.endswith((".", "?")) else f"{capitalized}."
