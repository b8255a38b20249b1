"""Browsing and editing the library, and looking songs up on MusicBrainz."""

from collections.abc import Mapping

import numpy as np

from pats_protocol.errors import BadArgument, PatsError
from pats_protocol.verbs import library as verbs
from patsd.jukebox.covers import CoverCache
from patsd.jukebox.library_manager import LibraryManager
from patsd.jukebox.lookup_job import LookupJob
from patsd.jukebox.serializers import format_song_name
from patsd.jukebox.song_resolver import SongResolver
from patsd.library import Library, Song
from patsd.library.grouping.artist_bans import build_ban_rows
from patsd.library.merge import get_attribute_sources
from patsd.library.metadata.edits import EditPlan, parse_edits, plan_edits
from patsd.library.query.browse import BrowsePage
from patsd.store.attributes import read_layers, update_rows
from patsd.store.database import Database
from patsd.store.restrictions import RestrictionStore

MAX_ALBUM_SONGS = 2000
CONTACT_KEY = "musicbrainz contact"


class LibraryController:
    def __init__(
        self,
        database: Database,
        library_manager: LibraryManager,
        resolver: SongResolver,
        covers: CoverCache,
        musicbrainz_url: str,
    ) -> None:
        self._database, self._library_manager, self._resolver = database, library_manager, resolver
        self._covers, self._musicbrainz_url = covers, musicbrainz_url
        self._lookup_job: LookupJob | None = None

    async def browse_library(self, command: verbs.Browse) -> BrowsePage:
        snapshot = await self._resolver.wait_for_library()
        station_mask = snapshot.curator.get_theme_mask(command.station) if command.station else None
        if command.station and station_mask is None:
            raise BadArgument(f"there is no station {command.station!r}; `stations` lists them")
        mask = snapshot.browser.select_songs(artist=command.artist, album=command.album, genre=command.genre)
        mask = mask if station_mask is None else mask & station_mask
        by_track = command.album is not None
        return snapshot.browser.get_page(
            command.kind, mask, by_track=by_track, offset=command.offset, limit=command.limit
        )

    async def get_song_sources(self, query: str | None) -> tuple[Song, Mapping[str, str]]:
        """Return the song, and the source of each attribute that is not derived."""
        song = await self._resolver.resolve_song(query)
        mpd_layer = Library([(song.uri, self._library_manager.snapshot.mpd_index.library[song.uri].attributes)])
        return song, get_attribute_sources(await self._database.run_async(read_layers, self._database, mpd_layer))

    async def get_cover(self, query: str | None, size_px: int) -> tuple[Song, bytes | None]:
        song = await self._resolver.resolve_song(query, strict=True)
        return song, await self._covers.get_jpeg(song.uri, size_px)

    async def edit_attributes(self, command: verbs.Edit) -> tuple[Song, EditPlan]:
        song = await self._resolver.resolve_song(command.song, strict=True)
        edits = parse_edits(library := self._library_manager.library, command.values)
        songs = Library.from_uris(self._list_album_uris(song) if command.album else [song.uri])

        def save_edits() -> EditPlan:
            plan = plan_edits(edits, read_layers(self._database, songs, ["edit"]).get("edit", songs), command.revert)
            bans = RestrictionStore(self._database).load_bans()["artists"] if "artist" in edits else []
            for uri, row in build_ban_rows(library, bans, songs.uris).items():
                plan.changes[uri] |= row
            with self._database.begin_transaction() as connection:
                update_rows(connection, "edit", plan.changes)
            return plan

        plan = await self._database.run_async(save_edits)
        await self._library_manager.rebuild_snapshot()
        return song, plan

    async def control_lookup(self, command: verbs.Lookup) -> LookupJob | None:
        """Start, stop or query the lookup job. A lookup of one song is awaited."""
        if command.progress or command.stop:
            if self._lookup_job and command.stop:
                self._lookup_job.stop_event.set()
            return self._lookup_job
        if command.scope == "library":
            uris = (await self._resolver.wait_for_library()).library.uris
        else:
            song = await self._resolver.resolve_song(command.song)
            uris = self._list_album_uris(song) if command.scope == "album" else [song.uri]
        contact = command.contact or await self._database.run_async(self._database.get_value, CONTACT_KEY, str)
        if self._lookup_job and not self._lookup_job.task.done():
            raise PatsError("a look-up is already running; wait for it, or end it with `lookup --stop`", "busy")
        if not contact:
            raise BadArgument(
                "MusicBrainz asks who is calling: give your e-mail address or web page as `contact`, once"
            )
        job = LookupJob(self._database, self._library_manager, uris, self._musicbrainz_url, contact)
        self._lookup_job = job
        if command.contact:
            await self._database.run_async(self._database.set_value, CONTACT_KEY, contact)
        if command.scope == "song":
            await job.task
            if job.error:
                raise job.error
        return job

    def _list_album_uris(self, song: Song) -> list[str]:
        if not song.album:
            raise BadArgument(f"{format_song_name(song)} is on no album")
        snapshot = self._library_manager.snapshot
        indices = np.flatnonzero(snapshot.browser.select_songs(album=song.uri)).tolist()
        if len(indices) > MAX_ALBUM_SONGS:
            raise BadArgument(f"{song.album} has over {MAX_ALBUM_SONGS:,} songs; import a song table instead")
        return [snapshot.library.uris[index] for index in indices]
