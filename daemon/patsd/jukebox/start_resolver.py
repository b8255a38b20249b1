"""Decides what the arguments of `start` refer to."""

from collections.abc import Sequence
from typing import NamedTuple

from pats_protocol.errors import BadArgument, PatsError
from pats_protocol.fields import format_suggestion
from pats_protocol.verbs.playlists import Start, StartMatch
from patsd.jukebox.context_registry import ContextRegistry
from patsd.jukebox.sequence_resolver import SequenceResolver
from patsd.jukebox.song_resolver import SongResolver
from patsd.library import Song
from patsd.library.columns import normalize_value
from patsd.library.query.sequences import SongSequence


class StartRequest(NamedTuple):
    matched: StartMatch
    context: str
    seeds: Sequence[Song]
    """The first is played."""
    theme: str = ""
    sequence: SongSequence | None = None
    """Played in order before the radio. It begins with the first seed."""


class StartResolver:
    def __init__(self, contexts: ContextRegistry, resolver: SongResolver, sequences: SequenceResolver) -> None:
        self._contexts, self._resolver, self._sequences = contexts, resolver, sequences

    async def resolve_request(self, command: Start, playing_uri: str | None) -> StartRequest:
        is_sequence = bool(command.album or command.artist or command.playlist)
        if sum(map(bool, (command.what, command.song or is_sequence, command.station))) > 1:
            raise BadArgument("start takes one of plain text, `song`, `station`, `album`, `artist` and `playlist`")
        context = self._contexts.resolve_name(command.context)
        library = (await self._resolver.wait_for_library()).library
        if sequence := await self._sequences.resolve_named(command.album, command.artist, command.playlist):
            index = await self._sequences.find_track_index(sequence, command.song) if command.song else 0
            return self._build_sequence_request(context, sequence._replace(uris=sequence.uris[index:]))
        if command.station:
            if request := await self._resolve_theme(context, command.station):
                return request
            suggestion = format_suggestion(command.station, await self._list_station_names())
            raise PatsError(f"there is no station {command.station!r}{suggestion}", "unknown_station")
        if command.what and command.what not in library and (request := await self._resolve_text(command, context)):
            return request
        if queries := [query for query in (command.what or command.song, *command.seeds) if query]:
            seeds = await self._resolver.resolve_songs(queries)
            return StartRequest("uri" if queries[0] in library else "search", context, seeds)
        if command.context is None and playing_uri and playing_uri in library:
            return StartRequest("playing", context, [library[playing_uri]])
        return await self._resolve_context(context)

    async def _resolve_text(self, command: Start, context: str) -> StartRequest | None:
        """Return None if the text is a song search."""
        text, finder = command.what or "", await self._sequences.create_finder()
        if command.context is None and (name := self._contexts.find_name(text)):
            return await self._resolve_context(name)
        if command.seeds:  # further seeds go with a song or a theme, not with a sequence
            return await self._resolve_theme(context, text)
        if playlist := await self._sequences.resolve_playlist(text):
            return self._build_sequence_request(context, playlist)
        theme_request = await self._resolve_theme(context, text)
        if theme_request and theme_request.matched == "station":
            return theme_request
        match = finder.find_exact_match(text)
        if isinstance(match, str):
            return StartRequest("search", context, [self._resolver.get_song(match)])
        if match is None and not theme_request:
            match = finder.find_partial_match(text)
        return self._build_sequence_request(context, match) if match else theme_request

    def _build_sequence_request(self, context: str, sequence: SongSequence) -> StartRequest:
        sequence = self._sequences.filter_playable(sequence)
        return StartRequest(sequence.kind, context, [self._resolver.get_song(sequence.uris[0])], sequence=sequence)

    async def _resolve_context(self, context: str) -> StartRequest:
        return StartRequest("context", context, [(await self._contexts.load_curator(context)).select_seed(context)])

    async def _resolve_theme(self, context: str, theme: str) -> StartRequest | None:
        """A station name is also an attribute query, so it remains valid when the stations change."""
        curator = await self._contexts.load_curator(context)
        if not (seeds := [curator.library[uri] for uri in curator.select_theme_seeds(theme, context)]):
            return None
        is_station = normalize_value(theme) in map(normalize_value, await self._list_station_names())
        return StartRequest("station" if is_station else "attributes", context, seeds, theme)

    async def _list_station_names(self) -> list[str]:
        curator = (await self._resolver.wait_for_library()).curator
        return [station.name for station in curator.get_stations(search=False)]
