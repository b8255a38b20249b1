"""The songs that started last, whoever queued them."""

import logging
import time

from msgspec.structs import asdict

from pats_protocol.messages import Event
from pats_protocol.verbs.queue import PlayedSong
from patsd.jukebox.events import EventBus
from patsd.store.database import Database, StoreError

MAX_SONGS = 100

log = logging.getLogger(__name__)


class PlayHistory:
    def __init__(self, database: Database, events: EventBus) -> None:
        self._database = database
        self.songs = database.get_value("history", list[PlayedSong]) or []
        """Newest first."""
        events.room_event.subscribe(self._on_event)

    def _on_event(self, event: Event) -> None:
        if event.event_type == "started" and event.song:
            self.songs = [PlayedSong(**asdict(event.song), at=int(time.time())), *self.songs[: MAX_SONGS - 1]]
            self._database.run_async(self._save_songs, self.songs)

    def _save_songs(self, songs: list[PlayedSong]) -> None:
        try:
            self._database.set_value("history", songs, durable=False)
        except StoreError as error:
            log.warning("%s", error)
