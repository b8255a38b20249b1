"""Explicit verdicts: storing, listing and reverting them."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pats_protocol.errors import BadArgument, PatsError
from pats_protocol.messages import Event
from patsd.engine import Signal, SignalKind, interleave_signals
from patsd.jukebox.context_registry import ContextRegistry
from patsd.jukebox.controllers.radio import RadioController
from patsd.jukebox.controllers.restrictions import RestrictionController
from patsd.jukebox.events import EventBus
from patsd.jukebox.playback_tracker import PlaybackTracker
from patsd.jukebox.radio import Radio
from patsd.jukebox.serializers import convert_entry, serialize_song
from patsd.jukebox.song_resolver import SongResolver
from patsd.library import Song
from patsd.player.stickers import read_sticker_verdicts
from patsd.store.database import Database
from patsd.store.history import HistoryStore

DEBOUNCE_S = 1.0
MAX_RAPID_UNDOS = 30

type SongsByKind = Mapping[SignalKind, Sequence[Song]]


class Rejection(NamedTuple):
    song: Song
    context: str
    successor: Song | None
    """The song that has just started in its place."""
    is_repeat: bool = False


class Reversal(NamedTuple):
    context: str
    verdicts: list[tuple[Song, SignalKind]]
    ban_name: str | None = None


class FeedbackController:
    def __init__(
        self,
        database: Database,
        contexts: ContextRegistry,
        resolver: SongResolver,
        tracker: PlaybackTracker,
        radio: Radio,
        radio_controller: RadioController,
        restrictions: RestrictionController,
        events: EventBus,
    ) -> None:
        self._database, self._history, self._contexts = database, HistoryStore(database), contexts
        self._resolver, self._tracker, self._radio = resolver, tracker, radio
        self._radio_controller, self._restrictions, self._events = radio_controller, restrictions, events
        self._last_rejection: Rejection | None = None
        self._rejected_at = self._undone_at = -math.inf
        self._rapid_undo_count = 0

    async def like_song(self, query: str | None, context: str | None) -> tuple[Song, str]:
        await self._resolver.wait_for_library()
        async with self._tracker.lock.acquire():
            song = await self._resolver.resolve_song(query, strict=True)
            return song, await self._record_verdicts(context, {"liked": [song]})

    async def reject_song(self, query: str | None, context: str | None) -> Rejection:
        """Rejections of the playing song are debounced, so a double tap or a stuck button rejects one song."""
        library = (await self._resolver.wait_for_library()).library
        async with self._tracker.lock.acquire():
            is_repeat = self._rejected_at > max(time.monotonic() - DEBOUNCE_S, self._radio.started_at)
            if query is None and is_repeat and self._last_rejection:
                self._rejected_at = time.monotonic()
                return self._last_rejection._replace(is_repeat=True)
            song = await self._resolver.resolve_song(query, strict=True)
            rejection = Rejection(song, await self._record_verdicts(context, {"rejected": [song]}), None)
            snapshot = self._tracker.snapshot
            if snapshot.playing and snapshot.elapsed_s < DEBOUNCE_S and snapshot.playing.uri != song.uri:
                rejection = rejection._replace(successor=convert_entry(snapshot.playing, library))
            if query is None:
                self._rejected_at, self._last_rejection = time.monotonic(), rejection
            return rejection

    async def judge_songs(self, queries: Mapping[SignalKind, Sequence[str]], context: str | None) -> str:
        songs = {kind: await self._resolver.resolve_songs(texts, strict=True) for kind, texts in queries.items()}
        if not any(songs.values()):
            raise BadArgument("judge needs at least one song, in `liked` or `rejected`")
        if conflicts := {*songs["liked"], *songs["kept"]} & set(songs["rejected"]):
            raise BadArgument(f"{conflicts.pop().uri!r} is both liked and rejected")
        async with self._tracker.lock.acquire():
            return await self._record_verdicts(context, songs)

    async def list_verdict_uris(self, context: str | None) -> tuple[list[str], list[str]]:
        """Return the liked and the rejected songs, oldest first."""
        verdicts = await self._database.run_async(self._history.get_verdicts, self._contexts.resolve_name(context))
        liked, rejected = ([uri for uri in verdicts if verdicts[uri] == kind] for kind in ("liked", "rejected"))
        return liked, rejected

    async def list_latest_songs(self, context: str | None, limit: int) -> list[list[Song]]:
        """Return the last `limit` liked songs and the last `limit` rejected songs."""
        return [[*map(self._resolver.get_song, uris[-limit:])] for uris in await self.list_verdict_uris(context)]

    async def undo_last_change(self, context: str | None) -> Reversal:
        """Delete the context's last feedback batch. Without `context`, a more recent ban is lifted instead."""
        async with self._tracker.lock.acquire():
            if context is None and (ban := self._restrictions.last_ban):
                return Reversal(self._contexts.active, [], (await self._restrictions.set_ban(*ban, lift=True))[1])
            context = self._contexts.resolve_name(context)
            is_rapid = time.monotonic() - self._undone_at < DEBOUNCE_S
            self._rapid_undo_count, self._undone_at = self._rapid_undo_count + 1 if is_rapid else 0, time.monotonic()
            if self._rapid_undo_count >= MAX_RAPID_UNDOS:
                limit = f"{MAX_RAPID_UNDOS} consecutive calls less than {DEBOUNCE_S:g} s apart"
                raise PatsError(f"undo rate limit exceeded: {limit}, as from a stuck button", "busy")
            if not (signals := await self._database.run_async(self._history.pop_last_feedback_batch, context)):
                raise PatsError(f"there is no verdict to take back in {context!r}", "nothing_to_undo")
            self._rejected_at = -math.inf
            await self._contexts.invalidate_context(context)
            await self._radio_controller.replan_queue(context)
            await self._radio_controller.restore_songs({signal.uri for signal in signals}.__contains__)
        return Reversal(context, [(self._resolver.get_song(uri), kind) for uri, kind, _ in signals])

    async def forget_context(self, context: str | None) -> str:
        async with self._tracker.lock.acquire():
            name = self._require_context(context)
            if context is None:
                raise BadArgument("forget needs a song, or `context` alone to drop that whole context")
            await self._contexts.delete_context(name)
            await self._radio_controller.replan_queue()
        return name

    async def forget_song(self, query: str, context: str | None) -> tuple[Song, str]:
        await self._resolver.wait_for_library()
        async with self._tracker.lock.acquire():
            context = self._require_context(context)
            if await self._database.run_async(self._history.get_verdict, context, query):
                song = self._resolver.get_song(query)  # a URI with a verdict may have left the library
            else:
                song = await self._resolver.resolve_song(query, strict=True)
            await self._database.run_async(self._history.delete_song_signals, context, song.uri)
            await self._contexts.invalidate_context(context)
            await self._radio_controller.replan_queue(context, keep_count=1)
        return song, context

    async def import_stickers(self, context: str | None) -> tuple[list[Signal], str]:
        """Store MPD's like and rating stickers as one batch, for the songs that have no verdict yet."""
        library = (await self._resolver.wait_for_library()).library
        async with self._tracker.lock.acquire():
            stickers = await self._tracker.run_blocking(read_sticker_verdicts, self._tracker.client)
            context = await self._contexts.ensure_context(context)
            verdicts = await self._database.run_async(self._history.get_verdicts, context)
            signals = [Signal(uri, kind) for uri, kind in stickers.items() if uri in library and uri not in verdicts]
            if signals:
                await self._contexts.add_explicit_feedback(context, signals, is_picked=False)
            await self._radio_controller.replan_queue(context, keep_count=1)
        return signals, context

    def _require_context(self, context: str | None) -> str:
        if (name := self._contexts.resolve_name(context)) not in self._contexts.names:
            raise BadArgument(f"there is no context {name!r}")
        return name

    async def _record_verdicts(self, context: str | None, songs: SongsByKind) -> str:
        """Store the verdicts, then replan. Once they are stored, an MPD failure does not fail the command."""
        context = await self._contexts.ensure_context(context)
        signals = interleave_signals([Signal(song.uri, kind) for kind in songs for song in songs[kind]])
        selected_uris = {entry.uri for entry in self._tracker.snapshot.queue if self._radio.is_selected(entry)}
        self._rejected_at = self._undone_at = -math.inf
        rule = self._restrictions.last_ban = None
        # A repeated batch is not stored, so one `undo` reverts any number of key repeats.
        last_batch = await self._database.run_async(self._history.get_last_feedback_batch, context)
        if signals != [Signal(signal.uri, signal.kind) for signal in last_batch]:
            is_picked = len(signals) > 1 or signals[0].uri in selected_uris
            rule = await self._contexts.add_explicit_feedback(context, signals, is_picked)
        for kind in ("liked", "rejected"):
            for song in songs.get(kind, ()):
                self._events.room_event.emit(Event(kind, serialize_song(song), context))
        if rejected_uris := {song.uri for song in songs.get("rejected", ())}:
            await self._radio_controller.exclude_songs(rejected_uris, context)
        else:
            await self._radio_controller.replan_queue(context, keep_count=1)
        if rule:
            self._events.room_event.emit(Event("learned", None, context, rule.text))
            self._events.rule_learned.emit(rule)
        return context
