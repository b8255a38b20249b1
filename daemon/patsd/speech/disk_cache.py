"""A size-bounded directory of rendered texts. All methods block on the disk, and treat its errors as cache misses."""

import hashlib
import wave
from contextlib import suppress
from pathlib import Path

from pats_protocol.atomic_write import open_atomic
from patsd.speech.pcm_audio import PcmAudio

MAX_CACHE_BYTES = 16 << 20  # about 400 confirmations


class DiskCache:
    def __init__(self, directory: Path, model_path: Path, rate: int) -> None:
        self._directory, self._model_path, self._rate = directory, model_path, rate

    def load_audio(self, text: str) -> PcmAudio | None:
        with suppress(OSError, EOFError, ValueError, wave.Error):
            return PcmAudio.from_wav(self._get_path(text).read_bytes())
        return None

    def save_audio(self, text: str, audio: PcmAudio) -> None:
        """Evict in order of creation: tracking use would write to the disk on every hit."""
        with suppress(OSError):
            self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open_atomic(self._get_path(text)) as file:
                file.write(audio.encode_wav())
            total_bytes = 0
            for path in sorted(self._directory.glob("*.wav"), key=lambda path: -path.stat().st_mtime_ns):
                total_bytes += path.stat().st_size
                if total_bytes > MAX_CACHE_BYTES:
                    path.unlink()

    def _get_path(self, text: str) -> Path:
        status = self._model_path.stat()
        key = (str(self._model_path), status.st_size, status.st_mtime_ns, self._rate, text)
        return self._directory / f"{hashlib.sha256(ascii(key).encode()).hexdigest()[:32]}.wav"
