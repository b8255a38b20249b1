"""MPD's stored playlists."""

import logging
from collections.abc import Sequence

from pats_protocol.errors import PatsError
from pats_protocol.fields import format_suggestion
from patsd.jukebox.events import EventBus
from patsd.jukebox.playback_tracker import PlaybackTracker
from patsd.jukebox.tasks import spawn_task
from patsd.library.normalization import fold_text
from patsd.library.query.sequences import SongSequence
from patsd.player.connection import MpdCommandError
from patsd.player.playlists import list_playlists, read_playlist, rename_playlist

log = logging.getLogger(__name__)


class PlaylistController:
    def __init__(self, tracker: PlaybackTracker, events: EventBus) -> None:
        self._tracker = tracker
        self._names: list[str] = []
        """Cached, so that `search` does not wait for MPD."""
        events.playlists_changed.subscribe(lambda: spawn_task(self._refresh_names()))

    async def list_names(self) -> list[str]:
        try:
            self._names = await self._tracker.run_blocking(list_playlists, self._tracker.client)
        except MpdCommandError:  # this MPD has no `playlist_directory`
            self._names = []
        return self._names

    def search_names(self, text: str) -> list[str]:
        words = fold_text(text).split()
        return [name for name in self._names if words and all(word in fold_text(name) for word in words)]

    def find_name(self, text: str) -> str | None:
        """Return the cached name that equals `text`, preferably in the same case."""
        return text if text in self._names else _find_folded(text, self._names)

    async def load_playlist(self, text: str) -> SongSequence:
        name = await self._resolve_name(text)
        return SongSequence(
            "playlist", name, await self._tracker.run_blocking(read_playlist, self._tracker.client, name)
        )

    async def rename_playlist(self, text: str, new_name: str) -> str:
        """Return the previous name."""
        name = await self._resolve_name(text)
        await self._tracker.run_blocking(rename_playlist, self._tracker.client, name, new_name)
        await self.list_names()
        return name

    async def delete_playlist(self, text: str) -> str:
        await self._tracker.send_command("rm", name := await self._resolve_name(text))
        await self.list_names()
        return name

    async def _resolve_name(self, text: str) -> str:
        names = await self.list_names()
        if (name := self.find_name(text)) is None:
            raise PatsError(f"there is no playlist {text[:100]!r}{format_suggestion(text, names)}", "unknown_playlist")
        return name

    async def _refresh_names(self) -> None:
        try:
            await self.list_names()
        except PatsError as error:
            log.debug("cannot list the stored playlists: %s", error)


def _find_folded(text: str, names: Sequence[str]) -> str | None:
    key = text.casefold()
    return next((name for name in names if name.casefold() == key), None)
