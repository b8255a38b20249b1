"""Gaplessness and fades, measured on MPD's recorded output."""

import av
import numpy as np
import pytest
from mutagen.flac import FLAC

from tests.harness.daemon import Daemon
from tests.harness.polling import wait_until
from tests.speech.audio_capture import SAMPLE_RATE_HZ, RecordedMpd

TRACK_SAMPLES = 2 * SAMPLE_RATE_HZ + 123
BLOCK_SAMPLES = SAMPLE_RATE_HZ // 10
NOISE = np.random.default_rng(0).integers(-8000, 8000, 30 * SAMPLE_RATE_HZ, np.int16)


class MixedMpd(RecordedMpd):
    def __init__(self, directory, music):
        super().__init__(directory, music, 'mixer_type "software"')


def write_track(path, samples, **tags):
    with av.open(str(path), "w") as file:
        stream = file.add_stream("flac", rate=SAMPLE_RATE_HZ, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
        frame.sample_rate = SAMPLE_RATE_HZ
        file.mux([*stream.encode(frame), *stream.encode(None)])
    song = FLAC(path)
    song.update(tags)
    song.save()


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    directory = tmp_path_factory.mktemp("recorded")
    (music := directory / "music").mkdir()
    for index, name in enumerate("cab"):
        samples = NOISE[index * TRACK_SAMPLES : (index + 1) * TRACK_SAMPLES]
        write_track(music / f"{name}.flac", samples, title=name * 4, album="Continuum", tracknumber=str(index + 1))
    write_track(music / "long.flac", NOISE[::-1].copy(), title="Long")
    with MixedMpd(directory / "mpd", music) as mpd, Daemon(directory / "patsd", "--mpd", mpd.address) as daemon:
        mpd.start()
        yield daemon.start(), mpd


def measure_levels(samples):
    """Return the RMS of each 0.1 s, as a fraction of the noise's."""
    blocks = samples[: len(samples) // BLOCK_SAMPLES * BLOCK_SAMPLES].reshape(-1, BLOCK_SAMPLES)
    return blocks.std(1) / NOISE.std()


def test_album_is_gapless(servers):
    daemon, mpd = servers
    daemon.call("volume", value=100)
    mpd.chunks.clear()
    daemon.call("start", album="continuum")
    expected = NOISE[: 3 * TRACK_SAMPLES]
    wait_until(lambda: len(mpd.get_samples()) >= len(expected))
    assert np.abs(mpd.get_samples()[: len(expected)].astype(int) - expected).max() < 10  # the mixer dithers


@pytest.mark.slow
def test_sleep_fades_to_silence_before_it_pauses(servers):
    daemon, mpd = servers
    daemon.call("volume", value=100)
    daemon.call("start", song="long.flac")
    mpd.wait_until_elapsed(1)
    mpd.chunks.clear()
    daemon.call("sleep", minutes=0.15)
    wait_until(lambda: mpd.get_status()["state"] == "pause" and daemon.call("sleep")["sleep"] is None)
    levels = measure_levels(mpd.get_samples())
    assert levels[:10].min() > 0.9 and levels[-1] < 0.02
    assert np.diff(levels).max() < 0.1 and np.count_nonzero((levels > 0.02) & (levels < 0.9)) >= 10
    assert mpd.get_status()["volume"] == "100"
