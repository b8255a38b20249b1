"""The main loop. It owns the controller, and blocks until the next callback, deadline or animation frame."""

import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, Queue
from typing import Protocol

from pats_remote.rollers.input.devices import DeviceReader
from pats_remote.rollers.input.gestures import Gesture, GestureRecognizer
from pats_remote.rollers.input.key_map import InputReport, KeyMap
from pats_remote.rollers.model.controller import Controller
from pats_remote.rollers.model.playlist_roller import PlaylistRoller
from pats_remote.rollers.settings import Settings
from pats_remote.rollers.sound_effects import SoundEffects
from pats_remote.rollers.speech_output import SpeechOutput
from pats_remote.room_client import ConfigResolver, RoomClient

FRAME_INTERVAL_S = 1 / 60
MAX_WAIT_S = 0.25


class View(Protocol):
    def poll_events(self) -> float:
        """Process pending input, and return the maximum delay until the next call, in seconds."""

    def draw_frame(self) -> bool:
        """Redraw the view, and return whether it changed."""


class EventLoop:
    def __init__(self, resolver: ConfigResolver, state_directory: Path, settings: Settings, is_narrating: bool) -> None:
        self._is_running = True
        self._callbacks: Queue[Callable[[], object]] = Queue()
        self.recognizer = GestureRecognizer(settings.notch, settings.double_press_s)
        self._key_map = KeyMap(settings.keys, self.recognizer)
        self._room = room = RoomClient(resolver, self._callbacks.put)
        speech, sounds = SpeechOutput(room, is_narrating), SoundEffects(settings.click_volume)
        self.controller = Controller(room, PlaylistRoller(state_directory), speech, sounds.play_effect, time.monotonic)
        self.device_reader = DeviceReader(settings.devices, self.post_report, self._post_device_error)

    def dispatch_gestures(self, gestures: Iterable[Gesture]) -> None:
        for gesture in gestures:
            self.controller.handle_gesture(gesture)

    def handle_report(self, report: InputReport, timestamp: float) -> None:
        self.dispatch_gestures(self._key_map.translate_report(report, timestamp))

    def run_until_stopped(self, view: View | None) -> None:
        with self._room:
            while self._is_running:
                self._run_iteration(view)
        self.device_reader.stop_reading()

    def request_stop(self) -> None:
        self._is_running = False

    def post_report(self, report: InputReport) -> None:
        """Queue `report` from any thread."""
        self._callbacks.put(partial(self.handle_report, report, time.monotonic()))

    def _post_device_error(self, message: str | None) -> None:
        self._callbacks.put(partial(self.controller.set_device_error, message))

    def _run_iteration(self, view: View | None) -> None:
        started_at, controller = time.monotonic(), self.controller
        max_wait_s = view.poll_events() if view else MAX_WAIT_S
        self.dispatch_gestures(self.recognizer.poll_timers(started_at))
        controller.update_state()
        if view:
            view.draw_frame()
        next_frame_at = started_at + FRAME_INTERVAL_S if controller.is_animating else math.inf
        deadline = min(started_at + max_wait_s, next_frame_at, self.recognizer.next_deadline, controller.next_deadline)
        with suppress(Empty):
            # A trackball reports at up to 1 kHz. Each report is handled at once, but rendering waits for the frame.
            while True:
                self._callbacks.get(timeout=max(0, deadline - time.monotonic()))()
                deadline = min(deadline, started_at + FRAME_INTERVAL_S if controller.is_animating else 0)
