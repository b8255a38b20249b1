"""Schedules announcements: the confirmations, rules, introductions and pairing codes that no `say` requested."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from datetime import datetime

from pats_protocol.errors import PatsError
from pats_protocol.messages import Event, Reply
from patsd.engine.explanation.rule_summary import Rule
from patsd.jukebox.context_registry import DEFAULT_CONTEXT, ContextRegistry
from patsd.jukebox.events import EventBus
from patsd.jukebox.library_manager import LibraryManager
from patsd.jukebox.output_status import OutputStatus
from patsd.jukebox.playback_tracker import PlaybackTracker
from patsd.jukebox.serializers import convert_entry
from patsd.jukebox.speech_player import SpeechPlayer
from patsd.jukebox.speech_preferences import SpeechPreferences
from patsd.jukebox.tasks import spawn_task
from patsd.library import Song
from patsd.player.clip_server import ClipUnreachableError
from patsd.player.queries import has_audible_output
from patsd.player.snapshot import QueueEntry
from patsd.speech import templates
from patsd.speech.confirmations import build_confirmation
from patsd.speech.overrides import is_quiet

DEBOUNCE_S = 0.5  # a burst of commands is confirmed once, and a client that polls MPD after a command sees the song
INTRODUCTION_LEAD_S = 6.0  # before the end of the song, or the start of its crossfade
MIN_RULE_INTERVAL_S = 120.0
UNREACHABLE_BACKOFF_S = 600.0  # MPD hangs while a firewall drops its HTTP request
MPD_CONNECT_TIMEOUT_S = 60
PREFETCH_WINDOW_S = 3600.0
"""Starting Piper takes seconds of CPU time, so it prefetches for `say` only for this long after the last `say`."""
MAX_CACHED_CONTEXTS = 40
TRANSPORT_VERBS = ("play", "pause", "toggle", "stop", "next", "previous", "seek", "reject")
"""These restart the debounce interval, even when they have no confirmation."""

log = logging.getLogger(__name__)


class SpeechScheduler:
    def __init__(
        self,
        player: SpeechPlayer,
        preferences: SpeechPreferences,
        tracker: PlaybackTracker,
        contexts: ContextRegistry,
        library_manager: LibraryManager,
        output: OutputStatus,
        events: EventBus,
    ) -> None:
        self._player, self._preferences, self._tracker = player, preferences, tracker
        self._contexts, self._library_manager, self._output = contexts, library_manager, output
        self.last_error_message: str | None = None
        self._pending: dict[str, str] = {}
        """Announcement texts by kind: `command`, `rule` or `song`."""
        self._announcement_task: asyncio.Task[None] | None = None
        self._prefetch_task: asyncio.Task[None] | None = None
        self._prefetch_key: object = None
        self._previous_song: Song | None = None
        self._introduction_count = 0
        self._last_command_at = self._last_rule_at = self._last_say_at = self._unreachable_at = -math.inf
        self._last_warning: str | None = None
        events.room_event.subscribe(self._on_event)
        events.rule_learned.subscribe(self._on_rule_learned)
        events.state_changed.subscribe(self._schedule_prefetch)
        self._prepare_voice()

    def apply_settings(self) -> None:
        self._prepare_voice()
        self._schedule_prefetch()

    def handle_reply(self, verb: str, reply: Reply) -> None:
        if verb == "say":
            self._last_say_at = time.monotonic()
        elif reply.error:
            self.last_error_message = reply.error.message
        elif verb in ("undo", "forget"):
            self._pending.pop("rule", None)  # it may no longer hold
        if verb in TRANSPORT_VERBS:
            self._last_command_at = time.monotonic()
        if text := build_confirmation(verb, reply, DEFAULT_CONTEXT):
            self._schedule_announcement("command", text)

    def cancel_announcements(self) -> None:
        self._pending.clear()

    def announce_pairing_code(self, code: str, is_requested: bool = False) -> None:
        """Unlike other announcements, this also plays while the music is paused or stopped."""
        digits = ", ".join(char for char in code if char.isalnum())

        async def speak_code() -> None:
            for _ in range(MPD_CONNECT_TIMEOUT_S):
                if self._tracker.connection_error:
                    await asyncio.sleep(1)
            if is_requested or (self._is_speech_allowed() and await self._is_output_audible()):
                await self._player.speak_text(f"The pairing code is {digits}. Once more: {digits}.")

        if is_requested or self._preferences.settings.mode != "off":
            spawn_task(self._log_errors(speak_code))

    def _prepare_voice(self) -> None:
        if self._preferences.settings.mode != "off":
            contexts = [name for name in self._contexts.names if name != DEFAULT_CONTEXT]
            self._preferences.renderer.start_preparation(contexts[-MAX_CACHED_CONTEXTS:])

    def _on_rule_learned(self, rule: Rule) -> None:
        if time.monotonic() - self._last_rule_at > MIN_RULE_INTERVAL_S:
            self._schedule_announcement("rule", templates.format_rule_announcement(rule.preferred, rule.description))

    def _on_event(self, event: Event) -> None:
        snapshot = self._tracker.snapshot
        if event.event_type == "started" and snapshot.playing:
            song = convert_entry(snapshot.playing, self._library_manager.library)
            self._pending.pop("song", None)
            self._last_command_at = time.monotonic()
            if (
                self._preferences.settings.mode == "every" and not snapshot.is_interrupted
            ):  # else its queued introduction is playing
                self._schedule_announcement("song", self._format_introduction(song))
            self._previous_song, self._introduction_count = song, self._introduction_count + 1
            self._prepare_voice()

    def _format_introduction(self, song: Song) -> str:
        library = self._library_manager.library
        return templates.format_introduction(song, self._previous_song, self._introduction_count, library)

    def _schedule_announcement(self, kind: str, text: str) -> None:
        if self._preferences.settings.mode == "off":
            return
        self._pending[kind], self._last_command_at = text, time.monotonic()
        if self._announcement_task is None or self._announcement_task.done():
            self._announcement_task = spawn_task(self._log_errors(self._drain_announcements))

    async def _drain_announcements(self) -> None:
        try:
            while self._pending and self._can_announce() and await self._is_output_audible():
                await self._announce_after_debounce()
        finally:
            self._pending.clear()

    async def _announce_after_debounce(self) -> None:
        """Speak the pending texts unless a command arrives first. Drop them if a `say` is in progress."""
        pending, last_command_at = dict(self._pending), self._last_command_at
        text = " ".join(pending[kind] for kind in ("command", "rule", "song") if kind in pending)

        def is_current() -> bool:
            return (pending, last_command_at) == (self._pending, self._last_command_at) and self._can_announce()

        await self._player.prefetch_text(text)
        await asyncio.sleep(last_command_at + DEBOUNCE_S - time.monotonic())
        if is_current() and self._player.is_busy:
            self._pending.clear()
        elif is_current() and await self._player.speak_text(text, is_current=is_current):
            self._pending.clear()
            if "rule" in pending:
                self._last_rule_at = time.monotonic()

    def _schedule_prefetch(self) -> None:
        snapshot = self._tracker.snapshot
        entry = snapshot.playing if snapshot.state == "play" and not snapshot.is_interrupted else None
        started_at = round(snapshot.captured_at - snapshot.elapsed_s)  # changes with a seek
        key = entry and (entry, snapshot.next_id, snapshot.version, snapshot.single, snapshot.random, started_at)
        if (key, self._preferences.settings) != self._prefetch_key:
            self._prefetch_key = key, self._preferences.settings
            if self._prefetch_task:
                self._prefetch_task.cancel()
            self._prefetch_task = spawn_task(self._log_errors(lambda: self._prefetch_speech(entry))) if entry else None

    async def _prefetch_speech(self, entry: QueueEntry) -> None:
        """Render the answer to `say` for the playing `entry`, and enqueue the next song's introduction."""
        tracker, renderer = self._tracker, self._preferences.renderer
        await asyncio.sleep(DEBOUNCE_S)
        if not await self._is_output_audible():
            return
        library = self._library_manager.library
        if not renderer.is_natural or time.monotonic() - self._last_say_at < PREFETCH_WINDOW_S:
            prefetch = self._player.prefetch_text if self._is_speech_allowed() else renderer.render_text
            await prefetch(templates.format_song_details(convert_entry(entry, library), library)[0])
        next_entry = tracker.snapshot.get_entry(tracker.snapshot.next_id)
        if (
            self._preferences.settings.mode == "every"
            and next_entry
            and entry.duration_s
            and tracker.snapshot.single == "0"
        ):
            text = self._format_introduction(convert_entry(next_entry, library))
            await (self._player.prefetch_text if self._is_speech_allowed() else renderer.render_text)(text)
            crossfade_s = float((await tracker.send_command("status")).get("xfade", 0))
            enqueue_at_s = entry.duration_s - crossfade_s - INTRODUCTION_LEAD_S
            await asyncio.sleep(enqueue_at_s - tracker.snapshot.get_position_s(time.monotonic()))
            if self._can_announce() and tracker.clip_id is None and await self._is_output_audible():
                await self._player.enqueue_introduction(text, next_entry)

    def _can_announce(self) -> bool:
        """An announcement never starts a paused or stopped player."""
        return self._tracker.snapshot.state == "play" and self._is_speech_allowed()

    def _is_speech_allowed(self) -> bool:
        return (
            self._preferences.settings.mode != "off"
            and not is_quiet(self._preferences.settings.quiet_hours, datetime.now().time())
            and time.monotonic() - self._unreachable_at >= UNREACHABLE_BACKOFF_S
        )

    async def _is_output_audible(self) -> bool:
        is_unavailable = self._output.is_silent or self._tracker.connection_error
        return not is_unavailable and await self._tracker.run_blocking(has_audible_output, self._tracker.client)

    async def _log_errors(self, job: Callable[[], Awaitable[None]]) -> None:
        """Run `job`, which has no requester to reply to. A repeated error is logged once."""
        try:
            await job()
        except PatsError as error:
            if isinstance(error, ClipUnreachableError):
                self._unreachable_at = time.monotonic()
            if str(error) != self._last_warning:
                self._last_warning = str(error)
                log.warning("%s", error)
