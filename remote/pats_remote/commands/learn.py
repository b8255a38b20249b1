"""`pats learn`. Playlist files are read locally and uploaded, so that no command makes the daemon open a path."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pats_protocol.client import Remote
from pats_protocol.errors import BadArgument
from pats_protocol.verbs.journeys import MAX_M3U_BYTES, Learn
from pats_remote.output import print_result
from pats_remote.progress import is_progress_enabled, show_progress
from pats_remote.room_resolver import resolve_room

M3U_SUFFIXES = (".m3u", ".m3u8")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "playlists",
        nargs="*",
        metavar="PLAYLIST",
        help="an .m3u or .m3u8 file, or the name of one of MPD's stored playlists (default: all the stored ones)",
    )
    parser.add_argument("--mark", default="good", help="0 to 10, where 6 or more is good; or `good` or `bad`")
    parser.add_argument("--context", help="a listening context (default: the active one)")
    parser.add_argument("--encoding", help="of the files, such as cp1250 (default: detected)")


def run(options: Namespace) -> None:
    playlists = [_load_playlist(argument) for argument in options.playlists]
    with Remote(resolve_room(options)) as remote:
        for name, content in playlists or [(None, None)]:
            command = Learn(name, content, mark=options.mark, context=options.context, encoding=options.encoding)
            description = f"Learning from {Path(name).name if name else 'the stored playlists'}"
            with show_progress(is_progress_enabled(options), description):
                result = remote.execute_command(command)
            print_result(result, options)


def _load_playlist(argument: str) -> tuple[str | None, bytes | None]:
    """Return a file's absolute path and content, or a stored playlist's name and None."""
    if not argument.lower().endswith(M3U_SUFFIXES):
        return argument, None
    path = Path(argument)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_M3U_BYTES + 1)
    except OSError as error:
        raise BadArgument(f"cannot read {argument}: {error.strerror}") from None
    if len(content) > MAX_M3U_BYTES:
        raise BadArgument(
            f"{argument} is over {MAX_M3U_BYTES:,} bytes, too large to send; "
            "put it in MPD's playlist directory and give its name instead"
        )
    # A command must be UTF-8, unlike a file name.
    return bytes(path.resolve()).decode(errors="replace"), content
