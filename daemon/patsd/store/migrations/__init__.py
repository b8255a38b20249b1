"""Schema migrations. The first N scripts produce format N; the statements of a released script never change."""

import secrets
import sqlite3
from contextlib import suppress
from importlib.resources import files

import msgspec

from pats_protocol.errors import BadArgument
from patsd.engine import Limits
from patsd.store.change_capture import compute_checksum

MIGRATIONS = [files().joinpath(f"format_{version}.sql").read_text("utf-8") for version in (1, 2)]
FIRST_CHECKSUM_FORMAT = 2

_JSON_TYPES = {"names": list[str], "categories": dict[str, list[str]], "limits": Limits, "any": object}


def get_format_version(connection: sqlite3.Connection) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    return version


def apply_migrations(connection: sqlite3.Connection) -> None:
    """Upgrade to the latest format in one transaction."""
    if (version := get_format_version(connection)) == len(MIGRATIONS):
        return
    connection.create_function("decode_text", 1, lambda data: data and data.decode(errors="replace"))
    connection.create_function("is_valid_json", 2, _is_valid_json)
    with connection:
        connection.executescript(f"BEGIN; {''.join(MIGRATIONS[version:])} PRAGMA user_version={len(MIGRATIONS)}")
        # A migration is not in the redo log. With a random sequence number, no other store's records apply to it.
        connection.execute("UPDATE store_state SET sequence = ?", (secrets.randbits(60) if version else 0,))
        connection.execute("UPDATE store_state SET checksum = ?", (compute_checksum(connection),))
    if version:
        with suppress(sqlite3.OperationalError):  # it only reclaims space, and needs space to do so
            connection.execute("VACUUM")


def _is_valid_json(type_name: str, data: bytes | None) -> bool:
    try:
        msgspec.json.decode((data or b"").decode(), type=_JSON_TYPES[type_name])
    except ValueError, msgspec.DecodeError, BadArgument:
        return False
    return True
