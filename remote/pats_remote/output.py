"""Terminal output of result structs. It is derived from their fields, so a new verb needs no code here."""

import time
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import UNSET, Struct

from pats_protocol.messages import Song
from pats_protocol.terminal import sanitize_text
from pats_protocol.verbs.verb import TextResult

_SONG_COLUMNS = ("title", "artist", "album", "year", "duration")


def print_result(result: Struct, options: Namespace) -> None:
    if options.json:
        print(msgspec.json.encode(result).decode())
    else:
        print_text(result)


def print_text(result: Struct) -> None:
    """Print `result.text`, or else the scalar fields, followed by each non-empty list as a table or as lines."""
    fields = _get_set_fields(result)
    lists = {name: value for name, value in fields.items() if isinstance(value, list)}
    if isinstance(result, TextResult):
        print("\n".join(map(sanitize_text, result.text.split("\n"))))
    else:
        for name, value in fields.items():
            if name not in lists:
                print(f"{name}: {_format_value(name, value)}")
        if lists and not any(lists.values()):
            print(f"{', '.join(lists)}: none")
    for name, items in lists.items():
        if items and len(lists) > 1:
            print(f"{name}:")
        if items and isinstance(items[0], Struct):
            _print_table(items)
        else:
            for item in items:
                print(f"  {sanitize_text(item)}")


def _get_set_fields(struct: Struct) -> dict[str, Any]:
    return {name: value for name, value in msgspec.structs.asdict(struct).items() if value is not UNSET}


def _print_table(rows: Sequence[Struct]) -> None:
    # Deferred: importing rich would double the run time of commands that print no table.
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    names = list(_get_set_fields(rows[0]))
    if isinstance(rows[0], Song):  # a subclass's fields, such as a queue entry's `id`, come first
        names = [*(name for name in names if name not in Song.__struct_fields__), *_SONG_COLUMNS]
    columns = [name for name in names if any(getattr(row, name) not in (None, "") for row in rows)]
    table = Table(*columns, box=None, pad_edge=False, header_style="dim")
    for row in rows:
        table.add_row(*(Text(_format_value(name, getattr(row, name))) for name in columns))
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # one line for each row, for grep
    console.print(table)


def _format_value(name: str, value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int() | float() if name == "duration":
            return f"{round(value) // 60}:{round(value) % 60:02}"
        case int() | float() if name == "at":
            return time.strftime("%Y-%m-%d %H:%M", time.localtime(value))
        case float() if value.is_integer():
            return str(int(value))
        case list() | tuple():
            return "; ".join(_format_value(name, item) for item in value)
    return sanitize_text(value)
