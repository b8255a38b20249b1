"""Plays utterances through MPD, one at a time, and resumes the music after each."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from pats_protocol.errors import PatsError
from patsd.jukebox.library_manager import LibraryManager
from patsd.jukebox.loudness_normalizer import LoudnessNormalizer
from patsd.jukebox.playback_tracker import PlaybackTracker
from patsd.jukebox.song_gain import DEFAULT_MUSIC_LUFS
from patsd.jukebox.speech_preferences import SpeechPreferences
from patsd.jukebox.synchronizer import MpdSynchronizer
from patsd.jukebox.tasks import run_in_thread, spawn_task
from patsd.player.clips import Clip, ClipStore
from patsd.player.connection import MpdUnavailableError
from patsd.player.replay_gain import REPLAY_GAIN_LUFS, read_replay_gain_tags
from patsd.player.snapshot import QueueEntry

LEAD_IN_S = 0.02  # a DAC may click when its sample rate changes
PADDING_S = 0.15
MIN_MUSIC_LUFS = -26.0
MIN_COMPENSATED_BUFFER_S = 0.25
MAX_STALL_S = 10.0
SILENCE = Clip(b"", 22050)


class Utterance(NamedTuple):
    duration_s: float
    completion: asyncio.Task[None]


class SpeechPlayer:
    def __init__(
        self,
        synchronizer: MpdSynchronizer,
        tracker: PlaybackTracker,
        library_manager: LibraryManager,
        clips: ClipStore,
        preferences: SpeechPreferences,
        normalizer: LoudnessNormalizer | None,
    ) -> None:
        self._synchronizer, self._tracker, self._library_manager = synchronizer, tracker, library_manager
        self._clips, self._injector, self._preferences = clips, tracker.clip_injector, preferences
        self._normalizer, self._latest_request_id = normalizer, 0
        self._lock, self._instant_lock = asyncio.Lock(), asyncio.Lock()  # Piper must not delay an `instant` request
        self._probe_task: asyncio.Task[None] | None = None
        self._replay_gain_uri, self._has_replay_gain = "", False

    @property
    def is_busy(self) -> bool:
        return self._lock.locked() or self._instant_lock.locked() or self._tracker.snapshot.is_interrupted

    async def speak_text(
        self, text: str, hold_s: float = 0.0, *, instant: bool = False, is_current: Callable[[], bool] = lambda: True
    ) -> Utterance | None:
        """Return when playback starts; or None if by then `is_current` is false or a newer request exists."""
        self._latest_request_id = request_id = self._latest_request_id + 1
        async with self._instant_lock if instant else self._lock:
            if request_id != self._latest_request_id:
                return None
            clip = await self._build_clip(text, self._tracker.snapshot.current, instant)
            async with self._tracker.lock.acquire():
                await self._synchronizer.synchronize_state()
                if request_id != self._latest_request_id or not is_current():
                    return None
                return await self._play_clip(clip.add_padding(LEAD_IN_S, 0.0), hold_s)

    async def prefetch_text(self, text: str) -> None:
        """Fill the caches that `speak_text` uses."""
        await self._build_clip(text, self._tracker.snapshot.current)

    async def enqueue_introduction(self, text: str, entry: QueueEntry) -> None:
        """Queue `text` between the playing song and `entry`, if that is still next."""
        clip = (await self._build_clip(text, entry)).add_padding(PADDING_S, PADDING_S)

        async def enqueue_clip() -> None:
            async with self._tracker.lock.acquire():
                await self._synchronizer.synchronize_state()
                if self._tracker.snapshot.next_id == entry.id:
                    await self._tracker.run_blocking(self._injector.enqueue_clip, self._clips, clip)
                    await self._synchronizer.synchronize_state()

        await asyncio.shield(enqueue_clip())  # the queue change cancels the caller, which must not abort a poll

    async def stop_speech(self, hold_s: float = 0.0) -> None:
        self._latest_request_id += 1
        async with self._tracker.lock.acquire():
            await self._synchronizer.synchronize_state()
            if self._injector.is_playing_clip and hold_s and self._clips.is_reachable:
                await self._play_clip(SILENCE, hold_s)
            else:
                await self._synchronizer.end_speech()

    async def aclose(self) -> None:
        with suppress(PatsError):
            await self._synchronizer.end_speech()
        self._preferences.renderer.stop_processes()
        self._clips.close()

    async def _build_clip(self, text: str, entry: QueueEntry | None, instant: bool = False) -> Clip:
        if self._tracker.connection_error:
            raise MpdUnavailableError(self._tracker.connection_error)
        audio = await self._preferences.renderer.render_text(text, instant)
        if not self._clips.is_reachable:
            if self._probe_task is None or self._probe_task.done():
                self._probe_task = asyncio.create_task(run_in_thread(self._clips.probe_route))
            await asyncio.shield(self._probe_task)
        music_lufs = self._normalizer.get_speech_lufs(entry) if self._normalizer else None
        if music_lufs is None:
            music_lufs = max(await self._get_music_lufs(entry), MIN_MUSIC_LUFS)
        lufs = music_lufs + self._preferences.settings.level
        samples = await run_in_thread(lambda: audio.normalize_loudness(lufs))
        return Clip(samples.tobytes(), audio.sample_rate_hz)

    async def _get_music_lufs(self, entry: QueueEntry | None) -> float:
        if entry is None:
            return REPLAY_GAIN_LUFS
        is_replay_gain_on = self._tracker.snapshot.replay_gain_mode != "off"
        if is_replay_gain_on and self._replay_gain_uri != entry.uri:
            address = self._tracker.client.address
            self._has_replay_gain = any(await run_in_thread(lambda: read_replay_gain_tags(address, entry.uri)))
            self._replay_gain_uri = entry.uri
        if is_replay_gain_on and self._has_replay_gain:
            return REPLAY_GAIN_LUFS
        library = self._library_manager.library
        return (entry.uri in library and library[entry.uri].get_number("loudness")) or DEFAULT_MUSIC_LUFS

    async def _play_clip(self, clip: Clip, hold_s: float) -> Utterance:
        interrupted_at = None if self._injector.is_playing_clip else time.monotonic()
        try:
            await self._tracker.run_blocking(self._injector.play_clip, self._clips, clip)
        finally:
            await self._synchronizer.synchronize_state()
        completion = self._resume_after_clip(self._tracker.clip_id, clip.duration_s + hold_s, interrupted_at)
        return Utterance(clip.duration_s, spawn_task(completion))

    async def _resume_after_clip(self, clip_id: int | None, duration_s: float, interrupted_at: float | None) -> None:
        """Wait for both clocks: MPD's leads the output by the sound card's buffer, and ours leads it by any stall."""
        injector, started_at = self._injector, None
        deadline = time.monotonic() + duration_s + MAX_STALL_S
        with suppress(PatsError):
            while clip_id is not None and self._tracker.clip_id == clip_id:
                elapsed_s, now = await self._tracker.run_blocking(injector.get_elapsed_s), time.monotonic()
                started_at = started_at or (now if elapsed_s else None)
                if interrupted_at and (buffered_s := elapsed_s - (now - interrupted_at)) > MIN_COMPENSATED_BUFFER_S:
                    injector.buffered_s = max(injector.buffered_s, buffered_s)
                remaining_s = duration_s + PADDING_S - min(elapsed_s, now - (started_at or now))
                if remaining_s <= 0 or now > deadline:
                    async with self._tracker.lock.acquire():
                        if self._tracker.clip_id == clip_id:  # another clip may have replaced it meanwhile
                            await self._synchronizer.end_speech()
                await asyncio.sleep(min(max(remaining_s, 0.01), 0.1) if started_at else 0.01)
