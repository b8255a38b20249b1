"""Contexts, and the signals given in each: verdicts, skips and plays."""

import time
from collections.abc import Sequence

from pats_protocol.errors import BadArgument
from pats_protocol.verbs.explanation import Week
from patsd.engine import Signal
from patsd.library.columns import normalize_value
from patsd.store.database import Database
from patsd.store.songs import SONG_IDS_SQL, ensure_song_id

MAX_CONTEXT_COUNT = 500
MAX_IMPLICIT_SIGNAL_COUNT = 2000

_IN_CONTEXT_SQL = "context_id = (SELECT id FROM contexts WHERE key = ?1)"
_LAST_BATCH_SQL = f"""{_IN_CONTEXT_SQL} AND batch_id =
    (SELECT max(batch_id) FROM signals WHERE {_IN_CONTEXT_SQL} AND batch_id NOT NULL)"""
_OF_SONG_SQL = f"song_id IN {SONG_IDS_SQL} AND context_id = (SELECT id FROM contexts WHERE key = ?2)"


class HistoryStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def list_contexts(self) -> list[str]:
        return [name for (name,) in self._database.fetch_rows("SELECT name FROM contexts ORDER BY id")]

    def find_context(self, name: str) -> str | None:
        """Return the context's name as first spelled."""
        rows = self._database.fetch_rows("SELECT name FROM contexts WHERE key = ?", normalize_value(name))
        return rows[0][0] if rows else None

    def add_context(self, name: str) -> None:
        if len(self.list_contexts()) >= MAX_CONTEXT_COUNT:
            raise BadArgument(f"there are already {MAX_CONTEXT_COUNT} contexts, which is the limit; forget one first")
        with self._database.begin_transaction() as connection:
            connection.execute("INSERT INTO contexts (name, key) VALUES (?, ?)", (name, normalize_value(name)))

    def delete_context(self, context: str) -> None:
        with self._database.begin_transaction() as connection:
            connection.execute("DELETE FROM contexts WHERE key = ?", (normalize_value(context),))

    def rename_context(self, context: str, name: str) -> None:
        """No other context may have `name`."""
        with self._database.begin_transaction() as connection:
            parameters = name, normalize_value(name), normalize_value(context)
            connection.execute("UPDATE contexts SET name = ?, key = ? WHERE key = ?", parameters)

    def merge_context(self, source: str, target: str) -> None:
        """Move the signals and ratings of `source` to another existing context, and delete `source` and its limits."""
        keys = normalize_value(source), normalize_value(target)
        with self._database.begin_transaction() as connection:
            for table in ("signals", "ratings"):
                target_id = "(SELECT id FROM contexts WHERE key = ?2)"
                connection.execute(f"UPDATE {table} SET context_id = {target_id} WHERE {_IN_CONTEXT_SQL}", keys)
            connection.execute("DELETE FROM contexts WHERE key = ?1 AND key != ?2", keys)

    def add_feedback_batch(self, context: str, signals: Sequence[Signal], is_picked: bool) -> None:
        """Store the explicit feedback of one command, which one `undo` reverts."""
        ((batch_id,),) = self._database.fetch_rows("SELECT coalesce(max(id), 0) + 1 FROM signals")
        self._insert_signals(context, signals, batch_id, is_picked)

    def add_implicit_feedback(self, context: str, signal: Signal, is_picked: bool) -> None:
        self._insert_signals(context, [signal], None, is_picked)

    def _insert_signals(self, context: str, signals: Sequence[Signal], batch_id: int | None, is_picked: bool) -> None:
        statement = """INSERT INTO signals (context_id, song_id, seed_id, kind, created_at, batch_id, is_picked)
            VALUES ((SELECT id FROM contexts WHERE key = ?), ?, ?, ?, ?, ?, ?)"""
        with self._database.begin_transaction() as connection:
            for uri, kind, seed_uri in signals:
                song_ids = ensure_song_id(connection, uri), ensure_song_id(connection, seed_uri) if seed_uri else None
                row = normalize_value(context), *song_ids, kind, int(time.time()), batch_id, is_picked
                connection.execute(statement, row)

    def get_last_feedback_batch(self, context: str) -> list[Signal]:
        return self._fetch_signals(
            f"SELECT * FROM signals INDEXED BY signals_by_batch WHERE {_LAST_BATCH_SQL} AND batch_id NOT NULL", context
        )

    def pop_last_feedback_batch(self, context: str) -> list[Signal]:
        """Delete the last feedback batch and return it."""
        with self._database.begin_transaction() as connection:
            signals = self.get_last_feedback_batch(context)
            connection.execute(f"DELETE FROM signals WHERE {_LAST_BATCH_SQL}", (normalize_value(context),))
        return signals

    def delete_song_signals(self, context: str, uri: str) -> None:
        """Delete the song's explicit and implicit feedback in `context`."""
        with self._database.begin_transaction() as connection:
            statement = f"DELETE FROM signals INDEXED BY signals_by_song WHERE {_OF_SONG_SQL}"
            connection.execute(statement, (uri, normalize_value(context)))

    def load_signals(self, context: str) -> list[Signal]:
        """Return all explicit feedback and the latest implicit feedback, oldest first."""
        query = f"""SELECT * FROM signals WHERE {_IN_CONTEXT_SQL} AND batch_id NOT NULL UNION ALL SELECT * FROM
            (SELECT * FROM signals WHERE {_IN_CONTEXT_SQL} AND batch_id IS NULL
            ORDER BY id DESC LIMIT {MAX_IMPLICIT_SIGNAL_COUNT})"""
        return self._fetch_signals(query, context)

    def _fetch_signals(self, subquery: str, context: str) -> list[Signal]:
        query = f"""SELECT uri, kind, (SELECT uri FROM song_uris WHERE song_id = seed_id)
            FROM ({subquery}) CROSS JOIN song_uris USING (song_id) WHERE uri NOT NULL ORDER BY id"""
        return [*map(Signal._make, self._database.fetch_rows(query, normalize_value(context)))]

    def get_verdicts(self, context: str) -> dict[str, str]:
        """Return each song's last verdict, `liked` or `rejected`, by URI, oldest first."""
        rows = self._database.fetch_rows(
            f"""SELECT uri, kind, max(id) AS last_id FROM signals CROSS JOIN song_uris USING (song_id)
            WHERE {_IN_CONTEXT_SQL} AND batch_id NOT NULL AND kind IN ('liked', 'rejected') AND uri NOT NULL
            GROUP BY uri ORDER BY last_id""",
            normalize_value(context),
        )
        return {uri: kind for uri, kind, _ in rows}

    def get_verdict(self, context: str, uri: str) -> str | None:
        query = f"""SELECT kind FROM signals INDEXED BY signals_by_song
            WHERE {_OF_SONG_SQL} AND kind IN ('liked', 'rejected') ORDER BY id DESC LIMIT 1"""
        rows = self._database.fetch_rows(query, uri, normalize_value(context))
        return rows[0][0] if rows else None

    def get_weekly_statistics(self, context: str, limit: int) -> list[Week]:
        """Return the counts of picked, rejected and skipped songs for the last `limit` weeks with picks."""
        rows = self._database.fetch_rows(
            f"""SELECT week, count(*), sum(rejected), sum(skipped AND NOT rejected) FROM (
                SELECT date(created_at, 'unixepoch', 'localtime', '-6 days', 'weekday 1') AS week,
                       max(kind = 'rejected') AS rejected, max(kind = 'skipped') AS skipped
                FROM signals WHERE {_IN_CONTEXT_SQL} AND is_picked GROUP BY week, song_id
            ) GROUP BY week ORDER BY week DESC LIMIT ?2""",
            normalize_value(context),
            limit,
        )
        return [Week(*row) for row in reversed(rows)]
