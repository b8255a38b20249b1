"""Global bans and per-context limits."""

from copy import replace
from typing import Literal

import msgspec

from patsd.engine import Limits
from patsd.library.columns import normalize_value
from patsd.store.database import Database
from patsd.store.directory_moves import add_directory_restriction
from patsd.store.songs import SONG_IDS_SQL, ensure_song_id

BanKind = Literal["song", "artist", "folder"]

_DIRECTORIES_SQL = "SELECT path FROM directory_restrictions WHERE context_id IS ? AND moved_at IS NULL ORDER BY id"
_LIFT_STATEMENTS: dict[BanKind, str] = {
    "song": f"DELETE FROM bans WHERE song_id IN {SONG_IDS_SQL}",
    "artist": "DELETE FROM bans WHERE artist = ?",
    "folder": "DELETE FROM directory_restrictions WHERE context_id IS NULL AND path = ?",
}


class RestrictionStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def load_bans(self) -> dict[str, list[str]]:
        """Return the banned values under the keys `songs`, `artists` and `folders`."""
        songs_query = (
            "SELECT uri FROM bans JOIN song_uris USING (song_id) WHERE uri NOT NULL GROUP BY uri ORDER BY max(id)"
        )
        return {
            "songs": self._fetch_column(songs_query),
            "artists": self._fetch_column("SELECT artist FROM bans WHERE artist NOT NULL ORDER BY id"),
            "folders": self._fetch_column(_DIRECTORIES_SQL, None),
        }

    def set_ban(self, kind: BanKind, value: str, lift: bool) -> None:
        with self._database.begin_transaction() as connection:
            if lift:
                connection.execute(_LIFT_STATEMENTS[kind], (value,))
            elif kind == "song":
                connection.execute("REPLACE INTO bans (song_id) VALUES (?)", (ensure_song_id(connection, value),))
            elif kind == "artist":
                connection.execute("REPLACE INTO bans (artist) VALUES (?)", (value,))
            else:
                add_directory_restriction(connection, None, value)

    def load_limits(self, context: str) -> Limits:
        query = "SELECT id, limits FROM contexts WHERE key = ? AND limits NOT NULL"
        for context_id, limits_json in self._database.fetch_rows(query, normalize_value(context)):
            directories = tuple(self._fetch_column(_DIRECTORIES_SQL, context_id))
            return replace(msgspec.json.decode(limits_json, type=Limits), folders=directories)
        return Limits()

    def save_limits(self, context: str, limits: Limits) -> None:
        limits_json = msgspec.json.encode(replace(limits, folders=())).decode()
        with self._database.begin_transaction() as connection:
            statement = "UPDATE contexts SET limits = ? WHERE key = ? RETURNING id"
            for (context_id,) in connection.execute(statement, (limits_json, normalize_value(context))).fetchall():
                if tuple(self._fetch_column(_DIRECTORIES_SQL, context_id)) != limits.folders:
                    connection.execute("DELETE FROM directory_restrictions WHERE context_id = ?", (context_id,))
                    for path in limits.folders:
                        add_directory_restriction(connection, context_id, path)

    def _fetch_column(self, query: str, *parameters: object) -> list[str]:
        return [value for (value,) in self._database.fetch_rows(query, *parameters)]
