"""Writes speech clips as WAV files, and provides URIs that MPD can play."""

import re
import secrets
import shutil
import struct
from collections import deque
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from mutagen.id3 import TIT2, TPE1
from mutagen.wave import WAVE

from pats_protocol.errors import describe_error
from patsd.player.address import MpdAddress
from patsd.player.clip_server import ClipServer, ClipUnreachableError, select_bind_address
from patsd.player.connection import MpdClient, MpdCommandError
from patsd.player.snapshot import QueueEntry

MAX_FILES = 3
FRAME_BYTES = 8
_FILE_NAME_PATTERN = re.compile(r"/patsd-speech-[0-9a-f]{32}-(?P<label>[\w.-]+)\.wav\Z")


class Clip(NamedTuple):
    pcm: bytes
    """Mono, 16 bits."""
    sample_rate_hz: int
    leading_silence_s: float = 0.0
    trailing_silence_s: float = 0.0

    @property
    def duration_s(self) -> float:
        return self.leading_silence_s + len(self.pcm) / 2 / self.sample_rate_hz + self.trailing_silence_s

    def add_padding(self, leading_s: float, trailing_s: float) -> Self:
        leading_s, trailing_s = self.leading_silence_s + leading_s, self.trailing_silence_s + trailing_s
        return self._replace(leading_silence_s=leading_s, trailing_silence_s=trailing_s)

    def write_wav(self, path: Path) -> None:
        """Write a sparse file, in which silence takes no time or disk space. `wave` cannot do that.

        32-bit stereo shortens the file's last 256 kB, during which MPD may delay commands.
        """
        frames = (np.frombuffer(self.pcm, np.int16).astype("<i4") << 16).repeat(2).tobytes()
        offset = FRAME_BYTES * round(self.leading_silence_s * self.sample_rate_hz)
        data_bytes = offset + len(frames) + FRAME_BYTES * round(self.trailing_silence_s * self.sample_rate_hz)
        format_chunk = struct.pack(
            "<HHIIHH", 1, 2, self.sample_rate_hz, FRAME_BYTES * self.sample_rate_hz, FRAME_BYTES, 32
        )
        header = struct.pack(
            "<4sI8sI16s4sI", b"RIFF", 36 + data_bytes, b"WAVEfmt ", len(format_chunk), format_chunk, b"data", data_bytes
        )
        with path.open("wb") as file:
            file.write(header)
            file.seek(len(header) + offset)
            file.write(frames)
            file.truncate(len(header) + data_bytes)


def parse_clip_label(uri: str) -> str | None:
    """Return the `label` given to `publish_clip`, or None if `uri` is not a clip."""
    return match["label"] if "patsd-speech-" in uri and (match := _FILE_NAME_PATTERN.search(uri)) else None


class ClipStore:
    def __init__(self, directory: Path, mpd: MpdAddress, listen: str | None, port: int | None) -> None:
        self._directory, self._mpd_address, self._listen, self._port = directory.absolute(), mpd, listen, port
        self._file_names: deque[str] = deque()
        self._server: ClipServer | None = None
        self._base_uri: str | None = None

    @property
    def is_reachable(self) -> bool:
        return self._base_uri is not None

    def probe_route(self) -> None:
        """Select file paths if MPD can read them, else HTTP, without interrupting playback. Blocks."""
        self.close()
        try:
            self._directory.mkdir(mode=0o700, exist_ok=True)
            name = self._write_clip(Clip(bytes(8000), 8000), "probe", None)
            with closing(MpdClient(self._mpd_address, timeout_s=15)) as mpd:
                if self._mpd_address.is_socket:
                    with suppress(MpdCommandError):
                        mpd.call("readcomments", self._directory / name)
                        self._base_uri = f"{self._directory}/"
                        return
                host = select_bind_address(self._mpd_address, self._listen)
                self._server = server = ClipServer(host, self._port or 0, self._find_file)
                try:
                    mpd.call("readcomments", server.url + name)
                except MpdCommandError as error:
                    raise ClipUnreachableError(f"MPD cannot fetch speech from {server.url}. {error}") from None
                self._base_uri = server.url
        except OSError as error:
            raise ClipUnreachableError(f"cannot serve speech to MPD: {describe_error(error)}") from None

    def invalidate_route(self) -> None:
        self._base_uri = None

    def publish_clip(self, clip: Clip, label: str, song: QueueEntry | None) -> str:
        """Return the clip's URI. It is tagged like `song`, so that other clients' displays do not change."""
        try:
            return f"{self._base_uri}{self._write_clip(clip, label, song)}"
        except OSError as error:
            self.invalidate_route()
            raise ClipUnreachableError(f"cannot write speech to {self._directory}: {error.strerror}") from None

    def close(self) -> None:
        if self._server:
            self._server.close()
        self._server = self._base_uri = None
        self._file_names.clear()
        shutil.rmtree(self._directory, ignore_errors=True)

    def _write_clip(self, clip: Clip, label: str, song: QueueEntry | None) -> str:
        if len(self._file_names) >= MAX_FILES:
            (self._directory / self._file_names.popleft()).unlink(missing_ok=True)
        name = f"patsd-speech-{secrets.token_hex(16)}-{label}.wav"
        self._file_names.append(name)
        clip.write_wav(self._directory / name)
        if song:
            wav_file = WAVE(self._directory / name)
            wav_file["TIT2"], wav_file["TPE1"] = TIT2(text=song.title), TPE1(text=song.artist)
            wav_file.save()
        return name

    def _find_file(self, name: str) -> Path | None:
        return self._directory / name if name in tuple(self._file_names) else None
