"""`pats panel`."""

import socket
from argparse import SUPPRESS, ArgumentParser, Namespace

from pats_protocol.service_record import build_panel_url
from pats_protocol.sockets import create_server_socket
from pats_protocol.terminal import sanitize_text
from pats_remote.room_resolver import resolve_room


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--listen", metavar="ADDRESS", help="the IP address to listen on (default: all)")
    parser.add_argument("--port", type=int, default=8780, metavar="N", help="the port to listen on (default: 8780)")
    parser.add_argument("--fd", type=int, help=SUPPRESS)  # a listening socket inherited from patsd


def run(options: Namespace) -> None:
    from aiohttp import web  # deferred, so that `--help` does not import it

    from pats_remote.panel.server import create_app

    config = resolve_room(options)
    if options.fd is None:
        server_socket = create_server_socket(options.listen, options.port, "--port")
        url = build_panel_url(options.listen or "localhost", options.port)
        print(f"The panel of {sanitize_text(config.room)} is at {url}")
        print("Pair a browser with a code from `pats invite`.", flush=True)
    else:
        server_socket = socket.socket(fileno=options.fd)
    web.run_app(create_app(config), sock=server_socket, print=None, access_log=None, shutdown_timeout=0.2)
