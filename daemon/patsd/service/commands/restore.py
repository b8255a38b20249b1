"""`patsd restore`: replaces the store with a backup."""

from contextlib import closing
from pathlib import Path

from pats_protocol.errors import PatsError
from pats_protocol.terminal import CommandParser
from patsd.service.installation import find_settings, switch_to_state_owner
from patsd.service.settings_loader import add_setting_flags
from patsd.service.state_directory import StateDirectoryLockedError, lock_state_directory
from patsd.store.database import DATABASE_FILE_NAME, Database
from patsd.store.history import HistoryStore
from patsd.store.recovery import restore_backup


def main(argv: list[str]) -> None:
    parser = CommandParser(prog="patsd restore", description="Restore a backup. The previous store is archived.")
    parser.add_argument("file", metavar="FILE", type=Path, help="from `patsd backup`, or an automatic backup")
    add_setting_flags(parser)
    options = parser.parse_args(argv)
    state = find_settings(options).state
    try:
        with options.file.open("rb") as backup:
            switch_to_state_owner(state)
            with lock_state_directory(state):
                archive = restore_backup(backup, state)
                print(f"Restored {options.file} into {state} ({_summarize_store(state)})")
                if archive:
                    print(f"What was there before is in {archive}")
    except StateDirectoryLockedError as error:
        raise PatsError(f"{error}; stop it first (sudo systemctl stop patsd)") from None
    except OSError as error:
        raise PatsError(f"cannot restore {options.file}: {error.strerror}") from None


def _summarize_store(state: Path) -> str:
    with closing(Database(state / DATABASE_FILE_NAME, snapshot=True)) as database:
        history = HistoryStore(database)
        counts = [len(history.get_verdicts(context)) for context in history.list_contexts()]
    return f"contexts: {len(counts):,}, verdicts: {sum(counts):,}"
