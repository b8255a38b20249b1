"""A poll may coincide with the transition between two songs."""

import asyncio
from contextlib import closing
from copy import replace

import pytest

from patsd.jukebox.playback_tracker import PlaybackTracker
from patsd.player.address import MpdAddress
from patsd.player.end_reason import EndReason
from tests.harness.music import write_song
from tests.harness.polling import wait_until

FIRST, MISSING, LAST = "jazz/amber-river.flac", "metal/island-river.flac", "metal/garnet-winter.flac"


@pytest.fixture
def tracker(cd_mpd):
    tracker = PlaybackTracker(MpdAddress.parse(cd_mpd.address))
    with closing(tracker.client):
        asyncio.run(tracker.open_connection())
        yield tracker


async def poll_until_playing(tracker, uri):
    """Poll without delay, so that one poll coincides with the transition."""
    changes = [await tracker.poll_state()]
    while not ((snapshot := tracker.snapshot).playing and snapshot.playing.uri == uri and not snapshot.opening_since):
        changes.append(await tracker.poll_state())
    return changes


@pytest.mark.parametrize("intermediate_uris", [[], [MISSING]], ids=["the next song", "a missing file"])
@pytest.mark.slow
def test_song_played_to_its_end_is_finished_without_a_stop(tracker, cd_mpd, writable_music, intermediate_uris):
    write_song(writable_music / "short.flac", seconds=2.5)
    cd_mpd.update_database()
    cd_mpd.run_command_list([("add", uri) for uri in ("short.flac", *intermediate_uris, LAST)])
    (writable_music / MISSING).unlink()
    for _ in range(3):
        cd_mpd.run_command_list([("stop",), ("play", 0)])
        changes = asyncio.run(poll_until_playing(tracker, LAST))
        reasons = {change.end_reason for change in changes if change.before.playing == tracker.snapshot.queue[0]}
        assert not reasons & {EndReason.SKIPPED, EndReason.INTERRUPTED}
        assert {(change.after.state, change.after.error) for change in changes if change.after.state != "play"} == set()


def test_listened_time_starts_when_the_song_is_audible_despite_a_late_poll(tracker, cd_mpd):
    cd_mpd.run_command_list([("add", FIRST), ("play",)])
    wait_until(lambda: asyncio.run(tracker.poll_state()).after.opening_since is None)
    tracker.snapshot = replace(tracker.snapshot, opening_since=tracker.snapshot.captured_at)
    cd_mpd.wait_until_elapsed(tracker.snapshot.elapsed_s + 1.5)
    assert asyncio.run(tracker.poll_state()).listened_s > 1
