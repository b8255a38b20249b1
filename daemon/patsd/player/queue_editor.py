"""Edits of any pending queue entry, for explicit commands. An index counts the pending entries, from 0."""

from collections.abc import Sequence

from mpd import FailureResponseCode

from patsd.player.connection import MpdClient, MpdCommandError
from patsd.player.managed_queue import MAX_PRIORITY, ManagedQueue
from patsd.player.snapshot import PlayerSnapshot, QueueEntry


def insert_songs(
    mpd: MpdClient, queue: ManagedQueue, snapshot: PlayerSnapshot, uris: Sequence[str], index: int
) -> list[int]:
    """Add `uris` before pending entry `index`, and return their ids."""
    pending = queue.get_pending_entries(snapshot)
    entry_ids = add_entries(mpd, queue, uris, _get_position(snapshot, pending, index))
    if snapshot.random:
        set_play_order(mpd, [*(entry.id for entry in pending[:index]), *entry_ids], queue, pending)
    return entry_ids


def add_entries(mpd: MpdClient, queue: ManagedQueue, uris: Sequence[str], position: int) -> list[int]:
    """Add `uris` as the user's own entries at a queue `position`. Unknown URIs are omitted; a full queue gets none."""
    entry_ids: list[int] = []
    try:
        for uri in uris:  # a command list would stop at the first unknown URI, and lose the ids before it
            try:
                entry_ids.append(int(mpd.call("addid", uri, position + len(entry_ids))))
            except MpdCommandError as error:
                if error.failure_code in (FailureResponseCode.PLAYLIST_MAX, FailureResponseCode.PERMISSION):
                    raise
    except MpdCommandError:
        delete_entries(mpd, queue, entry_ids)
        raise
    queue.release_entries(entry_ids)
    return entry_ids


def move_entry(mpd: MpdClient, queue: ManagedQueue, snapshot: PlayerSnapshot, entry: QueueEntry, index: int) -> None:
    """The entry becomes the user's own, so that replanning leaves it where it is."""
    others = [other for other in queue.get_pending_entries(snapshot) if other.id != entry.id]
    position = _get_position(snapshot, others, index)
    mpd.call("moveid", entry.id, position - (snapshot.positions[entry.id] < position))
    queue.release_entries([entry.id])
    if snapshot.random:
        set_play_order(mpd, [*(other.id for other in others[:index]), entry.id], queue, others)


def delete_entries(mpd: MpdClient, queue: ManagedQueue, entry_ids: Sequence[int]) -> None:
    queue.release_entries(entry_ids)
    if not mpd.try_commands(*(("deleteid", entry_id) for entry_id in entry_ids)):
        for entry_id in entry_ids:  # another client deleted one, which aborted the list
            mpd.try_commands(("deleteid", entry_id))


def _get_position(snapshot: PlayerSnapshot, pending: Sequence[QueueEntry], index: int) -> int:
    """Return the queue position before `pending[index]`, or after all of `pending`."""
    if index < len(pending):
        return snapshot.positions[pending[index].id]
    last_entry = pending[-1] if pending else snapshot.current
    return snapshot.positions[last_entry.id] + 1 if last_entry else len(snapshot.queue)


def set_play_order(
    mpd: MpdClient, entry_ids: Sequence[int], queue: ManagedQueue, pending: Sequence[QueueEntry]
) -> None:
    """In random mode only priorities order the queue. Entries beyond `MAX_PRIORITY` are shuffled.

    Those of `pending` that an earlier call ordered move behind `entry_ids`, since MPD shuffles equal priorities.
    """
    previous_ids = set(queue.ordered_ids[:MAX_PRIORITY]).difference(entry_ids)
    queue.ordered_ids = [*entry_ids, *(entry.id for entry in pending if entry.id in previous_ids)]
    commands = [("prioid", max(MAX_PRIORITY - rank, 0), entry_id) for rank, entry_id in enumerate(queue.ordered_ids)]
    if not mpd.try_commands(*commands):
        for command in commands:  # a deleted entry aborted the list
            mpd.try_commands(command)
