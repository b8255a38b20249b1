"""A room's zeroconf service record. It is public, and contains no credentials."""

from typing import Self

import msgspec

SERVICE_TYPE = "_pats._tcp.local."


class ServiceRecord(msgspec.Struct, frozen=True, omit_defaults=True):
    """The TXT record. The SRV record has the broker's port."""

    room: str
    server: str
    """A unique id that is independent of the server's address and room name."""
    protocol: int
    panel_port: int
    pairing: bool
    """True for the private broker, whose logins are created by pairing."""
    broker_host: str = ""
    """Empty if the broker runs on the server."""
    tls: bool = False

    def to_properties(self) -> dict[str, str]:
        return {name: str(value) for name, value in msgspec.to_builtins(self).items()}

    @classmethod
    def from_properties(cls, properties: dict[str, str | None]) -> Self | None:
        try:
            return msgspec.convert(properties, cls, strict=False)
        except msgspec.ValidationError:
            return None


def build_panel_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
