"""Ratings of whole playlists: a journey, a list of songs, MPD's stored playlists or an M3U file."""

import asyncio
from contextlib import closing
from typing import NamedTuple

from pats_protocol.errors import BadArgument, PatsError
from pats_protocol.fields import format_suggestion
from pats_protocol.verbs.journeys import Learn, LearnedPlaylist, UnmatchedEntry
from patsd.jukebox.context_registry import ContextRegistry
from patsd.jukebox.controllers.radio import RadioController
from patsd.jukebox.playback_tracker import PlaybackTracker
from patsd.jukebox.radio import Radio
from patsd.jukebox.serializers import format_song_name, strip_credentials
from patsd.jukebox.song_resolver import SongResolver
from patsd.jukebox.tasks import run_in_thread, spawn_task
from patsd.library import Library
from patsd.library.formats.m3u import PlaylistEntry, PlaylistMatcher, read_m3u
from patsd.player.connection import MpdClient
from patsd.player.playlists import list_playlists, read_playlist
from patsd.store.database import Database
from patsd.store.ratings import RatedPlaylist, RatingStore

MODEL_FIT_DELAY_S = 2.0  # lets playback start first, and batches consecutive ratings
MIN_PLAYLIST_LENGTH = 2


class LearnReport(NamedTuple):
    context: str
    playlists: list[LearnedPlaylist]
    unmatched: list[UnmatchedEntry]
    rated: list[RatedPlaylist]


class RatingController:
    def __init__(
        self,
        database: Database,
        contexts: ContextRegistry,
        resolver: SongResolver,
        tracker: PlaybackTracker,
        radio: Radio,
        radio_controller: RadioController,
    ) -> None:
        self._database, self._store, self._contexts = database, RatingStore(database), contexts
        self._resolver, self._tracker, self._radio, self._radio_controller = resolver, tracker, radio, radio_controller

    def schedule_model_fit(self, context: str | None = None) -> None:
        """Fit the journey models ahead of the next request, by default for the active context."""

        async def fit_models() -> None:
            await asyncio.sleep(MODEL_FIT_DELAY_S)
            await self._contexts.prepare_journey_models(context or self._contexts.active)

        spawn_task(fit_models())

    def format_title(self, playlist: RatedPlaylist) -> str:
        first, last = (format_song_name(self._resolver.get_song(playlist.uris[index])) for index in (0, -1))
        return playlist.name or f"the way from {first} to {last}"

    async def rate_playlist(self, queries: list[str], is_good: bool, context: str | None) -> tuple[RatedPlaylist, str]:
        """Rate the songs of `queries`, or else what was played of the last journey."""
        snapshot = await self._resolver.wait_for_library()
        if queries:
            uris = await run_in_thread(
                lambda: [snapshot.search.resolve_song(query, strict=True).uri for query in queries]
            )
        elif journey := self._radio.previewed_journey or self._radio.journey:
            uris, context = (
                [uri for uri in journey.get_rated_uris() if uri in snapshot.library],
                context or journey.context,
            )
        else:
            raise PatsError("there has been no journey to rate; give the playlist as `songs`", "nothing_to_rate")
        if len(uris) < MIN_PLAYLIST_LENGTH:
            raise BadArgument("a playlist is judged by its transitions, so it needs two songs; for one, use `like`")
        playlist = RatedPlaylist(None, uris, is_good)
        return playlist, await self._add_ratings(context, [playlist])

    async def learn_playlists(self, command: Learn, is_good: bool) -> LearnReport:
        context = self._contexts.resolve_name(command.context)
        library = (await self._resolver.wait_for_library()).library
        if (data := command.m3u) is not None:
            entries = {command.playlist or "": await run_in_thread(lambda: read_m3u(data, command.encoding))}
        else:
            await self._tracker.send_command("ping")  # fails at once during an outage
            with closing(MpdClient(self._tracker.client.address)) as client:
                entries = await run_in_thread(lambda: _read_stored_playlists(client, command.playlist))
        matches, unmatched = await run_in_thread(lambda: _match_entries(library, entries))
        counts = [LearnedPlaylist(name, len(uris), len(entries[name]) - len(uris)) for name, uris in matches.items()]
        rated = [RatedPlaylist(name or None, uris, is_good) for name, uris in matches.items()]
        rated = [playlist for playlist in rated if len(playlist.uris) >= MIN_PLAYLIST_LENGTH]
        return LearnReport(await self._add_ratings(context, rated) if rated else context, counts, unmatched, rated)

    async def list_ratings(self, context: str | None) -> dict[int, RatedPlaylist]:
        return await self._database.run_async(self._store.load_ratings, self._contexts.resolve_name(context))

    async def delete_rating(self, number: int | None, context: str | None) -> tuple[RatedPlaylist, str]:
        """`number` counts from 1 in the order of `list_ratings`; None means the last."""
        async with self._tracker.lock.acquire():
            context = self._contexts.resolve_name(context)
            if not (ratings := list((await self.list_ratings(context)).items())):
                raise PatsError(f"no playlist has been rated in {context!r}", "nothing_to_undo")
            if (number := number or len(ratings)) > len(ratings):
                raise BadArgument(f"the ratings of {context!r} go up to number {len(ratings)}, not {number}")
            rating_id, playlist = ratings[number - 1]
            await self._database.run_async(self._store.delete_rating, rating_id)
            await self._apply_ratings(context)
        return playlist, context

    async def _add_ratings(self, context: str | None, playlists: list[RatedPlaylist]) -> str:
        async with self._tracker.lock.acquire():
            context = await self._contexts.ensure_context(context)
            await self._database.run_async(self._store.add_ratings, context, playlists)
            await self._apply_ratings(context)
        return context

    async def _apply_ratings(self, context: str) -> None:
        await self._contexts.invalidate_context(context)
        if self._radio.mode != "journey":  # rating the playing journey must not replace it
            await self._radio_controller.replan_queue(context, keep_count=1)
        self.schedule_model_fit(context)


def _read_stored_playlists(client: MpdClient, name: str | None) -> dict[str, list[PlaylistEntry]]:
    """Send MPD only names that it lists itself: it would also open a path or fetch a URL."""
    names = list_playlists(client)
    if name is not None and name not in names:
        suggestion = format_suggestion(name, names)
        raise PatsError(f"MPD has no stored playlist {name[:100]!r}{suggestion}", "unknown_playlist")
    if not names:
        raise PatsError("MPD has no stored playlists", "unknown_playlist")
    return {name: [PlaylistEntry(uri) for uri in read_playlist(client, name)] for name in ([name] if name else names)}


def _match_entries(
    library: Library, entries_by_playlist: dict[str, list[PlaylistEntry]]
) -> tuple[dict[str, list[str]], list[UnmatchedEntry]]:
    """Return each playlist's URIs, and the entries that match no song."""
    matcher, unmatched = PlaylistMatcher(library), []
    matches: dict[str, list[str]] = {name: [] for name in entries_by_playlist}
    for name, entries in entries_by_playlist.items():
        for entry in entries:
            if uri := matcher.find_uri(entry, name):
                matches[name].append(uri)
            else:
                unmatched.append(UnmatchedEntry(name, strip_credentials(entry.location)))
    return matches, unmatched
