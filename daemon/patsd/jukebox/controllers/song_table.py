"""Export and import of the song table. It travels in chunks, so no command names a file on the server."""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import starmap
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO

from pats_protocol.errors import BadArgument, PatsError
from pats_protocol.verbs import library as verbs
from patsd.jukebox.analysis_scheduler import AnalysisScheduler
from patsd.jukebox.csv_import import ImportResult, import_table
from patsd.jukebox.library_manager import LibraryManager
from patsd.jukebox.song_resolver import SongResolver
from patsd.jukebox.tasks import run_in_thread
from patsd.library import Library
from patsd.library.formats.csv_reader import iter_table_columns
from patsd.library.formats.csv_writer import iter_csv_chunks
from patsd.store.database import Database

MAX_CELLS = 20_000_000
MAX_IN_MEMORY_BYTES = 4 << 20
MAX_TRANSFERS = 2
TRANSFER_TIMEOUT_S = 120.0


class PendingTransfers[T]:
    """Each chunk gets a single-use ticket, so that a repeated or skipped chunk is detected."""

    def __init__(self) -> None:
        self._transfers: dict[str, T] = {}

    def issue_ticket(self, transfer: T) -> str:
        if len(self._transfers) >= MAX_TRANSFERS:
            del self._transfers[next(iter(self._transfers))]
        self._transfers[ticket := secrets.token_hex(8)] = transfer
        asyncio.get_running_loop().call_later(TRANSFER_TIMEOUT_S, self._transfers.pop, ticket, None)
        return ticket

    def redeem_ticket(self, ticket: str) -> T:
        if ticket not in self._transfers:
            raise BadArgument("that transfer has ended, or took too long; start it again")
        return self._transfers.pop(ticket)


class SongTableController:
    def __init__(
        self, database: Database, library_manager: LibraryManager, resolver: SongResolver, analysis: AnalysisScheduler
    ) -> None:
        self._database, self._library_manager = database, library_manager
        self._resolver, self._analysis = resolver, analysis
        self._exports: PendingTransfers[Iterator[str]] = PendingTransfers()
        self._imports: PendingTransfers[IO[bytes]] = PendingTransfers()
        self._import_lock = asyncio.Lock()

    async def export_chunk(self, ticket: str | None) -> tuple[str, str | None]:
        """Return the next chunk, and the ticket for the one after it unless it is the last."""
        if ticket:
            pieces = self._exports.redeem_ticket(ticket)
        else:
            pieces = iter_csv_chunks((await self._resolver.wait_for_library()).library)
        chunk, is_last = await run_in_thread(lambda: _read_chunk(pieces))
        return chunk, None if is_last else self._exports.issue_ticket(pieces)

    async def import_chunk(self, command: verbs.Import) -> ImportResult | str:
        """Return the ticket for the next chunk, or after the last chunk the result."""
        ticket = command.ticket
        upload = self._imports.redeem_ticket(ticket) if ticket else SpooledTemporaryFile(MAX_IN_MEMORY_BYTES)  # noqa: SIM115
        with _translate_disk_errors():
            await run_in_thread(lambda: upload.write(command.csv.encode() + command.data))
        if upload.tell() > verbs.MAX_TABLE_BYTES:
            raise BadArgument(verbs.TABLE_TOO_LARGE)
        if command.more:
            return self._imports.issue_ticket(upload)
        await self._resolver.wait_for_library()
        if self._import_lock.locked():
            raise PatsError("another table is being imported", "busy")
        async with self._import_lock:
            with _translate_disk_errors():
                result = await run_in_thread(lambda: self._import_upload(upload, command))
            await self._library_manager.rebuild_snapshot()
            self._analysis.restart_pass()  # reads from the snapshot which songs have an embedding
        return result

    def _import_upload(self, upload: IO[bytes], command: verbs.Import) -> ImportResult:
        snapshot = self._library_manager.snapshot
        library = snapshot.library

        def intern_uri(uri: str) -> str:
            return library.uris[library.index[uri]] if uri in library else uri

        columns = iter_table_columns(upload, "utf-8" if command.csv else command.encoding, MAX_CELLS, intern_uri)
        parts = starmap(Library.from_columns, columns)
        return import_table(self._database, parts, library, snapshot.mpd_index.library, command.replace)


@contextmanager
def _translate_disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PatsError(f"cannot buffer the table in {gettempdir()}: {error.strerror}", "store_failed") from None


def _read_chunk(pieces: Iterator[str]) -> tuple[str, bool]:
    chunk = ""
    for piece in pieces:
        chunk += piece
        if len(chunk) >= verbs.TABLE_CHUNK_BYTES // 2:
            return chunk, False
    return chunk, True
