"""`--crossfade`, measured on a real MPD's recorded output."""

import numpy as np
import pytest

from tests.harness.polling import wait_until
from tests.loudness.tones import FRAME_S, TONES, measure_spectra_db, play_to_end, queue_tones, record_level_db

DAEMON_OPTIONS = ("--crossfade", 2)
MPD_OPTIONS = 'mixer_type "software"\nreplaygain "track"\naudio_output_format "*:24:2"'


def measure_overlap_s(mpd, *names):
    spectra_db = measure_spectra_db(mpd.get_samples())[:, [[*TONES].index(name) for name in names]]
    return FRAME_S * np.sum((spectra_db > -75).all(1))


@pytest.mark.parametrize(
    ("first", "second"), [("quiet", "loud"), pytest.param("loud", "quiet", marks=pytest.mark.slow)]
)
def test_radio_songs_overlap_and_are_never_too_loud(normalized_room, first, second):
    daemon, mpd = normalized_room.daemon, normalized_room.mpd
    banned_uris = [f"{name}.flac" for name in TONES if name not in (first, second)]
    for uri in banned_uris:
        daemon.call("ban", song=uri)
    daemon.call("start", song=f"{first}.flac")
    level_db = record_level_db(mpd, first)
    assert play_to_end(mpd, 3) == second
    assert record_level_db(mpd, second, 2.2) == pytest.approx(level_db, abs=1)
    assert 1.2 < measure_overlap_s(mpd, first, second) < 2.3
    levels_db = 10 * np.log10((10 ** (measure_spectra_db(mpd.get_samples()) / 10)).sum(1))
    assert levels_db.max() < level_db + 3
    for uri in banned_uris:
        daemon.call("ban", song=uri, lift=True)


def test_album_queued_during_radio_is_not_crossfaded(normalized_room):
    daemon, mpd = normalized_room.daemon, normalized_room.mpd
    daemon.call("start", song="medium.flac")
    wait_until(lambda: mpd.get_status().get("xfade") == "2")
    queue_tones(mpd, "plain-1", "plain-2")
    wait_until(lambda: mpd.get_upcoming_uris()[0] == "plain-1.flac")
    daemon.call("next")
    record_level_db(mpd, "plain-1")
    assert play_to_end(mpd, 2.5) == "plain-2"
    record_level_db(mpd, "plain-2")
    assert measure_overlap_s(mpd, "plain-1", "plain-2") < 0.3  # a seek's click is in all bins
    daemon.call("next")
    wait_until(lambda: mpd.get_status().get("xfade") == "2")
    mpd.call("clear")
    wait_until(lambda: "xfade" not in mpd.get_status())
