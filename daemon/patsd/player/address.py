"""The address and password of an MPD server."""

import os
import socket
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pats_protocol.errors import BadArgument
from pats_protocol.sockets import is_reachable

DEFAULT_PORT = 6600
_INVALID_ADDRESS_MESSAGE = "MPD's address must be HOST, HOST:PORT with a port from 1 to 65535, or a socket's path"


@dataclass(frozen=True)
class MpdAddress:
    host: str
    """A host name, a Unix socket path, or `@name` for an abstract socket."""
    port: int = DEFAULT_PORT
    password: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, text: str, password: str | None = None) -> Self:
        """Parse `HOST`, `HOST:PORT` or a socket path. Errors never quote `text`, which may contain a password."""
        if _contains_password(text):
            raise BadArgument(
                "MPD's address must not hold its password, which `ps` would show; "
                "use --mpd-password-file or PATSD_MPD_PASSWORD"
            )
        if "://" in text:
            raise BadArgument(_INVALID_ADDRESS_MESSAGE)
        if text.startswith(("/", "@")):
            return cls(text, password=password)
        if "/" in text:
            return cls(str(Path(text).expanduser().absolute()), password=password)
        try:
            parts = urlsplit(f"//{text}")
            if not parts.hostname or parts.port == 0:
                raise ValueError
            parts.hostname.encode("idna")
            return cls(parts.hostname, parts.port or DEFAULT_PORT, password)
        except ValueError:
            raise BadArgument(_INVALID_ADDRESS_MESSAGE) from None

    @classmethod
    def find_default(cls, password: str | None = None) -> Self | None:
        """Return the address that `mpc` would use. Unless the environment sets it, it must be reachable now."""
        host, port = os.environ.get("MPD_HOST", ""), os.environ.get("MPD_PORT", "")
        if "@" in host and not host.startswith("@"):
            password, _, host = host.partition("@")
        if host.startswith(("/", "@")):
            return cls.parse(host, password)
        if host or port:
            host = f"[{host}]" if ":" in host else host or "localhost"
            return cls.parse(f"{host}:{port or DEFAULT_PORT}", password)
        runtime_directory = os.environ.get("XDG_RUNTIME_DIR", "/run")
        hosts = (f"{runtime_directory}/mpd/socket", "/run/mpd/socket", "localhost")
        return next((address for host in hosts if (address := cls(host, password=password)).is_reachable()), None)

    @property
    def is_socket(self) -> bool:
        return self.host.startswith(("/", "@"))

    def is_reachable(self) -> bool:
        if not self.is_socket:
            return is_reachable(self.host, self.port)
        try:
            with socket.socket(socket.AF_UNIX) as probe:
                probe.connect("\0" + self.host[1:] if self.host.startswith("@") else self.host)
        except OSError:
            return False
        return True

    def __str__(self) -> str:
        return self.host if self.is_socket else f"{self.host}:{self.port}"


def _contains_password(address: str) -> bool:
    """An `@` after the first character ends a password, unless it is in the name of an existing file or directory."""
    prefix, _, suffix = address.rpartition("@")
    return bool(prefix) and not os.path.lexists(os.path.expanduser(f"{prefix}@{suffix.partition('/')[0]}"))  # noqa: PTH111
