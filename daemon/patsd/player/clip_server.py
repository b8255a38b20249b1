"""Serves clips over HTTP, for an MPD that cannot read our files. It serves nothing else."""

import re
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from ipaddress import ip_address
from pathlib import Path
from socketserver import ThreadingTCPServer

from pats_protocol.errors import PatsError
from patsd.player.address import MpdAddress

MAX_CONNECTIONS = 16
TIMEOUT_S = 60
_RANGE_PATTERN = re.compile(r"bytes=([0-9]{1,12})-")  # the only form that MPD sends


class ClipUnreachableError(PatsError):
    code = "speech_failed"


def select_bind_address(mpd: MpdAddress, listen: str | None) -> str:
    """Return the local IP address at which `mpd` can fetch clips. May block on name resolution."""
    local_ip = peer_ip = "127.0.0.1"
    if not mpd.is_socket:
        with socket.create_connection((mpd.host, mpd.port), timeout=5) as connection:
            local_ip, peer_ip = connection.getsockname()[0], connection.getpeername()[0]
    if listen is None or ip_address(listen).is_unspecified:
        return local_ip
    if ip_address(listen).is_loopback and not ip_address(peer_ip).is_loopback and peer_ip != local_ip:
        raise ClipUnreachableError(f"MPD at {mpd} cannot fetch speech, since --listen {listen} excludes other hosts")
    return listen


class ClipServer(ThreadingTCPServer):
    """Threaded, because MPD fetches a clip before it responds to `playid`."""

    allow_reuse_address = daemon_threads = True

    def __init__(self, host: str, port: int, find_file: Callable[[str], Path | None]) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _ClipRequestHandler)
        self.find_file = find_file
        self.connection_slots = threading.BoundedSemaphore(MAX_CONNECTIONS)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_address[1]}/"
        threading.Thread(target=self._accept_connections, name="clip server", daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.server_close()

    def _accept_connections(self) -> None:
        """`serve_forever` would wake twice a second."""
        with suppress(OSError):
            while True:
                self.process_request(*self.get_request())


class _ClipRequestHandler(BaseHTTPRequestHandler):
    server: ClipServer
    timeout = TIMEOUT_S
    disable_nagle_algorithm = True

    def handle(self) -> None:
        if self.server.connection_slots.acquire(blocking=False):
            with suppress(OSError):  # MPD may close the connection before the end of the file
                super().handle()
            self.server.connection_slots.release()

    def do_GET(self) -> None:
        path = self.server.find_file(self.path.removeprefix("/"))
        if path is None:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        size, range_match = path.stat().st_size, _RANGE_PATTERN.fullmatch(self.headers.get("Range", ""))
        start = int(range_match[1]) if range_match else 0
        if start >= size:
            self.send_error(HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE)
            return
        with path.open("rb") as file:
            self.send_response(HTTPStatus.PARTIAL_CONTENT if range_match else HTTPStatus.OK)
            if range_match:
                self.send_header("Content-Range", f"bytes {start}-{size - 1}/{size}")
            self.send_header("Accept-Ranges", "bytes")
            self.send_header("Content-Type", "audio/wav")
            self.send_header("Content-Length", str(size - start))
            self.end_headers()
            self.connection.sendfile(file, start)

    def log_message(self, *arguments: object) -> None:
        """Log nothing: a clip's file name is its access token."""
