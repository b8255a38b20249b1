"""Handlers for the queue, the playback history and stored playlists."""

from dataclasses import dataclass

from pats_protocol.errors import BadArgument
from pats_protocol.verbs import queue as verbs
from pats_protocol.verbs.verb import TextResult
from patsd.jukebox.controllers.playlists import PlaylistController
from patsd.jukebox.controllers.queue import QueueController
from patsd.jukebox.play_history import PlayHistory
from patsd.jukebox.serializers import format_song_name, serialize_song, strip_credentials
from patsd.jukebox.song_resolver import SongResolver


@dataclass
class QueueHandler:
    queue: QueueController
    playlists: PlaylistController
    history: PlayHistory
    resolver: SongResolver

    async def handle_queue(self, command: verbs.Queue) -> verbs.QueuePage:
        songs, total = await self.queue.list_entries(command.offset, command.limit)
        text = f"Up next: {_format_count(total)}." if total else "The queue is empty."
        return verbs.QueuePage(songs, command.offset, total, text=text)

    async def handle_remove(self, command: verbs.Remove) -> TextResult:
        return TextResult(text=f"Removed {format_song_name(await self.queue.remove_entry(command.entry))}.")

    async def handle_move(self, command: verbs.Move) -> TextResult:
        song = await self.queue.move_entry(command.entry, command.position - 1)
        return TextResult(text=f"Moved {format_song_name(song)}.")

    async def handle_clear(self, command: verbs.Clear) -> TextResult:
        return TextResult(text=f"Removed {_format_count(await self.queue.clear_queue())}; the radio is off.")

    async def handle_history(self, command: verbs.History) -> verbs.HistoryResult:
        return verbs.HistoryResult(self.history.songs[: command.limit])

    async def handle_playlists(self, command: verbs.Playlists) -> verbs.PlaylistsResult:
        if command.name is None:
            if command.rename or command.delete:
                raise BadArgument("`rename` and `delete` need the playlist's `name`")
            names = await self.playlists.list_names()
            return verbs.PlaylistsResult(names, text="Stored playlists:" if names else "No playlist is stored.")
        if command.delete:
            if command.rename:
                raise BadArgument("playlists takes `rename` or `delete`, not both")
            return verbs.PlaylistsResult(
                text=f"Deleted the playlist {await self.playlists.delete_playlist(command.name)}."
            )
        if command.rename:
            name = await self.playlists.rename_playlist(command.name, command.rename)
            return verbs.PlaylistsResult(text=f"Renamed {name} to {command.rename}.")
        _, name, uris = await self.playlists.load_playlist(command.name)
        page = map(strip_credentials, uris[command.offset : command.offset + command.limit])
        songs = [serialize_song(self.resolver.get_song(uri)) for uri in page]
        return verbs.PlaylistsResult(songs=songs, total=len(uris), text=f"{name}: {_format_count(len(uris))}.")


def _format_count(song_count: int) -> str:
    return "1 song" if song_count == 1 else f"{song_count:,} songs"
