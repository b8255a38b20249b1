"""The queue: listing, adding, removing, moving and saving its pending entries."""

from collections.abc import Sequence

from msgspec.structs import asdict

from pats_protocol import messages
from pats_protocol.errors import BadArgument, PatsError
from pats_protocol.verbs.playlists import Enqueue
from pats_protocol.verbs.queue import QueuedSong
from patsd.jukebox.controllers.radio import RadioController
from patsd.jukebox.library_manager import LibraryManager
from patsd.jukebox.playback_tracker import CONNECTION_ID_LIMIT, PlaybackTracker
from patsd.jukebox.radio import Radio
from patsd.jukebox.sequence_resolver import SequenceResolver
from patsd.jukebox.serializers import serialize_entry, strip_credentials
from patsd.jukebox.song_resolver import SongResolver
from patsd.jukebox.synchronizer import MpdSynchronizer
from patsd.library import Song
from patsd.library.query.sequences import SongSequence
from patsd.player.playlists import save_playlist
from patsd.player.queue_editor import move_entry
from patsd.player.snapshot import QueueEntry

MAX_LISTED_ENTRIES = 50


class QueueController:
    def __init__(
        self,
        synchronizer: MpdSynchronizer,
        tracker: PlaybackTracker,
        radio: Radio,
        radio_controller: RadioController,
        resolver: SongResolver,
        sequences: SequenceResolver,
        library_manager: LibraryManager,
    ) -> None:
        self._synchronizer, self._tracker, self._radio = synchronizer, tracker, radio
        self._radio_controller, self._resolver, self._sequences = radio_controller, resolver, sequences
        self._library_manager = library_manager
        self._cache_key: object = None
        self._pending_songs: list[messages.Song] = []

    def get_pending_songs(self) -> list[messages.Song]:
        """Cached, because serializing 50 songs takes longer than the rest of a `pause`."""
        snapshot, library = self._tracker.snapshot, self._library_manager.library
        key = snapshot.version, snapshot.current, snapshot.next_id, snapshot.random, id(library)
        if key != self._cache_key:
            entries = self._get_pending_entries()[:MAX_LISTED_ENTRIES]
            self._cache_key, self._pending_songs = key, [serialize_entry(entry, library) for entry in entries]
        return self._pending_songs

    async def list_entries(self, offset: int, limit: int) -> tuple[list[QueuedSong], int]:
        """Return one page of the pending entries, and their total."""
        await self._synchronizer.synchronize_state()
        entries, library = self._get_pending_entries(), self._library_manager.library
        page = [
            QueuedSong(**asdict(serialize_entry(entry, library)), id=self._get_public_id(entry))
            for entry in entries[offset : offset + limit]
        ]
        return page, len(entries)

    async def enqueue_songs(self, command: Enqueue) -> tuple[Song, int]:
        """Return the first song and the song count."""
        await self._resolver.wait_for_library(allow_empty=False)
        if bool(command.songs) == bool(command.album or command.artist or command.playlist):
            raise BadArgument("enqueue takes one of `songs`, `album`, `artist` and `playlist`")
        async with self._tracker.lock.acquire():
            sequence = await self._sequences.resolve_named(command.album, command.artist, command.playlist)
            sequence = sequence or SongSequence("playlist", "", await self._sequences.resolve_uris(command.songs))
            uris = (sequence := self._sequences.filter_playable(sequence)).uris
            if command.play:
                await self._radio_controller.start_sequence(sequence, command.context)
                return self._resolver.get_song(uris[0]), len(uris)
            async with self._synchronizer.run_user_command():
                entry_ids = await self._radio.insert_songs(uris, self._get_insertion_index(command.next))
                if self._tracker.snapshot.state == "stop":
                    staged_ids = self._radio.queue.staged_ids
                    self._radio.queue.staged_ids = entry_ids + staged_ids if command.next else staged_ids + entry_ids
        return self._resolver.get_song(uris[0]), len(entry_ids)

    async def remove_entry(self, public_id: int) -> messages.Song:
        async with self._synchronizer.run_user_command():
            entry = self._find_entry(public_id)
            await self._radio.delete_entries([entry])
            self._radio.remove_from_route({entry.uri})
            self._radio.recent_uris.append(entry.uri)  # otherwise the radio would select it again at once
        return serialize_entry(entry, self._library_manager.library)

    async def move_entry(self, public_id: int, index: int) -> messages.Song:
        async with self._synchronizer.run_user_command():
            entry, tracker = self._find_entry(public_id), self._tracker
            await tracker.run_blocking(move_entry, tracker.client, self._radio.queue, tracker.snapshot, entry, index)
            self._radio.remove_from_route({entry.uri})
        return serialize_entry(entry, self._library_manager.library)

    async def clear_queue(self) -> int:
        """Return the number of removed entries."""
        async with self._synchronizer.run_user_command():
            entries = self._get_pending_entries()
            self._radio.mode, self._radio.route, self._radio.sequence = "off", [], None
            await self._radio.delete_entries(entries)
        return len(entries)

    async def save_playlist(self, name: str, queries: Sequence[str], replace: bool) -> tuple[int, list[str]]:
        """Store the songs of `queries`, or else the pending ones. Return the saved count and the omitted URIs."""
        uris = [song.uri for song in await self._resolver.resolve_songs(queries)]
        await self._synchronizer.synchronize_state()
        uris = uris or [entry.uri for entry in self._get_pending_entries()]
        saved_uris = await self._tracker.run_blocking(save_playlist, self._tracker.client, name, uris, replace)
        return len(saved_uris), sorted(map(strip_credentials, set(uris) - set(saved_uris)))

    def _get_pending_entries(self) -> list[QueueEntry]:
        return self._radio.queue.get_pending_entries(self._tracker.snapshot)

    def _get_insertion_index(self, is_next: bool) -> int:
        """New entries follow the user's pending ones; while stopped, only those that were added since."""
        queue, is_stopped = self._radio.queue, self._tracker.snapshot.state == "stop"
        precedes = [
            entry.id in queue.staged_ids if is_stopped else entry.id not in queue.ids
            for entry in self._get_pending_entries()
        ]
        return 0 if is_next else max((index + 1 for index, value in enumerate(precedes) if value), default=0)

    def _get_public_id(self, entry: QueueEntry) -> int:
        """A restarted MPD reuses ids, so they are qualified by the connection."""
        return entry.id * CONNECTION_ID_LIMIT + self._tracker.connection_id

    def _find_entry(self, public_id: int) -> QueueEntry:
        for entry in self._get_pending_entries():
            if self._get_public_id(entry) == public_id:
                return entry
        raise PatsError(f"entry {public_id} is no longer in the queue; `queue` lists the ids", "unknown_entry")
