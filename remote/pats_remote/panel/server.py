"""The panel's HTTP server. Static files and pairing are public; every other route requires a paired browser."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from pats_protocol.client import CONNECT_TIMEOUT_S
from pats_protocol.commands import MAX_COMMAND_BYTES
from pats_protocol.connection_config import ConnectionConfig
from pats_protocol.messages import Failure
from pats_protocol.tokens import generate_secret, hash_secret
from pats_protocol.verbs.explanation import Cover
from pats_protocol.verbs.verb import Name
from pats_remote.panel.relay import Relay, find_browser_id
from pats_remote.room_client import RoomClient
from pats_remote.room_resolver import refresh_address

PAGE_DIRECTORY = Path(__file__).parent / "page"
COOKIE_MAX_AGE_S = 400 * 86400  # the maximum that browsers allow; each visit renews it
COVER_MAX_AGE_S = 3600
MAX_CONCURRENT_COVERS = 2  # bounds how long cover requests can delay a command
MAX_BROWSER_COUNT = 100
PING_INTERVAL_S = 30.0
MAX_PAIRING_REQUEST_BYTES = 4096

SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class PairingRequest(msgspec.Struct, frozen=True):
    code: Name
    name: Name
    login: bool = False


async def create_app(config: ConnectionConfig) -> web.Application:
    dispatch = asyncio.get_running_loop().call_soon_threadsafe
    room = RoomClient(lambda current: refresh_address(current) if current else config, dispatch)
    handlers = PanelHandlers(room, config.room)

    async def connect_room(app: web.Application) -> AsyncIterator[None]:
        with room:
            yield

    app = web.Application(middlewares=[_require_same_origin], client_max_size=MAX_PAIRING_REQUEST_BYTES)
    app.cleanup_ctx.append(connect_room)
    app.on_response_prepare.append(_add_headers)
    app.router.add_get("/session", handlers.get_session)
    app.router.add_post("/pair", handlers.pair_remote)
    app.router.add_get("/socket", handlers.serve_websocket)
    app.router.add_get("/cover", handlers.get_cover)
    files = {f"/{path.relative_to(PAGE_DIRECTORY)}": path for path in PAGE_DIRECTORY.rglob("*") if path.is_file()}
    for route, path in {"/": PAGE_DIRECTORY / "index.html", **files}.items():
        app.router.add_get(route, _create_file_handler(path))
    return app


class PanelHandlers:
    def __init__(self, room: RoomClient, room_name: str) -> None:
        self._room, self._room_name = room, room_name
        self._cookie_name = f"pats-{hash_secret(room_name)[:8]}"  # cookies ignore the port, and rooms can share a host
        self._cover_semaphore = asyncio.Semaphore(MAX_CONCURRENT_COVERS)
        self._pairing_lock = asyncio.Lock()
        self._ready_event = asyncio.Event()
        room.listeners.add(self._check_readiness)

    async def get_session(self, request: web.Request) -> web.Response:
        """Report whether the browser is paired, which the page cannot tell from a failed WebSocket handshake."""
        secret = await self._find_secret(request)
        response = web.json_response({"paired": secret is not None})
        return self._set_cookie(response, secret) if secret else response

    async def pair_remote(self, request: web.Request) -> web.Response:
        try:
            pairing = msgspec.json.decode(await request.read(), type=PairingRequest)
        except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
            failure = Failure("bad_argument", "pairing takes a code and a name, each of 1 to 100 characters")
            return _create_error_response(failure, 400)
        await self._wait_until_ready()
        secret = generate_secret()
        async with self._pairing_lock:  # limits all unauthenticated clients to one pending command
            reply = await self._room.forward_command("admit", {**msgspec.to_builtins(pairing), "secret": secret})
        if isinstance(reply.error, Failure):
            return _create_error_response(reply.error, 403)
        if pairing.login:
            return web.json_response({**reply.result, "password": secret})
        return self._set_cookie(web.json_response({}), secret)

    async def serve_websocket(self, request: web.Request) -> web.WebSocketResponse:
        secret = await self._require_secret(request)
        if len(self._room.listeners - {self._check_readiness}) >= MAX_BROWSER_COUNT:
            raise web.HTTPServiceUnavailable(text=f"{MAX_BROWSER_COUNT} browsers are already connected")
        socket = web.WebSocketResponse(max_msg_size=MAX_COMMAND_BYTES, heartbeat=PING_INTERVAL_S, compress=False)
        await socket.prepare(request)
        await Relay(self._room, socket, secret).serve_until_closed(self._room_name)
        return socket

    async def get_cover(self, request: web.Request) -> web.Response:
        """`song` is never used as a path here: the daemon resolves it against its library."""
        await self._require_secret(request)
        arguments = {name: request.query[name] for name in ("song", "size") if name in request.query}
        async with self._cover_semaphore:
            reply = await self._room.forward_command("cover", arguments)
        if not reply.ok:
            return web.Response(status=204)
        headers = {"Cache-Control": f"private, max-age={COVER_MAX_AGE_S}"}
        if not (jpeg := Cover.parse_result(reply.result).jpeg):
            return web.Response(status=204, headers=headers)
        return web.Response(body=jpeg, content_type="image/jpeg", headers=headers)

    def _check_readiness(self, topic: str, payload: Any) -> None:
        """Authentication requires `browsers`, and commands fail until `availability` has arrived."""
        if self._room.retained_payloads.keys() >= {"browsers", "availability"}:
            self._ready_event.set()

    async def _wait_until_ready(self) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._ready_event.wait(), CONNECT_TIMEOUT_S)
        return self._ready_event.is_set()

    async def _find_secret(self, request: web.Request) -> str | None:
        if not await self._wait_until_ready():
            raise web.HTTPServiceUnavailable(text="the jukebox is unreachable")
        secret = request.cookies.get(self._cookie_name, "")
        return secret if find_browser_id(self._room, secret) else None

    async def _require_secret(self, request: web.Request) -> str:
        if (secret := await self._find_secret(request)) is None:
            raise web.HTTPForbidden(text="this browser is not paired")
        return secret

    def _set_cookie(self, response: web.Response, secret: str) -> web.Response:
        response.set_cookie(self._cookie_name, secret, max_age=COOKIE_MAX_AGE_S, httponly=True, samesite="Strict")
        return response


def _create_error_response(failure: Failure, status: int) -> web.Response:
    return web.json_response({"error": msgspec.to_builtins(failure)}, status=status)


def _create_file_handler(path: Path) -> Handler:
    async def serve_file(request: web.Request) -> web.StreamResponse:
        response = web.FileResponse(path, headers={"Cache-Control": "no-cache"})
        if path.suffix != ".png" and "If-None-Match" not in request.headers:
            response.enable_compression()
        return response

    return serve_file


@web.middleware
async def _require_same_origin(request: web.Request, handler: Handler) -> web.StreamResponse:
    """SameSite ignores the port, so a page on another port of this host can send requests with the cookie."""
    origin = request.headers.get("Origin")
    if origin is not None and origin.partition("://")[2] != request.host:
        raise web.HTTPForbidden(text="cross-origin requests are not allowed")
    return await handler(request)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(SECURITY_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
