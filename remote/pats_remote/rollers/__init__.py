"""`pats rollers`: the four-roller jukebox interface from section 4.1 of the PATS paper."""

import logging
import os
import re
import signal
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from copy import replace
from importlib.util import find_spec
from pathlib import Path

from pats_protocol.connection_config import get_default_state_directory
from pats_protocol.errors import PatsError
from pats_remote.rollers.input.devices import UDEV_DEVICE_PATTERN, DeviceReader
from pats_remote.rollers.input.key_map import InputReport
from pats_remote.rollers.settings import MAX_WINDOW_SIZE, MIN_WINDOW_SIZE, Settings, load_settings
from pats_remote.room_resolver import resolve_room

# pygame and SDL read these on import or initialization.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
os.environ.setdefault("SDL_VIDEO_ALLOW_SCREENSAVER", "1")
os.environ.setdefault("SDL_VIDEO_WAYLAND_ALLOW_LIBDECOR", "0")  # the bundled libdecor maps no window under cage


def add_arguments(parser: ArgumentParser) -> None:
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--no-screen", action="store_true", help="read the trackball directly, and speak")
    mode.add_argument("--window", type=_parse_size, metavar="WxH", help="draw in a window (default: the whole screen)")
    mode.add_argument("--show-keys", action="store_true", help="print what a device sends, for the key map")
    parser.add_argument(
        "--device",
        action="append",
        metavar="PATH",
        help="an event device to read, or a pattern; may be repeated (default with --no-screen: every trackball)",
    )
    parser.add_argument(
        "--mouse", choices=("ball", "pointer"), help="what a mouse is (default: a pointer in a window, else the ball)"
    )
    parser.add_argument("--speak", action="store_true", help="speak what comes to the front, even with a screen")
    parser.add_argument("--config", type=Path, metavar="FILE", help="default: ~/.config/patsd/rollers.toml")


def run(options: Namespace) -> None:
    logging.basicConfig(format="%(message)s")
    settings = load_settings(options.config)
    if options.show_keys:
        _print_events(options.device or settings.devices)
    elif find_spec("pygame"):
        _run_event_loop(options, replace(settings, devices=options.device or settings.devices))
    else:
        raise PatsError("the rollers require pygame-ce; install the `rollers` extra, or run `pip install pygame-ce`")


def _run_event_loop(options: Namespace, settings: Settings) -> None:
    from pats_remote.rollers.event_loop import EventLoop  # deferred: both modules import pygame
    from pats_remote.rollers.rendering.window import Window

    state_directory = options.state or get_default_state_directory()
    loop = EventLoop(lambda _: resolve_room(options), state_directory, settings, options.no_screen or options.speak)
    signal.signal(signal.SIGTERM, lambda *_: loop.request_stop())
    mouse_is_trackball = options.mouse == "ball" if options.mouse else options.window is None
    if options.no_screen or settings.devices:
        loop.device_reader.start_reading()
    elif mouse_is_trackball:
        # cage has no pointer lock, so motion stops at the screen's edge. With a touch screen, a trackball is optional.
        DeviceReader([UDEV_DEVICE_PATTERN], loop.post_report, on_error=lambda _: None).start_reading()
    loop.run_until_stopped(None if options.no_screen else Window(loop, options.window, mouse_is_trackball))


def _print_events(patterns: list[str]) -> None:
    def print_report(report: InputReport) -> None:
        for name, value in report:
            print(name, value, flush=True)

    print("Press keys and turn knobs. Ctrl-C ends.", flush=True)
    DeviceReader(patterns, print_report, lambda error: print(error or "Found a device.", flush=True)).start_reading()
    signal.pause()


def _parse_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,4})x([0-9]{1,4})", text)
    size = (int(match[1]), int(match[2])) if match else (0, 0)
    if not all(low <= side <= high for low, side, high in zip(MIN_WINDOW_SIZE, size, MAX_WINDOW_SIZE, strict=True)):
        raise ArgumentTypeError(f"must be from 320x240 to 3840x3840, such as 800x480, not {text!r}")
    return size
