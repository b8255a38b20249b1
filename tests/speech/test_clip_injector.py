"""Clips in a real MPD's queue, without a daemon: file and HTTP routes, and crash recovery."""

import os
import urllib.error
import urllib.request
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from patsd.player import clip_injector
from patsd.player.address import MpdAddress
from patsd.player.clip_injector import ClipInjector
from patsd.player.clip_server import ClipUnreachableError
from patsd.player.clips import Clip, ClipStore
from patsd.player.connection import MpdClient
from patsd.player.queries import has_audible_output
from tests.harness.polling import wait_until
from tests.harness.servers import MpdServer

CLIP = Clip(bytes(2000), 8000)


@pytest.fixture(scope="module")
def server(sweeps, tmp_path_factory):
    directory = tmp_path_factory.mktemp("mpd")
    with MpdServer(directory, sweeps, f'bind_to_address "{directory}/socket"') as mpd:
        yield mpd.start()


@pytest.fixture
def create_injector(server, tmp_path):
    server.run_command_list([("clear",), ("add", "amber.flac"), ("add", "bridge.flac"), ("add", "cinder.flac")])
    server.call("seek", 1, 10)
    with ExitStack() as stack:

        def create_injector(address=server.address, listen=None):
            address = MpdAddress.parse(address)
            clips = stack.enter_context(closing(ClipStore(tmp_path / "clips", address, listen, None)))
            clips.probe_route()
            injector = ClipInjector(stack.enter_context(closing(MpdClient(address))))
            injector.remove_stale_clips()
            return injector, clips

        yield create_injector


def assert_restored(server, state):
    status = server.get_status()
    assert server.get_queue_uris() == ["amber.flac", "bridge.flac", "cinder.flac"]
    assert (status["state"], server.get_current_uri(), status["single"]) == (state, "bridge.flac", "0")
    assert state == "stop" or float(status["elapsed"]) >= 9.9


def test_socket_mpd_plays_sparse_file_with_song_tags(server, create_injector, tmp_path):
    injector, clips = create_injector(f"{server.directory}/socket")
    injector.play_clip(clips, CLIP)
    current_song = server.call("currentsong")
    assert current_song["file"].startswith(f"{tmp_path}/clips/") and (
        current_song["title"],
        current_song["artist"],
    ) == ("Bridge", "Band 1")
    assert (
        float(current_song["duration"]) == pytest.approx(40, abs=0.1) and float(server.get_status()["elapsed"]) >= 9.9
    )
    assert Path(current_song["file"]).stat().st_blocks * 512 < 100_000
    injector.end_clip()
    assert_restored(server, "play")


def test_clip_server_binds_listen_address_and_serves_only_clips(server, create_injector, tmp_path):
    injector, clips = create_injector(listen="127.0.0.2")
    injector.play_clip(clips, CLIP)
    base, _, name = server.get_current_uri().rpartition("/")
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    assert base.startswith("http://127.0.0.2:")
    with fetch(f"{base}/{name}") as response:
        assert response.read(4) == b"RIFF"
    with fetch(urllib.request.Request(f"{base}/{name}", headers={"Range": "bytes=8-"})) as response:
        assert (response.status, response.read(4)) == (206, b"WAVE")
    (tmp_path / "clips" / "other.wav").touch()
    for path in ("", "other.wav", f"../clips/{name}", name[:-5]):
        with pytest.raises(urllib.error.HTTPError, match="404"):
            fetch(f"{base}/{path}")


def test_unplayable_clip_raises_and_song_resumes(server, create_injector, monkeypatch):
    injector, clips = create_injector()
    publish_clip = clips.publish_clip
    monkeypatch.setattr(clips, "publish_clip", lambda *arguments: publish_clip(*arguments).replace("play", "pause"))
    with pytest.raises(ClipUnreachableError, match="cannot play"):
        injector.play_clip(clips, CLIP)
    assert_restored(server, "play")
    assert "error" not in server.get_status()


@pytest.mark.parametrize("state", ["play", "pause", "stop"])
def test_stale_clip_is_removed_after_crash(server, create_injector, state):
    server.call(*{"play": ("ping",), "pause": ("pause", 1), "stop": ("stop",)}[state])
    injector, clips = create_injector()
    injector.play_clip(clips, CLIP)
    ClipInjector(server).remove_stale_clips()
    assert_restored(server, state)


@pytest.mark.parametrize("has_crashed", [True, False])
def test_paused_player_stays_paused_when_clip_ends(server, create_injector, monkeypatch, has_crashed):
    monkeypatch.setattr(clip_injector, "TAIL_S", 3.0)  # a shorter clip may end before MPD has a song to pause on
    server.call("pause", 1)
    injector, clips = create_injector()
    injector.play_clip(clips, CLIP)
    wait_until(lambda: server.get_current_uri() == "cinder.flac" and server.get_status()["state"] == "pause")
    assert float(server.get_status()["elapsed"]) < 0.5
    if has_crashed:
        ClipInjector(server).remove_stale_clips()
    else:
        injector.poll_state()
    assert_restored(server, "pause")


def test_introduction_plays_in_its_own_audio_format(server, create_injector):
    injector, clips = create_injector(f"{server.directory}/socket")
    for _ in range(15):  # without the spacer, MPD 0.23 does so about one time in four
        server.call("seek", 1, 38)
        injector.enqueue_clip(clips, Clip(bytes(2 * 3 * 24_000), 24_000))
        server.call("seekcur", 39.9)
        wait_until(lambda: (status := server.get_status())["song"] == "2" and float(status["elapsed"]) > 0)
        assert server.get_status()["audio"] == "24000:32:2"
        assert injector.poll_state().current.uri == "cinder.flac"
        injector.end_clip()
        assert server.get_queue_uris() == ["amber.flac", "bridge.flac", "cinder.flac"]


def test_null_output_is_not_audible(server):
    assert not has_audible_output(server)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can run MPD as another user")
def test_mpd_of_another_user_fetches_clips_over_http(tmp_path):
    name = f"@patsd-test-{os.getpid()}"
    with MpdServer(tmp_path / "mpd", "/nonexistent") as mpd:
        settings = f'user "nobody"\nbind_to_address "{name}"\nbind_to_address "127.0.0.1"\nport "{mpd.port}"\n'
        (mpd.directory / "mpd.conf").write_text(f'{settings}zeroconf_enabled "no"\n{mpd.OUTPUT}\n')
        with closing(ClipStore(tmp_path / "clips", MpdAddress(name), None, None)) as clips:
            mpd.start()
            clips.probe_route()
            ClipInjector(mpd).play_clip(clips, CLIP)
            assert mpd.get_current_uri().startswith("http://127.0.0.1:") and mpd.get_status()["state"] == "play"
