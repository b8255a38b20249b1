"""The private MPD's default normalization, and the gains that its decoders apply."""

import signal
from contextlib import closing

import av
import numpy as np
import pytest
from mutagen.apev2 import APEv2

from patsd.player.address import MpdAddress
from patsd.player.connection import MpdClient
from patsd.player.replay_gain import read_replay_gain_tags
from patsd.service.private_mpd import DISABLE_MAD_DECODER
from tests.harness.polling import wait_until
from tests.loudness.tones import BINS, FRAME_S, TONES, record_level_db
from tests.speech.audio_capture import SAMPLE_RATE_HZ, RecordedMpd


@pytest.mark.slow
def test_gain_and_volume_survive_a_crash(create_daemon, tones):
    def get_volumes():
        socket_path = (daemon.state_directory / "mpd" / "mpd.conf").read_text().split('bind_to_address "')[1]
        with closing(MpdClient(MpdAddress(socket_path.partition('"')[0]))) as mpd:
            return daemon.call("status")["state"]["volume"], int(mpd.call("status")["volume"])

    daemon = create_daemon("--music", tones, "--sound-device", "null", "--crossfade", 3).start()
    wait_until(lambda: daemon.state["library"]["analysed"] == len(TONES), "the analysis", 240)
    daemon.call("start", song="loud.flac")
    assert get_volumes() == (50, 25)
    daemon.call("volume", value=60)
    assert get_volumes() == (60, 33)
    daemon.stop(signal.SIGKILL)
    daemon.start()
    wait_until(lambda: daemon.state["player"] == "play")
    assert get_volumes() == (60, 33)


def write_tone(path, codec, sample_format, rate_hz, tags):
    samples = 0.1 * np.sin(2 * np.pi * BINS["medium"] / FRAME_S * np.arange(5 * rate_hz) / rate_hz)
    path.parent.mkdir()
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, rate=rate_hz, layout="mono", bit_rate=128_000, format=sample_format)
        file.metadata.update(tags)
        frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], sample_format, "mono")
        frame.sample_rate = rate_hz
        file.mux([*stream.encode(frame), *stream.encode(None)])


def measure_gains_db(path, directory):
    """Return the gain that the private MPD's decoders apply to the tone at `path`, and the one that patsd expects."""
    with RecordedMpd(directory, path.parent, f'replaygain "track"\n{DISABLE_MAD_DECODER}') as mpd:
        mpd.start().run_command_list([("add", path.name), ("play",)])
        tags = read_replay_gain_tags(MpdAddress("127.0.0.1", mpd.port), path.name, path.parent)
        return record_level_db(mpd, "medium") + 20, tags.get_applied_gain_db("track", is_random=False)


@pytest.mark.parametrize(
    ("name", "codec", "sample_format", "tags"),
    [
        ("a.mp3", "libmp3lame", "fltp", {"REPLAYGAIN_TRACK_GAIN": "-7.00 dB"}),
        ("a.opus", "libopus", "flt", {"R128_TRACK_GAIN": "-3072"}),
    ],
)
def test_tag_is_read_as_mpd_applies_it(tmp_path, name, codec, sample_format, tags):
    write_tone(path := tmp_path / "music" / name, codec, sample_format, 48000, tags)
    assert measure_gains_db(path, tmp_path / "mpd") == pytest.approx((-7, -7), abs=0.6)


def test_ape_tag_of_mp3gain_is_read_as_mpd_applies_it(tmp_path):
    write_tone(path := tmp_path / "music" / "a.mp3", "libmp3lame", "fltp", 48000, {"title": "A"})
    tags = APEv2()
    tags["REPLAYGAIN_TRACK_GAIN"] = "-7.000000 dB"
    tags.save(path)
    assert measure_gains_db(path, tmp_path / "mpd") == pytest.approx((-7, -7), abs=0.6)


def test_gain_in_a_lame_header_is_not_applied(tmp_path):
    write_tone(path := tmp_path / "music" / "a.mp3", "libmp3lame", "fltp", SAMPLE_RATE_HZ, {})
    data = bytearray(path.read_bytes())
    offset = data.index(b"Info") + 120
    data[offset : offset + 9] = b"LAME3.100"
    data[offset + 15 : offset + 17] = (0x2C00 | 60).to_bytes(2)  # an automatic track gain of +6.0 dB
    path.write_bytes(data)
    assert measure_gains_db(path, tmp_path / "mpd") == pytest.approx((0, 0), abs=0.6)
