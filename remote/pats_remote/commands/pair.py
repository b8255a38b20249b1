"""`pats pair`: exchange a pairing code for a broker login."""

import socket
import sys
from argparse import ArgumentParser, Namespace
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from pats_protocol.broker import Broker
from pats_protocol.client import Remote
from pats_protocol.connection_config import ConnectionConfig, get_default_state_directory
from pats_protocol.discovery import discover_room
from pats_protocol.errors import BadArgument, PatsError, describe_error
from pats_protocol.messages import Failure
from pats_protocol.verbs.pairing import AdmitResult
from pats_protocol.verbs.verb import TextResult
from pats_remote.output import print_result
from pats_remote.room_resolver import resolve_room

DEFAULT_PANEL_PORT = 8780
HTTP_TIMEOUT_S = 30.0
MAX_RESPONSE_BYTES = 1 << 16


class LoginResponse(AdmitResult, frozen=True):
    password: str


class ErrorResponse(msgspec.Struct, frozen=True):
    error: Failure


class PairResult(TextResult, frozen=True):
    room: str
    broker: str


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "With --broker it needs no code: it checks that login, and remembers it."
    parser.add_argument("code", nargs="*", metavar="CODE", help="from `pats invite` (default: ask for it)")
    parser.add_argument("--name", default=socket.gethostname(), help="what to call this remote (default: the host)")
    parser.add_argument("--panel", metavar="HOST[:PORT]", help="the server's panel, if zeroconf cannot find it")


def run(options: Namespace) -> None:
    state_directory: Path = options.state or get_default_state_directory()
    _check_state_directory(state_directory)  # first, because a code can be redeemed only once
    if options.broker:
        with Remote(resolve_room(options)) as remote:
            config = remote.config
    else:
        panel_url = options.panel or discover_room(options.room).panel_url
        config = request_login(panel_url, "".join(options.code) or _prompt_for_code(), options.name)
    config.save(state_directory)
    print_result(PairResult(config.room, repr(config.broker), text=f"Paired with {config.room}."), options)


def request_login(panel_url: str, code: str, name: str) -> ConnectionConfig:
    """Redeem `code` at `panel_url`, whose host must also be the broker's."""
    try:
        parts = urlsplit(panel_url if "://" in panel_url else f"http://{panel_url}")
        host = parts.hostname or ""
        connection = HTTPConnection(host, parts.port or DEFAULT_PANEL_PORT, timeout=HTTP_TIMEOUT_S)
        connection.request("POST", "/pair", msgspec.json.encode({"code": code, "name": name, "login": True}))
        response = connection.getresponse()
        body = response.read(MAX_RESPONSE_BYTES)
        if response.status != 200:
            failure = msgspec.json.decode(body, type=ErrorResponse).error
            raise PatsError(failure.message, failure.code)
        login = msgspec.json.decode(body, type=LoginResponse)
    except OSError as error:
        raise PatsError(f"cannot reach the panel at {panel_url}: {describe_error(error)}", "away") from None
    except msgspec.DecodeError, HTTPException:
        raise PatsError(f"the server at {panel_url} is not a panel of patsd", "away") from None
    except ValueError:
        raise PatsError(f"cannot reach the panel at {panel_url}: --panel must be HOST[:PORT]", "away") from None
    return ConnectionConfig(Broker(host, login.port, user=login.id, password=login.password), login.room, login.server)


def _check_state_directory(directory: Path) -> None:
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise PatsError(f"cannot use {directory} as the state directory: {error.strerror}") from None
    if (directory / "lock").exists():
        raise BadArgument(f"{directory} is a server's state directory; keep this pairing in another, with --state")


def _prompt_for_code() -> str:
    print("Pairing code (from `pats invite` on the server): ", end="", file=sys.stderr, flush=True)
    if not (code := sys.stdin.readline().strip()):
        raise BadArgument("no code was given")
    return code
