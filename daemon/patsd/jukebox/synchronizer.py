"""Keeps the jukebox consistent with MPD: polls after each idle event and around each user command."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from pats_protocol.errors import PatsError
from patsd.jukebox.context_registry import ContextRegistry
from patsd.jukebox.events import EventBus
from patsd.jukebox.implicit_feedback import ImplicitFeedbackRecorder
from patsd.jukebox.library_manager import LibraryManager, LibrarySnapshot
from patsd.jukebox.output_status import OutputStatus
from patsd.jukebox.playback_tracker import PlaybackTracker
from patsd.jukebox.radio import Radio
from patsd.jukebox.session_recovery import SessionRecovery
from patsd.jukebox.tasks import spawn_task
from patsd.player.connection import MpdUnavailableError
from patsd.player.end_reason import EndReason
from patsd.player.idle_watcher import Connected, Disconnected, IdleWatcher, MpdEvent, SubsystemsChanged

MAX_RECONCILE_STEPS = 12  # bounds the loop when another client keeps reverting the queue
LIBRARY_TIMEOUT_S = 100.0
SESSION_SAVE_INTERVAL_S = 30.0
MIN_OPENING_POLL_S, MAX_OPENING_POLL_S = 0.02, 0.5

log = logging.getLogger(__name__)


class MpdSynchronizer:
    def __init__(
        self,
        tracker: PlaybackTracker,
        radio: Radio,
        contexts: ContextRegistry,
        library_manager: LibraryManager,
        recovery: SessionRecovery,
        output: OutputStatus,
        events: EventBus,
    ) -> None:
        loop = asyncio.get_running_loop()
        self._tracker, self._radio, self._contexts, self._library_manager = tracker, radio, contexts, library_manager
        self._recovery, self._output, self._events = recovery, output, events
        self._recorder = ImplicitFeedbackRecorder(radio, contexts, library_manager, output, events)
        self._watcher = IdleWatcher(
            tracker.client.address, lambda event: loop.call_soon_threadsafe(self._schedule_event, event)
        )
        self._loaded_or_disconnected = asyncio.Event()
        self._poll_timer: asyncio.TimerHandle | None = None
        self._waiting_event: MpdEvent | None = None
        library_manager.snapshot_listeners.append(self._on_library_snapshot)

    async def watch_mpd(self) -> None:
        self._watcher.start()
        try:
            while True:
                await asyncio.sleep(SESSION_SAVE_INTERVAL_S)
                async with self._tracker.lock.acquire():
                    self._recovery.save_session()
        finally:
            self._recovery.save_session()
            self._watcher.stop()

    async def wait_for_library(self) -> LibrarySnapshot:
        """Return the current snapshot, waiting for the first one unless MPD is unreachable."""
        if not self._library_manager.is_loaded:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._loaded_or_disconnected.wait(), LIBRARY_TIMEOUT_S)
            if not self._library_manager.is_loaded and self._tracker.connection_error:
                raise MpdUnavailableError(self._output.problem or self._tracker.connection_error)
        return self._library_manager.snapshot

    @asynccontextmanager
    async def run_user_command(
        self, end_reason: EndReason = EndReason.INTERRUPTED, keep_speech: bool = False
    ) -> AsyncIterator[None]:
        """Wrap a user's MPD commands. If the playing song ends during them, it is attributed to `end_reason`."""
        async with self._tracker.lock.acquire():
            await self.synchronize_state()  # earlier changes must not be attributed to this command
            if not keep_speech:
                await self.end_speech()
            self._radio.record_user_activity()
            try:
                yield
            except MpdUnavailableError as error:
                self._on_command_failure(error)
                raise
            finally:
                if not self._tracker.connection_error:
                    await self.synchronize_state(end_reason)

    async def end_speech(self) -> None:
        """Resume the music, and remove the speech clip from the queue."""
        async with self._tracker.lock.acquire():
            if self._tracker.clip_id is not None:
                await self.synchronize_state()
                await self._tracker.run_blocking(self._tracker.clip_injector.end_clip)
                await self.synchronize_state()

    async def synchronize_state(self, end_reason: EndReason | None = None) -> None:
        """Poll MPD, record implicit feedback, and reconcile the queue."""
        tracker = self._tracker
        async with tracker.lock.acquire():
            try:
                await self._recorder.record_change(await tracker.poll_state(end_reason), end_reason is not None)
                for _ in range(MAX_RECONCILE_STEPS if self._library_manager.is_loaded else 0):
                    if tracker.clip_id is not None or not await self._radio.reconcile_queue():
                        break
                    await self._recorder.record_change(await tracker.poll_state(), is_own_command=False)
            except MpdUnavailableError as error:
                self._on_command_failure(error)
                raise
            finally:
                self._schedule_opening_poll()
                self._recovery.save_session(include_position=False)
                self._events.state_changed.emit()

    def _schedule_opening_poll(self) -> None:
        """MPD sends no event when a file that it was opening becomes audible."""
        if self._poll_timer:
            self._poll_timer.cancel()
        if opening_s := self._tracker.snapshot.get_opening_duration_s(time.monotonic()):
            delay_s = min(max(opening_s, MIN_OPENING_POLL_S), MAX_OPENING_POLL_S)
            event = SubsystemsChanged([], [])
            self._poll_timer = asyncio.get_running_loop().call_later(delay_s, self._schedule_event, event)

    def _schedule_event(self, event: MpdEvent) -> None:
        """Consecutive changes that wait for the lock are merged, since one poll covers them all."""
        if isinstance(event, SubsystemsChanged) and isinstance(self._waiting_event, SubsystemsChanged):
            self._waiting_event.subsystems.extend(event.subsystems)
            self._waiting_event.messages.extend(event.messages)
        else:
            self._waiting_event = event
            spawn_task(self._handle_event(event))

    async def _handle_event(self, event: MpdEvent) -> None:
        async with self._tracker.lock.acquire():
            if self._waiting_event is event:
                self._waiting_event = None
            try:
                match event:
                    case Connected():
                        await self._on_connect()
                    case Disconnected(reason):
                        self._on_disconnect(reason)
                    case SubsystemsChanged(subsystems, messages) if not self._tracker.connection_error:
                        if "database" in subsystems or "update" in subsystems:
                            self._library_manager.request_mpd_sync(force="database" in subsystems)
                        if "stored_playlist" in subsystems:
                            self._events.playlists_changed.emit()
                        await self.synchronize_state()
                        for message in messages:
                            self._events.mpd_message.emit(message)
            except PatsError as error:
                log.warning("%s", error)
                if self._tracker.connection_error:
                    self._watcher.force_reconnect()

    async def _on_connect(self) -> None:
        await self._tracker.open_connection()
        log.info("connected to MPD at %s", self._tracker.client.address)
        if not self._library_manager.is_loaded:
            self._loaded_or_disconnected.clear()
        self._library_manager.request_mpd_sync(force=False)
        self._events.playlists_changed.emit()
        await self._recovery.restore_session()
        self._recorder.assign_song_context()
        await self.synchronize_state()

    def _on_disconnect(self, reason: str) -> None:
        if reason != self._tracker.connection_error and not self._output.problem:
            log.warning("%s; waiting for it", reason)
        self._recovery.save_session()
        self._tracker.close_connection(reason)
        self._loaded_or_disconnected.set()
        self._events.state_changed.emit()

    def _on_command_failure(self, error: MpdUnavailableError) -> None:
        if not self._tracker.connection_error:
            self._on_disconnect(str(error))
            self._watcher.force_reconnect()

    def _on_library_snapshot(self) -> None:
        self._contexts.unload_contexts()
        self._loaded_or_disconnected.set()
        self._events.state_changed.emit()
        spawn_task(self._apply_library_snapshot())

    async def _apply_library_snapshot(self) -> None:
        async with self._tracker.lock.acquire():
            with suppress(PatsError):  # MPD's outage is already logged, and a corrupt store ends the daemon
                await self._contexts.invalidate_context(self._contexts.active)  # verdicts follow moved files
                await self.synchronize_state()
