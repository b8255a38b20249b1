"""Test signals with known features, and encoders for them."""

import struct
from pathlib import Path

import av
import numpy as np

REAL_MUSIC_DIRECTORIES = (Path("/usr/share/games/singularity/music"), Path("/usr/share/scummvm/drascula/audio"))
"""From Debian's singularity-music and drascula-music."""


def make_tone(frequency_hz, duration_s=3.0, amplitude=0.5, rate_hz=44100):
    return amplitude * np.sin(2 * np.pi * frequency_hz * np.arange(round(duration_s * rate_hz)) / rate_hz)


def make_noise(duration_s=3.0, amplitude=0.1, rate_hz=44100):
    return amplitude * np.random.default_rng(0).standard_normal(round(duration_s * rate_hz))


def make_arpeggio(duration_s=3.0, rate_hz=44100):
    """Return four plucked notes a second, with six harmonics each."""
    note_indices, ages_s = np.divmod(np.arange(round(duration_s * rate_hz)) / rate_hz, 0.25)
    frequencies_hz = np.array([220, 277, 330, 440])[note_indices.astype(int) % 4]
    partials = (np.sin(2 * np.pi * number * frequencies_hz * ages_s) / number for number in range(1, 7))
    return 0.2 * sum(partials) * np.exp(-8 * ages_s) * np.sin(4 * np.pi * ages_s) ** 0.25


def write_audio(
    path, samples, rate_hz=44100, codec="pcm_s16le", layout=None, sample_format=None, bit_rate=None, **tags
):
    """`samples` has shape (n_samples,) or (n_channels, n_samples)."""
    channels = np.atleast_2d(samples)
    layout = layout or ("mono", "stereo")[len(channels) - 1]
    with av.open(f"file:{path}", "w") as container:
        container.metadata.update(tags)
        stream = container.add_stream(codec, rate=rate_hz, layout=layout)
        # The WavPack encoder defaults to 8 bits.
        if sample_format := sample_format or {"wavpack": "s16p"}.get(codec):
            stream.codec_context.format = sample_format
        if bit_rate:
            stream.bit_rate = bit_rate
        stream.codec_context.options = {"strict": "experimental"}
        for start in range(0, channels.shape[1], rate_hz):
            interleaved = channels[:, start : start + rate_hz].T.astype(np.float32).reshape(1, -1).copy()
            frame = av.AudioFrame.from_ndarray(interleaved, "flt", layout)
            frame.sample_rate, frame.pts = rate_hz, start
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def read_audio(path, duration_s):
    """Return the first `duration_s` of a file at 44.1 kHz, with shape (2, n_samples)."""
    resampler, blocks = av.AudioResampler("fltp", "stereo", 44100, frame_size=44100), []
    with av.open(path) as container:
        for frame in container.decode(audio=0):
            blocks += [block.to_ndarray() for block in resampler.resample(frame)]
            if len(blocks) > duration_s:
                break
    return np.hstack(blocks)[:, : round(duration_s * 44100)]


def write_dsf(path, samples):
    """Write mono DSD64 by first-order delta-sigma modulation of `samples`, whose rate is 2,822,400 Hz."""
    bits = np.diff(np.floor(np.cumsum((samples + 1) / 2)), prepend=0).astype(np.uint8)
    data = np.packbits(bits, bitorder="little").tobytes()
    data += bytes(-len(data) % 4096)
    header = struct.pack("<4sQQQ", b"DSD ", 28, 92 + len(data), 0)
    header += struct.pack("<4sQ6IQ2I", b"fmt ", 52, 1, 0, 1, 1, 2_822_400, 1, len(bits), 4096, 0)
    path.write_bytes(header + struct.pack("<4sQ", b"data", 12 + len(data)) + data)
    return path
