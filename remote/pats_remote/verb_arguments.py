"""Conversion between a verb's fields and command-line arguments."""

from argparse import ArgumentParser, Namespace
from typing import Any

from pats_protocol.errors import BadArgument
from pats_protocol.fields import get_fields
from pats_protocol.terminal import add_flag, format_help
from pats_protocol.verbs import Verb


def add_verb_arguments(parser: ArgumentParser, verb_type: type[Verb]) -> None:
    """Add a flag for each field, and positional arguments for the leading ones. A sole positional needs no quoting."""
    for index, field in enumerate(get_fields(verb_type)):
        is_positional = index < verb_type.positional
        if is_positional:
            nargs = "*" if verb_type.positional == 1 or field.kind in (list, dict) else "?"
            dest = f"positional.{field.name}"
            parser.add_argument(dest, nargs=nargs, metavar=field.name.upper(), help=format_help(field))
        add_flag(parser, field, f"flag.{field.name}", hidden=is_positional)


def extract_verb_arguments(options: Namespace, verb_type: type[Verb]) -> dict[str, Any]:
    arguments = {}
    for field in get_fields(verb_type):
        value = getattr(options, f"flag.{field.name}", getattr(options, f"positional.{field.name}", None))
        if value is None or value == []:
            continue
        if field.kind is dict:
            value = dict(map(_parse_assignment, value))
        elif isinstance(value, list) and field.kind is not list:
            value = " ".join(value)
        arguments[field.name] = value
    return arguments


def _parse_assignment(argument: str) -> tuple[str, str]:
    name, separator, value = argument.partition("=")
    if not separator:
        raise BadArgument(f"expected NAME=VALUE, not {argument!r}")
    return name, value
