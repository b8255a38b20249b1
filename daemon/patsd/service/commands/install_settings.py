"""For `script/install`: saves its options in the service's settings file, and detects an existing MPD.

Prints three lines: the music directory, the external broker's URL and the panel's local URL.
"""

import getpass
import os
import re
import shutil
import sys
from argparse import Namespace
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import tomlkit

from pats_protocol.broker import PASSWORD_VARIABLE, Broker
from pats_protocol.connection_config import write_private_file
from pats_protocol.errors import BadArgument, PatsError
from pats_protocol.service_record import build_panel_url
from pats_protocol.terminal import CommandParser
from patsd.player.address import MpdAddress
from patsd.player.connection import MpdClient
from patsd.service.endpoints import WILDCARD_ADDRESSES
from patsd.service.settings import Settings
from patsd.service.settings_loader import ENVIRONMENT_PREFIX, add_setting_flags, normalize_key, read_settings

CONFIG_HEADER = "# Any option of `patsd --help`, as name = value. After a change: sudo systemctl restart patsd\n"
MPD_CONFIG = Path("/etc/mpd.conf")


def save_options(config: Path, user_home: Path, argv: list[str]) -> Settings:
    """Merge `argv` into `config`, preserving its other lines. Nothing is written if any option is invalid."""
    parser = CommandParser(prog="script/install", allow_abbrev=False)
    add_setting_flags(parser)
    options = parser.parse_args(argv)
    names = [key.removeprefix("setting.") for key in vars(options)]
    if {"state", "config"} & set(names):
        raise BadArgument("the service's state directory and settings file cannot be moved")
    settings = _read_config(config if config.exists() else Path(os.devnull), options)
    changes = {name: getattr(settings, name) for name in names}
    if not (settings.mpd or config.exists()):
        changes |= _detect_music_source(settings.music, user_home)
    if settings.mpd:
        MpdAddress.parse(settings.mpd)

    # Copy these files, since the service user may lack permission to read the originals.
    files = {name: _read_file(path) for name, path in changes.items() if name.endswith("_file")}
    if "broker" in changes and Broker.from_url(changes["broker"]).user and "broker_password_file" not in files:
        files |= _ask_broker_password(changes["broker"], has_password=settings.broker_password_file is not None)
    for name, content in files.items():
        changes[name] = config.with_name(name.removesuffix("_file").replace("_", "-"))
        _write_file(changes[name], content, is_secret=name.endswith("password_file"))
    text = config.read_text("utf-8-sig") if config.exists() else CONFIG_HEADER
    _write_file(config, _apply_changes(text, changes).encode(), is_secret=False)
    return _read_config(config, Namespace())


def _read_config(config: Path, options: Namespace) -> Settings:
    return read_settings(Namespace(**vars(options), **{"setting.config": str(config)}))


def _detect_music_source(music: Path | None, user_home: Path) -> dict[str, Any]:
    """Persist a detected MPD's address: at boot, patsd may start first and would otherwise run a private MPD."""
    address = MpdAddress.find_default()
    if address and not (music and _has_no_songs(address)):
        print(f"patsd: using the MPD at {address}, and leaving its settings alone", file=sys.stderr)
        directory = music or _read_mpd_music_directory()
        return {"mpd": str(address)} | ({"music": directory} if directory else {})
    if music is None and not (user_home / "Music").is_dir():
        raise BadArgument("there is no MPD here and no ~/Music; name your music directory: script/install DIRECTORY")
    return {"music": music or user_home / "Music"}


def _has_no_songs(address: MpdAddress) -> bool:
    """True for an unconfigured MPD, such as the one that Debian's package starts."""
    with suppress(PatsError), closing(MpdClient(address)) as mpd:
        return not int(mpd.call("stats").get("songs", 0))
    return False


def _read_mpd_music_directory() -> Path | None:
    with suppress(OSError, UnicodeDecodeError):
        if match := re.search(r'^\s*music_directory\s+"(/[^"\\]*)"', MPD_CONFIG.read_text(), re.MULTILINE):
            return Path(match[1])
    return None


def _ask_broker_password(url: str, has_password: bool) -> dict[str, bytes]:
    password = os.environ.get(PASSWORD_VARIABLE)
    if password is None and sys.stdin.isatty():
        password = getpass.getpass(f"Password for {url}{' (Enter keeps the old one)' if has_password else ''}: ")
    if not (password or has_password):
        raise BadArgument(f"{url} needs a password; run this in a terminal, or give --broker-password-file")
    return {"broker_password_file": password.encode()} if password else {}


def _read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BadArgument(f"cannot read {path}: {error.strerror}") from None


def _apply_changes(text: str, changes: dict[str, Any]) -> str:
    document = tomlkit.parse(text)
    existing_keys = {normalize_key(key): key for key in document}
    for name, value in changes.items():
        document[existing_keys.get(name, name)] = str(value) if isinstance(value, Path) else value
    return document.as_string()


def _write_file(path: Path, content: bytes, is_secret: bool) -> None:
    """Only the directory's group can read a secret. Other files are public, since `pats` needs the CA file."""
    write_private_file(path, content)
    shutil.chown(path, group=path.parent.stat().st_gid)
    path.chmod(0o640 if is_secret else 0o644)


def main() -> None:
    config, user_home, *argv = sys.argv[1:]
    for variable in list(os.environ):  # not set in the service's environment
        if variable.startswith((ENVIRONMENT_PREFIX, "XDG_")) and variable != PASSWORD_VARIABLE:
            del os.environ[variable]
    try:
        settings = save_options(Path(config), Path(user_home), argv)
    except PatsError as error:
        sys.exit(f"patsd: {error}")
    host = "127.0.0.1" if settings.listen is None or settings.listen in WILDCARD_ADDRESSES else settings.listen
    print(settings.music or "", settings.broker or "", build_panel_url(host, settings.panel_port), sep="\n")


if __name__ == "__main__":
    main()
