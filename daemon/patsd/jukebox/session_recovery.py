"""Restores the radio after a restart of patsd, MPD or the machine."""

import logging
import math
import time
from contextlib import suppress
from copy import replace
from pathlib import Path

from msgspec import Struct

from pats_protocol.messages import Mode
from patsd.engine.journeys import Ceiling
from patsd.jukebox.journey_state import Journey
from patsd.jukebox.playback_tracker import PlaybackTracker
from patsd.jukebox.radio import Radio
from patsd.library.query.sequences import SongSequence
from patsd.player.connection import MpdCommandError
from patsd.player.snapshot import PlayerSnapshot, QueueEntry
from patsd.store.database import Database, StoreError

MAX_RESUME_AGE_S = 120.0

log = logging.getLogger(__name__)


class Session(Struct, frozen=True):
    mode: Mode
    seeds: list[str]
    theme: str
    route: list[str]
    journey: Journey | None
    recent: list[str]
    entries: dict[int, str]
    """URIs of the managed entries, by queue id."""
    current: str | None
    playing: bool
    boot: str
    at_s: float = 0.0
    """Time since boot, because a Pi has no real-time clock."""
    elapsed_s: float = 0.0
    unattended_s: float = 0.0
    paused_for_speech: bool = False
    """A clip was playing in place of the paused song, so MPD itself has no record of `elapsed_s`."""
    ceiling: Ceiling | None = None


def read_boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def get_uptime_s() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


class SessionRecovery:
    def __init__(self, database: Database, tracker: PlaybackTracker, radio: Radio) -> None:
        self._database, self._tracker, self._radio = database, tracker, radio
        self._boot_id = read_boot_id()
        sequences = database.get_value("sequence", list[SongSequence])
        self._saved_sequence = radio.sequence = sequences[0] if sequences else None
        self._saved = saved = database.get_value("session", Session)
        if saved:
            radio.mode, radio.seeds, radio.theme = saved.mode, saved.seeds, saved.theme
            radio.route, radio.journey, radio.ceiling = saved.route, saved.journey, saved.ceiling
            radio.recent_uris.extend(saved.recent)
            radio.last_activity_at -= saved.unattended_s

    def save_session(self, include_position: bool = True) -> None:
        """Queue a write after a change or a seek; with `include_position`, also whenever music is playing."""
        if self._tracker.connection_error:
            return
        snapshot, radio = self._tracker.snapshot, self._radio
        if radio.sequence is not self._saved_sequence:  # stored apart, as it is large and changes rarely
            self._saved_sequence = radio.sequence
            self._database.run_async(self._write_value, "sequence", [radio.sequence] if radio.sequence else [])
        position_s = snapshot.get_position_s(time.monotonic())
        session = Session(
            mode=radio.mode,
            seeds=radio.seeds,
            theme=radio.theme,
            route=list(radio.route),
            journey=radio.journey,
            ceiling=radio.ceiling,
            recent=list(radio.recent_uris),
            entries={entry.id: entry.uri for entry in snapshot.queue if entry.id in radio.queue.ids},
            current=snapshot.current.uri if snapshot.current else None,
            playing=snapshot.state == "play",
            boot=self._boot_id,
            paused_for_speech=snapshot.is_interrupted and snapshot.state == "pause",
        )
        if self._saved and session == replace(self._saved, at_s=0, elapsed_s=0, unattended_s=0):
            expected_s = self._saved.elapsed_s + get_uptime_s() - self._saved.at_s
            if not session.playing or (not include_position and abs(position_s - expected_s) < 1):
                return
        inactive_s = time.monotonic() - radio.last_activity_at
        self._saved = replace(session, at_s=get_uptime_s(), elapsed_s=position_s, unattended_s=inactive_s)
        self._database.run_async(self._write_value, "session", self._saved)

    def _write_value(self, name: str, value: object) -> None:
        try:
            self._database.set_value(name, value, durable=False)
        except StoreError as error:
            log.warning("%s", error)

    async def restore_session(self) -> None:
        """Call right after connecting: adopt the managed entries, and resume recently interrupted playback."""
        saved, snapshot, radio = self._saved, self._tracker.snapshot, self._radio
        if saved is None:
            radio.queue.adopt_entries([], snapshot)
            return
        age_s = get_uptime_s() - saved.at_s if saved.boot == self._boot_id else math.inf
        is_playing, is_recent = snapshot.state == "play", age_s < MAX_RESUME_AGE_S
        managed_ids = [entry.id for entry in snapshot.queue if saved.entries.get(entry.id) == entry.uri]
        is_intact = is_playing and is_recent and len(managed_ids) == len(saved.entries)
        # MPD reports its uptime in whole seconds.
        has_restarted = not is_intact and int((await self._tracker.send_command("stats"))["uptime"]) <= age_s + 0.5
        if has_restarted:  # the ids are new, and the queue is the one that MPD last saved
            uris = {*saved.entries.values(), *(saved.recent if saved.mode != "off" else ())}
            managed_ids = [entry.id for entry in snapshot.queue if entry.uri in uris]
        radio.queue.adopt_entries(managed_ids, snapshot)
        if not has_restarted:
            pending_uris = {entry.uri for entry in radio.queue.get_managed_pending_entries(snapshot)}
            passed_uris = [uri for uri in radio.route if uri in saved.entries.values() and uri not in pending_uris]
            radio.remove_from_route(passed_uris)
            if radio.mode == "journey" and radio.journey and managed_ids:  # MPD played them in the meantime
                radio.journey = radio.journey.record_starts(passed_uris)
        if saved.entries and not managed_ids and (is_playing or not has_restarted):
            radio.mode = "off"  # a user replaced the queue meanwhile
        should_resume = saved.playing and is_recent
        radio.may_resume = is_playing or (should_resume and not has_restarted and snapshot.current is None)
        if has_restarted and not is_playing and saved.current:
            with suppress(MpdCommandError):
                await self._tracker.run_blocking(self._restore_song, saved.current, saved.elapsed_s, should_resume)
        if saved.paused_for_speech:
            with suppress(MpdCommandError):
                await self._tracker.run_blocking(self._restore_paused_position, saved, has_restarted, is_recent)

    def _restore_song(self, uri: str, elapsed_s: float, should_resume: bool) -> None:
        snapshot, client = self._tracker.snapshot, self._tracker.client
        entry = _find_entry(snapshot, uri)
        entry_id = entry.id if entry else self._radio.queue.add_song(uri) if self._radio.mode != "off" else None
        if not should_resume or entry_id is None:
            return
        log.info("resuming %s", uri)
        if entry and entry == snapshot.playing and snapshot.elapsed_s >= elapsed_s:
            client.call("pause", 0)  # MPD's own saved position is the later one
        elif "://" in uri:
            client.call("playid", entry_id)
        else:
            client.run_command_list([("seekid", entry_id, f"{elapsed_s:.2f}"), ("pause", 0)])

    def _restore_paused_position(self, saved: Session, has_restarted: bool, is_recent: bool) -> None:
        """For a clip that MPD has played past, consumed or dropped on restart; unless a user has played since."""
        snapshot = self._tracker.clip_injector.poll_state()  # the song may just have been added again
        entry = _find_entry(snapshot, saved.current)
        if entry is None or entry.duration_s is None:
            return
        is_idle = snapshot.state != "play" and (has_restarted or snapshot.elapsed_s < 1)
        next_entry = snapshot.queue[(snapshot.positions[entry.id] + 1) % len(snapshot.queue)]
        has_advanced = is_recent and snapshot.repeat and snapshot.current == next_entry  # `repeat` defeats `oneshot`
        if is_idle or has_advanced:
            reset_single = [("single", 0)] * (snapshot.single == "oneshot")
            self._tracker.client.run_command_list(
                [*reset_single, ("pause", 1), ("seekid", entry.id, f"{saved.elapsed_s:.3f}"), ("pause", 1)]
            )
            self._radio.may_resume = False


def _find_entry(snapshot: PlayerSnapshot, uri: str | None) -> QueueEntry | None:
    return next((entry for entry in (snapshot.current, *snapshot.queue) if entry and entry.uri == uri), None)
