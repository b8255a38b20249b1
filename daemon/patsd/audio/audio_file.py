"""Opens a song with FFmpeg: a whole file, or the time range of a CUE track."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import dropwhile, takewhile
from os import PathLike
from pathlib import Path

import av
from av.audio.stream import AudioStream
from av.container import InputContainer

from patsd.audio.errors import BadAudioError, FileUnavailableError
from patsd.library.formats.cue import find_cue_track

CONTAINER_OPTIONS = {
    # Without fastseek, a seek in an MP3 reads all data before the target.
    "fflags": "fastseek",
    # Probing every format against cover art in an ID3 tag would take as long as decoding.
    "formatprobesize": "16384",
    # A playlist with an audio suffix must not cause network access.
    "protocol_whitelist": "file",
}
PLAYLIST_FORMATS = frozenset({"concat", "dash", "hls"})

type Packet = av.Packet[AudioStream]


@dataclass(frozen=True, slots=True)
class AudioFile:
    container: InputContainer
    stream: AudioStream
    offset_s: float
    """The stream time at which the song starts."""
    duration_s: float | None
    is_whole_file: bool

    def read_packets(self, start_s: float) -> Iterator[Packet]:
        """Yield packets from the one that contains `start_s`, relative to the song's start, to the song's end."""
        tick_s = float(self.stream.time_base or 1)
        start_pts = round((self.offset_s + start_s) / tick_s)
        stop_pts = None if self.is_whole_file or not self.duration_s else (self.offset_s + self.duration_s) / tick_s
        # Demuxers report the end of a truncated file with various error types.
        with suppress(av.FFmpegError):
            self.container.seek(max(start_pts, 0), stream=self.stream)
            packets = dropwhile(lambda packet: _ends_before(packet, start_pts), self.container.demux(self.stream))
            yield from takewhile(lambda packet: (packet.pts or 0) < stop_pts, packets) if stop_pts else packets


def _ends_before(packet: Packet, pts: int) -> bool:
    return packet.pts is not None and packet.pts + (packet.duration or 1) <= pts


@contextmanager
def open_audio_file(path: str | PathLike[str], cue_encoding: str | None = None) -> Iterator[AudioFile]:
    """Translate FFmpeg and OS errors inside the context into BadAudioError and FileUnavailableError."""
    try:
        track = find_cue_track(Path(path), cue_encoding)
        file, start_s, end_s = (track.audio, track.start_s, track.end_s) if track else (Path(path), 0.0, None)
        _check_file(file)
        try:
            # The prefix prevents FFmpeg from parsing a name such as "concat:x.mp3" as a protocol.
            with av.open(f"file:{file}", container_options=CONTAINER_OPTIONS) as container:
                yield _build_audio_file(container, start_s, end_s)
        except av.FFmpegError as error:
            raise BadAudioError(f"is damaged, or is not audio: {error.strerror}") from error
        finally:
            # FFmpeg does not distinguish a disconnected disk from a truncated file.
            _check_file(file)
    except OSError as error:
        raise FileUnavailableError(f"cannot be read: {error.strerror}") from error


def _check_file(path: Path) -> None:
    if not stat.S_ISREG(path.stat().st_mode):
        raise BadAudioError("is not a regular file")
    with path.open("rb") as file:
        if not file.read(1):
            raise BadAudioError("is empty")


def _build_audio_file(container: InputContainer, start_s: float, end_s: float | None) -> AudioFile:
    if container.format.name in PLAYLIST_FORMATS:
        raise BadAudioError("is a playlist, not audio")
    if not container.streams.audio:
        raise BadAudioError("has no audio")
    stream = container.streams.audio[0]
    if stream.codec_context is None:
        raise BadAudioError("has audio in a codec that FFmpeg cannot decode")
    stream.codec_context.thread_count = 1
    time_base_s = float(stream.time_base or 1)
    file_duration_s = stream.duration * time_base_s if stream.duration else (container.duration or 0) / av.time_base
    duration_s = min(end_s or file_duration_s, file_duration_s or end_s or 0) - start_s
    if file_duration_s and duration_s <= 0:
        raise BadAudioError("starts after the end of its audio file")
    return AudioFile(
        container,
        stream,
        offset_s=(stream.start_time or 0) * time_base_s + start_s,
        duration_s=duration_s if duration_s > 0 else None,
        is_whole_file=not start_s and end_s is None,
    )
