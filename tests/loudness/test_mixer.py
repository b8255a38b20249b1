"""The mixer's arithmetic and its races with other clients, and the parser of ReplayGain tags."""

from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patsd.player.address import MpdAddress
from patsd.player.connection import MpdClient
from patsd.player.mixer import Mixer, MixerState
from patsd.player.replay_gain import GainTag, ReplayGainTags
from tests.harness.servers import MpdServer

volumes, gains_db = st.integers(0, 100), st.floats(-30, 15)


@given(volumes, gains_db)
def test_another_clients_volume_is_kept(mpd_volume, gain_db):
    assert MixerState.from_mpd_volume(mpd_volume, gain_db).target_volume == mpd_volume


@given(st.integers(0, 99), gains_db)
def test_mixer_is_monotonic_in_range_and_silent_only_at_zero(volume, gain_db):
    lower, higher = (MixerState.from_volume(value, gain_db).target_volume for value in (volume, volume + 1))
    assert 0 <= lower <= higher <= 100
    assert (lower == 0) == (volume == 0)


def test_change_between_a_poll_and_a_new_gain_is_not_lost(tones, tmp_path):
    with MpdServer(tmp_path, tones) as mpd, closing(MpdClient(MpdAddress("127.0.0.1", mpd.port))) as client:
        mpd.start()
        mixer = Mixer(client)
        mixer.set_volume(60)
        mixer.set_gain(0.0)
        mpd.call("setvol", 40)
        mixer.set_gain(-6.0)
        assert (mpd.get_status()["volume"], mixer.observe_volume(27)) == ("27", 40)


@pytest.mark.parametrize(
    ("comments", "is_opus", "expected"),
    [
        ({"REPLAYGAIN_TRACK_GAIN": "+2.50 dB", "replaygain_track_peak": "0.5"}, False, (GainTag(2.5, 0.5), None)),
        ({"replaygain_album_gain": ["1 dB", "-7 dB"]}, False, (None, GainTag(-7))),
        ({"r128_track_gain": "-2560", "replaygain_album_gain": "-3 dB"}, True, (GainTag(-5), None)),
        ({"replaygain_track_gain": "nan", "replaygain_album_gain": "-9999 dB"}, False, (None, None)),
    ],
)
def test_tags_are_parsed(comments, is_opus, expected):
    assert ReplayGainTags.from_comments(comments, is_opus) == expected


def test_applied_gain_follows_the_mode_and_the_peak():
    tags = ReplayGainTags(GainTag(10, 0.5), GainTag(-3))
    cases = [("off", False), ("track", False), ("album", False), ("auto", False), ("auto", True)]
    assert [tags.get_applied_gain_db(*case) for case in cases] == pytest.approx([0, 6.02, -3, -3, 6.02], abs=0.01)
