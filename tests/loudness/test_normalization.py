"""Loudness normalization, measured on a real MPD's recorded output."""

import signal

import numpy as np
import pytest

from patsd.audio.descriptors.loudness import measure_loudness_lufs
from tests.harness.polling import wait_until
from tests.loudness.tones import (
    DURATION_S,
    FRAME_S,
    measure_levels_db,
    play_to_end,
    queue_tones,
    record_level_db,
)
from tests.speech.audio_capture import SAMPLE_RATE_HZ

TARGET_DB = -18 - 14.6 + 0.4
"""At volume 60: the reference, the software mixer's attenuation, and the tones' level above their LUFS."""


def get_volume(daemon):
    return daemon.call("status")["state"]["volume"]


def test_radio_songs_match_and_no_file_or_shown_volume_changes(normalized_room, tones):
    daemon, mpd = normalized_room.daemon, normalized_room.mpd
    banned_names = ("plain-2", "plain-3", "gained-2", "mono")
    modified_before = {path: path.stat().st_mtime_ns for path in tones.iterdir()}
    for name in banned_names:
        daemon.call("ban", song=f"{name}.flac")
    daemon.call("start", song="quiet.flac")
    levels_db = {"quiet": record_level_db(mpd, "quiet")}
    for _ in range(3):
        name = play_to_end(mpd)
        levels_db[name] = record_level_db(mpd, name)
    assert len(levels_db) == 4
    assert list(levels_db.values()) == pytest.approx([TARGET_DB] * 4, abs=1)
    assert max(measure_levels_db(mpd, name).max() for name in levels_db) < TARGET_DB + 1.5
    assert {state["volume"] for state in daemon.observer.get_payloads("state")} == {60}
    assert {path: path.stat().st_mtime_ns for path in tones.iterdir()} == modified_before
    for name in banned_names:
        daemon.call("ban", song=f"{name}.flac", lift=True)


@pytest.mark.parametrize("volume", [100, pytest.param(25, marks=pytest.mark.slow)])
def test_tagged_untagged_and_mono_songs_match_without_clipping(normalized_room, volume):
    daemon, mpd = normalized_room.daemon, normalized_room.mpd
    names, levels_db = ["loud", "quiet", "tagged", "mono"], []
    queue_tones(mpd, *names)
    daemon.call("volume", value=volume)
    for name in names:
        daemon.call("next" if levels_db else "play")
        levels_db.append(record_level_db(mpd, name))
    assert np.ptp(levels_db) < 2
    assert np.abs(mpd.get_samples().astype(int)).max() < 2**15 * 10 ** ((max(levels_db) + 3) / 20)


@pytest.mark.parametrize("action", ["finish", "next", "previous", "start"])
def test_loud_song_after_a_quiet_one_never_starts_too_loud(normalized_room, action):
    daemon, mpd = normalized_room.daemon, normalized_room.mpd
    queue_tones(mpd, "loud", "quiet", *["loud"] * (action != "start"))
    mpd.call("play", 1)
    record_level_db(mpd, "quiet", 0.6)
    mpd.chunks.clear()
    if action == "finish":
        play_to_end(mpd)
        assert measure_levels_db(mpd, "quiet")[-10] < TARGET_DB - 17
    else:
        daemon.call(action, **({"song": "loud.flac"} if action == "start" else {}))
    assert record_level_db(mpd, "loud", 1) == pytest.approx(TARGET_DB, abs=1)
    assert np.abs(mpd.get_samples().astype(int)).max() < 2**15 * 10 ** ((TARGET_DB + 1.5) / 20)


def test_skip_by_another_client_is_corrected_at_once(normalized_room):
    mpd = normalized_room.mpd
    queue_tones(mpd, "quiet", "loud")
    mpd.call("play")
    record_level_db(mpd, "quiet")
    mpd.call("next")
    assert record_level_db(mpd, "loud", 1) == pytest.approx(TARGET_DB, abs=1)
    excess_s = FRAME_S * np.sum(measure_levels_db(mpd, "loud") > TARGET_DB + 3)
    assert excess_s < 0.3


@pytest.mark.parametrize(
    ("names", "differences_db", "consume"),
    [(["plain-1", "plain-2", "plain-3"], [12, -6], 1), (["gained-1", "gained-2"], [12], 0)],
)
@pytest.mark.slow
def test_album_keeps_its_inner_differences(normalized_room, names, differences_db, consume):
    daemon, mpd = normalized_room.daemon, normalized_room.mpd
    mpd.call("consume", consume)
    if consume:
        queue_tones(mpd, *names, "tagged")
        daemon.call("play")
    else:
        daemon.call("start", album="Gained")
        queue_tones(mpd, "tagged")
    levels_db = [record_level_db(mpd, names[0])]
    for name in names[1:]:
        assert play_to_end(mpd) == name
        levels_db.append(record_level_db(mpd, name))
    assert np.diff(levels_db) == pytest.approx(differences_db, abs=0.1)
    assert 10 * np.log10(np.mean(10 ** (np.array(levels_db) / 10))) == pytest.approx(TARGET_DB, abs=1)
    # The gain is constant across a track boundary; the two frames at a boundary or a seek are partial.
    assert np.sum(np.abs(measure_levels_db(mpd, names[0])[5:] - levels_db[0]) > 0.2) <= 3
    assert record_level_db(mpd, play_to_end(mpd)) == pytest.approx(TARGET_DB, abs=1)
    assert measure_levels_db(mpd, names[0]).max() < levels_db[0] + 1.5
    assert measure_levels_db(mpd, "tagged").max() < TARGET_DB + 1.5
    assert mpd.call("replay_gain_status") == "track"


def test_gain_is_constant_within_a_song(normalized_room):
    """With a constant factor, the song's dynamics pass unaltered."""
    daemon, mpd = normalized_room.daemon, normalized_room.mpd
    queue_tones(mpd, "quiet", "loud")
    daemon.call("play")
    record_level_db(mpd, "quiet")
    levels_db = []
    for position_s in (10, 25, DURATION_S - 6):
        mpd.call("seekcur", position_s)
        levels_db.append(record_level_db(mpd, "quiet"))
    assert np.ptp(levels_db) < 0.05


@pytest.mark.parametrize("name", ["loud", "quiet", "tagged"])
def test_speech_matches_the_music(normalized_room, name):
    daemon, mpd = normalized_room.daemon, normalized_room.mpd
    queue_tones(mpd, name)
    daemon.call("play")
    record_level_db(mpd, name)
    daemon.call("say", text="This sentence should be as loud as the music.")
    wait_until(mpd.is_speaking)
    mpd.chunks.clear()
    wait_until(lambda: len(mpd.get_samples()) > 2 * SAMPLE_RATE_HZ)
    samples = mpd.get_samples()[SAMPLE_RATE_HZ // 10 : 2 * SAMPLE_RATE_HZ] / 2**15
    speech_lufs = measure_loudness_lufs(samples, SAMPLE_RATE_HZ) + 3  # on two channels
    assert speech_lufs == pytest.approx(TARGET_DB - 0.4, abs=3 if name == "loud" else 1.5)  # speech has a maximum
    daemon.call("hush")
    assert record_level_db(mpd, name) == pytest.approx(TARGET_DB, abs=1)


def test_volume_from_another_client_holds_for_this_song_and_the_next(normalized_room):
    daemon, mpd = normalized_room.daemon, normalized_room.mpd
    queue_tones(mpd, "loud", "quiet")
    daemon.call("play")
    record_level_db(mpd, "loud")
    mpd.call("setvol", mpd_volume := int(mpd.get_status()["volume"]) - 10)
    level_db = record_level_db(mpd, "loud")
    assert level_db < TARGET_DB - 3
    assert int(mpd.get_status()["volume"]) == mpd_volume
    assert (volume := get_volume(daemon)) < 52
    assert record_level_db(mpd, play_to_end(mpd)) == pytest.approx(level_db, abs=1)
    assert get_volume(daemon) == volume
    daemon.call("volume", value="+5")
    assert get_volume(daemon) == volume + 5
    assert record_level_db(mpd, "quiet") > level_db + 1


@pytest.mark.slow
@pytest.mark.parametrize("volume_change", [0, -8])
def test_crash_and_restart_cause_no_jump(normalized_room, volume_change):
    daemon, mpd = normalized_room.daemon, normalized_room.mpd
    mpd.run_command_list([("add", "loud.flac"), ("add", "quiet.flac"), ("repeat", 1), ("single", 1)])
    daemon.call("play")
    record_level_db(mpd, "loud")
    daemon.stop(signal.SIGKILL)
    mpd.call("setvol", int(mpd.get_status()["volume"]) + volume_change)
    level_db = record_level_db(mpd, "loud")
    mpd.chunks.clear()
    daemon.start()
    record_level_db(mpd, "loud", 1)
    assert np.sum(np.abs(measure_levels_db(mpd, "loud") - level_db) > 0.2) <= 2  # the song may have repeated
    assert (get_volume(daemon) == 60) == (volume_change == 0)
    mpd.call("single", 0)
    assert record_level_db(mpd, play_to_end(mpd)) == pytest.approx(level_db, abs=1)


@pytest.mark.slow
def test_sleep_fade_and_mute_restore_the_level(normalized_room):
    daemon, mpd = normalized_room.daemon, normalized_room.mpd
    queue_tones(mpd, "loud")
    daemon.call("play")
    level_db = record_level_db(mpd, "loud")
    daemon.call("sleep", minutes=0.05)
    wait_until(lambda: daemon.state["player"] == "pause" and daemon.state["volume"] == 60)
    assert measure_levels_db(mpd, "loud").max() < level_db + 0.2
    for verb in ("mute", "mute", "play"):
        daemon.call(verb)
    assert record_level_db(mpd, "loud") == pytest.approx(level_db, abs=0.1)
