"""The SDL window: translate its events and present rendered frames."""

import os
import time

import pygame
from pygame import Event

from pats_protocol.errors import PatsError
from pats_remote.rollers.event_loop import EventLoop
from pats_remote.rollers.input.key_map import PRESSED, RELEASED, REPEATED, InputReport
from pats_remote.rollers.input.pointer import PointerHandler
from pats_remote.rollers.rendering.renderer import Renderer
from pats_remote.rollers.settings import MIN_WINDOW_SIZE

# One call cannot wait for both SDL and the callback queue, so SDL is polled, at a higher rate after recent input.
ACTIVE_POLL_INTERVAL_S, IDLE_POLL_INTERVAL_S, IDLE_TIMEOUT_S = 0.008, 0.04, 3.0
KEY_REPEAT_DELAY_MS, KEY_REPEAT_INTERVAL_MS = 350, 60

_EVDEV_BUTTON_NAMES = {1: "BTN_LEFT", 2: "BTN_MIDDLE", 3: "BTN_RIGHT", 6: "BTN_SIDE", 7: "BTN_EXTRA"}
_EVDEV_KEY_NAMES = {
    "RETURN": "ENTER", "ESCAPE": "ESC", "APPLICATION": "MENU", "-": "MINUS", "=": "EQUAL",
    "AUDIOPLAY": "PLAYPAUSE", "AUDIONEXT": "NEXTSONG", "AUDIOPREV": "PREVIOUSSONG",
}  # fmt: skip


class Window:
    """A resizable window of `size` pixels, or the full screen if `size` is None."""

    def __init__(self, loop: EventLoop, size: tuple[int, int] | None, mouse_is_trackball: bool) -> None:
        self._loop, self._mouse_is_trackball = loop, mouse_is_trackball
        self._pressed_keys: set[int] = set()
        self._finger_id: int | None = None
        self._last_event_at = time.monotonic()
        _open_display(size)
        pygame.key.set_repeat(KEY_REPEAT_DELAY_MS, KEY_REPEAT_INTERVAL_MS)
        pygame.key.stop_text_input()  # text input opens the on-screen keyboard
        if mouse_is_trackball:
            pygame.mouse.set_visible(False)
            pygame.event.set_grab(True)  # a hidden, grabbed pointer reports unbounded relative motion
        self._update_layout()

    def poll_events(self) -> float:
        now = time.monotonic()
        for event in pygame.event.get():
            self._last_event_at = now
            self._handle_event(event, now)
        return ACTIVE_POLL_INTERVAL_S if now - self._last_event_at < IDLE_TIMEOUT_S else IDLE_POLL_INTERVAL_S

    def draw_frame(self) -> bool:
        if dirty_areas := self._renderer.render_frame(self._pointer.pressed_button):
            pygame.display.update(dirty_areas)
        return bool(dirty_areas)

    def _update_layout(self) -> None:
        surface = pygame.display.get_surface()
        assert surface is not None
        if (size := tuple(map(max, surface.size, MIN_WINDOW_SIZE, strict=True))) != surface.size:
            surface = pygame.display.set_mode(size, pygame.RESIZABLE)
        self._renderer = Renderer(surface, self._loop.controller)
        self._pointer = PointerHandler(self._renderer, self._loop.controller, self._loop.recognizer)

    def _handle_event(self, event: Event, now: float) -> None:
        loop = self._loop
        if getattr(event, "touch", False):
            return  # a mouse event that SDL synthesized from a touch event
        match event.type:
            case pygame.QUIT:
                loop.request_stop()
            case pygame.KEYDOWN if event.key == pygame.K_q and event.mod & pygame.KMOD_CTRL:
                loop.request_stop()
            case pygame.WINDOWSIZECHANGED:
                self._update_layout()
            case pygame.WINDOWEXPOSED:
                pygame.display.flip()
            case pygame.FINGERDOWN | pygame.FINGERMOTION | pygame.FINGERUP:
                self._handle_touch(event, now)
            case pygame.MOUSEMOTION if not self._mouse_is_trackball:
                loop.dispatch_gestures(self._pointer.handle_motion(event.pos, now))
            case pygame.MOUSEBUTTONDOWN if event.button == pygame.BUTTON_LEFT and not self._mouse_is_trackball:
                loop.dispatch_gestures(self._pointer.handle_press(event.pos, now))
            case pygame.MOUSEBUTTONUP if event.button == pygame.BUTTON_LEFT and not self._mouse_is_trackball:
                loop.dispatch_gestures(self._pointer.handle_release(now))
            case _:
                loop.handle_report(self._convert_to_report(event), now)

    def _handle_touch(self, event: Event, now: float) -> None:
        screen, pointer = self._renderer.layout.screen, self._pointer
        point = (event.x * screen.width, event.y * screen.height)
        if event.type == pygame.FINGERDOWN:
            self._finger_id = event.finger_id
            self._loop.dispatch_gestures(pointer.handle_press(point, now))
        elif event.finger_id == self._finger_id:
            is_up = event.type == pygame.FINGERUP
            self._loop.dispatch_gestures(pointer.handle_release(now) if is_up else pointer.handle_motion(point, now))

    def _convert_to_report(self, event: Event) -> InputReport:
        """Convert an SDL event to evdev names and values, so that one key map covers both sources."""
        match event.type:
            case pygame.MOUSEMOTION:
                return [("REL_X", event.rel[0]), ("REL_Y", event.rel[1])]
            case pygame.MOUSEWHEEL:
                return [("REL_WHEEL", event.y), ("REL_HWHEEL", event.x)]
            case pygame.MOUSEBUTTONDOWN | pygame.MOUSEBUTTONUP if name := _EVDEV_BUTTON_NAMES.get(event.button):
                return [(name, PRESSED if event.type == pygame.MOUSEBUTTONDOWN else RELEASED)]
            case pygame.KEYDOWN:
                value = REPEATED if event.key in self._pressed_keys else PRESSED
                self._pressed_keys.add(event.key)
                return [(_get_evdev_key_name(event.key), value)]
            case pygame.KEYUP:
                self._pressed_keys.discard(event.key)
                return [(_get_evdev_key_name(event.key), RELEASED)]
        return []


def _get_evdev_key_name(key: int) -> str:
    name = pygame.key.name(key, use_compat=False).upper().replace(" ", "")
    return f"KEY_{_EVDEV_KEY_NAMES.get(name, name)}"


def _open_display(size: tuple[int, int] | None) -> None:
    hint = "run in a desktop session or under cage, or pass --no-screen"
    try:
        pygame.display.init()
        if pygame.display.get_driver() == "offscreen":  # SDL's fallback driver has no visible output
            raise PatsError(f"no display is available; {hint}", "no_screen")
        if pygame.display.get_driver() == "x11":  # X11 accepts a software framebuffer, and OpenGL doubles memory use
            os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
        pygame.font.init()
        pygame.display.set_caption("PATS rollers")
        pygame.display.set_mode(size or (0, 0), pygame.RESIZABLE if size else pygame.FULLSCREEN)
    except pygame.error as error:
        raise PatsError(f"cannot open the display ({error}); {hint}", "no_screen") from None
