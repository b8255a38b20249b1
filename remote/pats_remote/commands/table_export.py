"""`pats export [FILE]`: download the song table."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path

from pats_protocol.atomic_write import open_atomic
from pats_protocol.client import Remote, fetch_table
from pats_protocol.errors import BadArgument
from pats_protocol.verbs.transport import Status
from pats_remote.progress import is_progress_enabled, show_progress
from pats_remote.room_resolver import resolve_room


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, nargs="?", metavar="FILE", help="a .csv file (default: standard output)")


def run(options: Namespace) -> None:
    path = options.file
    if path and path.exists() and not (path.is_file() and path.suffix.lower() == ".csv"):
        raise BadArgument(f"will not replace {path}, which is not a .csv file")
    output = open_atomic(path) if path else nullcontext(sys.stdout.buffer)
    has_progress = is_progress_enabled(options) and (path is not None or not sys.stdout.isatty())
    try:
        with Remote(resolve_room(options)) as remote, output as file:
            song_count = remote.execute_command(Status()).state.library.songs if has_progress else None
            with show_progress(has_progress, "Exporting", song_count) as set_completed:
                fetch_table(remote, file, set_completed)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BadArgument(f"cannot write {path or 'the table'}: {error.strerror}") from None
