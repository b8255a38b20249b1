"""Child processes that exit with this one. Usable from any thread, with or without an event loop."""

import logging
import os
import shutil
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, wait
from multiprocessing.connection import Pipe
from signal import SIGKILL, SIGTERM
from subprocess import DEVNULL, PIPE, STDOUT, Popen
from threading import Thread

from pats_protocol.errors import PatsError

STOP_TIMEOUT_S = 5.0
MAX_LINE_BYTES = 4096
# Mosquitto would report readiness to systemd on our behalf, and no child needs our secrets.
_PRIVATE_VARIABLE_PREFIXES = ("NOTIFY_SOCKET", "WATCHDOG_", "LISTEN_", "PATSD_")

log = logging.getLogger(__name__)


def find_program(name: str) -> str:
    path = shutil.which(name, path=os.environ.get("PATH", os.defpath) + ":/usr/sbin:/usr/local/sbin")
    if path is None:
        raise PatsError(f"{name} is not installed; on Debian: sudo apt install {name.partition('_')[0]}")
    return path


class ChildProcess:
    """A dedicated thread spawns the process, reads its output and reaps it.

    The kernel sends the parent-death signal when the spawning thread exits, so that thread must outlive the child.
    """

    def __init__(
        self,
        command: Sequence[str],
        *,
        stdin: int = DEVNULL,
        descriptors: Sequence[int] = (),
        environment: Mapping[str, str] = {},
        new_session: bool = True,
    ) -> None:
        """The child inherits `descriptors`. `environment` is added to the variables of this process."""
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(_PRIVATE_VARIABLE_PREFIXES)}
        argv = [find_program("setpriv"), "--pdeathsig", "TERM", find_program(command[0]), *command[1:]]
        self.output_tail: deque[str] = deque(maxlen=3)
        self.return_code = Future[int]()
        """Resolved once the process is reaped and `output_tail` is complete."""
        self.return_code.set_running_or_notify_cancel()  # a cancelled waiter must not cancel it
        self._is_killed = False
        spawned = Future[Popen[bytes]]()

        def run_process() -> None:
            try:
                process = Popen(
                    argv,
                    stdin=stdin,
                    stdout=PIPE,
                    stderr=STDOUT,
                    pass_fds=descriptors,
                    env={**inherited, **environment},
                    start_new_session=new_session,
                    process_group=None if new_session else 0,  # either way, it gets no SIGINT from the terminal
                )
            except Exception as error:
                spawned.set_exception(error)
                return
            spawned.set_result(process)
            with process:
                while process.stdout and (output := process.stdout.readline(MAX_LINE_BYTES)):
                    if line := output.decode(errors="replace").strip():
                        self.output_tail.append(line)
                        log.debug("%s: %s", command[0], line)
            self.return_code.set_result(process.returncode)

        Thread(target=run_process, daemon=True).start()
        self._process = spawned.result()
        self.pid = self._process.pid

    @property
    def is_alive(self) -> bool:
        return not self._is_killed and self._process.poll() is None

    def format_output(self) -> str:
        return " / ".join(self.output_tail.copy()) or "no output"

    def send_signal(self, signal_number: int) -> None:
        self._is_killed |= signal_number == SIGKILL
        self._process.send_signal(signal_number)

    def stop(self, *, force: bool = False) -> None:
        """Block until exit, or for `STOP_TIMEOUT_S` per signal: uninterruptible disk sleep survives SIGKILL."""
        for signal_number in [SIGKILL] if force else [SIGTERM, SIGKILL]:
            self.send_signal(signal_number)
            wait([self.return_code], STOP_TIMEOUT_S)


class PythonProcess(ChildProcess):
    """Runs a module whose standard input is the other end of the duplex `connection`: `Connection(0)`."""

    def __init__(
        self, module: str, *arguments: str, environment: Mapping[str, str] = {}, new_session: bool = True
    ) -> None:
        # Closed by its finalizer, because another thread may still be reading from it when the process stops.
        self.connection, child_connection = Pipe()
        command = [sys.executable, "-P", "-X", "utf8", "-m", module, *arguments]
        with child_connection:
            super().__init__(command, stdin=child_connection.fileno(), environment=environment, new_session=new_session)
