"""Engine queries that play nothing: playlists, stations, explanations and statistics."""

from collections.abc import Sequence

from pats_protocol.verbs.explanation import Week
from patsd.engine.explanation.rule_summary import RuleSummary
from patsd.engine.selection.stations import Station
from patsd.engine.swarm.visualization import ParticleView
from patsd.jukebox.context_registry import ContextRegistry
from patsd.jukebox.playback_tracker import PlaybackTracker
from patsd.jukebox.radio import Radio
from patsd.jukebox.song_resolver import SongResolver
from patsd.library import Song
from patsd.store.database import Database
from patsd.store.history import HistoryStore


class RecommendationController:
    def __init__(
        self,
        database: Database,
        contexts: ContextRegistry,
        resolver: SongResolver,
        tracker: PlaybackTracker,
        radio: Radio,
    ) -> None:
        self._database, self._history, self._contexts = database, HistoryStore(database), contexts
        self._resolver, self._tracker, self._radio = resolver, tracker, radio

    async def build_playlist(self, queries: Sequence[str], context: str | None, length: int) -> list[Song]:
        await self._resolver.wait_for_library(allow_empty=False)
        seeds = [song.uri for song in await self._resolver.resolve_songs(queries)]
        context = self._contexts.resolve_name(context)
        return (await self._contexts.load_curator(context)).playlist(seeds, context, length)

    async def list_stations(self) -> tuple[list[Station], bool]:
        """Return the stations found so far, and whether the search is still running."""
        curator = (await self._resolver.wait_for_library()).curator
        return curator.get_stations(search=False), not curator.is_settled or curator.needs_station_search

    async def explain_song(self, query: str | None, context: str | None) -> tuple[Song, str, list[str]]:
        """Return the song, the context and the reasons for the song's score."""
        song, context = await self._resolver.resolve_song(query), self._contexts.resolve_name(context)
        curator = await self._contexts.load_curator(context)
        is_playing_context = context == self._contexts.active and self._radio.mode != "off"
        seeds, theme = (self._radio.seeds, self._radio.theme) if is_playing_context else ([], "")
        is_seed_chosen = seeds[:1] == [curator.get_last_chosen_uri(context)]
        return song, context, curator.explain_song(song.uri, context, seeds, theme, is_seed_chosen)

    async def summarize_rules(self, context: str | None) -> tuple[str, RuleSummary]:
        await self._resolver.wait_for_library()
        context = self._contexts.resolve_name(context)
        return context, (await self._contexts.load_curator(context)).summarize_rules(context)

    async def get_weekly_statistics(self, context: str | None, limit: int) -> tuple[str, list[Week]]:
        context = self._contexts.resolve_name(context)
        return context, await self._database.run_async(self._history.get_weekly_statistics, context, limit)

    async def get_swarm_view(self, query: str | None, limit: int) -> tuple[list[ParticleView], bool]:
        """Return the particles around the song (by default the playing one), and whether the swarm has settled."""
        curator, playing = (await self._resolver.wait_for_library()).curator, self._tracker.snapshot.playing
        playing_uri = playing.uri if playing and playing.uri in curator.library else None
        centre_uri = (await self._resolver.resolve_song(query)).uri if query else playing_uri
        return curator.get_swarm_view(centre_uri, limit), curator.is_settled
