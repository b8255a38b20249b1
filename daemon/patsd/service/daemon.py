"""Starts the daemon's components in order, and stops them in reverse."""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import Coroutine
from contextlib import AsyncExitStack, closing, suppress
from typing import Any

from platformdirs import user_music_path

from pats_protocol.broker import read_password
from pats_protocol.errors import PatsError
from patsd.jukebox.output_status import OutputStatus
from patsd.player.address import MpdAddress
from patsd.service.assembly import assemble_jukebox
from patsd.service.backup_scheduler import BackupScheduler
from patsd.service.endpoints import Endpoints
from patsd.service.private_mpd import PrivateMpd
from patsd.service.settings import Settings
from patsd.service.state_directory import lock_state_directory, maintain_disk_reserve
from patsd.service.systemd import report_to_systemd
from patsd.store.recovery import open_store

log = logging.getLogger(__name__)


def run_daemon(settings: Settings) -> None:
    # Bounds the event loop's wait for the GIL while a thread builds a library snapshot. The default is 5 ms.
    sys.setswitchinterval(0.0005)
    exit_status = 0
    try:
        with suppress(asyncio.CancelledError):
            asyncio.run(_serve_room(settings))
    except (PatsError, OSError) as error:
        log.error("patsd: %s", error, exc_info=settings.verbose)
        exit_status = 1
    logging.shutdown()
    os._exit(exit_status)  # everything is closed, and a thread that is compiling a kernel cannot be interrupted


async def _serve_room(settings: Settings) -> None:
    task = asyncio.current_task()
    assert task is not None
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(signal_number, lambda: task.cancelling() or task.cancel())
    async with AsyncExitStack() as exit_stack:
        exit_stack.enter_context(lock_state_directory(settings.state))
        maintain_disk_reserve(settings.state)
        database = exit_stack.enter_context(closing(open_store(settings.state)))
        backups = BackupScheduler(database)
        exit_stack.push_async_callback(backups.close)
        endpoints, output = Endpoints(settings, exit_stack), OutputStatus()
        await endpoints.open()
        address, is_private_mpd = await _find_mpd(settings, output, exit_stack)
        jobs = await assemble_jukebox(settings, database, endpoints, address, is_private_mpd, output, exit_stack)
        await _run_until_failure(*jobs, backups.raise_on_corruption(), report_to_systemd())


async def _run_until_failure(*jobs: Coroutine[Any, Any, None]) -> None:
    try:
        async with asyncio.TaskGroup() as group:
            for job in jobs:
                group.create_task(job)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


async def _find_mpd(settings: Settings, output: OutputStatus, exit_stack: AsyncExitStack) -> tuple[MpdAddress, bool]:
    """Return the address, and whether it is that of a private MPD, which is then started."""
    password = read_password(settings.mpd_password_file, "PATSD_MPD_PASSWORD")
    if settings.mpd:
        return MpdAddress.parse(settings.mpd, password), False
    if settings.music is None and (default_address := MpdAddress.find_default(password)):
        return default_address, False
    directory = settings.music or user_music_path()
    if not directory.is_dir():
        if not (settings.state / "mpd" / "database").exists():
            hint = "name one with --music, or your MPD with --mpd"
            raise PatsError(f"the music directory {directory} does not exist; {hint}")
        log.warning("the music directory %s is missing; waiting for it", directory)  # such as a NAS mounted late
    private_mpd = PrivateMpd(settings, directory, password, output)
    exit_stack.push_async_callback(private_mpd.stop)
    await private_mpd.start()
    return private_mpd.address, True
