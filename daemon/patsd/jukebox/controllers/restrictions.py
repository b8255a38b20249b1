"""Bans and limits. A value that matches no song is refused, since it would silently have no effect."""

from collections.abc import Sequence
from copy import replace
from typing import NamedTuple

import numpy as np

from pats_protocol.errors import BadArgument
from pats_protocol.fields import format_suggestion
from patsd.engine import Limits
from patsd.jukebox.context_registry import ContextRegistry
from patsd.jukebox.controllers.radio import RadioController
from patsd.jukebox.library_manager import LibraryManager
from patsd.jukebox.playback_tracker import PlaybackTracker
from patsd.jukebox.serializers import format_song_name
from patsd.jukebox.song_resolver import SongResolver
from patsd.library import Library
from patsd.library.columns import normalize_value
from patsd.library.grouping.artist_bans import format_artist_ban, resolve_artist_ban
from patsd.library.grouping.genres import match_genre
from patsd.library.grouping.versions import get_recording_ids
from patsd.library.metadata.tags import parse_genres
from patsd.store.database import Database
from patsd.store.restrictions import BanKind, RestrictionStore


class LimitChanges(NamedTuple):
    """None leaves a limit unchanged."""

    years: tuple[int | None, int | None] | None
    genres: Sequence[str] | None
    directories: Sequence[str] | None
    adventure: float | None


class RestrictionController:
    def __init__(
        self,
        database: Database,
        library_manager: LibraryManager,
        contexts: ContextRegistry,
        resolver: SongResolver,
        tracker: PlaybackTracker,
        radio_controller: RadioController,
    ) -> None:
        self._database, self._store, self._contexts = database, RestrictionStore(database), contexts
        self._resolver, self._tracker, self._radio_controller = resolver, tracker, radio_controller
        self._library_manager = library_manager
        self.last_ban: tuple[BanKind, str] | None = None
        """What `undo` lifts, until a verdict follows it."""

    async def list_bans(self) -> dict[str, list[str]]:
        bans, library = await self._database.run_async(self._store.load_bans), self._library_manager.library
        return bans | {"artists": [format_artist_ban(library, ban) for ban in bans["artists"]]}

    async def set_ban(self, kind: BanKind, query: str, lift: bool) -> tuple[str, str]:
        """Add the ban, or with `lift` remove it. Return the banned value and its display name."""
        library = (await self._resolver.wait_for_library()).library
        async with self._tracker.lock.acquire():
            bans = (await self._database.run_async(self._store.load_bans))[f"{kind}s"]
            if kind == "artist":
                stored_values = (
                    _find_artist_bans(library, query, bans) if lift else [resolve_artist_ban(library, query)]
                )
                value = name = format_artist_ban(library, stored_values[0])
            elif kind == "song":
                value = query if query in bans else (await self._resolver.resolve_song(query, strict=True)).uri
                name = format_song_name(self._resolver.get_song(value))
                stored_values = [uri for uri in _list_files(library, value) if uri in bans] if lift else [value]
            else:
                value = name = query if query in bans else _find_directory(library, query)
                stored_values = [value]
            if lift and not set(stored_values) & set(bans):
                raise BadArgument(f"{name} is not banned")
            for stored_value in stored_values:
                await self._database.run_async(self._store.set_ban, kind, stored_value, lift)
            self._contexts.unload_contexts()
            curator = await self._contexts.load_curator(self._contexts.active)
            queued_uris = {entry.uri for entry in self._tracker.snapshot.queue}
            await self._radio_controller.exclude_songs(set(filter(curator.is_banned, queued_uris)))
            is_new = not lift and not set(stored_values) <= set(bans)
            self.last_ban = (kind, value) if is_new else None if lift else self.last_ban
            if lift:
                await self._radio_controller.restore_songs(
                    lambda uri: not curator.is_banned(uri) and self._contexts.active_verdicts.get(uri) != "rejected"
                )
        return value, name

    async def update_limits(self, context: str | None, changes: LimitChanges) -> tuple[str, Limits, int]:
        """Return the context, its limits, and the number of songs within them."""
        library = (await self._resolver.wait_for_library()).library
        async with self._tracker.lock.acquire():
            context = self._contexts.resolve_name(context)
            limits = previous = await self._database.run_async(self._store.load_limits, context)
            if changes.years is not None:
                limits = replace(limits, years=changes.years)
            if changes.genres is not None:
                limits = replace(
                    limits, genres=tuple(name for text in changes.genres for name in _find_genres(library, text))
                )
            if changes.directories is not None:
                limits = replace(limits, folders=tuple(_find_directory(library, text) for text in changes.directories))
            song_count = (await self._contexts.load_curator(context)).count_songs_within(limits)
            if not song_count and limits != previous:
                raise BadArgument(f"no song is within those limits ({format_limits(limits)}), so they were not set")
            if changes.adventure is not None:
                limits = replace(limits, adventure=changes.adventure)
            if limits != previous:
                await self._database.run_async(
                    self._store.save_limits, await self._contexts.ensure_context(context), limits
                )
                await self._contexts.invalidate_context(context)
                await self._radio_controller.replan_queue(context)
        return context, limits, song_count


def format_limits(limits: Limits) -> str:
    first, last = limits.years
    parts = [
        f"years {first or ''}-{last or ''}" if first or last else "any year",
        f"genres {', '.join(limits.genres)}" if limits.genres else "any genre",
        f"folders {', '.join(limits.folders)}" if limits.folders else "any folder",
        f"adventure {limits.adventure:g}",
    ]
    return "; ".join(parts)


def _find_artist_bans(library: Library, text: str, bans: list[str]) -> list[str]:
    """Return the bans that must be lifted for artist `text`, who may have left the library or have been renamed."""
    if named_bans := [ban for ban in bans if normalize_value(format_artist_ban(library, ban)) == normalize_value(text)]:
        return named_bans
    ban = resolve_artist_ban(library, text)
    former_bans = library.get_categorical_column("_artist_bans").take_rows(
        np.flatnonzero(library.match_values("artist", [text]))
    )
    return [other for other in bans if other in (ban, *former_bans.drop_unused_values().values)] or [ban]


def _list_files(library: Library, uri: str) -> list[str]:
    """Return `uri` and the other files of its recording."""
    if uri not in library:
        return [uri]
    ids = get_recording_ids(library)
    return [library.uris[index] for index in np.flatnonzero(ids == ids[library.index[uri]]).tolist()]


def _find_genres(library: Library, text: str) -> list[str]:
    """Return `text` in the library's spelling. A list such as `rock, jazz` that is no song's tag is split."""
    values = library.get_categorical_column("genre").drop_unused_values().values
    if match_genre(library, text).any():
        return [
            next((value for value in values if normalize_value(value) == normalize_value(text.strip())), text.strip())
        ]
    if len(names := parse_genres(text)) > 1:
        return [genre for name in names for genre in _find_genres(library, name)]
    raise BadArgument(f"the library has no genre {text!r}{format_suggestion(text, values, 0.8)}")


def _find_directory(library: Library, text: str) -> str:
    directory = text.strip("/")
    if not any(uri.startswith(directory + "/") for uri in library.uris):
        raise BadArgument(f"there is no song in a folder {text!r}; give its path below the music folder")
    return directory
