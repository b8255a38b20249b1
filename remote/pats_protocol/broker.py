"""A broker's address and credentials, and the paho client configuration of the daemon and the remotes."""

import os
import socket
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from msgspec import Struct
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

from pats_protocol.errors import BadArgument, describe_error

PASSWORD_VARIABLE = "PATSD_BROKER_PASSWORD"
KEEPALIVE_S = 20
_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}


class Broker(Struct, frozen=True, omit_defaults=True):
    host: str
    port: int
    tls: bool = False
    user: str | None = None
    password: str | None = None
    ca_file: str | None = None

    @classmethod
    def from_url(cls, url: str, password_file: Path | None = None, ca_file: Path | None = None) -> Self:
        try:
            parts = urlsplit(url if "://" in url else f"mqtt://{url}")
            if parts.password is not None:
                raise BadArgument(
                    "the broker's URL must not contain its password, which `ps` would show; "
                    f"use --broker-password-file or {PASSWORD_VARIABLE}"
                )
            if parts.scheme not in _DEFAULT_PORTS or not parts.hostname or parts.path.strip("/") or parts.port == 0:
                raise ValueError
            parts.hostname.encode("idna")
            port = parts.port or _DEFAULT_PORTS[parts.scheme]
        except BadArgument:
            raise
        except ValueError:
            raise BadArgument(f"the broker must be given as mqtt[s]://[USER@]HOST[:PORT], not {url!r}") from None
        user = unquote(parts.username) if parts.username else None
        password = read_password(password_file, PASSWORD_VARIABLE)
        ca_path = str(ca_file.absolute()) if ca_file else None
        return cls(parts.hostname, port, parts.scheme == "mqtts", user, password, ca_path)

    def __repr__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"

    def create_client(self) -> Client:
        """Return an unconnected MQTT 5 client with a clean session and a broker-assigned id."""
        client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTProtocolVersion.MQTTv5)
        client.suppress_exceptions = True  # otherwise an exception in a callback terminates the network thread
        client.reconnect_delay_set(1, 4)
        client.on_socket_open = _set_tcp_nodelay
        if self.user:
            client.username_pw_set(self.user, self.password)
        if self.tls:
            try:
                client.tls_set(self.ca_file)
            except OSError as error:
                cause = describe_error(error)
                raise BadArgument(f"cannot read the broker's certificate {self.ca_file}: {cause}") from None
        return client


def read_password(file: Path | None, variable: str) -> str | None:
    """Read the password from `file`, or from the environment variable `variable` if `file` is None."""
    if file is None:
        return os.environ.get(variable)
    try:
        return file.read_text().rstrip("\r\n")
    except (OSError, UnicodeDecodeError) as error:
        raise BadArgument(f"cannot read the password file {file}: {describe_error(error)}") from None


def _set_tcp_nodelay(client: Client, userdata: Any, connection: Any) -> None:
    """Nagle's algorithm would delay every second small message by 40 ms."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
