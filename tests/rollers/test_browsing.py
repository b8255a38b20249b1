"""Artists, albums, covers and the lever: the controller and renderer in this process, with a real daemon and MPD."""

import shutil
import time
from queue import SimpleQueue

import pygame
import pytest
from PIL import Image

from pats_protocol.connection_config import ConnectionConfig
from pats_remote.rollers.input.gestures import Gesture, GestureRecognizer
from pats_remote.rollers.input.pointer import PointerHandler
from pats_remote.rollers.model.controller import Controller
from pats_remote.rollers.model.playlist_roller import PlaylistRoller
from pats_remote.rollers.rendering.renderer import Renderer
from pats_remote.rollers.speech_output import SpeechOutput
from pats_remote.room_client import RoomClient
from tests.harness.music import write_song
from tests.harness.polling import wait_until
from tests.rollers.fakes import get_uris

ALBUM_URIS = [f"duets/{name}.flac" for name in ("zebra", "moon", "yew", "acorn")]
"""In track order, which is not the alphabetical order."""


@pytest.fixture(scope="module")
def music(music, tmp_path_factory):
    """Adds the album "Aa Duets", which sorts first. It has two artists and a blue cover."""
    directory = shutil.copytree(music, tmp_path_factory.mktemp("browsing") / "music")
    for track_number, uri in enumerate(ALBUM_URIS, 1):
        tags = {"title": uri[6:-5], "artist": ["Ada", "Zoe"], "album": "Aa Duets", "tracknumber": str(track_number)}
        write_song(directory / uri, tags)
    Image.new("RGB", (300, 300), "blue").save(directory / "duets/cover.jpg")
    return directory


class Screen:
    def __init__(self, client, callbacks, state_directory, size=(800, 480)):
        pygame.font.init()
        playlist, speech = PlaylistRoller(state_directory), SpeechOutput(client, is_narrating=False)
        self.controller = Controller(client, playlist, speech, lambda *_: None, time.monotonic)
        self.rollers, self.surface, self._callbacks = self.controller.roller_set, pygame.Surface(size), callbacks
        self.renderer = Renderer(self.surface, self.controller)
        self.wait_until(lambda: self.rollers.are_recommendations_loaded)

    def wait_until(self, condition):
        def run_frame():
            while not self._callbacks.empty():
                self._callbacks.get()()
            self.controller.update_state()
            self.renderer.render_frame()
            return condition()

        return wait_until(run_frame)

    def send_gestures(self, *gestures):
        """Send each gesture, and wait for the content that it selects."""
        for gesture in gestures:
            self.controller.handle_gesture(Gesture(gesture) if isinstance(gesture, str) else Gesture(*gesture))
            self.wait_until(lambda: self.rollers.groups.selected_card and self.rollers.are_recommendations_loaded)

    def tap_area(self, area):
        pointer = PointerHandler(self.renderer, self.controller, GestureRecognizer(60, 0.4))
        self.send_gestures(*pointer.handle_press(area.center, time.monotonic()))

    def browse_groups(self, title):
        self.send_gestures("browse")
        menu = self.controller.menu
        index = [card.title for card in menu.cards].index(title)
        self.send_gestures(("scroll", index - menu.scroll.selected_index), "press")


@pytest.fixture
def screen(room, tmp_path):
    callbacks = SimpleQueue()
    with RoomClient(lambda _: ConnectionConfig.load(room.daemon.state_directory), callbacks.put) as client:
        yield Screen(client, callbacks, tmp_path)


def get_queue_uris(mpd):
    """Return the playing song and what follows it."""
    return [mpd.get_current_uri(), *mpd.get_upcoming_uris()] if mpd.get_status()["state"] == "play" else []


def wait_for_queue_prefix(screen, room, expected):
    screen.wait_until(lambda: get_queue_uris(room.mpd)[: len(expected)] == expected)


def test_lever_plays_exactly_the_fourth_roller_in_order(room, screen):
    room.daemon.call("start", song="metal/kestrel-river.flac")
    room.daemon.call("enqueue", songs=["metal/island-river.flac"])
    screen.send_gestures(("scroll", 3))
    expected = get_uris(screen.rollers.recommendations)
    assert len(expected) == 11
    screen.tap_area(screen.renderer.layout.lever)
    wait_for_queue_prefix(screen, room, expected)
    for index in (1, 2):
        room.daemon.call("next")
        wait_for_queue_prefix(screen, room, expected[index:])
    assert get_uris(screen.rollers.recommendations) == expected


def test_album_plays_in_track_order_from_its_start_or_from_a_track(room, screen):
    screen.browse_groups("Albums")
    assert [screen.rollers.songs.get_card(index).song.uri for index in range(4)] == ALBUM_URIS
    screen.send_gestures("press")
    wait_for_queue_prefix(screen, room, ALBUM_URIS)
    screen.send_gestures(("hop", 1), ("scroll", 2), "press")
    wait_for_queue_prefix(screen, room, ALBUM_URIS[2:])


def test_artist_plays_and_leads_to_their_albums(room, screen):
    screen.browse_groups("Artists")
    names = [screen.rollers.groups.get_card(index).title for index in range(screen.rollers.groups.scroll.item_count)]
    screen.send_gestures(("scroll", names.index("Rust")), "press")
    expected = {f"metal/harbour-{suffix}.flac" for suffix in ("morning", "river", "station", "winter")}
    screen.wait_until(lambda: set(get_queue_uris(room.mpd)[:4]) == expected)
    screen.browse_groups("Albums by")
    assert (screen.rollers.groups.scroll.item_count, screen.rollers.groups.selected_card.title) == (1, "Harbour")


@pytest.mark.parametrize("title", ["This album", "Albums by"])
def test_song_with_two_artists_leads_to_its_album(screen, title):
    assert screen.rollers.songs.selected_song.uri == "duets/acorn.flac"
    screen.browse_groups(title)
    assert (screen.rollers.groups.scroll.item_count, screen.rollers.songs.selected_song.uri) == (1, ALBUM_URIS[0])


def test_like_button_likes_the_playing_song(room, screen):
    room.daemon.call("start", song=ALBUM_URIS[0])
    screen.tap_area(screen.renderer.layout.buttons["like"])
    screen.wait_until(lambda: screen.controller.room.state.verdict == "liked")
    assert room.daemon.call("verdicts")["liked"] == ALBUM_URIS[:1]


def test_cover_is_shown_for_the_selection_the_playing_song_and_the_album_card(room, screen):
    def has_blue_pixels(area):
        return pygame.mask.from_threshold(screen.surface.subsurface(area), "blue", (30, 30, 30)).count() > 1000

    room.daemon.call("start", song=ALBUM_URIS[0])
    screen.browse_groups("Albums")
    layout = screen.renderer.layout
    screen.wait_until(lambda: all(map(has_blue_pixels, [layout.header, layout.now_playing, layout.viewports[1]])))
    screen.send_gestures(("scroll", 1))
    screen.wait_until(lambda: not has_blue_pixels(layout.header))
