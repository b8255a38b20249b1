"""The child process of `worker_pool`. Its argument is `compute_features`, as 0 or 1.

For each (path, CUE encoding, model directory), it sends (False, partial result) before every step that could crash,
then (True, result).
"""

import copy
import os
import resource
import sys
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

import patsd.audio
from pats_protocol.errors import PatsError
from patsd.audio.analysis_result import AnalysisResult
from patsd.audio.errors import FileUnavailableError
from patsd.audio.fingerprint import fingerprint_file
from patsd.library.metadata.file_tags import read_file_tags
from patsd.library.song import Row

NICENESS = 19
MEMORY_HEADROOM_BYTES = 256 * 2**20
"""Added to the data size after start-up. A song needs about a tenth of it; cover art is read whole."""


def main() -> None:
    os.setpriority(os.PRIO_PROCESS, 0, NICENESS)
    with suppress(PermissionError):  # denied in some containers
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))  # any other task preempts this one immediately
    with suppress(psutil.AccessDenied, OSError):
        psutil.Process().ionice(psutil.IOPRIO_CLASS_IDLE)
    connection, compute_features = Connection(0), sys.argv[1] == "1"
    if compute_features:
        from patsd.audio.analysis import compile_kernels

        compile_kernels()
    _limit_memory()
    with suppress(EOFError, ConnectionError):
        while True:
            path, cue_encoding, model_directory = connection.recv()
            connection.send((True, _process_file(path, cue_encoding, model_directory, compute_features, connection)))


def _process_file(
    path: Path, cue_encoding: str | None, model_directory: Path | None, compute_features: bool, parent: Connection
) -> AnalysisResult:
    result = AnalysisResult(path)
    parent.send((False, result))
    try:
        result = copy.replace(result, tags=_read_tags(path, cue_encoding))
        parent.send((False, result))
        if not compute_features:
            return copy.replace(result, fingerprint=fingerprint_file(path, cue_encoding))
        features = patsd.audio.analyse(
            path, embedding=model_directory is not None, model_directory=model_directory, encoding=cue_encoding
        )
        return copy.replace(result, fingerprint=features.fingerprint, features=features)
    except PatsError as error:
        result = copy.replace(result, failure=str(error), is_retryable=isinstance(error, FileUnavailableError))
    except MemoryError:
        result = copy.replace(result, failure=f"needs more than {MEMORY_HEADROOM_BYTES >> 20} MB of memory")
    except Exception:
        traceback.print_exc()  # the parent copies this output to its debug log
        failure = "could not be analysed because of an internal error, which --verbose shows"
        result = copy.replace(result, failure=failure, is_retryable=True, is_internal_error=True)
    with suppress(Exception):
        result = copy.replace(result, fingerprint=fingerprint_file(path, cue_encoding))
    return result


def _read_tags(path: Path, cue_encoding: str | None) -> Row:
    try:
        return read_file_tags(path, cue_encoding)
    except OSError as error:
        raise FileUnavailableError(f"cannot be read: {error.strerror}") from error
    except MemoryError:
        # Oversized tags do not prevent decoding.
        return {}


def _limit_memory() -> None:
    limit_bytes = psutil.Process().memory_info().data + MEMORY_HEADROOM_BYTES
    inherited_limit_bytes, _ = resource.getrlimit(resource.RLIMIT_DATA)
    if inherited_limit_bytes == resource.RLIM_INFINITY or inherited_limit_bytes > limit_bytes:
        resource.setrlimit(resource.RLIMIT_DATA, (limit_bytes, limit_bytes))
    # A core dump would wear the SD card, and the OOM killer must select this process before MPD or the daemon.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


if __name__ == "__main__":
    main()
