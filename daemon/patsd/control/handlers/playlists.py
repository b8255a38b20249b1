"""Handlers for the verbs that start, list or queue music."""

from dataclasses import dataclass

from msgspec import UNSET

from pats_protocol.messages import Context
from pats_protocol.verbs import playlists as verbs
from pats_protocol.verbs.verb import ContextResult
from patsd.jukebox.context_registry import DEFAULT_CONTEXT
from patsd.jukebox.controllers.queue import QueueController
from patsd.jukebox.controllers.radio import RadioController
from patsd.jukebox.controllers.recommendation import RecommendationController
from patsd.jukebox.serializers import format_song_name, serialize_song
from patsd.player.playlists import UNSTORABLE_REASON


@dataclass
class PlaylistHandler:
    radio: RadioController
    queue: QueueController
    recommendation: RecommendationController

    async def handle_start(self, command: verbs.Start) -> verbs.StartResult:
        matched, context, seeds, theme, sequence = await self.radio.start_radio(command)
        text = "Carrying on from" if matched == "playing" else "Playing"
        subject = f"the {sequence.kind} {sequence.name}" if sequence else format_song_name(seeds[0])
        text += f" {subject}, then {theme or 'what fits'}"
        text += "." if context == DEFAULT_CONTEXT else f" (context {context})."
        return verbs.StartResult(context, serialize_song(seeds[0]), matched, theme, text=text)

    async def handle_context(self, command: verbs.Context) -> verbs.ActiveContextResult:
        context, names = self.radio.list_contexts()
        if name := command.name or command.context:
            context = await self.radio.switch_context(name)
        contexts = UNSET if name else [*map(Context, names)]
        return verbs.ActiveContextResult(context, contexts, text=f"The context is {context}.")

    async def handle_rename(self, command: verbs.Rename) -> ContextResult:
        is_merge = command.merge and self.radio.has_context(command.name)
        old_name, new_name = await self.radio.rename_context(command.context, command.name, command.merge)
        text = f"Merged {old_name} into {new_name}." if is_merge else f"Renamed {old_name} to {new_name}."
        return ContextResult(new_name, text=text)

    async def handle_playlist(self, command: verbs.Playlist) -> verbs.SongList:
        songs = await self.recommendation.build_playlist(
            [command.song, *command.seeds], command.context, command.length
        )
        return verbs.SongList([*map(serialize_song, songs)])

    async def handle_stations(self, command: verbs.Stations) -> verbs.StationsResult:
        stations, is_searching = await self.recommendation.list_stations()
        text = (
            "The swarm is still looking for stations." if is_searching else "The songs differ too little for stations."
        )
        summaries = [verbs.StationSummary(station.name, station.song_count) for station in stations]
        return verbs.StationsResult(summaries, is_searching, text="Start one by its name." if stations else text)

    async def handle_enqueue(self, command: verbs.Enqueue) -> verbs.EnqueueResult:
        first_song, song_count = await self.queue.enqueue_songs(command)
        subject = format_song_name(first_song) if song_count == 1 else f"{song_count} songs"
        return verbs.EnqueueResult(song_count, text=f"{'Playing' if command.play else 'Queued'} {subject}.")

    async def handle_save(self, command: verbs.Save) -> verbs.SaveResult:
        song_count, skipped_uris = await self.queue.save_playlist(command.name, command.songs, command.replace)
        text = f"Saved {song_count} songs as {command.name}."
        if skipped_uris:
            text += f" Left out {len(skipped_uris)}, such as {skipped_uris[0][:200]!r}: {UNSTORABLE_REASON}."
        return verbs.SaveResult(command.name, song_count, skipped_uris, text=text)
