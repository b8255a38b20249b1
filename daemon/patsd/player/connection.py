"""A blocking connection to MPD, for use by one thread."""

import io
import select
import socket
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import batched
from typing import Any

import mpd
from mpd.base import mpd_commands

from pats_protocol.errors import BadArgument, PatsError
from patsd.player.address import MpdAddress
from patsd.player.encoding import MAX_ARGUMENT_BYTES, decode_text, encode_text, is_transmittable

TIMEOUT_S = 5.0
MAX_BINARY_BYTES = 16 << 20
MAX_COMMAND_LIST_LENGTH = 200
"""This many lines of the maximum length fit MPD's default `max_command_list_size` of 2 MiB."""
_KEEPALIVE_OPTIONS = {socket.TCP_KEEPIDLE: 15, socket.TCP_KEEPINTVL: 5, socket.TCP_KEEPCNT: 3}

type Command = tuple[Any, ...]
"""The command name, followed by its arguments."""


class MpdUnavailableError(PatsError):
    code = "mpd_away"


class MpdConnectionClosedError(MpdUnavailableError):
    """MPD closed an established connection. That is also its only signal for a response above its output buffer."""


class MpdCommandError(PatsError):
    code = "mpd_refused"

    def __init__(self, error: mpd.CommandError) -> None:
        super().__init__(f"MPD refused: {error.msg or error}")
        self.failure_code: mpd.FailureResponseCode | None = error.errno


class _TranscodingReader(io.BufferedReader):
    def readline(self, size: int | None = -1, /) -> bytes:
        """Return valid UTF-8. Drop the remainder of a value with a line feed, which an XSPF playlist can produce."""
        while b": " not in (line := super().readline(size)):
            if line in (b"", b"OK\n", b"list_OK\n") or line.startswith(b"ACK ["):
                break
        return line if line.isascii() else decode_text(line).encode()


class _TranscodingClient(mpd.MPDClient):  # type: ignore[misc]
    """python-mpd2 hard-codes strict UTF-8 and has no public hook, hence the use of its private members."""

    _rbfile: io.BufferedReader

    def connect(self, host: str, port: int) -> None:
        super().connect(host, port)
        self._rbfile = _TranscodingReader(self._rbfile.detach())
        self._pending_lines: list[str] = []

    def _read_binary(self) -> dict[str, Any]:
        chunk: dict[str, Any] = super()._read_binary()
        if int(chunk.get("size", 0)) > MAX_BINARY_BYTES:  # python-mpd2 would fetch and concatenate every chunk
            raise mpd.CommandError(f"the picture is larger than {MAX_BINARY_BYTES >> 20} MiB")
        return chunk

    def _write_line(self, line: str) -> None:
        # One write per command list: each write wakes MPD and releases the GIL to a busy thread.
        self._pending_lines.append(line)
        if self._pending_lines[0] != "command_list_ok_begin" or line == "command_list_end":
            lines, self._pending_lines = self._pending_lines, []
            self._sock.sendall(encode_text("\n".join(lines) + "\n"))


@mpd_commands("config", "getvol")  # type: ignore[untyped-decorator]
def _parse_fields(client: mpd.MPDClient, lines: Iterable[str]) -> dict[str, str]:
    return dict(line.split(": ", 1) for line in lines)


# python-mpd2 lacks `getvol`, and its parser for `config` returns None for the multi-field response of MPD 0.24.
for _name in ("config", "getvol"):
    _TranscodingClient.add_command(_name, _parse_fields)


class MpdClient:
    """Connects on demand. Never retries a command, since `next` and `add` are not idempotent."""

    def __init__(self, address: MpdAddress, timeout_s: float = TIMEOUT_S) -> None:
        self.address = address
        self._timeout_s = timeout_s
        self._client: _TranscodingClient | None = None
        self._can_reconnect = True

    def call(self, name: str, *arguments: object) -> Any:
        _validate_arguments(name, *arguments)
        with self._use_connection() as client:
            return getattr(client, name)(*arguments)

    def run_command_list(self, commands: Sequence[Command]) -> list[Any]:
        """Run `commands` in uninterrupted batches of `MAX_COMMAND_LIST_LENGTH`. An error stops it without rollback."""
        for command in commands:
            _validate_arguments(*command)
        responses = []
        with self._use_connection() as client:
            for batch in batched(commands, MAX_COMMAND_LIST_LENGTH, strict=False):
                client.command_list_ok_begin()
                for name, *arguments in batch:
                    getattr(client, name)(*arguments)
                responses += client.command_list_end()
        return responses

    def try_commands(self, *commands: Command) -> bool:
        """Return False if MPD rejects a command: another client may have changed the queue since the last poll."""
        with suppress(MpdCommandError):
            self.run_command_list(commands)
            return True
        return False

    def get_protocol_version(self) -> tuple[int, ...]:
        with self._use_connection() as client:
            return tuple(map(int, client.mpd_version.split(".")[:2]))

    def disable_reconnect(self) -> None:
        """Make a lost connection an error until `close`, since a new one would lack its subscriptions."""
        self._can_reconnect = False

    def close(self) -> None:
        client, self._client, self._can_reconnect = self._client, None, True
        if client:
            client.disconnect()

    def interrupt(self) -> None:
        """Make a blocked call fail. Safe to call from another thread."""
        if client := self._client:
            with suppress(OSError, mpd.ConnectionError), _duplicate_socket(client) as connection:
                connection.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def _use_connection(self) -> Iterator[_TranscodingClient]:
        client = None
        try:
            if self._client and self._can_reconnect and _is_closed_by_peer(self._client):
                self.close()  # MPD's `connection_timeout` has expired
            yield (client := self._client or self._connect())
        except mpd.CommandError as error:
            raise MpdCommandError(error) from None
        except (mpd.MPDError, OSError, UnicodeDecodeError) as error:
            self.close()
            was_closed = client and isinstance(error, mpd.ConnectionError | ConnectionError)
            error_type = MpdConnectionClosedError if was_closed else MpdUnavailableError
            cause = getattr(error, "strerror", None) or error
            raise error_type(f"MPD at {self.address} does not answer: {cause}") from None

    def _connect(self) -> _TranscodingClient:
        client = self._client = _TranscodingClient()
        client.timeout = self._timeout_s
        client.connect(self.address.host, self.address.port)
        if not self.address.is_socket:
            # With the default keepalive, `idle` would block for two hours on a host that lost power.
            with _duplicate_socket(client) as connection:
                for option, value in _KEEPALIVE_OPTIONS.items():
                    connection.setsockopt(socket.IPPROTO_TCP, option, value)
        if self.address.password:
            try:
                client.password(self.address.password)
            except mpd.CommandError:
                self.close()
                raise
        return client


def _validate_arguments(name: str, *arguments: object) -> None:
    if not is_transmittable(*arguments):
        raise BadArgument(
            f"MPD's `{name}` takes no line break, no null character and {MAX_ARGUMENT_BYTES} bytes at most"
        )


def _is_closed_by_peer(client: _TranscodingClient) -> bool:
    poller = select.poll()
    poller.register(client.fileno(), select.POLLIN)
    return bool(poller.poll(0))


def _duplicate_socket(client: _TranscodingClient) -> socket.socket:
    return socket.socket(fileno=socket.dup(client.fileno()))
