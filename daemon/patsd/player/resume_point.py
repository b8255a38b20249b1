"""The player's state and position at the moment when a clip interrupted the song."""

import re
from typing import NamedTuple, Self, cast

from pats_protocol.messages import PlayerState
from patsd.player.connection import Command
from patsd.player.snapshot import QueueEntry

_LABEL_PATTERN = re.compile(r"(?P<state>play|pause|stop)-(?P<ms>\d{1,12}|none)(?P<oneshot>-single)?")


class ResumePoint(NamedTuple):
    state: PlayerState
    song: QueueEntry | None
    position_s: float
    is_oneshot_set: bool = False
    """patsd set `single` to `oneshot`, so that MPD pauses after the clip even if patsd crashes."""

    @property
    def label(self) -> str:
        """Encoded for the clip's file name, where it survives a crash of patsd."""
        position = round(self.position_s * 1000) if self.song else "none"
        return f"{self.state}-{position}{'-single' if self.is_oneshot_set else ''}"

    @classmethod
    def from_label(cls, label: str, previous_entry: QueueEntry | None) -> Self | None:
        """`previous_entry` precedes the clip in the queue, and so is its song."""
        if not (match := _LABEL_PATTERN.fullmatch(label)):
            return None
        song, position_s = (None, 0.0) if match["ms"] == "none" else (previous_entry, int(match["ms"]) / 1000)
        return cls(cast(PlayerState, match["state"]), song, position_s, bool(match["oneshot"]))

    def build_commands(self, can_seek: bool) -> list[Command]:
        """Return the commands that switch from a playing or paused clip to the song. A seek keeps MPD paused."""
        if self.song is None:
            return [("stop",)]
        restore_state: Command = ("stop",) if self.state == "stop" else ("pause", int(self.state == "pause"))
        if can_seek:
            return [("pause", 1)] * (self.state != "play") + [
                ("seekid", self.song.id, f"{self.position_s:.3f}"),
                restore_state,
            ]
        return [("playid", self.song.id), restore_state]
