"""A thread that blocks in MPD's `idle`, reports its events, and reconnects after a failure."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from pats_protocol.errors import PatsError
from patsd.player.address import MpdAddress
from patsd.player.connection import MpdClient, MpdCommandError

MESSAGE_CHANNEL = "pats"
MIN_RETRY_DELAY_S = 0.25
MAX_RETRY_DELAY_S = 2.0
_SUBSYSTEMS = ("player", "playlist", "mixer", "options", "database", "update", "message", "stored_playlist")


class Connected(NamedTuple):
    pass


class SubsystemsChanged(NamedTuple):
    subsystems: list[str]
    messages: list[str]


class Disconnected(NamedTuple):
    reason: str


type MpdEvent = Connected | SubsystemsChanged | Disconnected


class IdleWatcher:
    def __init__(self, address: MpdAddress, on_event: Callable[[MpdEvent], object]) -> None:
        self._mpd = MpdClient(address)
        self._on_event = on_event
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._run, name="idle watcher", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def force_reconnect(self) -> None:
        """Close the connection, so that `Connected` is emitted again once MPD responds."""
        self._mpd.interrupt()

    def stop(self) -> None:
        self._stop_event.set()
        self._mpd.interrupt()
        self._thread.join(1)

    def _run(self) -> None:
        delay_s = MIN_RETRY_DELAY_S
        while not self._stop_event.is_set():
            try:
                self._open_session()
                delay_s = MIN_RETRY_DELAY_S
                self._emit_changes()
            except PatsError as error:
                self._mpd.close()
                if not self._stop_event.is_set():
                    self._on_event(Disconnected(str(error)))
            self._stop_event.wait(delay_s)
            delay_s = min(delay_s * 1.3, MAX_RETRY_DELAY_S)

    def _open_session(self) -> None:
        self._mpd.call("status")  # unlike connecting, this fails without the password
        with suppress(MpdCommandError):
            self._mpd.call("subscribe", MESSAGE_CHANNEL)
        self._mpd.disable_reconnect()
        self._on_event(Connected())

    def _emit_changes(self) -> None:
        while True:
            subsystems = self._mpd.call("idle", *_SUBSYSTEMS)
            messages = self._mpd.call("readmessages") if "message" in subsystems else []
            self._on_event(SubsystemsChanged(subsystems, [message["message"] for message in messages]))
