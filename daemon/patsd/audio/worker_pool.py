"""Runs analysis in child processes, isolating the caller from its CPU load, memory use and crashes.

This module imports neither PyAV nor numba.
"""

import copy
import signal
import time
from collections.abc import Generator, Iterable
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path
from threading import Event

import psutil

from pats_protocol.errors import PatsError
from patsd.audio.analysis_result import AnalysisResult
from patsd.child_process import PythonProcess

FILE_TIMEOUT_S = 60.0
"""Limit on both the CPU time and the continuous blocked time for one file. Exceeds disk spin-up time."""
STARTUP_TIMEOUT_S = 300.0
"""The first start compiles the numba kernels."""
POLL_INTERVAL_S = 0.1
WORKER_MODULE = "patsd.audio.worker_process"
SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
CRASH_SIGNALS = (signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE, signal.SIGBUS, signal.SIGILL, signal.SIGTRAP)
"""Other signals come from a user, a shutdown or the OOM killer, and are not caused by the file."""


def analyse_files(
    paths: Iterable[Path],
    *,
    worker_count: int = 1,
    compute_features: bool = True,
    model_directory: Path | None = None,
    cue_encoding: str | None = None,
    stop: Event | None = None,
    timeout_s: float = FILE_TIMEOUT_S,
) -> Generator[AnalysisResult]:
    """Yield a result per path, in completion order. Without `compute_features`, read only tags and fingerprints.

    With a `model_directory`, in which the caller has installed the model, the features include the embedding.

    `paths` is advanced only when a worker is idle and its previous result has been consumed. Workers are terminated
    when `paths` is exhausted, `stop` is set or the generator is closed. Raises PatsError if a worker fails to start.
    """
    pending_paths = iter(paths)
    pool: list[_Worker] = []
    try:
        while not (stop and stop.is_set()):
            while sum(worker.is_busy for worker in pool) < worker_count and (path := next(pending_paths, None)):
                _acquire_worker(pool, compute_features, timeout_s).submit_path(path, cue_encoding, model_directory)
            busy_workers = [worker for worker in pool if worker.is_busy]
            if not busy_workers:
                return
            wait([worker.connection for worker in busy_workers], POLL_INTERVAL_S)
            yield from filter(None, (worker.poll_result() for worker in busy_workers))
    finally:
        for worker in pool:
            worker.stop(force=True)


def _acquire_worker(pool: list[_Worker], compute_features: bool, timeout_s: float) -> _Worker:
    pool[:] = [worker for worker in pool if worker.is_busy or worker.is_alive]
    if all(worker.is_busy for worker in pool):
        pool.append(_Worker(compute_features, timeout_s))
    return next(worker for worker in pool if not worker.is_busy)


class _Worker(PythonProcess):
    """The parent's handle to one child process. `worker_process` documents the message protocol."""

    def __init__(self, compute_features: bool, timeout_s: float) -> None:
        # A new session would form an autogroup and nullify the niceness.
        super().__init__(
            WORKER_MODULE, str(int(compute_features)), environment=SINGLE_THREAD_ENVIRONMENT, new_session=False
        )
        self._timeout_s = timeout_s
        self._has_started = False
        self._partial_result: AnalysisResult | None = None
        self._start_cpu_s = self._last_cpu_s = self._last_running_time = 0.0

    @property
    def is_busy(self) -> bool:
        return self._partial_result is not None

    def submit_path(self, path: Path, cue_encoding: str | None, model_directory: Path | None) -> None:
        self._partial_result = AnalysisResult(path)
        self._reset_timers()
        with suppress(ConnectionError):  # `poll_result` detects the exit
            self.connection.send((path, cue_encoding, model_directory))

    def poll_result(self) -> AnalysisResult | None:
        try:
            while self.connection.poll():
                is_final, self._partial_result = self.connection.recv()
                if not self._has_started:
                    self._has_started = True
                    self._reset_timers()
                if is_final:
                    return self._pop_result()
        except EOFError, OSError:
            return self._handle_exit(self.return_code.result())
        return self._check_timeout()

    def _pop_result(self) -> AnalysisResult | None:
        result, self._partial_result = self._partial_result, None
        return result

    def _handle_exit(self, return_code: int) -> AnalysisResult | None:
        cause = str(signal.strsignal(-return_code)) if return_code < 0 else f"exit status {return_code}"
        if -return_code in CRASH_SIGNALS:
            return self._abort_file(f"crashed the decoder ({cause})", cause, is_retryable=False)
        return self._abort_file(f"was interrupted ({cause})", cause, is_retryable=True)

    def _check_timeout(self) -> AnalysisResult | None:
        """Wall-clock time is not limited, because a SCHED_IDLE process can be starved indefinitely."""
        state, cpu_s = self._read_state_and_cpu_s()
        if state == psutil.STATUS_RUNNING or cpu_s > self._last_cpu_s:
            self._last_cpu_s, self._last_running_time = cpu_s, time.monotonic()
        timeout_s = self._timeout_s if self._has_started else STARTUP_TIMEOUT_S
        if cpu_s - self._start_cpu_s > timeout_s:
            return self._abort_file(f"hung the decoder for {timeout_s:g} s", "timeout", is_retryable=False)
        if time.monotonic() - self._last_running_time > timeout_s:
            # A hung decoder consumes CPU time, so a sleeping worker is blocked on I/O.
            return self._abort_file(f"cannot be read: no response for {timeout_s:g} s", "timeout", is_retryable=True)
        return None

    def _abort_file(self, failure: str, cause: str, *, is_retryable: bool) -> AnalysisResult | None:
        result = self._pop_result()
        self.stop(force=True)
        if not self._has_started:
            raise PatsError(f"the analysis worker could not start ({cause}): {self.format_output()}", "worker_failed")
        return result and copy.replace(result, failure=failure, is_retryable=is_retryable)

    def _reset_timers(self) -> None:
        self._start_cpu_s = self._last_cpu_s = self._read_state_and_cpu_s()[1]
        self._last_running_time = time.monotonic()

    def _read_state_and_cpu_s(self) -> tuple[str, float]:
        try:
            process = psutil.Process(self.pid)
            return process.status(), sum(process.cpu_times()[:2])
        except psutil.NoSuchProcess:  # `poll_result` detects the exit
            return psutil.STATUS_RUNNING, 0.0
