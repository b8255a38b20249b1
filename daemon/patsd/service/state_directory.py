"""The state directory's lock, and a reserve file that lets the daemon start on a full disk."""

import fcntl
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pats_protocol.errors import PatsError

RESERVE_BYTES = 8 << 20
RELEASE_BYTES = 256 << 10

log = logging.getLogger(__name__)


class StateDirectoryLockedError(PatsError):
    code = "state_in_use"


@contextmanager
def lock_state_directory(state: Path) -> Iterator[None]:
    """The kernel releases the lock when the process exits, so a crash leaves no stale lock."""
    with ExitStack() as stack:
        try:
            state.mkdir(mode=0o700, parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context((state / "lock").open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StateDirectoryLockedError(f"another patsd is already using the state directory {state}") from None
        except OSError as error:
            raise PatsError(f"cannot use {state} as the state directory: {error.strerror}") from None
        yield


def is_state_directory_locked(state: Path) -> bool:
    try:
        with (state / "lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def maintain_disk_reserve(state: Path) -> None:
    """Allocate the reserve, or on a full disk release `RELEASE_BYTES` of it for the files written at start-up.

    Only a part is released, since the process that filled the disk would consume the remainder.
    """
    reserve, free_bytes = state / "reserve", shutil.disk_usage(state).free
    reserved_bytes = reserve.stat().st_size if reserve.exists() else 0
    if free_bytes < RELEASE_BYTES:
        log.warning("the disk that holds %s is full; free some space", state)
        if reserved_bytes:
            os.truncate(reserve, max(0, reserved_bytes - RELEASE_BYTES))
    elif free_bytes > 3 * RESERVE_BYTES and reserved_bytes < RESERVE_BYTES:
        with reserve.open("ab") as file:
            os.posix_fallocate(file.fileno(), 0, RESERVE_BYTES)
