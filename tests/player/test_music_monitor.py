"""Music that arrives late, and volumes that are unmounted."""

import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest
from inotify_simple import INotify, flags

from pats_protocol.errors import PatsError
from patsd.player import music_monitor
from patsd.player.address import MpdAddress
from patsd.player.music_monitor import MusicMonitor
from patsd.player.music_tree import rescan_music
from patsd.player.queries import list_songs
from tests.harness.music import write_song
from tests.harness.polling import wait_until
from tests.harness.servers import MpdServer
from tests.system.namespaces import run_in_namespaces


class Collection:
    """A music directory, its MPD (without `auto_update`) and optionally a monitor."""

    def __init__(self, directory, exit_stack, caplog):
        self.root, self._song, self._exit_stack, self._caplog = (
            directory / "music",
            directory / "a.flac",
            exit_stack,
            caplog,
        )
        write_song(self._song, seconds=120)
        self.add_songs("local/a.flac", "nas/album/b.flac")
        self.mpd = exit_stack.enter_context(MpdServer(directory / "mpd", self.root)).start()
        self.address = MpdAddress("127.0.0.1", self.mpd.port)

    def add_songs(self, *paths):
        for path in paths:
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self._song, self.root / path)

    def start_monitor(self, is_private_mpd=True):
        """Return after the initial scan, which logs the marker file."""
        (self.root / "marker\n").touch()
        monitor = MusicMonitor(self.address, self.root, is_private_mpd)
        monitor.start()
        self._exit_stack.callback(monitor.stop)
        wait_until(lambda: "marker" in self._caplog.text)

    def wait_for_songs(self, *uris):
        def is_complete():
            is_idle = "updating_db" not in self.mpd.get_status()
            return is_idle and {song["file"] for song in list_songs(self.mpd)} == set(uris)

        wait_until(is_complete, f"the songs {uris}")


@pytest.fixture
def collection(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(music_monitor, "DEBOUNCE_S", 0.1)
    monkeypatch.setattr(music_monitor, "RETRY_INTERVAL_S", 0.1)
    with ExitStack() as exit_stack:
        yield Collection(tmp_path, exit_stack, caplog)


@pytest.fixture
def without_inotify(monkeypatch):
    """As on NFS, where a change made by another host raises no event."""
    add_watch = INotify.add_watch
    monkeypatch.setattr(INotify, "add_watch", lambda inotify, path, mask: add_watch(inotify, path, flags.DELETE_SELF))


def empty_directory(directory):
    shutil.rmtree(directory)
    directory.mkdir()


def test_added_moved_and_deleted_files(collection):
    collection.start_monitor()
    collection.add_songs("new/deep/c.flac")
    collection.wait_for_songs("local/a.flac", "nas/album/b.flac", "new/deep/c.flac")
    (collection.root / "new").rename(collection.root / "local" / "moved")
    collection.wait_for_songs("local/a.flac", "nas/album/b.flac", "local/moved/deep/c.flac")
    (collection.root / "local/moved/deep/c.flac").unlink()
    shutil.rmtree(collection.root / "nas")
    collection.wait_for_songs("local/a.flac")


@pytest.mark.parametrize("is_private_mpd", [True, False])
def test_music_directory_deleted_and_restored(collection, is_private_mpd, caplog):
    collection.start_monitor(is_private_mpd)
    shutil.rmtree(collection.root)
    wait_until(lambda: "empty or unreachable" in caplog.text)
    collection.wait_for_songs("local/a.flac", "nas/album/b.flac")
    collection.add_songs("restored/c.flac")
    collection.wait_for_songs("restored/c.flac")
    collection.add_songs("restored/d.flac")
    collection.wait_for_songs("restored/c.flac", "restored/d.flac")


@pytest.mark.parametrize("is_symlink", [False, True])
def test_volume_absent_at_start_keeps_its_songs(collection, is_symlink, tmp_path, caplog):
    empty_directory(collection.root / "nas")
    if is_symlink:
        (collection.root / "nas").rmdir()
        (collection.root / "nas").symlink_to(tmp_path / "absent")
    shutil.rmtree(collection.root / "local")
    uris = [f"artist {index}/c.flac" for index in range(80)]  # more than MPD's update queue holds
    collection.add_songs(*uris)
    collection.start_monitor()
    collection.wait_for_songs("nas/album/b.flac", *uris)
    assert "/nas' is empty or unreachable" in caplog.text


@run_in_namespaces()
def test_volume_mounted_late_and_unmounted(collection, tmp_path):
    mount_point, known_uris = collection.root / "late nas", ["local/a.flac", "nas/album/b.flac"]
    mount_point.mkdir()
    collection.add_songs(tmp_path / "share/c.flac")
    collection.start_monitor()
    subprocess.run(["mount", "--bind", tmp_path / "share", mount_point], check=True)
    collection.wait_for_songs(*known_uris, "late nas/c.flac")
    wait_until(lambda: subprocess.run(["umount", mount_point]).returncode == 0)
    collection.add_songs("d.flac", tmp_path / "share/e.flac")
    collection.wait_for_songs(*known_uris, "late nas/c.flac", "d.flac")
    subprocess.run(["mount", "--bind", tmp_path / "share", mount_point], check=True)
    collection.wait_for_songs(*known_uris, "late nas/c.flac", "d.flac", "late nas/e.flac")


@pytest.mark.usefixtures("without_inotify")
def test_silent_change_is_polled_only_during_playback(collection, monkeypatch):
    monkeypatch.setattr(music_monitor, "PLAYING_POLL_INTERVAL_S", 0.05)
    collection.start_monitor(is_private_mpd=False)
    commands, run_command_list = [], music_monitor.MpdClient.run_command_list
    monkeypatch.setattr(
        music_monitor.MpdClient, "run_command_list", lambda *args: commands.append(args) or run_command_list(*args)
    )
    wait_until(lambda: commands)
    collection.add_songs("nas/album/c.flac")
    commands.clear()
    wait_until(lambda: len(commands) > 10, "ten polls")
    collection.wait_for_songs("local/a.flac", "nas/album/b.flac")
    collection.mpd.run_command_list([("add", "nas/album/b.flac"), ("play",)])
    collection.wait_for_songs("local/a.flac", "nas/album/b.flac", "nas/album/c.flac")


@pytest.mark.usefixtures("without_inotify")
def test_silent_change_is_found_by_full_poll(collection, monkeypatch):
    monkeypatch.setattr(music_monitor, "PLAYING_POLL_INTERVAL_S", 0.05)
    monkeypatch.setattr(music_monitor, "FULL_POLL_INTERVAL_S", 0.2)
    collection.start_monitor()
    for uris in (["nas/c.flac"], ["nas/c.flac", "nas/new/d.flac"]):
        collection.add_songs(uris[-1])
        collection.wait_for_songs("local/a.flac", "nas/album/b.flac", *uris)


def test_rescan_keeps_offline_songs_unless_forced(collection):
    empty_directory(collection.root / "nas")
    collection.add_songs("c.flac")
    assert rescan_music(collection.address, collection.root, force=False) == ["nas"]
    collection.wait_for_songs("local/a.flac", "nas/album/b.flac", "c.flac")
    assert rescan_music(collection.address, collection.root, force=True) == []
    collection.wait_for_songs("local/a.flac", "c.flac")
    empty_directory(collection.root)
    with pytest.raises(PatsError, match="not mounted"):
        rescan_music(collection.address, collection.root, force=False)
    collection.wait_for_songs("local/a.flac", "c.flac")


def test_rescan_verb(collection, create_daemon):
    daemon = create_daemon("--mpd", collection.mpd.address, "--music", collection.root).start()
    collection.add_songs(os.fsdecode(b"caf\xe9.flac"))
    assert daemon.run_pats("rescan").stdout.startswith("Looking for new music.")
    wait_until(lambda: daemon.state["library"]["songs"] == 3)
