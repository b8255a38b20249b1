"""MPD's player state and the changes between polls, with speech clips filtered out."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, Literal, NamedTuple, cast

from mpd import FailureResponseCode

from pats_protocol.errors import PatsError
from patsd.jukebox.tasks import ReentrantLock
from patsd.player.address import MpdAddress
from patsd.player.clip_injector import ClipInjector
from patsd.player.connection import MpdClient, MpdCommandError, MpdUnavailableError
from patsd.player.end_reason import EndReason, infer_end_reason
from patsd.player.mixer import Mixer
from patsd.player.snapshot import PlayerSnapshot, QueueEntry, read_entry

CONNECTION_ID_LIMIT = 10_000
STALL_THRESHOLD_S = 1.0
OPEN_TIMEOUT_S = 3.0  # a longer wait for a file may be a disk spinning up, so it is not an error
OPEN_POLL_INTERVAL_S = 0.001


class PlayerChange(NamedTuple):
    before: PlayerSnapshot
    after: PlayerSnapshot
    end_reason: EndReason | None
    """Why the song of `before` ended, or None if it did not."""
    listened_s: float
    """Total audible time of that song. Seeks add nothing."""

    @property
    def started_entry(self) -> QueueEntry | None:
        return self.after.playing if self.end_reason or self.before.playing is None else None

    @property
    def is_stalled(self) -> bool:
        """Whether the song ended while MPD was still opening its file."""
        opening_s = self.before.get_opening_duration_s(self.after.captured_at)
        return self.end_reason is not None and opening_s > STALL_THRESHOLD_S


class PlaybackTracker:
    """Owns the command connection. Every call on it runs in one worker thread, so the event loop never waits."""

    def __init__(self, address: MpdAddress) -> None:
        self.snapshot = PlayerSnapshot()
        self.connection_error: str | None = f"connecting to MPD at {address}"
        self.connection_id = 0
        """Random for each connection."""
        self.client = MpdClient(address)
        self.clip_injector = ClipInjector(self.client)
        self.clip_id: int | None = None
        """The speech clip's queue id at the last poll. While it is set, positions in `snapshot` are not MPD's."""
        self.lock = ReentrantLock()
        """Held by every operation that changes MPD, the radio or stored feedback, so they run in arrival order."""
        self.mixer = Mixer(self.client)
        """The volume in `snapshot` is the listener's, without the song's gain."""
        self.poll_listeners: list[Callable[[PlayerChange], Awaitable[None]]] = []
        self.song_change_listeners: list[Callable[[QueueEntry], Awaitable[None]]] = []
        """Called before patsd starts an entry."""
        self._executor = ThreadPoolExecutor(1, "mpd")
        self._listened_s = 0.0

    async def run_blocking[*Ts, T](self, function: Callable[[*Ts], T], *arguments: *Ts) -> T:
        """Run `function`, which uses `client`. Raises at once while disconnected, to avoid a timeout."""
        if self.connection_error:
            raise MpdUnavailableError(self.connection_error)
        return await asyncio.wrap_future(self._executor.submit(function, *arguments))

    async def send_command(self, name: str, *arguments: object) -> Any:
        return await self.run_blocking(self.client.call, name, *arguments)

    async def open_connection(self) -> None:
        """Reconnect and reset `snapshot`. Changes made while disconnected produce no feedback."""

        def read_initial_state() -> PlayerSnapshot:
            self.client.close()
            self.clip_injector.remove_stale_clips()
            return self._read_snapshot()

        self.snapshot = await asyncio.wrap_future(self._executor.submit(read_initial_state))
        self.connection_error, self.connection_id, self._listened_s = None, random.randrange(CONNECTION_ID_LIMIT), 0.0

    def close_connection(self, reason: str) -> None:
        self.snapshot, self.clip_id, self.connection_error = PlayerSnapshot(), None, reason
        self._executor.submit(self.client.close)

    def get_playing_entry(self) -> QueueEntry:
        """Return the entry that is playing or paused."""
        if self.snapshot.playing is None:
            raise PatsError("nothing is playing", "nothing_playing")
        return self.snapshot.playing

    async def change_track(self, direction: Literal["next", "previous"]) -> None:
        snapshot, position = self.snapshot, self.snapshot.positions[self.get_playing_entry().id]
        await self._notify_song_change(
            snapshot.get_entry(snapshot.next_id) if direction == "next" else snapshot.queue[max(position - 1, 0)]
        )
        try:
            await self.send_command(direction)
        except MpdCommandError as error:  # also raised for a missing file, although MPD has advanced
            if error.failure_code is FailureResponseCode.PERMISSION:
                raise

    async def prepare_entry(self, entry_id: int) -> None:
        """Call before a command that starts the entry."""
        if self.song_change_listeners:
            await self._notify_song_change(await self.run_blocking(read_entry, self.client, entry_id))

    async def play_entry(self, entry_id: int) -> str | None:
        """Play the entry from its start. Return MPD's error if its file does not play."""
        try:
            await self.prepare_entry(entry_id)
            # Unlike `playid`, `seekid` waits for the decoder, unless the player was stopped.
            await self.run_blocking(self.client.run_command_list, [("seekid", entry_id, 0), ("pause", 0)])
        except MpdCommandError as error:
            return str(error)
        deadline = time.monotonic() + OPEN_TIMEOUT_S
        while True:
            status = await self.send_command("status")
            is_current = status.get("songid") == str(entry_id) and status["state"] != "stop"
            if is_current and "audio" in status:
                return None
            if "error" in status or not is_current or time.monotonic() > deadline:
                return cast(str | None, status.get("error"))
            await asyncio.sleep(OPEN_POLL_INTERVAL_S)

    async def poll_state(self, known_reason: EndReason | None = None) -> PlayerChange:
        """Update `snapshot`. If the song has ended, `known_reason` overrides the inferred reason."""
        before, after = self.snapshot, await self.run_blocking(self._read_snapshot)
        end_reason = infer_end_reason(before, after)
        listened_s = self._listened_s + before.get_played_duration_s(after.captured_at)
        if before.opening_since is not None and not end_reason and after.opening_since is None:  # began between polls
            listened_s += min(max(after.elapsed_s - before.elapsed_s, 0.0), after.captured_at - before.captured_at)
        self.snapshot, self.clip_id = after, self.clip_injector.clip_id
        self._listened_s = 0.0 if end_reason else listened_s
        change = PlayerChange(before, after, end_reason and (known_reason or end_reason), listened_s)
        for listener in self.poll_listeners:
            await listener(change)
        return change._replace(end_reason=EndReason.INTERRUPTED) if change.is_stalled else change

    def _read_snapshot(self) -> PlayerSnapshot:
        snapshot = self.clip_injector.poll_state()
        volume = self.mixer.observe_volume(snapshot.volume)
        return snapshot if volume == snapshot.volume else replace(snapshot, volume=volume)

    async def _notify_song_change(self, entry: QueueEntry | None) -> None:
        if entry:
            for listener in self.song_change_listeners:
                await listener(entry)
