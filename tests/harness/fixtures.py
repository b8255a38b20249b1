"""`room` shares one daemon per module, because start-up is slow. `mpd` and `create_daemon` are per test."""

import itertools
import shutil
from contextlib import ExitStack, closing
from typing import NamedTuple

import pytest

from patsd.store.database import DATABASE_FILE_NAME, Database
from patsd.store.history import HistoryStore
from tests.harness.daemon import Daemon
from tests.harness.music import write_library
from tests.harness.polling import wait_until
from tests.harness.servers import MpdServer

_context_numbers = itertools.count()


class Room(NamedTuple):
    daemon: Daemon
    mpd: MpdServer
    context: str

    def read_signals(self):
        """Return the (kind, uri) of each stored signal of `context`, in insertion order."""
        with closing(Database(self.daemon.state_directory / DATABASE_FILE_NAME, snapshot=True)) as database:
            return [(signal.kind, signal.uri) for signal in HistoryStore(database).load_signals(self.context)]

    def read_implicit_feedback(self):
        """Return the signals inferred from playback, after the daemon has processed MPD's pending changes."""
        self.daemon.call("status")
        return [(kind, uri) for kind, uri in self.read_signals() if kind in ("skipped", "heard")]


@pytest.fixture(scope="session")
def music(tmp_path_factory):
    """Shared by all tests. A test that modifies files uses `writable_music`."""
    directory = tmp_path_factory.mktemp("music")
    write_library(directory)
    return directory


@pytest.fixture
def writable_music(music, tmp_path):
    return shutil.copytree(music, tmp_path / "music")


@pytest.fixture
def mpd(writable_music, tmp_path):
    with MpdServer(tmp_path / "mpd", writable_music) as server:
        yield server.start()


@pytest.fixture
def cd_mpd(writable_music, tmp_path):
    """An MPD with 44.1 kHz stereo output.

    MPD may defer a command while the rest of a song is in its output buffer. The buffer holds 1.5 s in this format,
    but a whole short song at the test library's 8 kHz.
    """
    with MpdServer(tmp_path / "mpd", writable_music, 'audio_output_format "44100:16:2"') as server:
        yield server.start()


@pytest.fixture
def create_daemon(tmp_path):
    """A factory of unstarted daemons, which are stopped at teardown."""
    with ExitStack() as stack:
        yield lambda *options, name="patsd", **kwargs: stack.enter_context(Daemon(tmp_path / name, *options, **kwargs))


@pytest.fixture(scope="module")
def shared_servers(music, tmp_path_factory):
    directory = tmp_path_factory.mktemp("room")
    with MpdServer(directory / "mpd", music) as mpd, Daemon(directory / "patsd", "--mpd", mpd.address) as daemon:
        mpd.start()
        yield daemon.start(), mpd


def reset_room(daemon, mpd):
    """Clear the queue, the playback options and the recorded messages, and switch to a new context."""
    mpd.run_command_list([("clear",), ("clearerror",), ("crossfade", 0)])
    mpd.run_command_list([(mode, 0) for mode in ("random", "repeat", "single", "consume")])
    context = daemon.call("context", name=f"context {next(_context_numbers)}")["context"]
    wait_until(lambda: daemon.state["context"] == context and daemon.state["mode"] == "off")
    daemon.observer.received_messages.clear()
    return Room(daemon, mpd, context)


@pytest.fixture
def room(shared_servers):
    daemon, mpd = shared_servers
    mpd.call("setvol", 50)
    return reset_room(daemon, mpd)
