"""Argument parsing and output sanitizing for the `pats` and `patsd` command lines."""

import re
from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from typing import Any, NoReturn

from pats_protocol.fields import Field

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_PASSWORD = re.compile(r"(?<=password[= ])[^\s']+|(?<![^\s=])(?!'?--[\w-]+=)\S+(?=@)")
"""The value of an unknown option such as `--mpd-password`, or the part of an argument before its last `@`."""


class CommandParser(ArgumentParser):
    """Reports a usage error in one line, without any password in the arguments that it quotes."""

    def error(self, message: str) -> NoReturn:
        message = _PASSWORD.sub("***", message)
        self.exit(2, f"{self.prog}: {message} (see `{self.prog} --help`)\n")


def add_flag(parser: ArgumentParser, field: Field, dest: str, hidden: bool = False) -> None:
    """Add the flag for `field`. If it is omitted, `dest` is not set, so that the field's default applies."""
    options: dict[str, Any] = {"dest": dest, "default": SUPPRESS, "help": SUPPRESS if hidden else format_help(field)}
    if field.kind is bool:
        options["action"] = BooleanOptionalAction
    elif field.choices:
        options["choices"] = field.choices
    else:
        options["metavar"] = field.name.rpartition("_")[2].upper()
        if field.kind in (list, dict):
            options |= {"nargs": "+", "action": "extend"}
    parser.add_argument(field.flag, **options)


def format_help(field: Field) -> str:
    default = f" (default: {field.default})" if field.default and field.kind is not list else ""
    return (field.description + default).replace("%", "%%")


def sanitize_text(value: object) -> str:
    """Replace control characters with spaces, so that a tag cannot inject terminal escape sequences."""
    return _CONTROL_CHARACTER.sub(" ", str(value))
