"""Resolves the album, artist, playlist and song-list arguments of commands."""

from collections.abc import Sequence

from pats_protocol.errors import BadArgument, UnknownSong
from patsd.jukebox.controllers.playlists import PlaylistController
from patsd.jukebox.library_manager import LibraryManager
from patsd.jukebox.song_resolver import SongResolver
from patsd.library.query.sequences import SequenceFinder, SongSequence

MAX_SEQUENCE_SONGS = 5000  # MPD's queue holds 16,384 entries by default


class SequenceResolver:
    def __init__(self, resolver: SongResolver, playlists: PlaylistController, library_manager: LibraryManager) -> None:
        self._resolver, self._playlists, self._library_manager = resolver, playlists, library_manager

    async def create_finder(self) -> SequenceFinder:
        snapshot = await self._resolver.wait_for_library()
        return SequenceFinder(snapshot.search, snapshot.browser)

    async def resolve_named(self, album: str | None, artist: str | None, playlist: str | None) -> SongSequence | None:
        """With both `album` and `artist`, the artist selects among albums of that name."""
        if playlist and (album or artist):
            raise BadArgument("`playlist` does not go with `album` or `artist`")
        finder = await self.create_finder()
        if playlist:
            sequence = await self._playlists.load_playlist(playlist)
        elif album:
            sequence = finder.find_album(
                f"{album} {artist}" if artist and album not in finder.search.library else album
            )
        elif artist:
            sequence = finder.find_artist(artist)
        else:
            return None
        return sequence

    def filter_playable(self, sequence: SongSequence) -> SongSequence:
        """Omit the entries of a playlist that are neither in the library nor streams."""
        library = self._library_manager.library
        uris = [uri for uri in sequence.uris if uri in library or "://" in uri]
        _check_length(sequence.name, uris)
        return sequence._replace(uris=uris)

    async def resolve_playlist(self, text: str) -> SongSequence | None:
        """Return the stored playlist with the name `text`, if there is one."""
        name = self._playlists.find_name(text)
        return await self.resolve_named(None, None, name) if name else None

    async def resolve_uris(self, queries: Sequence[str]) -> list[str]:
        """A query is a URI, a directory or words. Single words that together match a song name that one song."""
        finder = await self.create_finder()
        library, is_split = finder.search.library, all(len(query.split()) == 1 for query in queries)
        is_phrase = (
            1 < len(queries) <= 20
            and is_split
            and not any(query.endswith("/") or query in library for query in queries)
        )
        if is_phrase and (songs := finder.search.find_songs(" ".join(queries)[:500], 1)):
            return [songs[0].uri]
        uris = []
        for query in queries:
            directory_uris = finder.list_directory(query) if "/" in query and query not in library else []
            uris += directory_uris or [finder.search.resolve_song(query).uri]
            _check_length("the list", uris)
        return uris

    async def find_track_index(self, sequence: SongSequence, query: str) -> int:
        """Return the index in `sequence` of the song that `query` names."""
        search = (await self._resolver.wait_for_library()).search
        uris = search.library.uris
        candidates = (
            [query] if query in sequence.uris else (uris[i] for i in search.find_song_indices(query, len(uris)))
        )
        members = set(sequence.uris)
        if uri := next(filter(members.__contains__, candidates), None):
            return sequence.uris.index(uri)
        raise UnknownSong(f"no song of {sequence.name!r} matches {query[:100]!r}")


def _check_length(name: str, uris: Sequence[str]) -> None:
    if not 0 < len(uris) <= MAX_SEQUENCE_SONGS:
        raise BadArgument(
            f"{name} has {len(uris):,} playable songs; from 1 to {MAX_SEQUENCE_SONGS:,} can be queued at once"
        )
