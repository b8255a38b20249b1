"""Renders text with the configured voice: downloads its model, caches confirmations, and falls back to eSpeak NG."""

import asyncio
import logging
import math
import time
from collections.abc import Iterable
from functools import partial
from itertools import filterfalse
from pathlib import Path

from platformdirs import user_cache_path

from pats_protocol.verbs.speech import AUTO_VOICE
from patsd.jukebox.tasks import run_in_thread, spawn_task
from patsd.model_files import ModelDownloadError
from patsd.speech.confirmations import list_confirmations
from patsd.speech.disk_cache import DiskCache
from patsd.speech.pcm_audio import PcmAudio
from patsd.speech.synthesiser import SpeechError, Synthesiser
from patsd.speech.synthesiser_process import is_piper_path
from patsd.speech.voices import ESPEAK_VOICE, parse_piper_name, resolve_voice, select_voice

RETRY_INTERVAL_S = 600.0

log = logging.getLogger(__name__)


class SpeechRenderer:
    def __init__(self, voice: str, rate: int, model_directory: Path) -> None:
        self.voice, self.rate, self.model_directory = voice, rate, model_directory
        self.model = parse_piper_name(select_voice(voice))
        resolved_voice = resolve_voice(voice, model_directory)
        self.is_natural = is_piper_path(resolved_voice)
        self._synthesiser = Synthesiser(resolved_voice, rate)
        self._espeak = Synthesiser(ESPEAK_VOICE, rate) if self.is_natural else self._synthesiser
        self._cache = DiskCache(user_cache_path("patsd") / "speech", Path(resolved_voice), rate)
        self._is_model_installed = self.model is None or self.model.is_installed(model_directory)
        self._preparation_task: asyncio.Task[None] | None = None
        self._retry_at = -math.inf
        self._last_warning: str | None = None

    async def render_text(self, text: str, instant: bool = False) -> PcmAudio:
        """Use eSpeak NG if `instant`, while the model is missing, or if Piper fails under the voice `auto`."""
        if self.is_natural and not instant:
            if not self._is_model_installed:
                self.start_preparation()
            elif audio := await run_in_thread(partial(self._cache.load_audio, text)):
                return audio
            elif self.voice != AUTO_VOICE:
                return await self._synthesiser.render_text(text)
            elif time.monotonic() >= self._retry_at:
                try:
                    return await self._synthesiser.render_text(text)
                except SpeechError as error:
                    self._record_failure(error)
        return await self._espeak.render_text(text)

    async def download_model(self) -> None:
        if self.model and not self._is_model_installed:
            await run_in_thread(partial(self.model.download_files, self.model_directory))
            self._is_model_installed = True

    async def cache_confirmations(self, contexts: Iterable[str] = ()) -> None:
        """Render those that are not on disk yet, so that a confirmation never waits for Piper to start."""
        texts = list_confirmations(contexts) if self.is_natural else []
        missing_texts = await run_in_thread(lambda: list(filterfalse(self._cache.load_audio, texts)))
        for text in missing_texts:
            await run_in_thread(partial(self._cache.save_audio, text, await self._synthesiser.render_text(text)))

    def start_preparation(self, contexts: Iterable[str] = ()) -> None:
        """Download the model and cache the confirmations for `contexts`, in the background."""
        is_running = self._preparation_task and not self._preparation_task.done()
        if self.is_natural and not is_running and time.monotonic() >= self._retry_at:
            self._preparation_task = spawn_task(self._prepare_voice(contexts))

    def stop_processes(self) -> None:
        if self._preparation_task:
            self._preparation_task.cancel()
        self._synthesiser.stop_process()
        self._espeak.stop_process()

    async def aclose(self) -> None:
        self.stop_processes()
        await asyncio.gather(self._synthesiser.close(), self._espeak.close())

    async def _prepare_voice(self, contexts: Iterable[str]) -> None:
        try:
            if self.model and not self._is_model_installed:
                await self.download_model()
                log.info("downloaded the voice %s to %s", self.model.name, self.model_directory)
            await self.cache_confirmations(contexts)
        except (ModelDownloadError, SpeechError) as error:
            self._record_failure(error)

    def _record_failure(self, error: Exception) -> None:
        self._retry_at = time.monotonic() + RETRY_INTERVAL_S
        if str(error) != self._last_warning:
            self._last_warning = str(error)
            has_fallback = self.voice == AUTO_VOICE or not self._is_model_installed
            log.warning("%s%s", error, "; using eSpeak NG instead" if has_fallback else "")
