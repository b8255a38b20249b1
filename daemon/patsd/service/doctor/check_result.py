"""The input and output types of a check."""

import os
import pwd
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from platformdirs import user_music_path

from pats_protocol.broker import read_password
from patsd.player.address import MpdAddress
from patsd.player.connection import MpdUnavailableError
from patsd.player.queries import get_music_directory
from patsd.service.settings import Settings
from patsd.service.state_directory import is_state_directory_locked


class CheckResult(NamedTuple):
    level: Literal["ok", "note", "FAULT"]
    text: str
    remedy: str = ""


def make_ok(text: str) -> CheckResult:
    return CheckResult("ok", text)


def make_note(text: str, remedy: str = "") -> CheckResult:
    return CheckResult("note", text, remedy)


def make_fault(text: str, remedy: str) -> CheckResult:
    return CheckResult("FAULT", text, remedy)


class CheckContext:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.is_daemon_running = is_state_directory_locked(settings.state)

    @cached_property
    def external_mpd(self) -> MpdAddress | None:
        """None if patsd runs a private MPD."""
        settings = self.settings
        password = read_password(settings.mpd_password_file, "PATSD_MPD_PASSWORD")
        if settings.mpd:
            return MpdAddress.parse(settings.mpd, password)
        return MpdAddress.find_default(password) if settings.music is None else None

    @property
    def mpd_address(self) -> MpdAddress:
        return self.external_mpd or MpdAddress(str(self.settings.state / "mpd" / "socket"))

    @cached_property
    def music_directory(self) -> Path | None:
        if self.settings.music or not self.external_mpd:
            return self.settings.music or user_music_path()
        with suppress(MpdUnavailableError):
            return get_music_directory(self.external_mpd)
        return None


def get_user_name() -> str:
    with suppress(KeyError):
        return pwd.getpwuid(os.geteuid()).pw_name
    return str(os.geteuid())
