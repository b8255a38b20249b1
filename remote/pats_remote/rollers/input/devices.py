"""Read Linux event devices (evdev), with hot-plug detection by polling.

Events are decoded with `struct`, because the `evdev` package has no wheel for the Raspberry Pi.
"""

import fcntl
import os
import select
import stat
import struct
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from glob import glob
from pathlib import Path

from pats_remote.rollers.input.event_codes import EV_KEY, EV_REL, EV_SYN, get_event_name
from pats_remote.rollers.input.key_map import RELEASED, InputReport

INPUT_EVENT = struct.Struct("llHHi")  # seconds, microseconds, type, code, value
EVIOCGRAB = 0x40044590
SYN_REPORT = 0
UDEV_DEVICE_PATTERN = "/dev/input/pats-*"  # see hw/70-pats-rollers.rules
MOUSE_DEVICE_PATTERN = "/dev/input/by-path/*-event-mouse"
SCAN_INTERVAL_S = 1.0


@dataclass
class _Device:
    path: Path
    pending_report: InputReport = field(default_factory=list)
    pressed_keys: set[str] = field(default_factory=set)


class DeviceReader:
    """Read the devices that match `patterns`, or every mouse if it is empty. Callbacks run on the reader's thread."""

    def __init__(
        self, patterns: Sequence[str], on_report: Callable[[InputReport], None], on_error: Callable[[str | None], None]
    ) -> None:
        self._patterns = patterns
        self._on_report, self._on_error = on_report, on_error
        self._devices: dict[int, _Device] = {}
        self._last_error: str | None = None
        self._stop_event = threading.Event()

    def start_reading(self) -> None:
        threading.Thread(target=self._poll_devices, name="device-reader", daemon=True).start()

    def stop_reading(self) -> None:
        self._stop_event.set()

    def _poll_devices(self) -> None:
        while not self._stop_event.is_set():
            if (error_message := self._scan_devices()) != self._last_error:
                self._last_error = error_message
                self._on_error(error_message)
            deadline = time.monotonic() + SCAN_INTERVAL_S
            while (timeout_s := deadline - time.monotonic()) > 0:
                for descriptor in select.select(list(self._devices), [], [], timeout_s)[0]:
                    self._read_events(descriptor)
        for descriptor in self._devices:
            os.close(descriptor)

    def _scan_devices(self) -> str | None:
        """Open new devices. Return an error message only if no device is open afterwards."""
        message = "No trackball is plugged in. Plug one in, or name another device with --device."
        if self._patterns:
            message = f"There is no input device at {' or '.join(self._patterns)}. Plug it in."
        explicit_paths = _expand_patterns(self._patterns or [UDEV_DEVICE_PATTERN])
        paths = explicit_paths if self._patterns else explicit_paths | _expand_patterns([MOUSE_DEVICE_PATTERN])
        for path in sorted(paths - {device.path for device in self._devices.values()}):
            try:
                message = self._open_device(path, is_exclusive=path in explicit_paths) or message
            except PermissionError:
                message = f"No permission to read {path}. Add this user to the group input, then log in again."
            except OSError as error:
                message = f"Cannot open {path}: {error.strerror}. Plug it in again."
        return None if self._devices else message

    def _open_device(self, path: Path, is_exclusive: bool) -> str | None:
        if stat.S_IFMT(path.stat().st_mode) not in (stat.S_IFCHR, stat.S_IFIFO):
            return f"{path} is not an input device. Choose one from /dev/input/by-id."
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self._devices[descriptor] = _Device(path)
        if is_exclusive:  # other devices are not grabbed, so that a desktop still receives its mouse's events
            with suppress(OSError):
                fcntl.ioctl(descriptor, EVIOCGRAB, 1)
        return None

    def _read_events(self, descriptor: int) -> None:
        device = self._devices[descriptor]
        try:
            data = os.read(descriptor, 64 * INPUT_EVENT.size)
        except BlockingIOError:
            return
        except OSError:  # unplugged
            data = b""
        if not data or len(data) % INPUT_EVENT.size:
            os.close(descriptor)
            del self._devices[descriptor]
            self._on_report([(name, RELEASED) for name in device.pressed_keys])
            return
        for _, _, event_type, code, value in INPUT_EVENT.iter_unpack(data):
            if event_type in (EV_KEY, EV_REL):
                name = get_event_name(event_type, code)
                device.pending_report.append((name, value))
                if event_type == EV_KEY:
                    (device.pressed_keys.discard if value == RELEASED else device.pressed_keys.add)(name)
            elif (event_type, code) == (EV_SYN, SYN_REPORT) and device.pending_report:
                self._on_report(device.pending_report)
                device.pending_report = []


def _expand_patterns(patterns: Sequence[str]) -> set[Path]:
    return {Path(name).resolve() for pattern in patterns for name in glob(pattern)}  # noqa: PTH207
