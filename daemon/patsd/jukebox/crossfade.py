"""Sets MPD's crossfade for transitions that the radio chose, and clears it for albums and works."""

from contextlib import suppress

from pats_protocol.errors import PatsError
from patsd.jukebox.album_detector import AlbumDetector
from patsd.jukebox.playback_tracker import PlaybackTracker, PlayerChange
from patsd.jukebox.radio import Radio
from patsd.player.connection import MpdCommandError
from patsd.player.snapshot import QueueEntry


class CrossfadeSwitch:
    """MPD decides on a crossfade up to 20 s ahead, so there is none into or out of an album either."""

    def __init__(self, tracker: PlaybackTracker, radio: Radio, albums: AlbumDetector, duration_s: int) -> None:
        self._tracker, self._radio, self._albums, self._duration_s = tracker, radio, albums, duration_s
        self._applied_key: tuple[object, ...] | None = None
        tracker.poll_listeners.append(self._handle_poll)

    async def aclose(self) -> None:
        if self._tracker.snapshot.crossfade_s == self._duration_s:
            with suppress(PatsError):
                await self._tracker.send_command("crossfade", 0)

    async def _handle_poll(self, change: PlayerChange) -> None:
        snapshot = change.after
        entries = [entry for entry in (snapshot.current, snapshot.get_entry(snapshot.next_id)) if entry]
        is_album = any(map(self._albums.is_in_album, entries))
        is_radio = not is_album and len(entries) == 2 and self._is_radio_entry(entries[1])
        key = (snapshot.current, is_album, is_radio)
        if key == self._applied_key:  # another client's change holds until the next song
            return
        self._applied_key = key
        duration_s = self._duration_s * is_radio
        if snapshot.crossfade_s != duration_s and (is_radio or is_album or snapshot.crossfade_s == self._duration_s):
            with suppress(MpdCommandError):
                await self._tracker.send_command("crossfade", duration_s)

    def _is_radio_entry(self, entry: QueueEntry) -> bool:
        radio = self._radio
        is_requested = radio.mode != "journey" and entry.uri in radio.route
        return radio.mode != "off" and entry.id in radio.queue.ids and not is_requested
