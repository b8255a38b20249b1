import asyncio
from functools import cache

import pytest

from patsd.speech.synthesiser import Synthesiser
from patsd.speech.voices import ESPEAK_VOICE
from tests.harness.daemon import Daemon
from tests.harness.fixtures import reset_room
from tests.speech.audio_capture import SONG_NAMES, RecordedMpd, write_sweeps


@pytest.fixture(scope="session")
def sweeps(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sweeps")
    write_sweeps(directory)
    return directory


@pytest.fixture(scope="session")
def render_audio():
    """Renders a text with eSpeak NG, as the expected audio."""

    async def render_text(text):
        synthesiser = Synthesiser(ESPEAK_VOICE, 100)
        try:
            return await synthesiser.render_text(text)
        finally:
            await synthesiser.close()

    return cache(lambda text: asyncio.run(render_text(text)))


@pytest.fixture(scope="session")
def recorded_servers(sweeps, tmp_path_factory):
    directory = tmp_path_factory.mktemp("recorded")
    with RecordedMpd(directory / "mpd", sweeps) as mpd, Daemon(directory / "patsd", "--mpd", mpd.address) as daemon:
        mpd.start()
        yield daemon.start(), mpd


@pytest.fixture
def recorded_room(recorded_servers):
    """A room whose MPD output is recorded. MPD is stopped with four unmanaged songs queued, and speech is `off`."""
    daemon, mpd = recorded_servers
    daemon.call("speech", mode="off", quiet_hours="none", level=0, rate=100)
    room = reset_room(daemon, mpd)
    mpd.run_command_list([("add", f"{song}.flac") for song in SONG_NAMES[:4]])
    daemon.call("status")
    daemon.observer.received_messages.clear()
    mpd.chunks.clear()
    yield room
    daemon.call("stop")
