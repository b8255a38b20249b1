import pytest

from tests.harness.daemon import Daemon
from tests.harness.fixtures import reset_room
from tests.harness.polling import wait_until
from tests.loudness.tones import TONES, write_tones
from tests.speech.audio_capture import RecordedMpd


@pytest.fixture(scope="session")
def tones(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tones")
    write_tones(directory)
    return directory


@pytest.fixture(scope="module")
def normalized_servers(request, tones, tmp_path_factory):
    """A daemon that has analysed the tones. The module's `DAEMON_OPTIONS` and `MPD_OPTIONS` replace the defaults."""
    directory = tmp_path_factory.mktemp("normalized")
    mpd_options = getattr(request.module, "MPD_OPTIONS", 'mixer_type "software"\nreplaygain "track"')
    options = ("--music", tones, "--loudness-normalization", "on", *getattr(request.module, "DAEMON_OPTIONS", ()))
    with (
        RecordedMpd(directory / "mpd", tones, mpd_options) as mpd,
        Daemon(directory / "patsd", "--mpd", mpd.address, *options) as daemon,
    ):
        mpd.start()
        daemon.start()
        wait_until(lambda: daemon.state["library"]["analysed"] == len(TONES), "the analysis", 240)
        yield daemon, mpd


@pytest.fixture
def normalized_room(normalized_servers):
    """MPD is stopped with an empty queue, and the volume is 60."""
    daemon, mpd = normalized_servers
    room = reset_room(daemon, mpd)
    daemon.call("volume", value=60)
    daemon.observer.received_messages.clear()
    mpd.chunks.clear()
    return room
