"""Readiness and watchdog notifications, as in sd_notify(3). A no-op outside systemd."""

import asyncio
import logging
import os
import socket

PINGS_PER_TIMEOUT = 4

log = logging.getLogger(__name__)


async def report_to_systemd() -> None:
    """Run on the event loop, so that a blocked loop trips the watchdog and an MPD or broker outage does not."""
    address = os.environ.pop("NOTIFY_SOCKET", "")  # child processes must not inherit it
    if not address:
        return
    timeout_s = int(os.environ.get("WATCHDOG_USEC") or 0) / 1e6
    has_watchdog = timeout_s > 0 and os.environ.get("WATCHDOG_PID") in (None, str(os.getpid()))
    _send_notification(address, "READY=1")
    while has_watchdog:
        _send_notification(address, "WATCHDOG=1")
        await asyncio.sleep(timeout_s / PINGS_PER_TIMEOUT)


def _send_notification(address: str, message: str) -> None:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as connection:
        try:
            connection.sendto(message.encode(), "\0" + address[1:] if address.startswith("@") else address)
        except OSError as error:
            log.warning("cannot send %s to systemd: %s", message, error.strerror)
