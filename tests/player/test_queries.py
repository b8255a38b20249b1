"""Reading MPD's library, queue, stickers and playlists, also when a response exceeds its output buffer."""

import threading
from contextlib import closing, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pats_protocol.errors import PatsError
from patsd.player.address import MpdAddress
from patsd.player.connection import MpdClient, MpdCommandError
from patsd.player.playlists import read_playlist, save_playlist
from patsd.player.queries import is_in_database, list_songs
from patsd.player.snapshot import PlayerSnapshot, read_snapshot
from patsd.player.stickers import read_sticker_verdicts
from tests.harness.large_library import create_large_mpd
from tests.harness.music import write_song
from tests.harness.servers import MpdServer

SONG_COUNT = 1200
MAX_QUEUE_LENGTH = 16384
SMALL_BUFFER = 'max_output_buffer_size "32"\n'  # KiB
POSITIONS = st.integers(0, 6)
QUEUE_EDITS = st.one_of(
    st.tuples(st.just("add"), st.sampled_from(["jazz/amber-river.flac", "metal/island-river.flac"])),
    st.tuples(st.sampled_from(["delete", "play"]), POSITIONS),
    st.tuples(st.sampled_from(["move", "swap"]), POSITIONS, POSITIONS),
    st.tuples(st.sampled_from(["clear", "stop"])),
)


@pytest.fixture(scope="module")
def small_buffer_mpd(tmp_path_factory):
    directory = tmp_path_factory.mktemp("large")
    with create_large_mpd(directory, SONG_COUNT) as server:
        with (directory / "mpd" / "mpd.conf").open("a") as config:
            config.write(SMALL_BUFFER)
        server.start()
        with closing(MpdClient(MpdAddress("127.0.0.1", server.port), timeout_s=60)) as client:
            yield client
        assert "Output buffer is full" in server.log


@pytest.fixture(scope="module")
def uris(small_buffer_mpd):
    return [song["file"] for song in list_songs(small_buffer_mpd)]


def test_library_is_listed_in_pages(uris):
    assert len(uris) == len(set(uris)) == SONG_COUNT


@pytest.mark.slow
def test_snapshot_of_maximum_length_queue(small_buffer_mpd, uris):
    mpd, expected = small_buffer_mpd, (uris * 14)[:MAX_QUEUE_LENGTH]
    mpd.run_command_list([("clear",), *(("add", uri) for uri in expected), ("play", 9000)])
    snapshot = read_snapshot(mpd, PlayerSnapshot())
    assert [entry.uri for entry in snapshot.queue] == expected
    assert snapshot.current == snapshot.queue[9000]
    mpd.run_command_list([("delete", 0), ("add", uris[7])])  # changes every position
    assert [entry.uri for entry in read_snapshot(mpd, snapshot).queue] == [*expected[1:], uris[7]]


def test_snapshots_are_consistent_while_another_client_edits(small_buffer_mpd, uris):
    def edit_queue():
        with closing(MpdClient(small_buffer_mpd.address, timeout_s=60)) as other_client:
            for uri in uris:
                other_client.call("addid", uri, 0)

    small_buffer_mpd.call("clear")
    thread, snapshot = threading.Thread(target=edit_queue), PlayerSnapshot()
    thread.start()
    while len(snapshot.queue) < SONG_COUNT:
        snapshot = read_snapshot(small_buffer_mpd, snapshot)
        assert [entry.uri for entry in reversed(snapshot.queue)] == uris[: len(snapshot.queue)]
    thread.join()


def test_stickers_larger_than_output_buffer(small_buffer_mpd, uris):
    commands = [("sticker_set", "song", uri, "rating", "010") for uri in uris]
    commands += [("sticker_set", "song", uris[0], "like", "0"), ("sticker_set", "song", uris[1], "like", "9" * 5000)]
    small_buffer_mpd.run_command_list(commands)
    assert read_sticker_verdicts(small_buffer_mpd) == dict.fromkeys(uris, "liked") | {uris[0]: "rejected"}


def test_playlist_larger_than_output_buffer(small_buffer_mpd, uris):
    assert save_playlist(small_buffer_mpd, "all", uris, replace=False) == uris
    if small_buffer_mpd.get_protocol_version() >= (0, 24):
        assert read_playlist(small_buffer_mpd, "all") == uris
    else:
        with pytest.raises(PatsError, match=r"'all' is too long .* max_output_buffer_size"):
            read_playlist(small_buffer_mpd, "all")


def test_playlist_larger_than_command_list_limit(mpd):
    uris = [f"http://127.0.0.1/{index}{'x' * 3000}" for index in range(800)]
    with closing(MpdClient(MpdAddress("127.0.0.1", mpd.port), timeout_s=60)) as client:
        save_playlist(client, "streams", uris, replace=False)
        assert read_playlist(client, "streams") == uris


def test_song_with_tags_larger_than_output_buffer_plays(tmp_path, caplog):
    names = ["a.flac", "b.flac", "c.flac"]
    for name in names:
        write_song(tmp_path / "music" / name, {"title": "x" * 100_000 if name == "b.flac" else name})
    with MpdServer(tmp_path / "mpd", tmp_path / "music", SMALL_BUFFER) as mpd:
        titles = {song["file"]: song.get("title") for song in list_songs(mpd.start())}
        assert titles == {"a.flac": "a.flac", "b.flac": None, "c.flac": "c.flac"}
        assert is_in_database(mpd, "b.flac")
        mpd.run_command_list([*(("add", name) for name in names), ("play", 1)])
        assert read_snapshot(mpd, PlayerSnapshot()).playing.uri == "b.flac"
    assert caplog.text.count("'b.flac'") == 1


def test_incremental_snapshot_equals_queue(mpd):
    @given(st.lists(st.lists(QUEUE_EDITS, max_size=4), max_size=5))
    def check_batches(batches):
        snapshot = PlayerSnapshot()
        for batch in batches:
            for command in batch:
                with suppress(MpdCommandError):
                    mpd.call(*command)
            snapshot = read_snapshot(mpd, snapshot)
            expected = [(entry["id"], entry["file"]) for entry in mpd.call("playlistinfo")]
            assert [(str(entry.id), entry.uri) for entry in snapshot.queue] == expected

    check_batches()
