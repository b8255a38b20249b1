"""Resolves the song arguments of commands."""

from collections.abc import Sequence

from pats_protocol.errors import PatsError, UnknownSong
from patsd.jukebox.library_manager import LibraryManager, LibrarySnapshot
from patsd.jukebox.playback_tracker import PlaybackTracker
from patsd.jukebox.serializers import convert_entry
from patsd.jukebox.synchronizer import MpdSynchronizer
from patsd.library import Song


class SongResolver:
    def __init__(
        self, synchronizer: MpdSynchronizer, tracker: PlaybackTracker, library_manager: LibraryManager
    ) -> None:
        self._synchronizer, self._tracker, self._library_manager = synchronizer, tracker, library_manager

    async def wait_for_library(self, allow_empty: bool = True) -> LibrarySnapshot:
        await self._library_manager.wait_for_moves()
        snapshot = await self._synchronizer.wait_for_library()
        if not (snapshot.library or allow_empty):
            raise PatsError("the library is empty: MPD has found no music in its folder", "empty_library")
        return snapshot

    async def resolve_song(self, query: str | None, strict: bool = False) -> Song:
        """Return the library song for `query`, or the playing one for None. `strict` refuses an ambiguous match."""
        if query is not None:
            return (await self.wait_for_library()).search.resolve_song(query, strict=strict)
        song = await self.get_playing_song()
        if song.uri not in self._library_manager.library:
            raise UnknownSong(f"{song.title!r} is a stream or a file outside the library")
        return song

    async def resolve_songs(self, queries: Sequence[str], strict: bool = False) -> list[Song]:
        search = (await self.wait_for_library()).search
        return [search.resolve_song(query, strict=strict) for query in queries]

    async def get_playing_song(self) -> Song:
        """Return the playing or paused song, which may be a stream."""
        await self.wait_for_library()
        await self._synchronizer.synchronize_state()
        return convert_entry(self._tracker.get_playing_entry(), self._library_manager.library)

    def get_song(self, uri: str) -> Song:
        """Return a song without attributes if `uri` has left the library."""
        library = self._library_manager.library
        return library[uri] if uri in library else Song(uri)
