"""The queue entries that patsd added. Only `queue_editor`, for a user's command, touches any other."""

from collections.abc import Collection, Iterable

from mpd import FailureResponseCode

from patsd.player.connection import MpdClient, MpdCommandError
from patsd.player.snapshot import PlayerSnapshot, QueueEntry

MAX_PLAYED_ENTRIES = 3  # retained for `previous`
MAX_PRIORITY = 253  # 254 and 255 are reserved for a spoken introduction


class ManagedQueue:
    def __init__(self, mpd: MpdClient) -> None:
        self._mpd = mpd
        self.ids: set[int] = set()
        self._unplayed_ids: set[int] = set()
        """Of any client, since `adopt_entries`. In random mode, positions do not show what has played."""
        self._known_ids: set[int] = set()
        self._prioritized_entries: list[QueueEntry] = []
        self._yielded_to_ids: set[int] = set()
        """Managed entries move behind each foreign entry only once, so that a later reordering is not undone."""
        self.ordered_ids: list[int] = []
        """In random mode: the order that a user's command gave some entries."""
        self.staged_ids: list[int] = []
        """Entries that a user added while the player was stopped. `play` starts from the first."""

    def adopt_entries(self, ids: Iterable[int], snapshot: PlayerSnapshot) -> None:
        """Reset the state, with `ids` as the managed entries."""
        self.ids = set(ids)
        self._known_ids = set(snapshot.positions)
        self._unplayed_ids = self.ids & {entry.id for entry in snapshot.following_entries}

    def apply_snapshot(self, snapshot: PlayerSnapshot) -> list[int]:
        """Update the state, and return the ids of the managed entries that another client removed."""
        present_ids = snapshot.positions.keys()
        removed_ids = sorted(self.ids - present_ids)
        self.ids &= present_ids
        self._unplayed_ids = (self._unplayed_ids & present_ids) | (present_ids - self._known_ids)
        self._known_ids = set(present_ids)
        self._yielded_to_ids &= present_ids
        if playing := snapshot.playing:
            self.staged_ids = []
            self._unplayed_ids.discard(playing.id)
            if playing.id in self.ids:  # managed entries play in the order of their ids
                self._unplayed_ids -= {entry_id for entry_id in self.ids if entry_id < playing.id}
        return removed_ids

    def mark_all_played(self) -> None:
        """Record that MPD reached the end of the queue, including entries that no snapshot showed as playing."""
        self._unplayed_ids.clear()

    def get_pending_entries(self, snapshot: PlayerSnapshot) -> list[QueueEntry]:
        """Return the entries of all clients that have yet to play."""
        if snapshot.random or snapshot.current is None:
            unplayed = [entry for entry in snapshot.queue if entry.id in self._unplayed_ids]
            ranks = {entry_id: rank for rank, entry_id in enumerate(self.ordered_ids if snapshot.random else ())}
            return sorted(unplayed, key=lambda entry: (entry.id != snapshot.next_id, ranks.get(entry.id, len(ranks))))
        return list(snapshot.following_entries)

    def get_managed_pending_entries(self, snapshot: PlayerSnapshot) -> list[QueueEntry]:
        return [entry for entry in self.get_pending_entries(snapshot) if entry.id in self.ids]

    def add_song(self, uri: str, position: int | None = None) -> int | None:
        """Return the id of the new entry, or None if `uri` is not in MPD's database."""
        try:
            entry_id = int(self._mpd.call("addid", uri, *([] if position is None else [position])))
        except MpdCommandError as error:
            if error.failure_code is FailureResponseCode.NO_EXIST:
                return None
            raise
        self.ids.add(entry_id)
        return entry_id

    def release_entries(self, ids: Collection[int]) -> None:
        """Treat these entries as the user's own, in the positions that they have."""
        self.ids.difference_update(ids)
        self._yielded_to_ids.update(ids)

    def remove_entries(self, entries: Iterable[QueueEntry]) -> None:
        for entry in entries:
            if entry.id in self.ids:
                self.ids.remove(entry.id)
                self._mpd.try_commands(("deleteid", entry.id))

    def trim_and_reorder(self, snapshot: PlayerSnapshot) -> bool:
        """Remove old played entries, and give foreign entries precedence. Return whether the queue was changed."""
        pending = self.get_pending_entries(snapshot)
        active_ids = {entry.id for entry in pending} | {snapshot.current and snapshot.current.id}
        played = [entry for entry in snapshot.queue if entry.id in self.ids and entry.id not in active_ids]
        managed = [entry for entry in pending if entry.id in self.ids]
        obsolete = played[:-MAX_PLAYED_ENTRIES]
        if snapshot.random:
            # Only priorities order a random queue. They would override foreign entries, so ours are removed then.
            obsolete += managed if len(managed) < len(pending) else []
            # Set them once per change: `prioid` raises an idle event, and MPD ignores it in single mode.
            prioritized = sorted(managed)
            needs_reorder, self._prioritized_entries = prioritized != self._prioritized_entries, prioritized
            commands = [("prioid", max(MAX_PRIORITY - rank, 1), entry.id) for rank, entry in enumerate(prioritized)]
        else:
            self._prioritized_entries, positions = [], snapshot.positions
            new_ids = {entry.id for entry in pending} - self.ids - self._yielded_to_ids
            self._yielded_to_ids |= new_ids
            needs_reorder = bool(managed) and any(positions[new_id] > positions[managed[0].id] for new_id in new_ids)
            commands = [("moveid", entry.id, len(snapshot.queue) - 1) for entry in managed]
        if needs_reorder:
            self._mpd.try_commands(*commands)  # a concurrent change raises an idle event, which causes a retry
        self.remove_entries(obsolete)
        return needs_reorder or bool(obsolete)
