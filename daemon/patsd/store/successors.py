"""Applies the data of a missing song to another file with the same audio, such as one that was moved and retagged.

No row changes its song id, so the link is reverted exactly when the missing file returns.
"""

import sqlite3
from collections import defaultdict
from typing import NamedTuple

from patsd.library.mpd_index import get_content_digest
from patsd.store.analysis_results import UNKNOWN_METADATA_DIGEST
from patsd.store.directory_moves import Move, follow_directory_moves


class _File(NamedTuple):
    id: int
    uri: str
    content_digest: int | None
    added_at: int
    missing_since: int
    metadata_digest: int
    fingerprint: str
    successor_id: int | None


_FILE_COLUMNS = "id, uri, content_digest, added_at, missing_since, metadata_digest, fingerprint, successor_id"


def link_successors(connection: sqlite3.Connection) -> set[str]:
    """Return the URIs that have gained or lost the data of a missing song."""
    missing_files = defaultdict(list)
    # A link to a duplicate that was already listed is provisional: the moved file may not have a fingerprint yet.
    query = f"""SELECT {_FILE_COLUMNS} FROM songs INDEXED BY missing_songs JOIN files USING (id)
        WHERE missing_since NOT NULL AND fingerprint NOT NULL
        AND ifnull((SELECT added_at FROM songs AS successor WHERE id = songs.successor_id), 0) < missing_since"""
    for file in map(_File._make, connection.execute(query)):
        missing_files[file.fingerprint].append(file)
    moves = []
    for fingerprint, files in missing_files.items():
        candidates = _find_candidates(connection, fingerprint)
        for file in sorted(files, reverse=True):
            if successor := _select_successor(connection, file, candidates):
                connection.execute("UPDATE songs SET successor_id = ? WHERE id = ?", (successor.id, file.id))
                if file.uri and successor.added_at > file.added_at:  # a removed duplicate is not a move
                    moves.append(Move(file.uri, successor.uri, successor.id, file.missing_since, successor.added_at))
    follow_directory_moves(connection, moves)
    return _resolve_chains(connection)


def _find_candidates(connection: sqlite3.Connection, fingerprint: str) -> list[_File]:
    """Return the listed files with `fingerprint`, oldest first. A modified file's fingerprint may be outdated."""
    query = f"""SELECT {_FILE_COLUMNS} FROM files CROSS JOIN songs USING (id)
        WHERE fingerprint = ? AND missing_since IS NULL ORDER BY id"""
    return [
        file
        for file in map(_File._make, connection.execute(query, (fingerprint,)))
        if file.metadata_digest == UNKNOWN_METADATA_DIGEST
        or get_content_digest(file.metadata_digest) == file.content_digest
    ]


def _select_successor(connection: sqlite3.Connection, file: _File, candidates: list[_File]) -> _File | None:
    """Prefer a file that appeared after `file` left. One that was listed with it must have no verdicts of its own."""
    if candidates and candidates[-1].added_at >= file.missing_since:
        has_several = len(candidates) > 1 and candidates[-2].added_at >= file.missing_since
        return candidates.pop() if has_several else candidates[-1]
    query = "SELECT 1 FROM signals INDEXED BY signals_by_song WHERE song_id = ? AND batch_id NOT NULL"
    for candidate in () if file.successor_id else reversed(candidates):
        if not connection.execute(query, (candidate.id,)).fetchall():
            return candidate
    return None


def _resolve_chains(connection: sqlite3.Connection) -> set[str]:
    """Update `resolved_id`. There are no cycles: a successor is listed when it is linked, and so has no successor."""
    rows = connection.execute(
        """SELECT id, successor_id, resolved_id FROM songs WHERE missing_since NOT NULL AND successor_id NOT NULL
        UNION SELECT id, successor_id, resolved_id FROM songs WHERE resolved_id NOT NULL"""
    ).fetchall()
    successor_ids = {song_id: successor_id for song_id, successor_id, _ in rows if successor_id}
    changed_ids = set()
    for song_id, resolved_id, previous_id in rows:
        while resolved_id in successor_ids:
            resolved_id = successor_ids[resolved_id]
        if resolved_id != previous_id:
            connection.execute("UPDATE songs SET resolved_id = ? WHERE id = ?", (resolved_id, song_id))
            changed_ids |= {resolved_id, previous_id}
    query = "SELECT uri FROM songs WHERE id = ? AND uri NOT NULL"
    return {uri for song_id in changed_ids for (uri,) in connection.execute(query, (song_id,))}
