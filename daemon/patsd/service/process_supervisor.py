"""Servers that are restarted when they exit."""

import asyncio
import logging
import select
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from pats_protocol.errors import PatsError
from pats_protocol.sockets import create_server_socket
from patsd.child_process import ChildProcess, find_program
from patsd.jukebox.tasks import run_in_thread, spawn_task

START_TIMEOUT_S = 60.0
PROBE_INTERVAL_S = 0.02
MAX_RESTART_DELAY_S = 10.0
PREDECESSOR_EXIT_TIMEOUT_S = 2.0

log = logging.getLogger(__name__)


async def _wait_until(condition: Callable[[], bool], timeout_s: float) -> bool:
    """Poll `condition` in a thread, since it may block. Return False on timeout."""

    def poll_condition() -> bool:
        deadline = time.monotonic() + timeout_s
        while not (is_met := condition()) and time.monotonic() < deadline:
            select.select([], [], [], PROBE_INTERVAL_S)  # `time.sleep` fails under libfaketime
        return is_met

    return await run_in_thread(poll_condition)


async def wait_for_predecessor(is_running: Callable[[], bool]) -> None:
    """Give the child of a killed daemon time to exit."""
    await _wait_until(lambda: not is_running(), PREDECESSOR_EXIT_TIMEOUT_S)


async def wait_for_free_port(address: str | None, port: int, flag: str) -> None:
    def is_port_taken() -> bool:
        with suppress(PatsError), create_server_socket(address, port, flag):
            return False
        return True

    await wait_for_predecessor(is_port_taken)
    create_server_socket(address, port, flag).close()  # raises with the cause


class SupervisedProcess:
    def __init__(
        self, name: str, arguments: list[str], is_ready: Callable[[], bool], descriptors: Sequence[int] = ()
    ) -> None:
        """`is_ready` may block. The child inherits `descriptors`."""
        self._name, self._is_ready = name, is_ready
        self._spawn_process = partial(ChildProcess, [find_program(name), *arguments], descriptors=descriptors)
        self._process: ChildProcess | None = None
        self._restart_task: asyncio.Task[None] | None = None

    async def start(self) -> None:
        """Return once `is_ready` is true."""
        process = self._process = self._spawn_process()
        has_settled = await _wait_until(lambda: self._is_ready() or not process.is_alive, START_TIMEOUT_S)
        if not (has_settled and process.is_alive):
            await self.stop()
            raise PatsError(f"{self._name} did not start: {process.format_output()}")
        self._restart_task = spawn_task(self._restart_on_exit(process))

    def send_signal(self, signal_number: int) -> None:
        if self._process:
            self._process.send_signal(signal_number)

    async def stop(self) -> None:
        if self._restart_task:
            self._restart_task.cancel()
        if self._process:
            await run_in_thread(self._process.stop)

    async def _restart_on_exit(self, process: ChildProcess) -> None:
        delay_s = 0.0
        while True:
            started_at = time.monotonic()
            await asyncio.wrap_future(process.return_code)
            was_stable = time.monotonic() - started_at > MAX_RESTART_DELAY_S
            delay_s = 0.1 if was_stable else min(delay_s * 1.5 + 0.1, MAX_RESTART_DELAY_S)
            log.warning("%s ended (%s); starting it again", self._name, process.format_output())
            await asyncio.sleep(delay_s)
            process = self._process = self._spawn_process()
