"""Advertises the room and its panel over zeroconf."""

import ipaddress
import logging
import threading
from typing import TYPE_CHECKING

import ifaddr

from pats_protocol.errors import describe_error
from pats_protocol.service_record import SERVICE_TYPE, ServiceRecord

if TYPE_CHECKING:
    from zeroconf import Zeroconf

PANEL_TYPE = "_http._tcp.local."
MAX_NAME_BYTES = 56  # a DNS label holds 63, and a name conflict appends a number
CONTAINER_BRIDGES = ("docker", "br-", "virbr", "podman", "lxc", "cni")

log = logging.getLogger(__name__)


def get_local_addresses() -> list[str]:
    """Return this machine's non-loopback IPv4 addresses, link-local ones last."""
    addresses = [
        ipaddress.ip_address(address.ip)
        for adapter in ifaddr.get_adapters()
        for address in adapter.ips
        if address.is_IPv4 and isinstance(address.ip, str) and not adapter.name.startswith(CONTAINER_BRIDGES)
    ]
    return [
        str(address)
        for address in sorted(addresses, key=lambda address: address.is_link_local)
        if not address.is_loopback
    ]


class ZeroconfPublisher:
    """`publish_services` blocks for seconds, so call it in a thread."""

    def __init__(self, record: ServiceRecord, broker_port: int) -> None:
        self._record, self._broker_port = record, broker_port
        self._zeroconf: Zeroconf | None = None
        self._lock = threading.Lock()

    def publish_services(self, addresses: list[str]) -> None:
        """Replace the previous registration. An empty `addresses` unregisters the services."""
        with self._lock:
            if self._zeroconf:
                self._zeroconf.close()
                self._zeroconf = None
            if addresses:
                self._register_services(addresses)

    def _register_services(self, addresses: list[str]) -> None:
        from zeroconf import Error, ServiceInfo, Zeroconf  # slow to load, and never needed on loopback

        # It warns, with a traceback, of each goodbye packet that it cannot send from a removed address.
        logging.getLogger("zeroconf").setLevel(logging.ERROR)
        record = self._record
        name = record.room.replace(".", " ").encode()[:MAX_NAME_BYTES].decode(errors="ignore")
        services = [
            (SERVICE_TYPE, self._broker_port, record.to_properties()),
            (PANEL_TYPE, record.panel_port, {"path": "/"}),
        ]
        # A separate host name, since Avahi may own the machine's.
        host = f"patsd-{record.server}.local."
        try:
            self._zeroconf = Zeroconf(interfaces=addresses)
            for service_type, port, properties in services:
                service = ServiceInfo(
                    service_type,
                    f"{name}.{service_type}",
                    port,
                    properties=properties,
                    server=host,
                    parsed_addresses=addresses,
                )
                self._zeroconf.register_service(service, allow_name_change=True)
        except (OSError, Error) as error:
            cause = describe_error(error) or "the service could not be registered"
            log.warning("cannot announce the room over zeroconf (%s); remotes will need its address", cause)
