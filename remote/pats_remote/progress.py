"""Progress bars for long commands, on standard error."""

import os
import stat
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pats_protocol.terminal import sanitize_text


def is_progress_enabled(options: Namespace) -> bool:
    """False in a pipeline, because the next program may write to the same terminal."""
    return not options.json and sys.stderr.isatty() and not stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)


@contextmanager
def show_progress(is_enabled: bool, description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield a function that sets the completed amount. Without `total`, the bar pulses. It is erased on exit."""
    if not is_enabled:
        yield lambda _: None
        return
    # Deferred: importing rich would double the run time of a short command.
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    progress = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task_id = progress.add_task(sanitize_text(description), total=total)
    with progress:
        yield lambda completed: progress.update(task_id, completed=completed)
