"""Any file content yields either finite features or an error message."""

import math
import os
import struct
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patsd import analyse
from patsd.audio.errors import BadAudioError, FileUnavailableError
from tests.audio.signals import make_noise, make_tone, write_audio
from tests.audio.test_formats import CODECS


def assert_finite(features):
    assert all(math.isfinite(value) for value in features.to_row().values() if not isinstance(value, tuple))


def write_sparse_wav(path, duration_s, rate_hz=8000):
    data_bytes = duration_s * rate_hz * 2
    header = b"RIFF", data_bytes + 36, b"WAVE", b"fmt ", 16, 1, 1, rate_hz, rate_hz * 2, 2, 16, b"data", data_bytes
    path.write_bytes(struct.pack("<4sI4s4sIHHIIHH4sI", *header))
    os.truncate(path, 44 + data_bytes)
    return path


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "is empty"),
        (b"Not music at all.\n" * 500, "not audio|no audio"),
        (np.random.default_rng(0).bytes(100_000), "not audio|no audio"),
    ],
    ids=["empty", "text", "random"],
)
@pytest.mark.parametrize("name", ["a.mp3", "a.flac", "a.ogg"])
def test_non_audio_content(tmp_path, name, content, reason):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadAudioError, match=reason):
        analyse(tmp_path / name)


def test_missing_file_is_unavailable(tmp_path):
    for path in (tmp_path / "a.mp3", tmp_path / "x.cue/track0001"):
        with pytest.raises(FileUnavailableError, match="No such file"):
            analyse(path)


def test_fifo_does_not_block(tmp_path):
    os.mkfifo(tmp_path / "a.mp3")
    with pytest.raises(BadAudioError, match="not a regular file"):
        analyse(tmp_path / "a.mp3")


def test_playlist_with_an_audio_suffix_is_not_followed(tmp_path):
    write_audio(tmp_path / "b.wav", make_tone(440))
    (tmp_path / "a.mp3").write_text("ffconcat version 1.0\nfile b.wav\n")
    with pytest.raises(BadAudioError):
        analyse(tmp_path / "a.mp3")


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        (np.zeros(99_999), "is silent"),
        (np.full(99_999, 0.5), "is silent"),
        (make_noise(3, 3e-5), "is silent"),
        (make_tone(440, 0.2), "too short"),
    ],
    ids=["zeros", "constant", "dither", "short"],
)
def test_silent_or_short_audio(tmp_path, samples, reason):
    with pytest.raises(BadAudioError, match=reason):
        analyse(write_audio(tmp_path / "a.wav", samples))


@pytest.mark.parametrize("index", [0, 20, 300, 20_000, -300, -1])
def test_single_impulse_in_silence(tmp_path, index):
    samples = np.zeros(4 * 44100)
    samples[index] = 1
    try:
        assert_finite(analyse(write_audio(tmp_path / "a.wav", samples)))
    except BadAudioError as error:
        assert "is silent" in str(error)


def test_one_second_yields_all_features_except_tempo(tmp_path):
    features = analyse(write_audio(tmp_path / "a.wav", make_noise(1)))
    assert features.tempo is None
    assert_finite(features)


def test_non_finite_samples_are_skipped(tmp_path):
    samples = make_tone(1000, 6)
    samples[[50_000, 150_000, 200_000]] = np.nan, np.inf, 1e30
    assert analyse(write_audio(tmp_path / "a.wav", samples, codec="pcm_f32le")).centroid == pytest.approx(
        1000, rel=0.02
    )


def test_unsupported_sample_rate(tmp_path):
    with pytest.raises(BadAudioError, match="sample rate of 3 Hz"):
        analyse(write_sparse_wav(tmp_path / "a.wav", 9000, rate_hz=3))


def test_day_long_file_with_one_audible_minute_uses_bounded_memory(tmp_path):
    path = write_sparse_wav(tmp_path / "a.wav", 24 * 3600)
    with path.open("r+b") as file:
        file.seek(44)
        file.write((make_tone(1000, 60, 16000, 8000)).astype("<i2").tobytes())
    analyse(path)
    tracemalloc.start()
    features = analyse(path)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (features.duration, features.centroid) == pytest.approx((24 * 3600, 1000), rel=0.02)
    assert peak_bytes < 30e6


@pytest.mark.parametrize("name", ["a.mp3", "a.flac", "a.wav"])
def test_truncated_file(tmp_path, name):
    path = write_audio(tmp_path / name, make_tone(1000, 60, rate_hz=8000), 8000, CODECS[name])
    os.truncate(path, path.stat().st_size // 5)
    assert analyse(path).centroid == pytest.approx(1000, rel=0.1)


@pytest.fixture(scope="module")
def valid_files(tmp_path_factory):
    directory, channel = tmp_path_factory.mktemp("valid"), make_noise(6, rate_hz=8000)
    return [write_audio(directory / name, [channel, channel], 8000, codec) for name, codec in CODECS.items()]


@given(data=st.data())
def test_random_corruption(valid_files, data):
    source_path = data.draw(st.sampled_from(valid_files))
    content = bytearray(source_path.read_bytes())
    offsets = st.integers(0, 200) | st.integers(0, len(content) - 1)
    for offset, replacement in data.draw(st.lists(st.tuples(offsets, st.binary(min_size=1, max_size=30)), max_size=8)):
        content[offset : offset + len(replacement)] = replacement
    corrupt_path = source_path.with_stem("damaged")
    corrupt_path.write_bytes(content[: data.draw(st.none() | offsets)])
    try:
        assert_finite(analyse(corrupt_path, listen_s=3.75))
    except BadAudioError as error:
        assert str(error).startswith(("is ", "has "))
