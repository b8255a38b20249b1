"""Selects the instance that a subcommand works on: the user's, or the system service from `script/install`."""

import os
import pwd
from argparse import Namespace
from pathlib import Path

from msgspec.structs import replace

from pats_protocol.connection_config import SYSTEM_STATE_DIRECTORY, get_default_state_directory
from pats_protocol.errors import PatsError
from patsd.service.settings import Settings
from patsd.service.settings_loader import read_settings

SYSTEM_CONFIG = Path("/etc/patsd/patsd.toml")
SYSTEM_CACHE_HOME = "/var/cache/patsd"  # as in patsd.service


def find_settings(options: Namespace) -> Settings:
    """Return the system service's settings, unless the user has configured or run a separate instance."""
    settings = read_settings(options)
    is_configured = settings.config or settings.state != get_default_state_directory()
    if is_configured or (settings.state / "lock").exists() or not SYSTEM_STATE_DIRECTORY.is_dir():
        return settings
    if not os.access(SYSTEM_STATE_DIRECTORY, os.R_OK):
        raise PatsError(f"the installed patsd keeps its state in {SYSTEM_STATE_DIRECTORY}; run this with sudo")
    os.environ["XDG_CACHE_HOME"] = SYSTEM_CACHE_HOME
    config = {"setting.config": str(SYSTEM_CONFIG)} if SYSTEM_CONFIG.exists() else {}
    return replace(read_settings(Namespace(**vars(options), **config)), state=SYSTEM_STATE_DIRECTORY)


def switch_to_state_owner(state: Path) -> None:
    """Permanently drop root to the owner of `state`, so that permissions and new files match the daemon's."""
    if os.geteuid() == 0 and state.exists() and (owner := state.stat()).st_uid != 0:
        names = [user.pw_name for user in pwd.getpwall() if user.pw_uid == owner.st_uid]
        os.setgroups(os.getgrouplist(names[0], owner.st_gid) if names else [])
        os.setgid(owner.st_gid)
        os.setuid(owner.st_uid)
