"""Keeps a few selected songs pending in MPD's queue, and yields when the user replaces the queue."""

import logging
import time
from collections import deque
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from itertools import dropwhile, takewhile

from pats_protocol.errors import PatsError, UnknownSong
from pats_protocol.messages import Mode, Source
from patsd.engine.journeys import Ceiling
from patsd.engine.selection.diversity import LOOKBACK_SONG_COUNT
from patsd.jukebox.context_registry import ContextRegistry
from patsd.jukebox.journey_state import Journey
from patsd.jukebox.playback_tracker import PlaybackTracker, PlayerChange
from patsd.library import Library
from patsd.library.query.sequences import SongSequence
from patsd.player.connection import MpdCommandError
from patsd.player.end_reason import EndReason
from patsd.player.managed_queue import ManagedQueue
from patsd.player.queries import is_in_database
from patsd.player.queue_editor import add_entries, delete_entries, insert_songs, set_play_order
from patsd.player.snapshot import QueueEntry

PENDING_SONG_COUNT = 3
MAX_RETRIES = 4
MAX_STALLS = 4
MIN_PLAYED_S = 1.0  # a shorter play is indistinguishable from a file that failed to decode

log = logging.getLogger(__name__)


class Radio:
    """Callers of the methods that change it hold `PlaybackTracker.lock`."""

    def __init__(
        self,
        tracker: PlaybackTracker,
        contexts: ContextRegistry,
        inactivity_timeout_s: float,
        normalizes_loudness: bool,
    ) -> None:
        self.mode: Mode = "off"
        self.seeds: list[str] = []
        self.theme = ""
        """A station name or attribute query that selections must match."""
        self.ceiling: Ceiling | None = None
        """Bounds the selections after a wind-down, until the next `start_radio`."""
        self.route: list[str] = []
        """Requested songs that have not started yet. They are queued before any selected song."""
        self.journey: Journey | None = None
        """The last one played. In the mode `journey`, `route` is its remainder."""
        self.previewed_journey: Journey | None = None
        self.sequence: SongSequence | None = None
        """The album or playlist that was started last. Its songs are the user's own entries, not managed ones."""
        self.queue = ManagedQueue(tracker.client)
        self.recent_uris: deque[str] = deque(maxlen=LOOKBACK_SONG_COUNT)
        self.last_activity_at = self.started_at = time.monotonic()
        self.problem: str | None = None
        self.may_resume = False
        """Whether playback was running and no user stopped it."""
        self._tracker, self._contexts, self._inactivity_timeout_s = tracker, contexts, inactivity_timeout_s
        self._normalizes_loudness = normalizes_loudness
        self._unplayable_uris: deque[str] = deque(maxlen=200)
        self._retry_count = self._stall_count = 0
        self._is_draining = False
        self._replan_offset: int | None = None
        """The index in `route` from which the journey must be replanned, if it must."""

    def record_user_activity(self) -> None:
        self.last_activity_at, self._retry_count, self._stall_count = time.monotonic(), 0, 0

    async def start_radio(
        self,
        seeds: Sequence[str],
        first_uri: str | None,
        route: Sequence[str] = (),
        theme: str = "",
        sequence: SongSequence | None = None,
    ) -> None:
        """Play `first_uri` now, or with None keep the current song; then `route`, then selections for `seeds`.

        `sequence` begins with `first_uri`, and is queued before it starts, so that nothing can come between its songs.
        """
        snapshot, queue = self._tracker.snapshot, self.queue
        pending, obsolete_entries = queue.get_pending_entries(snapshot), queue.get_managed_pending_entries(snapshot)
        if self.mode == "off":  # the rest of the user's queue stays where it is, before the new entries
            queue.adopt_entries(queue.ids, snapshot)
        position = snapshot.positions[snapshot.current.id] + 1 if self.mode != "off" and snapshot.current else None
        entry_id = await self._tracker.run_blocking(queue.add_song, first_uri, position) if first_uri else None
        if first_uri and entry_id is None:
            raise UnknownSong(f"MPD no longer has {first_uri!r}")
        client, next_position = self._tracker.client, (len(snapshot.queue) if position is None else position) + 1
        following_uris = sequence.uris[1:] if sequence else ()
        following_ids = await self._tracker.run_blocking(add_entries, client, queue, following_uris, next_position)
        await self.remove_entries(obsolete_entries)
        if self.sequence:
            uris = set(self.sequence.uris)
            await self.delete_entries(
                [entry for entry in snapshot.queue if entry.uri in uris and entry != snapshot.current]
            )
        self.mode, self.seeds, self.problem, self._is_draining = "radio", list(seeds), None, False
        self.route, self.theme, self.ceiling, self.sequence = list(route), theme, None, sequence
        self._unplayable_uris.clear()
        self.record_user_activity()
        self.started_at = self.last_activity_at
        if entry_id is not None:
            self.may_resume = True
            if "://" in (first_uri or ""):  # `play_entry` seeks, which a stream refuses
                await self._tracker.prepare_entry(entry_id)
                await self._tracker.send_command("playid", entry_id)
            elif error := await self._tracker.play_entry(entry_id):
                self.mode, self.may_resume = "off", False
                await self.remove_entries([QueueEntry(entry_id, first_uri or "")])
                raise PatsError(f"{first_uri!r} will not play. {error}", "unplayable")
            if snapshot.random and following_ids:  # only now, as priorities apply after the current song
                await self._tracker.run_blocking(set_play_order, client, following_ids, queue, pending)

    async def start_journey(self, journey: Journey, is_first_playing: bool, library: Library) -> None:
        """Radio follows the journey, seeded by its last song."""
        await self.start_radio([journey.end_uri], None if is_first_playing else journey.uris[0], journey.uris[1:])
        self.mode, self.previewed_journey, self._replan_offset = "journey", None, None
        self._set_journey(journey.record_starts(journey.uris[:1]), library)

    def _set_journey(self, journey: Journey, library: Library) -> None:
        self.journey, self.seeds = journey, [journey.end_uri]
        if journey.direction == "down" and journey.end_uri in library:
            self.ceiling = Ceiling.from_song(library, journey.end_uri)

    def is_selected(self, entry: QueueEntry) -> bool:
        """Whether the radio chose `entry`, rather than a user."""
        return entry.id in self.queue.ids and entry.uri not in self.seeds

    async def reselect_songs(self, keep_count: int = 0, extra_count: int = 0) -> None:
        """Replace the pending selections, or replan the journey, after the first `keep_count` songs.

        `extra_count` more songs are selected for imminent skips, which avoids a second selection.
        """
        self._replan_offset = keep_count if self._replan_offset is None else min(keep_count, self._replan_offset)
        if self.mode != "off":
            entries = self.queue.get_managed_pending_entries(self._tracker.snapshot)[keep_count:]
            await self._replace_entries([entry for entry in entries if entry.uri not in self.route], extra_count)

    def exclude_from_route(self, uris: Container[str]) -> None:
        """A journey substitutes other songs for `uris`, unless they include an end that the user chose."""
        journey = self.journey if self.mode == "journey" else None
        if journey:
            self.journey = journey.discard_started(uris)
        if journey and (journey.direction or journey.end_uri not in uris):
            self._replan_offset = 0
        else:
            self.remove_from_route(uris)

    def remove_from_route(self, uris: Container[str]) -> None:
        self.route = [uri for uri in self.route if uri not in uris]

    async def remove_entries(self, entries: Iterable[QueueEntry]) -> None:
        """Remove those of `entries` that the radio queued."""
        await self._tracker.run_blocking(self.queue.remove_entries, entries)

    async def insert_songs(self, uris: Sequence[str], index: int) -> list[int]:
        """Add the user's own entries before pending entry `index`, and return their ids."""
        tracker = self._tracker
        return await tracker.run_blocking(insert_songs, tracker.client, self.queue, tracker.snapshot, uris, index)

    async def delete_entries(self, entries: Sequence[QueueEntry]) -> None:
        """Remove entries of any client, which produces no feedback."""
        if entries:
            entry_ids = [entry.id for entry in entries]
            await self._tracker.run_blocking(delete_entries, self._tracker.client, self.queue, entry_ids)

    def get_source(self, library: Library) -> Source | None:
        """Return what the playing song is part of; None for a song that a user or another client queued."""
        if (playing := self._tracker.snapshot.playing) is None:
            return None
        if self.sequence and not self.is_selected(playing) and playing.uri in self.sequence.uris:
            return Source(self.sequence.kind, self.sequence.name)
        if self.mode == "off" or not (playing.id in self.queue.ids or playing.uri in self.seeds):
            return None
        if self.theme:
            return Source("station", self.theme)
        titles = library.get_categorical_column("title")
        names = titles.get_values(library.index[self.seeds[0]]) if self.seeds and self.seeds[0] in library else ()
        return Source(self.mode, names[0] if names else "")

    async def apply_change(self, change: PlayerChange) -> QueueEntry | None:
        """Update the state after a poll. Return the managed entry that a user deleted, if exactly one was."""
        before, after, end_reason, listened_s = change
        if self.mode == "journey" and self.journey:
            self.journey = self.journey.record_change(change, has_route=bool(self.route))
        previous_entries = self.queue.get_managed_pending_entries(before)
        removed_ids = self.queue.apply_snapshot(after)
        pending_ids = {entry.id for entry in self.queue.get_pending_entries(after)}
        self.remove_from_route({entry.uri for entry in previous_entries if entry.id not in pending_ids})
        if started := change.started_entry:
            # Entries passed between polls, such as missing files, count as played, so they are not reselected at once.
            pending_ids.add(started.id)
            self.recent_uris.extend(entry.uri for entry in previous_entries if entry.id not in pending_ids)
            self.recent_uris.append(started.uri)
        if end_reason and listened_s >= MIN_PLAYED_S:
            self._retry_count = self._stall_count = 0
        self._stall_count += change.is_stalled
        if self._is_draining and end_reason is EndReason.FINISHED and after.playing:
            await self.remove_entries([after.playing])  # under repeat it would loop indefinitely
        is_past_end = before.state == "play" and after.current is None and after.single == "0"
        is_consumed = after.consume and end_reason is not EndReason.INTERRUPTED
        is_exhausted = is_past_end and (is_consumed or after.shares_entries_with(before))  # otherwise it was cleared
        has_failed = self.may_resume and after.state == "stop" and bool(after.error)
        if not (is_exhausted or has_failed):
            self.may_resume = after.state == "play"
            if self.mode != "off" and self._is_queue_replaced(change, removed_ids):
                log.info("another client replaced the queue; radio is off")
                self.mode = "off"
                await self.remove_entries(after.queue)  # entries added before the replacement was polled
        deleted = [entry for entry in previous_entries if entry.id in removed_ids]
        if self.mode == "off" or not len(removed_ids) == len(deleted) == 1 or end_reason or after.updating:
            return None
        is_listed = await self._tracker.run_blocking(is_in_database, self._tracker.client, deleted[0].uri)
        return deleted[0] if is_listed else None  # otherwise a rescan removed it

    def _is_queue_replaced(self, change: PlayerChange, removed_ids: list[int]) -> bool:
        before, after, managed_ids = change.before, change.after, self.queue.ids
        is_disjoint = bool(before.queue or removed_ids) and not after.shares_entries_with(before)
        if managed_ids:
            return is_disjoint and bool(removed_ids) and not (after.current and after.current.id in managed_ids)
        return is_disjoint or len(removed_ids) > 1

    async def reconcile_queue(self) -> bool:
        """Take one step towards the target queue. Return True if MPD was changed."""
        snapshot, timeout_s = self._tracker.snapshot, self._inactivity_timeout_s
        if self.mode == "off":
            return False
        if timeout_s and time.monotonic() - self.last_activity_at > timeout_s and self.may_resume:
            log.info("no user activity for %g hours; radio ends after this song", timeout_s / 3600)
            self.mode, self._is_draining = "off", True
            await self.remove_entries(entry for entry in snapshot.queue if entry != snapshot.current)
            return True
        if self._stall_count >= MAX_STALLS:
            self._abort_radio("their files take too long to open; is the music's disk away?")
            return False
        try:
            if self.mode == "journey" and self.journey and await self._advance_journey(self.journey):
                return True
            if self.may_resume and snapshot.state == "stop":
                return await self._recover_from_stop()
            is_changed = await self._tracker.run_blocking(self.queue.trim_and_reorder, snapshot)
            return is_changed or bool(await self._refill_queue(self.queue.get_pending_entries(snapshot)))
        except MpdCommandError as error:
            self.problem = f"radio cannot add to the queue. {error}"
            return False

    async def _advance_journey(self, journey: Journey) -> bool:
        """Switch to radio after the last song, or replan if required. Return True if MPD was changed."""
        snapshot, context = self._tracker.snapshot, self._contexts.active
        offset, self._replan_offset = self._replan_offset, None
        if journey.end_uri not in self.route:
            if not (snapshot.current and snapshot.current.uri == journey.end_uri):
                self.mode = "radio"
            return False
        if offset is None or journey.end_uri not in (curator := await self._contexts.load_curator(context)).library:
            return False
        previous_uris = journey.uris
        journey, self.route = journey.replan_route(curator, context, self.route, offset, self._unplayable_uris)
        self._set_journey(journey, curator.library)
        if journey.uris == previous_uris:
            return False
        common_prefix = takewhile(lambda pair: pair[0] == pair[1], zip(previous_uris, journey.uris, strict=False))
        unchanged_uris, pending = {uri for uri, _ in common_prefix}, self.queue.get_managed_pending_entries(snapshot)
        await self._replace_entries(list(dropwhile(lambda entry: entry.uri in unchanged_uris, pending)))
        return True

    async def _replace_entries(self, entries: Sequence[QueueEntry], extra_count: int = 0) -> None:
        """Add before removing: near a song's end, MPD stops if it has no successor even momentarily."""
        if entries:
            pending = self.queue.get_pending_entries(self._tracker.snapshot)
            with suppress(PatsError):  # such as a full queue, which `reconcile_queue` retries and reports
                await self._refill_queue([entry for entry in pending if entry not in entries], extra_count)
            await self.remove_entries(entries)

    async def _refill_queue(self, pending: Sequence[QueueEntry], extra_count: int = 0) -> list[int]:
        """Append the route and new selections. Return the ids of the added entries."""
        managed_count = sum(entry.id in self.queue.ids for entry in pending)
        if self._tracker.snapshot.random and managed_count < len(pending):
            return []
        context, pending_uris = self._contexts.active, {entry.uri for entry in pending}
        uris = [uri for uri in self.route if uri not in pending_uris]
        if (count := PENDING_SONG_COUNT + extra_count - managed_count - len(uris)) > 0:
            preceding = [*self.recent_uris, *(entry.uri for entry in pending[-LOOKBACK_SONG_COUNT:]), *uris]
            curator = await self._contexts.load_curator(context)
            smooth_loudness = self._normalizes_loudness and self._tracker.snapshot.volume is None  # no mixer
            songs = curator.select_next_songs(
                self.seeds, context, preceding, count, self._unplayable_uris, self.theme, self.ceiling, smooth_loudness
            )
            uris += [song.uri for song in songs]
        added_ids = []
        for uri in uris:
            if (entry_id := await self._tracker.run_blocking(self.queue.add_song, uri)) is None:
                self._unplayable_uris.append(uri)
                self.remove_from_route({uri})
            else:
                added_ids.append(entry_id)
        self.problem = None if added_ids or managed_count else f"no song is left to play in {context!r}"
        return added_ids

    async def _recover_from_stop(self) -> bool:
        """MPD stopped without a user's request: play other songs."""
        snapshot = self._tracker.snapshot
        if snapshot.error:
            failed_entries = self.queue.get_managed_pending_entries(snapshot)
            self._unplayable_uris.extend(entry.uri for entry in failed_entries)
            self.remove_from_route(self._unplayable_uris)
            await self.remove_entries(failed_entries)
        self.queue.mark_all_played()
        self._retry_count += 1
        if added_ids := (await self._refill_queue([]) if self._retry_count <= MAX_RETRIES else []):
            with suppress(MpdCommandError):  # the next poll reports it
                await self._tracker.send_command("playid", added_ids[0])
        else:
            self.may_resume = False
            if snapshot.error:
                self._abort_radio(snapshot.error)
        return True

    def _abort_radio(self, cause: str) -> None:
        self.mode, self.problem = "off", f"radio gave up, because no song would play: {cause}"
        log.warning("%s", self.problem)
