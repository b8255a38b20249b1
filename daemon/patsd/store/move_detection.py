"""Keeps the `songs` table equal to MPD's listing, so that a song keeps its id when its file moves.

The comparison is between the listing and the store itself, so it is also correct after a restore or a failed write.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Collection
from itertools import count
from typing import NamedTuple

from patsd.library.mpd_index import MpdIndex, get_content_digest
from patsd.store.change_capture import get_sequence
from patsd.store.directory_moves import Move, follow_directory_moves, reactivate_directories
from patsd.store.songs import copy_user_data


class _StoredSong(NamedTuple):
    id: int
    uri: str | None
    content_digest: int | None
    missing_since: int | None
    successor_id: int | None


def reconcile_songs(connection: sqlite3.Connection, listing: MpdIndex, cached_listing: MpdIndex) -> set[str]:
    """Return the URIs whose song id has changed. `cached_listing` supplies digests that format 1 did not store."""
    sequence = get_sequence(connection) + 1
    stale_songs, gained_digests = _compare_listing(connection, listing, cached_listing)
    # A song whose digest is still at its URI has returned, and one with a successor has been found by its audio.
    lost_songs = [
        song
        for song in stale_songs
        if song.successor_id is None and (song.uri in gained_digests or song.uri not in listing.library)
    ]
    new_uris = _match_songs([song for song in lost_songs if song.missing_since is None], gained_digests)
    matched_uris = set(new_uris.values())
    remaining_digests = {uri: digest for uri, digest in gained_digests.items() if uri not in matched_uris}
    new_uris |= _match_songs([song for song in lost_songs if song.id not in new_uris], remaining_digests)
    moved_ids = {uri: song_id for song_id, uri in new_uris.items()}

    changed_uris, returned_uris, moves = set(moved_ids), [], []
    for song in stale_songs:
        if song.id in new_uris:
            if song.uri in moved_ids:  # files can swap names, and `uri` is unique
                connection.execute("UPDATE songs SET uri = NULL WHERE id = ?", (song.id,))
        elif song.uri is None or song.uri not in listing.library:
            if song.missing_since is None:
                connection.execute("UPDATE songs SET missing_since = ? WHERE id = ?", (sequence, song.id))
        elif song.uri in moved_ids or (song.successor_id and song.uri in gained_digests):  # another song has its URI
            successor_id = song.successor_id or (moved_ids[song.uri] if song.content_digest is None else None)
            statement = (
                "UPDATE songs SET uri = NULL, missing_since = ifnull(missing_since, ?), successor_id = ? WHERE id = ?"
            )
            connection.execute(statement, (sequence, successor_id, song.id))
            changed_uris.add(song.uri)
        else:
            gained_digests.pop(song.uri, None)
            statement = "UPDATE songs SET content_digest = ?, missing_since = NULL, successor_id = NULL WHERE id = ?"
            connection.execute(statement, (_get_digest(listing, song.uri), song.id))
            if song.missing_since is not None:
                returned_uris.append(song.uri)
    for song in stale_songs:
        if uri := new_uris.get(song.id):
            statement = (
                "UPDATE songs SET uri = ?, previous_uri = ?, content_digest = ?, missing_since = NULL WHERE id = ?"
            )
            connection.execute(statement, (uri, song.uri, gained_digests.pop(uri), song.id))
            if song.uri:
                changed_uris.add(song.uri)
                moves.append(Move(song.uri, uri, song.id, song.missing_since or sequence, sequence))
    copied_uris = _insert_songs(connection, gained_digests, sequence)
    reactivate_directories(connection, [*returned_uris, *copied_uris])
    follow_directory_moves(connection, moves)
    return changed_uris.union(copied_uris)


def _compare_listing(
    connection: sqlite3.Connection, listing: MpdIndex, cached_listing: MpdIndex
) -> tuple[list[_StoredSong], dict[str, int]]:
    """Return the stored songs that differ from `listing`, and the digests that are new at their URI."""
    index, digests = listing.library.index, [*map(get_content_digest, listing.metadata_digests.tolist())]
    is_stored, stale_songs = bytearray(len(index)), []
    for row in connection.execute("SELECT id, uri, content_digest, missing_since, successor_id FROM songs"):
        _, uri, digest, missing_since, _ = row
        song_index = index.get(uri)
        if digest is None:
            digest = _get_digest(cached_listing, uri)
        if song_index is not None and digests[song_index] == digest:
            is_stored[song_index] = True
            if missing_since is None and row[2] is not None:
                continue
        stale_songs.append(_StoredSong(*row)._replace(content_digest=digest))
    return stale_songs, {uri: digests[song_index] for uri, song_index in index.items() if not is_stored[song_index]}


def _match_songs(lost_songs: Collection[_StoredSong], gained_digests: dict[str, int]) -> dict[int, str]:
    """Map song ids to new URIs, where one song lost a digest and one URI gained it.

    Songs with equal digests are distinguished by the shortest path suffix that is unique.
    """
    groups: dict[object, tuple[list[_StoredSong], list[str]]] = defaultdict(lambda: ([], []))
    for song in lost_songs:
        groups[song.content_digest][0].append(song)
    for uri, digest in gained_digests.items():
        if digest in groups:
            groups[digest][1].append(uri)
    new_uris = {}
    for depth in count(1):
        subgroups: dict[object, tuple[list[_StoredSong], list[str]]] = defaultdict(lambda: ([], []))
        for key, (songs, uris) in groups.items():
            if len(songs) == len(uris) == 1:
                new_uris[songs[0].id] = uris[0]
            elif songs and uris:
                for song in songs:
                    subgroups[key, *(song.uri or "").split("/")[-depth:]][0].append(song)
                for uri in uris:
                    subgroups[key, *uri.split("/")[-depth:]][1].append(uri)
        if not (groups := subgroups):
            break
    return new_uris


def _insert_songs(connection: sqlite3.Connection, digests: dict[str, int], sequence: int) -> list[str]:
    """A file at the previous URI of a moved song is a copy of it, and gets its data. Return the URIs of those."""
    copied_uris = []
    for uri, digest in digests.items():
        statement = "INSERT INTO songs (uri, content_digest, added_at) VALUES (?, ?, ?) RETURNING id"
        ((song_id,),) = connection.execute(statement, (uri, digest, sequence))
        query = "SELECT uri FROM songs WHERE previous_uri = ? AND content_digest = ? AND missing_since IS NULL"
        for (source_uri,) in connection.execute(query, (uri, digest)).fetchall()[:1]:
            copy_user_data(connection, source_uri, song_id)
            copied_uris.append(uri)
    return copied_uris


def _get_digest(listing: MpdIndex, uri: str) -> int | None:
    digest = listing.get_metadata_digest(uri)
    return None if digest is None else get_content_digest(digest)
