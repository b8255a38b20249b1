"""Resolution of the broker and room that a remote connects to."""

import os
from argparse import Namespace
from contextlib import suppress
from copy import replace

from pats_protocol.broker import Broker
from pats_protocol.client import list_online_rooms
from pats_protocol.connection_config import SYSTEM_STATE_DIRECTORY, ConnectionConfig, get_default_state_directory
from pats_protocol.errors import Ambiguous, PatsError
from pats_protocol.sockets import is_reachable


def resolve_room(options: Namespace) -> ConnectionConfig:
    """Use the command-line options, else the configuration in the state directory, else zeroconf."""
    state_directory = options.state or get_default_state_directory()
    saved = ConnectionConfig.load(state_directory)
    if saved is None and options.state is None and os.access(SYSTEM_STATE_DIRECTORY, os.R_OK):
        saved = ConnectionConfig.load(state_directory := SYSTEM_STATE_DIRECTORY)
    if options.broker:
        broker = parse_broker_options(options)
        # Saved credentials are sent only to the broker that issued them.
        if saved is None or broker.user or _get_endpoint(broker) != _get_endpoint(saved.broker):
            return ConnectionConfig(broker, options.room or _find_single_room(broker))
    if saved is None:
        if options.state:
            message = f"no server is known in {state_directory}; start patsd, run `pats pair`, or give --broker"
            raise PatsError(message, "not_paired")
        return _discover_config(options.room)
    if (refreshed := refresh_address(saved)) != saved:
        with suppress(OSError):  # the file system may be read-only
            refreshed.save(state_directory)
    return replace(refreshed, room=options.room or refreshed.room)


def parse_broker_options(options: Namespace) -> Broker:
    return Broker.from_url(options.broker, options.broker_password_file, options.broker_ca_file)


def refresh_address(config: ConnectionConfig) -> ConnectionConfig:
    """Return `config` with its server's current address. Blocks for several seconds if the server is offline."""
    broker = config.broker
    if config.server is None or broker.host == "127.0.0.1" or is_reachable(broker.host, broker.port):
        return config
    from pats_protocol.discovery import discover_rooms  # deferred: importing zeroconf takes longer than a command

    with suppress(PatsError):
        for room in discover_rooms(lambda room: room.record.server == config.server and room.record.pairing):
            return replace(config, broker=replace(broker, host=room.host, port=room.broker_port), room=room.record.room)
    return config


def _discover_config(room_name: str | None) -> ConnectionConfig:
    """Without pairing, only a user's own broker can accept the connection."""
    from pats_protocol.discovery import discover_room

    room = discover_room(room_name)
    if room.record.pairing:
        raise PatsError(
            f"not paired with room {room.record.room!r} at {room.host}; "
            "run `pats invite` on the server (with sudo, for a service), then `pats pair` here",
            "not_paired",
        )
    return ConnectionConfig(room.broker, room.record.room)


def _get_endpoint(broker: Broker) -> tuple[str, int, bool]:
    return "127.0.0.1" if broker.host == "localhost" else broker.host, broker.port, broker.tls


def _find_single_room(broker: Broker) -> str:
    rooms = list_online_rooms(broker)
    if len(rooms) > 1:
        raise Ambiguous(f"there are several rooms on {broker}; choose one with --room: {', '.join(rooms)}")
    if not rooms:
        raise PatsError(f"patsd is not running on {broker}", "away")
    return rooms[0]
