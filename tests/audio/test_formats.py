"""Features are independent of the container, codec and sample format."""

import mutagen
import numpy as np
import pytest
from mutagen.apev2 import APEv2
from mutagen.id3 import APIC, ID3

from patsd import analyse
from patsd.audio.audio_file import open_audio_file
from patsd.audio.errors import BadAudioError
from patsd.audio.excerpts import decode_excerpts
from patsd.audio.fingerprint import fingerprint_file
from tests.audio.signals import make_noise, make_tone, write_audio, write_dsf

CODECS = {
    "a.mp3": "libmp3lame",
    "a.flac": "flac",
    "a.ogg": "vorbis",
    "a.opus": "libopus",
    "aac.m4a": "aac",
    "alac.m4a": "alac",
    "a.aac": "aac",
    "a.wav": "pcm_s16le",
    "a.aiff": "pcm_s24be",
    "a.wv": "wavpack",
}


def assert_matches_reference_tone(features, channel_count=1):
    """1 kHz at half of full scale."""
    assert features.centroid == pytest.approx(1000, rel=0.08)
    assert features.loudness == pytest.approx(-9.03 + 10 * np.log10(channel_count), abs=0.5)


@pytest.mark.parametrize("name", CODECS)
def test_formats(tmp_path, name):
    channel = make_tone(1000, 2, rate_hz=48000)
    features = analyse(write_audio(tmp_path / name, [channel, channel], 48000, CODECS[name]))
    assert_matches_reference_tone(features, channel_count=2)
    # ADTS AAC has no duration field, so FFmpeg estimates it from the bit rate.
    assert features.duration == pytest.approx(2, abs=0.5 if name == "a.aac" else 0.2)


@pytest.mark.parametrize("name", CODECS)
def test_excerpts_span_the_song(tmp_path, name):
    samples = np.concatenate([make_tone(hz, 4, rate_hz=16000) for hz in (400, 800, 1200)]) + make_noise(12, 0.01, 16000)
    with open_audio_file(write_audio(tmp_path / name, [samples, samples], 16000, CODECS[name])) as audio_file:
        excerpts = decode_excerpts(audio_file, 7.5)
    assert 7.5 <= sum(excerpt.duration_s for excerpt in excerpts) < 8.5
    pitches_hz = [np.abs(np.fft.rfft(excerpt.samples)).argmax() / excerpt.duration_s for excerpt in excerpts]
    assert pitches_hz == pytest.approx([400, 1200], abs=5)


def test_dsd(tmp_path):
    features = analyse(write_dsf(tmp_path / "a.dsf", make_tone(1000, 1, rate_hz=2_822_400)))
    assert_matches_reference_tone(features)


@pytest.mark.parametrize("rate_hz", [8000, 11025, 37800, 88200, 192_000, 384_000])
def test_sample_rates(tmp_path, rate_hz):
    assert_matches_reference_tone(
        analyse(write_audio(tmp_path / "a.wav", make_tone(1000, 1, rate_hz=rate_hz), rate_hz))
    )


@pytest.mark.parametrize("rate_hz", [44100, 48000, 96000])
def test_content_above_nyquist_does_not_alias(tmp_path, rate_hz):
    samples = make_tone(1000, 1, rate_hz=rate_hz) + make_tone(15_000, 1, 0.4, rate_hz)
    assert analyse(write_audio(tmp_path / "a.wav", samples, rate_hz)).centroid == pytest.approx(1000, rel=0.02)


@pytest.mark.parametrize("codec", ["pcm_s24le", "pcm_s32le", "pcm_s64le", "pcm_f32le", "pcm_f64le", "pcm_u8"])
def test_bit_depths(tmp_path, codec):
    features = analyse(write_audio(tmp_path / "a.wav", make_tone(1000, 1), codec=codec))
    assert features.loudness == pytest.approx(-9.03, abs=0.1)


@pytest.mark.parametrize(
    ("name", "layout", "channel_count"), [("a.flac", "5.1", 6), ("a.wv", "7.1", 8), ("a.wav", "22.2", 24)]
)
def test_channel_layouts(tmp_path, name, layout, channel_count):
    path = write_audio(tmp_path / name, [make_tone(1000, 1)] * channel_count, codec=CODECS[name], layout=layout)
    assert_matches_reference_tone(analyse(path), channel_count)


def test_sample_rate_and_layout_change_within_a_file(tmp_path):
    first = write_audio(tmp_path / "1.aac", make_tone(1000, 2), codec="aac")
    second = write_audio(tmp_path / "2.aac", [make_tone(3000, 2, rate_hz=32000)] * 2, 32000, "aac")
    (tmp_path / "both.aac").write_bytes(first.read_bytes() + second.read_bytes())
    assert analyse(tmp_path / "both.aac").centroid == pytest.approx(2000, rel=0.1)


@pytest.mark.parametrize("name", ["concat:a|b.wav", "100% é\n.wav", "-y.wav", "wrong.mp3", "\udce9.wav"])
def test_unusual_file_names(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_audio(tmp_path / "a.wav", make_tone(1000, 1)).rename(name)
    assert_matches_reference_tone(analyse(name))


@pytest.mark.parametrize("name", ["a.mp3", "a.flac", "a.wav", "a.aiff", "a.wv", "alac.m4a"])
def test_tag_in_a_legacy_encoding(tmp_path, name):
    path = write_audio(tmp_path / name, [make_tone(1000, 1)] * 2, codec=CODECS[name], title="Motorhead")
    assert b"Motorhead" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Motorhead", "Motörhead".encode("latin-1")))
    assert_matches_reference_tone(analyse(path), channel_count=2)


@pytest.mark.parametrize("name", ["a.flac", "a.mp3", "a.wav"])
def test_cue_tracks(tmp_path, name):
    write_audio(tmp_path / name, np.r_[make_tone(500, 2), make_tone(1000, 3), make_tone(2000, 2)], codec=CODECS[name])
    tracks = "".join(f"TRACK 0{n} AUDIO\nINDEX 01 00:{start:02}:00\n" for n, start in enumerate([0, 2, 5, 59], 1))
    (tmp_path / "x.cue").write_text(f'FILE "{name}" WAVE\n{tracks}')
    track_features = [analyse(tmp_path / f"x.cue/track000{number}") for number in (1, 2, 3)]
    assert [features.centroid for features in track_features] == pytest.approx([500, 1000, 2000], rel=0.08)
    assert [features.duration for features in track_features] == pytest.approx([2, 3, 2], abs=0.1)
    assert len({features.fingerprint for features in track_features}) == 3
    with pytest.raises(BadAudioError, match="starts after the end"):
        analyse(tmp_path / "x.cue/track0004")


@pytest.mark.parametrize("name", [name for name in CODECS if name != "a.aac"])
def test_fingerprint_is_invariant_to_moving_and_retagging(tmp_path, name):
    path = write_audio(tmp_path / name, [make_noise(3, rate_hz=48000)] * 2, 48000, CODECS[name], title="Before")
    expected = analyse(path).fingerprint
    file = mutagen.File(path)
    if file.tags is None:
        file.add_tags()
    if isinstance(file.tags, ID3):
        file.tags.add(APIC(mime="image/jpeg", data=np.random.default_rng(0).bytes(300_000)))
    else:
        file.tags["name"] = "After " * 50_000
    file.save()
    if name == "a.mp3":
        trailer = APEv2()
        trailer["Title"] = "After"
        trailer.save(path)
    assert fingerprint_file(path.rename(tmp_path / f"moved {name}")) == expected


def test_songs_with_equal_duration_and_intro_have_different_fingerprints(tmp_path):
    paths = [
        write_audio(tmp_path / f"{hz}.flac", np.r_[make_noise(3), make_tone(hz, 4)], codec="flac") for hz in (440, 441)
    ]
    assert fingerprint_file(paths[0]) != fingerprint_file(paths[1])
