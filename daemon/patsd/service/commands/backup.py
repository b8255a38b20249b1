"""`patsd backup`: writes the store to one file."""

import os
import time
from contextlib import suppress
from pathlib import Path
from zipfile import is_zipfile

from pats_protocol.errors import BadArgument, PatsError
from pats_protocol.terminal import CommandParser
from patsd.service.installation import find_settings
from patsd.service.settings_loader import add_setting_flags
from patsd.store.backup_file import write_backup
from patsd.store.database import DATABASE_FILE_NAME


def main(argv: list[str]) -> None:
    parser = CommandParser(prog="patsd backup", description="Write verdicts, contexts, edits and features to one file.")
    parser.add_argument("file", metavar="FILE", type=Path, nargs="?", default=".", help="or a directory (default: .)")
    add_setting_flags(parser)
    options = parser.parse_args(argv)
    state = find_settings(options).state
    target: Path = options.file
    try:
        if not (state / DATABASE_FILE_NAME).exists():
            raise BadArgument(f"there is no store in {state}; name the state directory with --state")
        if target.is_dir():
            target /= time.strftime("patsd-%Y-%m-%d-%H%M%S.zip")
        if target.exists() and not (target.is_file() and (is_zipfile(target) or not target.stat().st_size)):
            raise BadArgument(f"{target} exists and is not a backup; choose another name")
        write_backup(state, target)
        _chown_to_sudo_user(target)
    except OSError as error:
        raise PatsError(f"cannot back {state} up to {target}: {error.strerror}") from None
    print(f"Wrote {target} ({target.stat().st_size / 1e6:.1f} MB)")


def _chown_to_sudo_user(target: Path) -> None:
    """Let the user who ran sudo read the backup."""
    if os.geteuid() == 0 and "SUDO_UID" in os.environ:
        with suppress(PermissionError):  # FAT file systems have no owners
            os.chown(target, int(os.environ["SUDO_UID"]), -1, follow_symlinks=False)
