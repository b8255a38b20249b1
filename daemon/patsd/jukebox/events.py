"""Notifications from the jukebox to the publishers and the speech scheduler."""

from collections.abc import Callable

from pats_protocol.messages import Event
from patsd.engine.explanation.rule_summary import Rule


class Channel[**P]:
    """A list of callbacks, which `emit` calls synchronously in order of subscription."""

    def __init__(self) -> None:
        self._callbacks: list[Callable[P, object]] = []

    def subscribe(self, callback: Callable[P, object]) -> None:
        self._callbacks.append(callback)

    def emit(self, *args: P.args, **kwargs: P.kwargs) -> None:
        for callback in self._callbacks:
            callback(*args, **kwargs)


class EventBus:
    def __init__(self) -> None:
        self.state_changed: Channel[[]] = Channel()
        self.room_event: Channel[[Event]] = Channel()
        self.rule_learned: Channel[[Rule]] = Channel()
        self.playlists_changed: Channel[[]] = Channel()
        self.mpd_message: Channel[[str]] = Channel()
