"""Starting the radio, switching its context, and replanning it after a change."""

from collections.abc import Callable, Container
from contextlib import suppress
from copy import replace
from typing import NamedTuple

from pats_protocol.verbs.playlists import Start
from patsd.engine import Signal
from patsd.jukebox.context_registry import ContextRegistry
from patsd.jukebox.playback_tracker import PlaybackTracker
from patsd.jukebox.radio import Radio
from patsd.jukebox.song_resolver import SongResolver
from patsd.jukebox.start_resolver import StartRequest, StartResolver
from patsd.jukebox.synchronizer import MpdSynchronizer
from patsd.library.query.sequences import SongSequence
from patsd.player.connection import MpdCommandError, MpdUnavailableError
from patsd.player.snapshot import QueueEntry

MAX_SEEDS = 10
MAX_REMOVED_ENTRIES = 1000


class RemovedEntry(NamedTuple):
    uri: str
    pending_index: int
    """At the time of removal."""
    preceding_ids: frozenset[int]
    """The user's own entries before it. Each of them that plays moves it up."""


class RadioController:
    def __init__(
        self,
        synchronizer: MpdSynchronizer,
        tracker: PlaybackTracker,
        radio: Radio,
        contexts: ContextRegistry,
        resolver: SongResolver,
        start_resolver: StartResolver,
    ) -> None:
        self._synchronizer, self._tracker, self._radio = synchronizer, tracker, radio
        self._contexts, self._resolver, self._start_resolver = contexts, resolver, start_resolver
        self._removed_entries: list[RemovedEntry] = []

    def list_contexts(self) -> tuple[str, list[str]]:
        """Return the active context's name, and all names."""
        return self._contexts.active, self._contexts.names

    def has_context(self, name: str) -> bool:
        return self._contexts.find_name(name) is not None

    def get_theme(self) -> str:
        return self._radio.theme if self._radio.mode == "radio" else ""

    async def start_radio(self, command: Start) -> StartRequest:
        await self._resolver.wait_for_library(allow_empty=False)
        async with self._tracker.lock.acquire():
            await self._synchronizer.synchronize_state()
            playing = self._tracker.snapshot.playing
            request = await self._start_resolver.resolve_request(command, playing.uri if playing else None)
            if request.sequence:
                return request._replace(context=await self.start_sequence(request.sequence, request.context))
            self._removed_entries = []
            context, uris = await self._contexts.ensure_context(request.context), [seed.uri for seed in request.seeds]
            if request.matched in ("uri", "search"):
                await self._contexts.add_implicit_feedback(context, Signal(uris[0], "chosen"))
            async with self._synchronizer.run_user_command():
                first_uri = None if request.matched == "playing" else uris[0]
                await self._radio.start_radio(uris, first_uri, theme=request.theme)
                await self._contexts.activate_context(context)
                await self._tracker.send_command("pause", 0)
        return request._replace(context=context)

    async def start_sequence(self, sequence: SongSequence, context: str | None) -> str:
        """Play `sequence` in order, ahead of anything queued earlier; then radio seeded by a sample of its songs."""
        uris, self._removed_entries = sequence.uris, []
        async with self._tracker.lock.acquire():
            context = await self._contexts.ensure_context(context)
            async with self._synchronizer.run_user_command():
                await self._radio.start_radio(uris[:: -(-len(uris) // MAX_SEEDS)], uris[0], sequence=sequence)
                await self._contexts.activate_context(context)
        return context

    async def switch_context(self, name: str) -> str:
        async with self._tracker.lock.acquire():
            if (context := await self._contexts.ensure_context(name)) != self._contexts.active:
                await self._contexts.activate_context(context)
                if "liked" in self._contexts.active_verdicts.values() and self._radio.mode != "journey":
                    self._radio.seeds, self._radio.theme = [], ""  # its likes replace the previous seeds
                await self.replan_queue()
        return context

    async def rename_context(self, context: str, name: str, merge: bool) -> tuple[str, str]:
        """Return the old and the new name."""
        async with self._tracker.lock.acquire():
            old_name, new_name = await self._contexts.rename_context(context, name, merge)
            radio = self._radio
            radio.journey, radio.previewed_journey = (
                replace(journey, context=new_name) if journey and journey.context == old_name else journey
                for journey in (radio.journey, radio.previewed_journey)
            )
            await self.replan_queue(new_name, keep_count=1)
        return old_name, new_name

    async def replan_queue(self, context: str | None = None, keep_count: int = 0) -> None:
        """If `context` is active or None, reselect the pending songs after the first `keep_count`."""
        with suppress(MpdUnavailableError):
            async with self._synchronizer.run_user_command():
                if context in (None, self._contexts.active):
                    await self._radio.reselect_songs(keep_count)

    async def exclude_songs(self, uris: Container[str], context: str | None = None) -> None:
        """Replan without `uris`, and skip the playing song if it is among them."""
        tracker, radio = self._tracker, self._radio
        if is_active := context in (None, self._contexts.active):
            radio.exclude_from_route(uris)
        with suppress(MpdUnavailableError, MpdCommandError):
            async with self._synchronizer.run_user_command():
                playing = tracker.snapshot.playing
                excluded = playing if playing and playing.uri in uris else None
                own_entries = self._record_removals(uris, include_managed=is_active and radio.mode != "journey")
                if is_active:
                    await radio.reselect_songs(extra_count=int(excluded is not None))
                await radio.delete_entries(own_entries)
            if excluded:
                async with self._synchronizer.run_user_command():
                    if tracker.snapshot.playing == excluded:  # it may have ended during the selection
                        await tracker.change_track("next")
                        if tracker.snapshot.state == "pause":
                            await tracker.send_command("pause", 1)
                    await radio.remove_entries([excluded])

    async def restore_songs(self, is_restored: Callable[[str], bool]) -> None:
        """Put back, in their positions, the entries that `exclude_songs` removed and whose URI `is_restored`."""
        restored = sorted(
            (entry for entry in self._removed_entries if is_restored(entry.uri)), key=lambda entry: entry.pending_index
        )
        self._removed_entries = [entry for entry in self._removed_entries if entry not in restored]
        with suppress(MpdUnavailableError, MpdCommandError):
            for uri, index, preceding_ids in restored:
                async with self._synchronizer.run_user_command():
                    self._radio.recent_uris.append(uri)  # keeps the radio from selecting it again
                    selections = self._radio.queue.get_managed_pending_entries(self._tracker.snapshot)
                    await self._radio.remove_entries(entry for entry in selections if entry.uri == uri)
                async with self._synchronizer.run_user_command():
                    pending_ids = {entry.id for entry in self._radio.queue.get_pending_entries(self._tracker.snapshot)}
                    await self._radio.insert_songs([uri], index - len(preceding_ids - pending_ids))

    def _record_removals(self, uris: Container[str], include_managed: bool) -> list[QueueEntry]:
        """Remember the pending entries of `uris`, and return those that are the user's own."""
        queue, own_entries, preceding_ids = self._radio.queue, list[QueueEntry](), set[int]()
        for index, entry in enumerate(queue.get_pending_entries(self._tracker.snapshot)):
            is_own = entry.id not in queue.ids
            if entry.uri not in uris:
                preceding_ids |= {entry.id} if is_own else set()
                continue
            own_entries += [entry] * is_own
            if (is_own or include_managed) and len(self._removed_entries) < MAX_REMOVED_ENTRIES:
                self._removed_entries.append(RemovedEntry(entry.uri, index, frozenset(preceding_ids)))
        return own_entries
