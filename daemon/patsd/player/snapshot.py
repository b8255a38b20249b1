"""Immutable snapshots of MPD's player state and queue."""

import time
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from pats_protocol.messages import PlayerState
from patsd.player.connection import Command, MpdClient, MpdCommandError, MpdConnectionClosedError, MpdUnavailableError
from patsd.player.queries import read_pages

TRANSITION_TIMEOUT_S = 0.25
MAX_ENTRIES_READ_BY_ID = 200
MAX_READ_ATTEMPTS = 50
MAX_TAG_LENGTH = 500


class QueueEntry(NamedTuple):
    """`title` and `artist` are MPD's tags, needed for streams and files outside the library."""

    id: int
    uri: str
    title: str = ""
    artist: str = ""
    duration_s: float | None = None
    audio_format: str = ""
    """`RATE:BITS:CHANNELS`, from MPD's database."""


@dataclass(frozen=True)
class PlayerSnapshot:
    state: PlayerState = "stop"
    queue: tuple[QueueEntry, ...] = ()
    current: QueueEntry | None = None
    """Stays set after `stop`, but not after the end of the queue."""
    next_id: int | None = None
    elapsed_s: float = 0.0
    volume: int | None = None
    random: bool = False
    repeat: bool = False
    consume: bool = False
    single: str = "0"
    crossfade_s: float = 0.0
    replay_gain_mode: str = "off"
    error: str = ""
    updating: bool = False
    version: int = 0
    captured_at: float = field(default_factory=time.monotonic)
    is_interrupted: bool = False
    """A speech clip has suspended the song. This does not change `state`."""
    opening_since: float | None = None
    """Monotonic time since which MPD reports `play` without audio, as while it opens a file on an unreachable NAS."""

    @cached_property
    def positions(self) -> Mapping[int, int]:
        """Queue position by entry id."""
        return {entry.id: position for position, entry in enumerate(self.queue)}

    @property
    def playing(self) -> QueueEntry | None:
        """The entry that is playing or paused."""
        return None if self.state == "stop" else self.current

    @property
    def following_entries(self) -> tuple[QueueEntry, ...]:
        return self.queue[self.positions[self.current.id] + 1 :] if self.current else self.queue

    def get_entry(self, entry_id: int | None) -> QueueEntry | None:
        return self.queue[self.positions[entry_id]] if entry_id is not None and entry_id in self.positions else None

    def shares_entries_with(self, other: Self) -> bool:
        return not self.positions.keys().isdisjoint(other.positions)

    def exclude_entries(self, ids: Container[int]) -> Self:
        return replace(self, queue=tuple(entry for entry in self.queue if entry.id not in ids))

    def get_played_duration_s(self, until: float) -> float:
        """Return the audible playback time between `captured_at` and the monotonic time `until`."""
        is_audible = self.state == "play" and not self.is_interrupted and self.opening_since is None
        return until - self.captured_at if is_audible else 0.0

    def get_opening_duration_s(self, until: float) -> float:
        return 0.0 if self.opening_since is None else until - self.opening_since

    def get_position_s(self, at: float) -> float:
        return self.elapsed_s + self.get_played_duration_s(at)


def read_snapshot(mpd: MpdClient, previous: PlayerSnapshot) -> PlayerSnapshot:
    """Read MPD's state, again if it is at a track boundary.

    MPD synchronizes its queue with its player only between commands. At a boundary it can report the previous song with
    the next one's elapsed time, or a stop at a missing file that it is about to skip.
    """
    snapshot = _read_changes(mpd, previous)
    is_same_song = previous.playing and snapshot.current == previous.playing
    is_rewound = is_same_song and snapshot.elapsed_s < previous.get_position_s(snapshot.captured_at) / 2
    deadline = snapshot.captured_at + TRANSITION_TIMEOUT_S * (previous.state == "play")
    while is_rewound or (snapshot.state == "stop" and snapshot.error):
        snapshot, is_rewound = _read_changes(mpd, previous), False
        if snapshot.captured_at > deadline:
            break
    return snapshot


def read_entry(mpd: MpdClient, entry_id: int) -> QueueEntry:
    return _parse_entry(mpd.call("playlistid", entry_id)[0])


def _read_changes(mpd: MpdClient, previous: PlayerSnapshot) -> PlayerSnapshot:
    """Apply MPD's queue changes to `previous`. If they are too large, read the queue in pages and retry from there."""
    base, base_version = previous.queue, previous.version
    song_commands: list[Command] = [("currentsong",)]  # refreshes the title of a stream
    for _ in range(MAX_READ_ATTEMPTS):
        try:
            status, mode, changes, *songs = mpd.run_command_list(
                [("status",), ("replay_gain_status",), ("plchangesposid", base_version), *song_commands]
            )
            captured_at = time.monotonic()
            if int(status["playlist"]) >= base_version and (  # a lower version means that MPD has restarted
                (queue := _apply_changes(mpd, base, int(status["playlistlength"]), changes, songs)) is not None
            ):
                return _parse_status(status | {"replay_gain_mode": mode}, queue, captured_at, previous)
        except MpdConnectionClosedError:  # output buffer overflow, possibly from the current song's tags
            song_commands = []
        base_version, base = int(mpd.call("status")["playlist"]), ()
        with suppress(MpdCommandError):  # the queue has shrunk below the next page
            base = tuple(map(_parse_entry, read_pages(mpd, lambda window: ("playlistinfo", window))))
    raise MpdUnavailableError(f"the queue of MPD at {mpd.address} changed during {MAX_READ_ATTEMPTS} consecutive reads")


def _apply_changes(
    mpd: MpdClient, base: tuple[QueueEntry, ...], length: int, changes: list[Any], songs: list[Any]
) -> tuple[QueueEntry, ...] | None:
    """Return the queue after the `plchangesposid` response `changes`, or None if it must be read in full."""
    ids = {position: entry.id for position, entry in enumerate(base[:length])}
    ids |= {int(change["cpos"]): int(change["id"]) for change in changes}
    entries = {entry.id: entry for entry in (*base, *map(_parse_entry, filter(None, songs)))}
    new_ids = set(ids.values()) - entries.keys()
    if len(ids) < length or len(new_ids) > MAX_ENTRIES_READ_BY_ID:
        return None
    try:
        responses = mpd.run_command_list([("playlistid", entry_id) for entry_id in new_ids])
    except MpdCommandError:  # another client has deleted one
        return None
    entries |= {int(song["id"]): _parse_entry(song) for (song,) in responses}
    return tuple(entries[ids[position]] for position in range(length))


def parse_volume(status: Mapping[str, Any]) -> int | None:
    """Return None if MPD has no mixer."""
    return volume if (volume := int(status.get("volume", -1))) >= 0 else None


def _parse_status(
    status: Mapping[str, Any], queue: tuple[QueueEntry, ...], captured_at: float, previous: PlayerSnapshot
) -> PlayerSnapshot:
    current, opening_since = queue[int(status["song"])] if "song" in status else None, None
    if status["state"] == "play" and "audio" not in status:
        opening_since = (previous.opening_since if current == previous.current else None) or captured_at
    return PlayerSnapshot(
        state=status["state"],
        queue=queue,
        current=current,
        next_id=int(status["nextsongid"]) if "nextsongid" in status else None,
        elapsed_s=float(status.get("elapsed", 0)),
        volume=parse_volume(status),
        random=status["random"] != "0",
        repeat=status["repeat"] != "0",
        consume=status["consume"] != "0",
        single=status["single"],
        crossfade_s=float(status.get("xfade", 0)),
        replay_gain_mode=status["replay_gain_mode"],
        error=status.get("error", ""),
        updating="updating_db" in status,
        version=int(status["playlist"]),
        captured_at=captured_at,
        opening_since=opening_since,
    )


def _parse_entry(song: Mapping[str, Any]) -> QueueEntry:
    def get_tag(name: str) -> str:
        value = song.get(name, "")
        return str(value[0] if isinstance(value, list) else value)[:MAX_TAG_LENGTH]

    duration_s = float(song.get("duration", 0)) or None
    title = get_tag("title") or get_tag("name")
    return QueueEntry(int(song["id"]), song["file"], title, get_tag("artist"), duration_s, get_tag("format"))
