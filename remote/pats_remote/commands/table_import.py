"""`pats import FILE`: upload a song table in chunks."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pats_protocol.client import Remote
from pats_protocol.errors import BadArgument
from pats_protocol.fields import get_fields
from pats_protocol.terminal import add_flag
from pats_protocol.verbs.library import MAX_TABLE_BYTES, TABLE_CHUNK_BYTES, TABLE_TOO_LARGE, Import
from pats_remote.output import print_result
from pats_remote.progress import is_progress_enabled, show_progress
from pats_remote.room_resolver import resolve_room


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a CSV file with a column `uri`")
    for field in get_fields(Import):
        if field.name in ("encoding", "replace"):
            add_flag(parser, field, field.name)
    parser.set_defaults(encoding=None, replace=False)


def run(options: Namespace) -> None:
    has_progress = is_progress_enabled(options)
    try:
        with options.file.open("rb") as file:
            if (size_bytes := options.file.stat().st_size) > MAX_TABLE_BYTES:
                raise BadArgument(TABLE_TOO_LARGE)
            with Remote(resolve_room(options)) as remote:
                ticket, sent_bytes = None, 0
                with show_progress(has_progress, f"Sending {options.file.name}", size_bytes or None) as set_completed:
                    while chunk := file.read(TABLE_CHUNK_BYTES):
                        ticket = remote.call("import", data=chunk, ticket=ticket, more=True)["ticket"]
                        set_completed(sent_bytes := sent_bytes + len(chunk))
                command = Import(ticket=ticket, encoding=options.encoding, replace=options.replace)
                with show_progress(has_progress, f"Importing {options.file.name}"):
                    result = remote.execute_command(command)
    except OSError as error:
        raise BadArgument(f"cannot read {options.file}: {error.strerror}") from None
    print_result(result, options)
