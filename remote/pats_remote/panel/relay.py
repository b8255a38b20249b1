"""One browser's WebSocket connection: forwards the room's topics to it, and its commands to the room."""

import asyncio
import time
from contextlib import suppress
from copy import replace
from typing import Annotated, Any

import msgspec
from aiohttp import WSCloseCode, WSMsgType, web

from pats_protocol.messages import Failure, Reply
from pats_protocol.tokens import hash_secret
from pats_remote.room_client import RoomClient

HEARTBEAT_INTERVAL_S = 2.0
MAX_COMMAND_AGE_S = 3 * HEARTBEAT_INTERVAL_S
MAX_QUEUED_MESSAGES = 256
MAX_PENDING_COMMANDS = 64
CLOSE_CODE_REVOKED = 4001  # in the range for private use


class BrowserCommand(msgspec.Struct, frozen=True):
    id: int
    verb: Annotated[str, msgspec.Meta(pattern=r"^[a-z]{1,40}\Z")]
    heartbeat_time: float = msgspec.field(name="beat")
    """Of the last heartbeat that the page received. It is old if a network outage delayed the command."""
    arguments: dict[str, Any] = {}


def find_browser_id(room: RoomClient, secret: str) -> str | None:
    """Return the id of the paired browser that has `secret`."""
    hashes_by_id: dict[str, str] = room.retained_payloads.get("browsers", {})
    secret_hash = hash_secret(secret)
    return next((browser_id for browser_id, stored_hash in hashes_by_id.items() if stored_hash == secret_hash), None)


class Relay:
    def __init__(self, room: RoomClient, socket: web.WebSocketResponse, secret: str) -> None:
        self._room, self._socket, self._secret = room, socket, secret
        self._send_queue: asyncio.Queue[bytes] = asyncio.Queue(MAX_QUEUED_MESSAGES)
        self._pending_commands: set[asyncio.Task[None]] = set()
        self._close_code: asyncio.Future[int] = asyncio.get_running_loop().create_future()

    async def serve_until_closed(self, room_name: str) -> None:
        browser_id = find_browser_id(self._room, self._secret)
        self._queue_message("welcome", {"room": room_name, "browser": browser_id, "beat": time.time()})
        for topic, payload in self._room.retained_payloads.items():
            if topic != "browsers":  # its payload has the hash of every browser's secret
                self._queue_message(topic, payload)
        self._room.listeners.add(self._on_room_message)
        tasks = list(map(asyncio.create_task, (self._read_commands(), self._write_messages(), self._send_heartbeats())))
        try:
            close_code = await self._close_code
        finally:
            self._room.listeners.discard(self._on_room_message)
            for task in (*tasks, *self._pending_commands):
                task.cancel()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._socket.close(code=close_code), HEARTBEAT_INTERVAL_S)

    def _request_close(self, close_code: int) -> None:
        if not self._close_code.done():
            self._close_code.set_result(close_code)

    def _on_room_message(self, topic: str, payload: Any) -> None:
        if topic != "browsers":
            self._queue_message(topic, payload)
        elif find_browser_id(self._room, self._secret):
            self._queue_message("remotes", None)  # a change notification, without the hashes
        else:
            self._request_close(CLOSE_CODE_REVOKED)

    def _queue_message(self, topic: str, payload: Any) -> None:
        """Never blocks. A browser that stops reading is disconnected, and gets the retained topics on reconnection."""
        try:
            self._send_queue.put_nowait(msgspec.json.encode({"topic": topic, "payload": payload}))
        except asyncio.QueueFull:
            self._request_close(WSCloseCode.TRY_AGAIN_LATER)

    async def _write_messages(self) -> None:
        with suppress(ConnectionError):
            while True:
                await self._socket.send_str((await self._send_queue.get()).decode())
        self._request_close(WSCloseCode.GOING_AWAY)

    async def _send_heartbeats(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_INTERVAL_S)
            self._queue_message("beat", time.time())

    async def _read_commands(self) -> None:
        async for message in self._socket:
            text = message.data if message.type is WSMsgType.TEXT else ""
            try:
                self._handle_command(msgspec.json.decode(text, type=BrowserCommand))
            except msgspec.DecodeError, RecursionError:
                self._request_close(WSCloseCode.UNSUPPORTED_DATA)
                return
        self._request_close(WSCloseCode.OK)

    def _handle_command(self, command: BrowserCommand) -> None:
        if time.time() - command.heartbeat_time > MAX_COMMAND_AGE_S:
            failure = Failure("stale", "that press came too late to act on")
        elif len(self._pending_commands) >= MAX_PENDING_COMMANDS:
            failure = Failure("busy", f"{MAX_PENDING_COMMANDS} commands are already waiting")
        else:
            task = asyncio.create_task(self._forward_command(command))
            self._pending_commands.add(task)
            task.add_done_callback(self._pending_commands.discard)
            return
        self._queue_message("reply", Reply(command.id, ok=False, error=failure))

    async def _forward_command(self, command: BrowserCommand) -> None:
        reply = await self._room.forward_command(command.verb, command.arguments)
        self._queue_message("reply", replace(reply, id=command.id))
