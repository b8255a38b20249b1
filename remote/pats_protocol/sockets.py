"""TCP socket utilities."""

import os
import socket

from pats_protocol.errors import PatsError

PROBE_TIMEOUT_S = 1.5


def is_reachable(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), PROBE_TIMEOUT_S).close()
    except OSError:
        return False
    return True


def create_server_socket(address: str | None, port: int, flag: str) -> socket.socket:
    """Listen on `address`, or on all interfaces if it is None. An error message refers the user to `flag`."""
    try:
        if address in (None, "::") and socket.has_dualstack_ipv6():
            return socket.create_server(("", port), family=socket.AF_INET6, dualstack_ipv6=True)
        family = socket.AF_INET6 if ":" in (address or "") else socket.AF_INET
        return socket.create_server((address or "", port), family=family)
    except OverflowError:
        cause = "a port must be from 0 to 65535"
    except OSError as error:
        # create_server appends the address to strerror. Name resolution errors have a negative errno.
        cause = os.strerror(error.errno).lower() if error.errno and error.errno > 0 else "unknown address"
    raise PatsError(f"cannot listen on {address or '*'} port {port} ({cause}); see {flag}")
