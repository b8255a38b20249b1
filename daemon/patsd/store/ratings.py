"""The playlists that were rated in each context."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from pats_protocol.errors import BadArgument
from patsd.library.columns import normalize_value
from patsd.store.database import Database
from patsd.store.songs import ensure_song_id

MAX_RATED_PLAYLIST_COUNT = 1000
MAX_RATED_SONG_COUNT = 100_000


class RatedPlaylist(NamedTuple):
    name: str | None
    """The name of the stored playlist or M3U file, if any."""
    uris: list[str]
    good: bool


class RatingStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def load_ratings(self, context: str) -> dict[int, RatedPlaylist]:
        """Return the ratings by id, oldest first."""
        rows = self._database.fetch_rows(
            """SELECT ratings.id, ratings.name, is_good, uri FROM ratings JOIN contexts ON context_id = contexts.id
            CROSS JOIN rated_songs ON rating_id = ratings.id CROSS JOIN song_uris USING (song_id)
            WHERE key = ? AND uri NOT NULL ORDER BY ratings.id, rated_songs.id""",
            normalize_value(context),
        )
        return {
            rating_id: RatedPlaylist(name, [row[3] for row in songs], bool(good))
            for (rating_id, name, good), songs in groupby(rows, lambda row: row[:3])
        }

    def add_ratings(self, context: str, playlists: Sequence[RatedPlaylist]) -> None:
        """Store `playlists` atomically. Each replaces a previous rating with the same name or the same URIs."""
        names, songs = {new.name for new in playlists if new.name}, {tuple(new.uris) for new in playlists}
        previous = self.load_ratings(context)
        replaced = {rating_id for rating_id, old in previous.items() if old.name in names or tuple(old.uris) in songs}
        song_counts = [len(old.uris) for rating_id, old in previous.items() if rating_id not in replaced]
        song_counts += [len(new.uris) for new in playlists]
        if len(song_counts) > MAX_RATED_PLAYLIST_COUNT or sum(song_counts) > MAX_RATED_SONG_COUNT:
            raise BadArgument(
                f"a context learns from {MAX_RATED_PLAYLIST_COUNT:,} playlists and {MAX_RATED_SONG_COUNT:,} songs "
                f"in them at most, and this would make {len(song_counts):,} and {sum(song_counts):,}; "
                "`unrate` takes a rating back"
            )
        with self._database.begin_transaction() as connection:
            connection.executemany("DELETE FROM ratings WHERE id = ?", [(rating_id,) for rating_id in replaced])
            for name, uris, good in playlists:
                rating_id = connection.execute(
                    "INSERT INTO ratings (context_id, name, is_good) SELECT id, ?, ? FROM contexts WHERE key = ?",
                    (name, good, normalize_value(context)),
                ).lastrowid
                rows = [(rating_id, ensure_song_id(connection, uri)) for uri in uris]
                connection.executemany("INSERT INTO rated_songs (rating_id, song_id) VALUES (?, ?)", rows)

    def delete_rating(self, rating_id: int) -> None:
        with self._database.begin_transaction() as connection:
            connection.execute("DELETE FROM ratings WHERE id = ?", (rating_id,))
