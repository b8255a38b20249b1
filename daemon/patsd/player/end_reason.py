"""Infers from two snapshots why a song ended, since MPD does not report it."""

from enum import Enum, auto

from patsd.player.snapshot import PlayerSnapshot

END_MARGIN_S = 2.0
MAX_END_MARGIN_FRACTION = 0.2  # of the duration, for very short songs
MAX_ADVANCE_ENTRIES = 3  # between two snapshots, after rapid `next` commands or missing files


class EndReason(Enum):
    FINISHED = auto()
    SKIPPED = auto()
    INTERRUPTED = auto()
    """By `stop`, `previous`, a jump or a replaced queue. This is not feedback on the song."""


def infer_end_reason(before: PlayerSnapshot, after: PlayerSnapshot) -> EndReason | None:
    """Return why the song of `before` ended, or None if it has not."""
    song = before.playing
    if song is None:
        return None
    position_s = before.get_position_s(after.captured_at)
    margin_s = min(END_MARGIN_S, MAX_END_MARGIN_FRACTION * (song.duration_s or 0))
    is_at_end = song.duration_s is not None and before.state == "play" and position_s >= song.duration_s - margin_s
    if after.playing and after.playing.id == song.id:
        has_repeated = after.repeat and abs(position_s - (song.duration_s or 0) - after.elapsed_s) < margin_s
        return EndReason.FINISHED if is_at_end and has_repeated else None
    if is_at_end:
        return EndReason.FINISHED
    return EndReason.SKIPPED if _has_advanced(before, after) else EndReason.INTERRUPTED


def _has_advanced(before: PlayerSnapshot, after: PlayerSnapshot) -> bool:
    if after.current is None:
        # `next` on the last entry, as opposed to `clear`, which leaves no entries.
        return before.next_id is None and after.shares_entries_with(before)
    if after.current.id == before.next_id:
        return True
    if before.random or before.next_id is None or after.current.id not in before.positions:
        return False
    return 0 < before.positions[after.current.id] - before.positions[before.next_id] < MAX_ADVANCE_ENTRIES
