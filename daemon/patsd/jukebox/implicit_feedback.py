"""Derives implicit feedback and room events from player changes."""

from pats_protocol.messages import Event, EventType
from patsd.engine import Signal, SignalKind
from patsd.jukebox.context_registry import ContextRegistry
from patsd.jukebox.events import EventBus
from patsd.jukebox.journey_state import MIN_HEARD_FRACTION
from patsd.jukebox.library_manager import LibraryManager
from patsd.jukebox.output_status import OutputStatus
from patsd.jukebox.playback_tracker import PlayerChange
from patsd.jukebox.radio import MIN_PLAYED_S, Radio
from patsd.jukebox.serializers import serialize_entry
from patsd.player.end_reason import EndReason
from patsd.player.snapshot import QueueEntry

MAX_SKIP_FRACTION = 0.85  # skipping an outro is not negative feedback
MAX_RAPID_SKIPS = 10  # more consecutive skips than this indicate a stuck button


class ImplicitFeedbackRecorder:
    def __init__(
        self,
        radio: Radio,
        contexts: ContextRegistry,
        library_manager: LibraryManager,
        output: OutputStatus,
        events: EventBus,
    ) -> None:
        self._radio, self._contexts, self._library_manager = radio, contexts, library_manager
        self._output, self._events = output, events
        self._song_context: str | None = None
        self._rapid_skip_count = 0

    def assign_song_context(self) -> None:
        """Credit the playing song to the active context, or to none if the radio is off."""
        self._song_context = self._contexts.active if self._radio.mode != "off" else None

    async def record_change(self, change: PlayerChange, is_own_command: bool) -> None:
        before, after, end_reason, _ = change
        if end_reason and before.playing and not change.is_stalled:
            await self._record_song_end(before.playing, change, is_own_command)
        is_state_changed = before.state != after.state and not end_reason
        if end_reason is EndReason.SKIPPED or before.volume != after.volume or is_state_changed:
            self._radio.record_user_activity()
        if deleted_entry := await self._radio.apply_change(change):
            self._radio.record_user_activity()
            await self._store_signal(self._contexts.active, deleted_entry, "skipped")
            self._emit_event("skipped", deleted_entry, self._contexts.active)
        if change.started_entry:
            self.assign_song_context()
            self._emit_event("started", change.started_entry, self._contexts.active)

    async def _record_song_end(self, entry: QueueEntry, change: PlayerChange, is_own_command: bool) -> None:
        is_rapid_skip = change.listened_s < MIN_PLAYED_S and change.end_reason is EndReason.SKIPPED
        if is_rapid_skip and not is_own_command:
            return  # indistinguishable from an unplayable file
        self._rapid_skip_count = self._rapid_skip_count + 1 if is_rapid_skip else 0
        fraction = change.listened_s / entry.duration_s if entry.duration_s else 0.0
        kind: SignalKind = "played"
        if change.end_reason is EndReason.SKIPPED and fraction < MAX_SKIP_FRACTION:
            kind = "skipped"
        elif change.end_reason is not EndReason.INTERRUPTED and fraction >= MIN_HEARD_FRACTION:
            kind = "heard"
        if self._song_context in self._contexts.names and self._rapid_skip_count <= MAX_RAPID_SKIPS:
            await self._store_signal(self._song_context, entry, kind)
        if change.end_reason is not EndReason.INTERRUPTED:
            event_type: EventType = "finished" if change.end_reason is EndReason.FINISHED else "skipped"
            self._emit_event(event_type, entry, self._song_context or self._contexts.active)

    async def _store_signal(self, context: str, entry: QueueEntry, kind: SignalKind) -> None:
        if entry.uri in self._library_manager.library:
            is_audible = not self._output.is_silent
            signal = Signal(entry.uri, kind if is_audible else "played")
            await self._contexts.add_implicit_feedback(context, signal, is_audible and self._radio.is_selected(entry))

    def _emit_event(self, event_type: EventType, entry: QueueEntry, context: str) -> None:
        self._events.room_event.emit(Event(event_type, serialize_entry(entry, self._library_manager.library), context))
