"""`pats rooms`."""

from argparse import ArgumentParser, Namespace

from msgspec import Struct

from pats_protocol.client import list_online_rooms
from pats_protocol.discovery import discover_rooms
from pats_remote.output import print_result
from pats_remote.room_resolver import parse_broker_options


class RoomSummary(Struct, frozen=True, omit_defaults=True):
    room: str
    broker: str
    panel: str | None = None


class RoomsResult(Struct, frozen=True):
    rooms: list[RoomSummary]


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "With --broker, it lists the rooms on that broker instead of those on the network."


def run(options: Namespace) -> None:
    if options.broker:
        broker = parse_broker_options(options)
        rooms = [RoomSummary(name, repr(broker)) for name in list_online_rooms(broker)]
    else:
        rooms = [RoomSummary(room.record.room, repr(room.broker), room.panel_url) for room in discover_rooms()]
    print_result(RoomsResult(rooms), options)
