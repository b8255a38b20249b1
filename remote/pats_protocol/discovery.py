"""Zeroconf discovery of rooms on the local network."""

import queue
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import NamedTuple

from zeroconf import IPVersion, ServiceBrowser, ServiceInfo, Zeroconf

from pats_protocol.broker import Broker
from pats_protocol.errors import Ambiguous, PatsError, describe_error
from pats_protocol.service_record import SERVICE_TYPE, ServiceRecord, build_panel_url
from pats_protocol.sockets import is_reachable

BROWSE_DURATION_S = 2.0  # an mDNS responder delays a repeated response by up to a second
FIRST_RESPONSE_TIMEOUT_S = 6.0
RESOLVE_TIMEOUT_MS = 3000


class DiscoveredRoom(NamedTuple):
    record: ServiceRecord
    host: str
    broker_port: int

    @property
    def broker(self) -> Broker:
        """The broker's address, without credentials."""
        return Broker(self.record.broker_host or self.host, self.broker_port, self.record.tls)

    @property
    def panel_url(self) -> str:
        return build_panel_url(self.host, self.record.panel_port)


def discover_rooms(predicate: Callable[[DiscoveredRoom], bool] = lambda room: True) -> list[DiscoveredRoom]:
    service_names: queue.Queue[str] = queue.Queue()
    rooms: dict[str, DiscoveredRoom] = {}
    try:
        zeroconf = Zeroconf()
    except (OSError, RuntimeError) as error:
        raise PatsError(f"cannot look for rooms on this network: {describe_error(error)}", "away") from None
    with closing(zeroconf), suppress(queue.Empty):
        ServiceBrowser(zeroconf, SERVICE_TYPE, handlers=[lambda name, **details: service_names.put(name)])
        start = time.monotonic()
        while (timeout_s := start + (BROWSE_DURATION_S if rooms else FIRST_RESPONSE_TIMEOUT_S) - time.monotonic()) > 0:
            service = zeroconf.get_service_info(SERVICE_TYPE, service_names.get(timeout=timeout_s), RESOLVE_TIMEOUT_MS)
            if service and (room := _parse_service(service)) and predicate(room):
                rooms[room.record.server] = room
    return sorted(rooms.values(), key=lambda room: room.record.room)


def discover_room(name: str | None) -> DiscoveredRoom:
    """Return the room called `name`, or the only room if `name` is None."""
    rooms = discover_rooms(lambda room: name in (None, room.record.room))
    if len(rooms) > 1:
        names = ", ".join(f"{room.record.room} ({room.host})" for room in rooms)
        raise Ambiguous(f"there are several rooms on this network; choose one with --room: {names}")
    if not rooms:
        cause = f"room {name!r} does not answer" if name else "no room answers"
        raise PatsError(f"{cause} on this network; is patsd running?", "away")
    return rooms[0]


def _parse_service(service: ServiceInfo) -> DiscoveredRoom | None:
    if service.port is None or (record := ServiceRecord.from_properties(service.decoded_properties)) is None:
        return None
    hosts = service.parsed_addresses(IPVersion.V4Only) or service.parsed_addresses()
    # A multihomed server publishes one address for each network.
    host = next((host for host in hosts if len(hosts) > 1 and is_reachable(host, record.panel_port)), hosts[0])
    return DiscoveredRoom(record, host, service.port)
