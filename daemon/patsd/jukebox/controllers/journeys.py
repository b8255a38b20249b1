"""Planning a journey between songs, and playing it."""

from typing import NamedTuple

from pats_protocol.errors import BadArgument
from pats_protocol.verbs import journeys as verbs
from patsd.engine.journeys.planner import validate_journey_songs
from patsd.jukebox.context_registry import ContextRegistry
from patsd.jukebox.events import EventBus
from patsd.jukebox.journey_state import Journey
from patsd.jukebox.playback_tracker import PlaybackTracker
from patsd.jukebox.radio import Radio
from patsd.jukebox.song_resolver import SongResolver
from patsd.jukebox.synchronizer import MpdSynchronizer
from patsd.library import Library, Song


class JourneyPlan(NamedTuple):
    songs: list[Song]
    context: str
    curve: verbs.JourneyCurve
    goodness: float | None
    """The probability that the context rates it good; None if it has no ratings."""


class JourneyController:
    def __init__(
        self,
        synchronizer: MpdSynchronizer,
        tracker: PlaybackTracker,
        radio: Radio,
        contexts: ContextRegistry,
        resolver: SongResolver,
        events: EventBus,
    ) -> None:
        self._synchronizer, self._tracker, self._radio = synchronizer, tracker, radio
        self._contexts, self._resolver, self._events = contexts, resolver, events

    async def plan_journey(self, command: verbs.Journey) -> JourneyPlan:
        await self._resolver.wait_for_library()
        context = self._contexts.resolve_name(command.context)
        await self._contexts.prepare_journey_models(context)
        start = await self._resolve_start(command)
        end = (await self._resolver.resolve_song(command.end)).uri if command.end else None
        curator = await self._contexts.load_curator(context)
        if command.via is None:
            songs = curator.journey(start, end, context, command.length, command.minutes, command.direction)
        elif start is None or end is None or command.length:
            raise BadArgument("`via` names the whole way, so it goes with `end`, and not with `length`")
        else:
            songs = [curator.library[uri] for uri in (start, *command.via, end)]
            validate_journey_songs([song.uri for song in songs], [curator.is_banned(song.uri) for song in songs])
        uris = [song.uri for song in songs]
        goodness = curator.goodness(context, uris) if curator.get_ratings(context) and len(uris) > 1 else None
        plan = JourneyPlan(songs, context, verbs.JourneyCurve(*curator.planner.compute_curve(uris)), goodness)
        journey = Journey(uris, context, command.minutes is not None, command.direction)
        if command.play:
            await self._contexts.ensure_context(context)
            self._events.state_changed.emit()  # publishes a new context even if playback fails
            await self._play_journey(journey, curator.library, is_first_playing=bool(start) and command.start is None)
        elif self._radio.mode != "journey":  # `rate` refers to the playing journey
            self._radio.previewed_journey = journey
        return plan

    async def _resolve_start(self, command: verbs.Journey) -> str | None:
        """Return None if the planner is to select the start: with a direction, when nothing is playing."""
        if command.start is None and command.direction and not command.end:
            await self._synchronizer.synchronize_state()
            if self._tracker.snapshot.playing is None:
                return None
        return (await self._resolver.resolve_song(command.start)).uri

    async def _play_journey(self, journey: Journey, library: Library, is_first_playing: bool) -> None:
        async with self._synchronizer.run_user_command():
            # Otherwise the rest of the user's own queue would play between the first song and the second.
            is_first_playing &= self._radio.mode != "off" or not self._tracker.snapshot.following_entries
            await self._radio.start_journey(journey, is_first_playing, library)
            await self._contexts.activate_context(journey.context)
            if is_first_playing:
                await self._tracker.send_command("pause", 0)
