"""Rendering and touch input, on off-screen surfaces."""

import io
from copy import replace

import pygame
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pats_protocol.verbs.explanation import Cover
from pats_protocol.verbs.playlists import Enqueue
from pats_protocol.verbs.verdicts import Like, Reject
from pats_remote.rollers.event_loop import FRAME_INTERVAL_S
from pats_remote.rollers.input.gestures import GestureRecognizer
from pats_remote.rollers.input.pointer import PointerHandler
from pats_remote.rollers.model.roller import Card
from pats_remote.rollers.rendering.cover_cache import MAX_CACHE_BYTES, CoverCache
from pats_remote.rollers.rendering.renderer import Renderer
from pats_remote.rollers.rendering.text import TextStyle, draw_text, measure_width, shrink_to_fit, wrap_text
from tests.rollers.fakes import Simulation, get_uris

STYLE = TextStyle(17, bold=True)


@pytest.fixture(scope="module", autouse=True)
def initialize_fonts():
    pygame.font.init()


@pytest.fixture
def simulation(tmp_path):
    return Simulation(tmp_path, is_narrating=False)


def get_pixels(surface):
    return pygame.image.tobytes(surface, "RGB")


def render_text(text):
    surface = pygame.Surface((200, 40))
    draw_text(surface, wrap_text(text, STYLE, 200)[0], STYLE, (255, 255, 255), 0, 20)
    return get_pixels(surface)


@pytest.mark.parametrize("size", [(320, 240), (480, 320), (800, 480), (1920, 1080), (720, 1280), (1920, 240)])
def test_incremental_rendering_equals_full_rendering(simulation, size):
    surface, expected = pygame.Surface(size), pygame.Surface(size)
    renderer = Renderer(surface, simulation.controller)
    for gesture in [("scroll", 2), "add", ("fling", 2), ("hop", 1), "menu", ("hop", -3), "browse", "surprise"]:
        simulation.send_gestures(gesture, wait_s=0.1)
        assert renderer.render_frame()
    simulation.advance_time(8)
    renderer.render_frame()
    Renderer(expected, simulation.controller).render_frame()
    assert get_pixels(surface) == get_pixels(expected)
    simulation.advance_time(8)
    assert renderer.render_frame() == []

    layout = renderer.layout
    areas = [layout.header, layout.now_playing, layout.lever, *layout.viewports, *layout.buttons.values()]
    assert all(layout.screen.contains(area) and len(area.collidelistall(areas)) == 1 for area in areas)


def test_screen_dims_once_when_idle_and_is_restored_by_input(simulation):
    surface = pygame.Surface((480, 320))
    renderer = Renderer(surface, simulation.controller)
    renderer.render_frame()
    undimmed_pixels = get_pixels(surface)
    simulation.now += 600
    assert renderer.render_frame()
    assert renderer.render_frame() == []
    assert sum(get_pixels(surface)) < sum(undimmed_pixels) / 2
    simulation.send_gestures(("scroll", 0), wait_s=1)
    renderer.render_frame()
    assert get_pixels(surface) == undimmed_pixels


@pytest.mark.parametrize(("first", "second"), ["ЖЯ", "雨港", "のカ", "éè", "밤노", "שב"])
def test_font_fallback_renders_distinct_glyphs(first, second):
    assert render_text(f"a {first}") != render_text(f"a {second}")


def test_composed_and_decomposed_accents_render_identically():
    assert render_text("E\u0301tienne") == render_text("Étienne")


def test_long_title_wraps_at_a_space_and_ends_with_an_ellipsis():
    first, second = wrap_text("Andante ma non troppo e molto cantabile " * 99, STYLE, 150, 2)
    assert first in ("Andante ma", "Andante ma non")
    assert second.endswith("…")


def test_slightly_too_wide_word_is_shrunk_instead_of_split():
    width = measure_width("Awakening", STYLE) - 8
    assert wrap_text("The Awakening", shrink_to_fit("The Awakening", STYLE, width), width, 2) == ["The", "Awakening"]


@given(st.text("aW i\0\n\u200b\u0301雨שل🎵", max_size=300), st.integers(40, 300), st.integers(1, 3))
def test_wrapped_text_respects_width_and_max_lines(text, width, max_lines):
    lines = wrap_text(text, STYLE, width, max_lines)
    assert len(lines) <= max_lines
    for line in lines:
        draw_text(pygame.Surface((1, 1)), line, STYLE, (0, 0, 0), 0, 0)
        assert measure_width(line, STYLE) <= width


def test_touch_input_scrolls_moves_focus_and_presses_buttons(simulation):
    renderer = Renderer(pygame.Surface((800, 480)), simulation.controller)
    layout, pointer = renderer.layout, PointerHandler(renderer, simulation.controller, GestureRecognizer(60, 0.4))

    def send_touch(start_point, *drag_points):
        simulation.send_gestures(*pointer.handle_press(start_point, simulation.now), wait_s=0).advance_time(0.1)
        for point in drag_points:
            simulation.send_gestures(*pointer.handle_motion(point, simulation.now), wait_s=0).advance_time(0.1)
        simulation.send_gestures(*pointer.handle_release(simulation.now), wait_s=0).advance_time(0.1)

    x, y = layout.viewports[2].center
    send_touch((x, y), (x, y - 2 * layout.card_height))
    send_touch((x, y + layout.card_height))
    assert simulation.songs.scroll.selected_index == 3
    for _ in range(3):  # the first tap only moves the focus
        send_touch(layout.viewports[3].center)
    assert (get_uris(simulation.playlist), simulation.room.get_commands(Enqueue)) == (["5"], [])
    send_touch(layout.buttons["reject"].center)
    send_touch(layout.buttons["like"].center)
    send_touch(layout.lever.center)
    expected = [Reject(), Like(), Enqueue(get_uris(simulation.recommendations), play=True)]
    assert simulation.room.get_commands(Reject | Like | Enqueue) == expected
    send_touch(layout.labels[1].center)
    assert simulation.controller.visible_rollers[1].name == "Browse"


def test_like_button_shows_the_verdict(simulation):
    renderer = Renderer(pygame.Surface((480, 320)), simulation.controller)
    renderer.render_frame()
    simulation.room.state = replace(simulation.room.state, verdict="liked")
    assert renderer.render_frame() == [renderer.layout.buttons["like"]]


def encode_jpeg(color):
    (image := pygame.Surface((40, 30))).fill(color)
    pygame.image.save(image, file := io.BytesIO(), "cover.jpg")
    return file.getvalue()


def render_frames(simulation, renderer, frame_count=40):
    for _ in range(frame_count):
        renderer.render_frame()
        assert sum(isinstance(request[0], Cover) for request in simulation.room.pending_requests) <= 1
        simulation.advance_time(FRAME_INTERVAL_S)


def test_covers_are_requested_at_rest_and_once_for_each_album(simulation):
    surface, simulation.room.cover_jpeg = pygame.Surface((800, 480)), encode_jpeg("blue")
    renderer = Renderer(surface, simulation.controller)
    for gesture in [("scroll", 0), ("scroll", 1), ("fling", 0.9)]:
        render_frames(simulation.send_gestures(gesture, wait_s=0), renderer, 150)
    assert [command.song for command in simulation.room.get_commands(Cover)] == [
        "0",
        simulation.songs.selected_song.uri,
    ]
    assert surface.get_at((40, renderer.layout.header.centery)).b > 240


@pytest.mark.parametrize("jpeg", [None, b"not a JPEG"])
def test_missing_or_corrupt_cover_is_requested_again_only_after_a_reconnection(simulation, jpeg):
    renderer, simulation.room.cover_jpeg = Renderer(pygame.Surface((480, 320)), simulation.controller), jpeg
    for connection_error, expected_count in [(None, 1), ("Offline.", 1), (None, 2)]:
        simulation.room.connection_error = connection_error
        render_frames(simulation, renderer)
        assert len(simulation.room.get_commands(Cover)) == expected_count


def test_cover_cache_evicts_the_least_recently_used_cover(simulation):
    room, size_px = simulation.room, 128
    covers, room.cover_jpeg = CoverCache(room, size_px), encode_jpeg("blue")
    cards = [Card.from_song(room.create_song(10 * index)) for index in range(100)]
    for card in cards:
        covers.get_image(cards[0])
        covers.get_image(card)
        covers.fetch_missing_cover(is_deferred=False)
        room.flush_replies()
    images = [covers.get_image(card) for card in cards]
    assert images[0] and images[-1] and not images[1]
    assert sum(len(image.get_buffer().raw) for image in images if image) <= MAX_CACHE_BYTES
