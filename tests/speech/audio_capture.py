"""Records MPD's fifo output and segments it.

Each song is a linear sweep in its own band, so the frequency gives the song and the position. Other audio is speech.
"""

import fcntl
import os
import select
import threading
import time
from itertools import groupby
from typing import NamedTuple

import av
import numpy as np
from mutagen.flac import FLAC

from tests.harness.polling import wait_until
from tests.harness.servers import MpdServer

SAMPLE_RATE_HZ = 22050
"""Equal to the synthesiser's, so that speech is not resampled."""
SONG_DURATION_S = 40
SONG_NAMES = ["amber", "bridge", "cinder", "delta", "ember", "fable"]
MIN_FREQUENCY_HZ, BAND_HZ, SWEEP_HZ_PER_S = 3000, 1100, 25
AMPLITUDE = 6000
FRAME_SAMPLES = 220


def write_sweeps(directory):
    """Write at a CD's byte rate, since MPD's clock advances in steps of 4 kB."""
    seconds = np.arange(SONG_DURATION_S * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ
    for index, name in enumerate(SONG_NAMES):
        cycles = (MIN_FREQUENCY_HZ + BAND_HZ * index) * seconds + SWEEP_HZ_PER_S / 2 * seconds**2
        samples = (AMPLITUDE * np.sin(2 * np.pi * cycles)).astype(np.int32).repeat(2) << 16
        with av.open(str(directory / f"{name}.flac"), "w") as file:
            stream = file.add_stream("flac", rate=SAMPLE_RATE_HZ, layout="stereo", format="s32")
            frame = av.AudioFrame.from_ndarray(samples[None], format="s32", layout="stereo")
            frame.sample_rate = SAMPLE_RATE_HZ
            file.mux([*stream.encode(frame), *stream.encode(None)])
        song = FLAC(directory / f"{name}.flac")
        song.update({"title": name.title(), "artist": f"Band {index}", "album": "Tones", "genre": "Jazz"})
        song.save()


class Passage(NamedTuple):
    """A continuous part of one song."""

    song: str
    from_s: float
    to_s: float
    start: int
    end: int
    """`start` and `end` are sample indices in the recording."""


def find_passages(samples):
    frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES).astype(float)
    # For a sinusoid of angular frequency w, x[n - 1] + x[n + 1] = 2 cos(w) x[n].
    middle, sides = frames[:, 1:-1], frames[:, :-2] + frames[:, 2:]
    power = (middle**2).sum(1) + 1
    cosine = (middle * sides).sum(1) / power / 2
    is_tone = (((sides - 2 * cosine[:, None] * middle) ** 2).sum(1) < 1e-4 * power) & (power > FRAME_SAMPLES * 300**2)
    song, offset_hz = np.divmod(
        np.arccos(cosine.clip(-1, 1)) * SAMPLE_RATE_HZ / 2 / np.pi - MIN_FREQUENCY_HZ + 20, BAND_HZ
    )
    position_s = (offset_hz - 20) / SWEEP_HZ_PER_S
    is_tone &= (song >= 0) & (song < len(SONG_NAMES))
    run_ids = np.cumsum(np.append(True, (np.abs(np.diff(position_s)) > 0.05) | (np.diff(song) != 0) | np.diff(is_tone)))
    results = []
    for _, frame_indices in groupby(np.flatnonzero(is_tone), run_ids.__getitem__):
        first, *_, last = [*frame_indices] * 2
        if last - first >= 2:
            results.append(
                Passage(
                    SONG_NAMES[int(song[first])],
                    position_s[first],
                    position_s[last],
                    first * FRAME_SAMPLES,
                    (last + 1) * FRAME_SAMPLES,
                )
            )
    return results


def find_speech_spans(samples):
    """Return (start, end) sample indices of the audio between consecutive passages."""
    edges = [0, *(edge for passage in find_passages(samples) for edge in (passage.start, passage.end)), len(samples)]
    results = []
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        start, end = start and start + FRAME_SAMPLES, end - FRAME_SAMPLES * (end < len(samples))
        audible = np.flatnonzero(np.abs(samples[start : max(start, end)].astype(int)) > 30)
        if len(audible) > SAMPLE_RATE_HZ / 20:
            results.append((start + audible[0], start + audible[-1]))
    return results


def find_passages_around_speech(samples):
    """Return the passages before and after the last speech span."""
    start, end = find_speech_spans(samples)[-1]
    passages = find_passages(samples)
    return [passage for passage in passages if passage.end <= start][-1], next(p for p in passages if p.start >= end)


def compute_similarity(samples, audio):
    """Return the minimum cosine similarity over ten segments of `audio`, at its best alignment in `samples`."""
    expected = audio.samples.astype(float)
    samples = np.pad(samples.astype(float), len(expected))
    size = 1 << len(samples).bit_length()
    lag = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(expected, size).conj())[: -len(expected)].argmax()
    parts = zip(np.array_split(samples[lag : lag + len(expected)], 10), np.array_split(expected, 10), strict=True)
    return min(
        actual @ part / (np.linalg.norm(actual) * np.linalg.norm(part) + 1)
        for actual, part in parts
        if part.std() > 100
    )


class RecordedMpd(MpdServer):
    """An external MPD whose output is recorded."""

    def __init__(self, directory, music, extra=""):
        output = (
            f'audio_output {{\ntype "fifo"\nname "fifo"\npath "{directory}/fifo"\nformat "{SAMPLE_RATE_HZ}:16:1"\n}}'
        )
        super().__init__(directory, music, extra, output)
        os.mkfifo(directory / "fifo")
        self._fifo = os.open(directory / "fifo", os.O_RDWR)
        fcntl.fcntl(self._fifo, fcntl.F_SETPIPE_SZ, 1 << 20)  # MPD discards the content of a full fifo
        self.chunks = []
        """(monotonic arrival time, bytes)"""
        self._is_closed = False
        self._thread = threading.Thread(target=self._record_output, daemon=True)
        self._thread.start()

    def _record_output(self):
        os.set_blocking(self._fifo, False)
        while not self._is_closed:
            if select.select([self._fifo], [], [], 0.1)[0]:
                try:
                    self.chunks.append((time.monotonic(), os.read(self._fifo, 1 << 16)))
                except BlockingIOError:  # MPD empties the fifo itself at a seek
                    continue

    def __exit__(self, *exception):
        super().__exit__(*exception)
        self._is_closed = True
        self._thread.join()
        os.close(self._fifo)

    def get_samples(self):
        return np.frombuffer(b"".join(chunk for _, chunk in self.chunks[:]), np.int16)

    def get_clip_uris(self):
        return [uri for uri in self.get_queue_uris() if "patsd-speech" in uri]

    def is_speaking(self):
        return "patsd-speech" in (self.get_current_uri() or "")

    def wait_for_song(self, song, after_speech=False):
        """Wait until the recording ends in at least 0.3 s of `song`."""

        def is_recorded():
            samples = self.get_samples()
            last = find_passages(samples)[-1:] if len(samples) > 3 * FRAME_SAMPLES else []
            is_playing = last and last[0].song == song and last[0].to_s - last[0].from_s > 0.3
            return is_playing and (
                not after_speech or any(end < last[0].start for _, end in find_speech_spans(samples))
            )

        wait_until(is_recorded, f"the audio of {song}")
