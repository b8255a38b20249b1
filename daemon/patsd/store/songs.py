"""Converts between URIs and the song ids by which the store is keyed."""

import sqlite3

SONG_IDS_SQL = """(SELECT id FROM songs WHERE uri = ?1 AND resolved_id IS NULL UNION ALL
    SELECT id FROM songs WHERE resolved_id = (SELECT id FROM songs WHERE uri = ?1))"""
"""The songs whose data applies to the URI in parameter 1: its own song, and missing songs that this one succeeds."""


def ensure_song_id(connection: sqlite3.Connection, uri: str) -> int:
    """A song that has just moved is also found by its previous URI, which the library snapshot may still have."""
    query = "SELECT id FROM songs WHERE uri = ?1 UNION ALL SELECT id FROM songs WHERE previous_uri = ?1"
    rows = connection.execute(query, (uri,)).fetchall()
    song_id: int = (rows or connection.execute("INSERT INTO songs (uri) VALUES (?) RETURNING id", (uri,)).fetchall())[
        0
    ][0]
    return song_id


def copy_user_data(connection: sqlite3.Connection, source_uri: str, target_id: int) -> None:
    """Give a new song the verdicts, ban and stored attributes that apply to `source_uri`."""
    for statement in (
        f"""INSERT INTO signals (context_id, song_id, kind, created_at, batch_id, seed_id)
        SELECT context_id, ?2, kind, created_at, batch_id, seed_id FROM signals INDEXED BY signals_by_song
        WHERE song_id IN {SONG_IDS_SQL} AND batch_id NOT NULL GROUP BY context_id, batch_id, kind ORDER BY batch_id""",
        f"INSERT INTO bans (song_id) SELECT ?2 FROM bans WHERE song_id IN {SONG_IDS_SQL} LIMIT 1",
        f"""INSERT OR IGNORE INTO attributes (song_id, source, layout_id, numbers, categories)
        SELECT ?2, source, layout_id, numbers, categories FROM attributes
        WHERE song_id IN {SONG_IDS_SQL} AND source NOT IN ('analysis', 'file') ORDER BY id DESC""",
    ):
        connection.execute(statement, (source_uri, target_id))
