"""The rollers' speech. The server plays it through MPD; only errors are synthesized locally, by espeak-ng."""

import logging
import math
import subprocess

from pats_protocol.messages import Song
from pats_protocol.verbs.speech import MAX_TEXT_LENGTH, Hush, Say
from pats_remote.room_client import RoomClient

PLAYBACK_HOLD_S = 3  # after the last utterance or movement, so that continuous browsing pauses playback only once
HUSH_INTERVAL_S = 1.0

log = logging.getLogger(__name__)


class SpeechOutput:
    """If `is_narrating`, everything that a display would show is spoken."""

    def __init__(self, room: RoomClient, is_narrating: bool) -> None:
        self._room, self._is_narrating = room, is_narrating
        self._next_hush_at = math.inf
        self._last_warning: str | None = None
        self._local_process: subprocess.Popen[bytes] | None = None

    def narrate_text(self, text: str, hold_playback: bool) -> None:
        if self._is_narrating and not self._room.connection_error:
            self._send_speech(Say(text[:MAX_TEXT_LENGTH], hold=PLAYBACK_HOLD_S if hold_playback else 0, instant=True))

    def introduce_song(self, song: Song) -> None:
        self._send_speech(Say(song=song.uri, instant=True))

    def interrupt_speech(self, now: float) -> None:
        """Stop the current utterance. When narrating, also extend the playback hold, since another one follows."""
        if self._next_hush_at <= now:
            self._next_hush_at = now + HUSH_INTERVAL_S if self._is_narrating else math.inf
            command = Hush(hold=PLAYBACK_HOLD_S if self._is_narrating else 0)
            self._room.execute_command(command, lambda _: None, lambda _: None)

    def speak_locally(self, message: str) -> None:
        if not self._is_narrating or (self._local_process and self._local_process.poll() is None):
            return
        try:
            self._local_process = subprocess.Popen(["espeak-ng", "--", message], stderr=subprocess.DEVNULL)
        except FileNotFoundError:
            self._warn_once("Cannot speak errors on this machine: espeak-ng is not installed.")

    def _send_speech(self, command: Say) -> None:
        self._next_hush_at = -math.inf
        self._room.execute_command(command, lambda _: None, self._warn_once)

    def _warn_once(self, message: str) -> None:
        if message != self._last_warning:
            self._last_warning = message
            log.warning("%s", message)
