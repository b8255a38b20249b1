"""Makes bans and limits on a directory follow its songs when all of them move."""

import sqlite3
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from patsd.store.change_capture import get_sequence

_BELOW_DIRECTORY_SQL = "uri > ?1 || '/' AND uri < ?1 || '0' AND missing_since IS NULL"  # '0' follows '/' in ASCII


class Move(NamedTuple):
    old_uri: str
    new_uri: str
    song_id: int
    """Of the song at `new_uri`."""
    left_at: int
    """The sequence number at which `old_uri` left the listing."""
    arrived_at: int


def follow_directory_moves(connection: sqlite3.Connection, moves: Sequence[Move]) -> None:
    """Call after `songs` is updated. A song that moves into a directory with other songs is banned individually."""
    if not moves:
        return
    sequence, new_uris = get_sequence(connection) + 1, {move.new_uri for move in moves}
    new_restrictions = []
    for row_id, context_id, path, moved_at in connection.execute("SELECT * FROM directory_restrictions").fetchall():
        # An inactive row still follows songs that had left already, since a scan or an analysis finds them gradually.
        own_moves = [
            move for move in moves if move.old_uri.startswith(f"{path}/") and move.left_at <= (moved_at or sequence)
        ]
        if not own_moves or _has_remaining_songs(connection, path, own_moves, new_uris):
            continue
        targets = _find_target_directories(connection, path, own_moves)
        new_restrictions += [(context_id, target) for target in dict.fromkeys(targets) if target]
        if context_id is None:
            song_ids = [(move.song_id,) for move, target in zip(own_moves, targets, strict=True) if not target]
            connection.executemany("INSERT OR IGNORE INTO bans (song_id) VALUES (?)", song_ids)
        if moved_at is None and (context_id is None or any(targets)):
            connection.execute("UPDATE directory_restrictions SET moved_at = ? WHERE id = ?", (sequence, row_id))
    for context_id, target in new_restrictions:
        add_directory_restriction(connection, context_id, target)


def reactivate_directories(connection: sqlite3.Connection, returned_uris: Sequence[str]) -> None:
    """A directory whose songs return was copied, not moved, so its restrictions apply to both copies."""
    query = "SELECT context_id, path FROM directory_restrictions WHERE moved_at NOT NULL"
    for context_id, path in connection.execute(query).fetchall():
        if any(uri.startswith(f"{path}/") for uri in returned_uris):
            add_directory_restriction(connection, context_id, path)


def add_directory_restriction(connection: sqlite3.Connection, context_id: int | None, path: str) -> None:
    """Add a ban if `context_id` is None, and otherwise a limit."""
    connection.execute("DELETE FROM directory_restrictions WHERE context_id IS ? AND path = ?", (context_id, path))
    connection.execute("INSERT INTO directory_restrictions (context_id, path) VALUES (?, ?)", (context_id, path))


def _has_remaining_songs(connection: sqlite3.Connection, path: str, moves: list[Move], new_uris: set[str]) -> bool:
    """Return whether a song that was in `path` before `moves` is still there."""
    query = f"SELECT uri FROM songs WHERE {_BELOW_DIRECTORY_SQL} AND added_at < ?2"
    rows = connection.execute(query, (path, max(move.left_at for move in moves))).fetchall()
    return any(move.new_uri.startswith(f"{path}/") for move in moves) or any(uri not in new_uris for (uri,) in rows)


def _find_target_directories(connection: sqlite3.Connection, path: str, moves: list[Move]) -> list[str | None]:
    """Return for each move the directory that corresponds to `path` and has no songs from elsewhere, if any."""
    song_ids, arrived_at = {move.song_id for move in moves}, min(move.arrived_at for move in moves)

    @cache
    def has_other_songs(directory: str) -> bool:
        query = f"SELECT id, ifnull(previous_uri, '') FROM songs WHERE {_BELOW_DIRECTORY_SQL} AND added_at < ?2"
        rows = connection.execute(query, (directory, arrived_at)).fetchall()
        return any(
            song_id not in song_ids and not previous_uri.startswith(f"{path}/") for song_id, previous_uri in rows
        )

    def find_target(move: Move) -> str | None:
        names = move.new_uri.split("/")[:-1]
        min_length = max(1, len(names) - move.old_uri.removeprefix(f"{path}/").count("/"))
        directories = ("/".join(names[:length]) for length in range(min_length, len(names) + 1))
        return next((directory for directory in directories if not has_other_songs(directory)), None)

    return [find_target(move) for move in moves]
