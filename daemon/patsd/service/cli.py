"""`patsd`: the entry point of the daemon and its subcommands."""

import logging
import os
import sys
from importlib import import_module

from pats_protocol import __version__
from pats_protocol.errors import PatsError
from pats_protocol.fields import format_suggestion
from pats_protocol.terminal import CommandParser
from patsd.service.settings_loader import FIELDS, add_setting_flags, read_settings

SUBCOMMANDS = {
    "analyse": ("patsd.service.commands.analyse", "write a directory's tags and audio features to a song table"),
    "evaluate": ("patsd.service.commands.evaluate", "measure how well it learns, on a song table or your own history"),
    "doctor": ("patsd.service.doctor.command", "check MPD, the broker, music, sound, speech and the store"),
    "models": ("patsd.service.commands.models", "download the music model and the natural voice"),
    "backup": ("patsd.service.commands.backup", "write all that was learned to one file"),
    "restore": ("patsd.service.commands.restore", "restore a backup"),
}
"""By name: the module that has `main(argv)`, and the help text."""


class _DuplicateWarningFilter(logging.Filter):
    """Drops a warning equal to the previous message. On a full disk, every write would otherwise log one."""

    _previous_message = ""

    def filter(self, record: logging.LogRecord) -> bool:
        previous_message, self._previous_message = self._previous_message, record.getMessage()
        return record.levelno != logging.WARNING or self._previous_message != previous_message


def main() -> None:
    argv = sys.argv[1:]
    try:
        if argv and argv[0] in SUBCOMMANDS:
            import_module(SUBCOMMANDS[argv[0]][0]).main(argv[1:])
        else:
            _run_daemon(argv)
    except PatsError as error:
        sys.exit("\n".join(f"patsd: {line}" for line in str(error).splitlines()))
    except KeyboardInterrupt:
        sys.exit(130)


def _run_daemon(argv: list[str]) -> None:
    epilog = " ".join(f"`patsd {name}`: {summary}." for name, (_, summary) in SUBCOMMANDS.items())
    parser = CommandParser(prog="patsd", description="A jukebox that learns.", epilog=epilog, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"patsd {__version__}")
    add_setting_flags(parser)
    options, unknown = parser.parse_known_args(argv)
    if unknown:
        known = [*SUBCOMMANDS, *(field.flag for field in FIELDS.values())]
        parser.error(f"there is no option or program {unknown[0]!r}{format_suggestion(unknown[0], known)}")
    settings = read_settings(options)
    handler = logging.StreamHandler()
    handler.addFilter(_DuplicateWarningFilter())
    logging.basicConfig(format="%(message)s", level=logging.WARNING, handlers=[handler])
    logging.getLogger("patsd").setLevel(logging.DEBUG if settings.verbose else logging.INFO)
    # The engine's matrices are small, so extra BLAS threads would only busy-wait and compete with MPD for CPU.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from patsd.service.daemon import run_daemon  # numpy and numba load slowly, and `--help` needs neither

    run_daemon(settings)
