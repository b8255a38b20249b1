"""Text-to-speech in a child process, with a timeout and an in-memory cache."""

import asyncio
import re
import signal
import unicodedata
from contextlib import suppress

from cachetools import LRUCache

from pats_protocol.errors import BadArgument, PatsError
from patsd.child_process import PythonProcess
from patsd.speech import synthesiser_process
from patsd.speech.pcm_audio import PcmAudio

ESPEAK_TIMEOUT_S = 8.0
PIPER_TIMEOUT_S = 30.0
PIPER_TIMEOUT_PER_CHARACTER_S = 0.1
PIPER_IDLE_TIMEOUT_S = 60.0  # its process holds 250 MB
MAX_CACHE_BYTES = 8 << 20

_MARKUP = re.compile(r"[\[\]<>{}|\\^`*_~]")
_SURROGATE_OR_CONTROL = ("Cs", "Cc")


class SpeechError(PatsError):
    code = "speech_failed"


def sanitize_text(text: str) -> str:
    """Return one line without control characters, `[[…]]` or `<…>`, which synthesisers interpret as commands."""
    text = "".join(" " if unicodedata.category(char) in _SURROGATE_OR_CONTROL else char for char in text)
    return " ".join(_MARKUP.sub(" ", text).split())


class Synthesiser:
    def __init__(self, voice: str, rate: int) -> None:
        """`voice` is an eSpeak NG voice or the path of a Piper model. `rate` is in percent."""
        self.voice, self.rate = voice, rate
        self._cache = LRUCache[str, PcmAudio](MAX_CACHE_BYTES, lambda audio: audio.samples.nbytes)
        self._lock = asyncio.Lock()
        self._process: PythonProcess | None = None
        self._idle_timer: asyncio.TimerHandle | None = None

    async def render_text(self, text: str) -> PcmAudio:
        text = sanitize_text(text)
        if not any(char.isalnum() for char in text):
            raise BadArgument("the text has no words to say")
        if audio := self._cache.get(text):
            return audio
        # Shielded, so that a cancelled caller does not kill the process: Piper is slow to start.
        task = asyncio.create_task(self._render_uncached(text))
        task.add_done_callback(lambda task: task.cancelled() or task.exception())
        return await asyncio.shield(task)

    def stop_process(self) -> None:
        """Kill the process, unless it is rendering."""
        if self._process and not self._lock.locked():
            self._process.send_signal(signal.SIGKILL)

    async def close(self) -> None:
        if self._process:
            await asyncio.to_thread(self._process.stop, force=True)

    async def _render_uncached(self, text: str) -> PcmAudio:
        async with self._lock:
            audio = self._cache.get(text) or PcmAudio.from_wav(await self._synthesise_wav(text))
            with suppress(ValueError):  # larger than the whole cache
                self._cache[text] = audio
            return audio

    async def _synthesise_wav(self, text: str) -> bytes:
        is_piper = synthesiser_process.is_piper_path(self.voice)
        timeout_s = PIPER_TIMEOUT_S + PIPER_TIMEOUT_PER_CHARACTER_S * len(text) if is_piper else ESPEAK_TIMEOUT_S
        if self._idle_timer:
            self._idle_timer.cancel()
        process = self._ensure_process()
        try:
            wav_bytes = await asyncio.wait_for(asyncio.to_thread(_request_wav, process, text), timeout_s)
        except BaseException as error:
            process.send_signal(signal.SIGKILL)  # also unblocks the thread
            if isinstance(error, TimeoutError):
                raise SpeechError(f"the speech synthesiser did not answer within {timeout_s:.0f} s") from None
            raise
        if is_piper:
            self._idle_timer = asyncio.get_running_loop().call_later(PIPER_IDLE_TIMEOUT_S, self.stop_process)
        else:
            process.send_signal(signal.SIGKILL)
            self._ensure_process()  # start-up takes longer than synthesis
        return wav_bytes

    def _ensure_process(self) -> PythonProcess:
        if not (self._process and self._process.is_alive):
            try:
                self._process = PythonProcess(synthesiser_process.__name__, self.voice, str(self.rate))
            except (OSError, PatsError) as error:
                raise SpeechError(f"cannot start the speech synthesiser: {error}") from None
        return self._process


def _request_wav(process: PythonProcess, text: str) -> bytes:
    try:
        process.connection.send(text)
        return process.connection.recv_bytes()
    except EOFError, OSError:
        process.return_code.result()  # completes the output
        cause = process.output_tail[-1][:500] if process.output_tail else "the synthesiser was killed"
        raise SpeechError(f"cannot speak: {cause}") from None
