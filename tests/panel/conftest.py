"""The package shares one daemon, and each module one paired browser."""

import shutil
from contextlib import closing

import pytest
from PIL import Image

from tests.harness.daemon import Daemon
from tests.harness.music import write_song
from tests.harness.servers import MpdServer
from tests.library.musicbrainz_server import build_recording, build_release, run_musicbrainz_server
from tests.panel.browser import Panel, launch_chromium
from tests.panel.edge_case_songs import LONG_TAG_SONG, MARKUP_SONG


@pytest.fixture(scope="package")
def shared_servers(music, tmp_path_factory):
    """Override the harness's fixture to add a blue cover for jazz/, the edge-case songs and a fake MusicBrainz."""
    directory = tmp_path_factory.mktemp("panel")
    music_directory = shutil.copytree(music, directory / "music")
    Image.new("RGB", (300, 300), (20, 60, 200)).save(music_directory / "jazz/cover.jpg")
    for song in (LONG_TAG_SONG, MARKUP_SONG):
        write_song(music_directory / song["uri"], {name: song[name] for name in ("title", "artist", "album")})
    releases = [build_release("Amber", "1955", "Harbour Records")]
    recordings = [build_recording(1, "Amber River", "Blue Quartet", 40, releases)]
    with (
        run_musicbrainz_server(recordings) as musicbrainz,
        MpdServer(directory / "mpd", music_directory) as mpd,
        Daemon(directory / "patsd", "--mpd", mpd.address, "--musicbrainz", musicbrainz.url) as daemon,
    ):
        mpd.start()
        yield daemon.start(), mpd


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def paired_panel(browser, shared_servers):
    with closing(Panel(browser, shared_servers[0])) as panel:
        yield panel.pair_by_url()


@pytest.fixture
def panel(paired_panel, room):
    """The now-playing screen, with playback stopped. A console error fails the test."""
    paired_panel.errors.clear()
    room.mpd.call("repeat", 1)
    room.mpd.call("single", 1)  # repeat the current song, so that a slow test sees no song change
    paired_panel.navigate_to("#now")
    paired_panel.locator(".start-header").wait_for()
    paired_panel.toasts.evaluate("toasts => toasts.replaceChildren()")
    yield paired_panel
    assert paired_panel.errors == []
