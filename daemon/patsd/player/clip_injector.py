"""Inserts a clip into MPD's queue, hides it from the rest of patsd, and restores the queue afterwards.

An interrupting clip ends in a long silence, during which the song is resumed. It therefore depends on no play mode, and
a track change away from it means that another client acted. In place of a playing song it has that song's duration,
with the speech at the song's position: other clients show the same times, and their seek gives a position in the song.
"""

import time
from dataclasses import dataclass, field, replace

from patsd.player.clip_server import ClipUnreachableError
from patsd.player.clips import Clip, ClipStore, parse_clip_label
from patsd.player.connection import Command, MpdClient, MpdCommandError
from patsd.player.resume_point import ResumePoint
from patsd.player.snapshot import PlayerSnapshot, QueueEntry, read_snapshot

TAIL_S = 14.0  # the maximum `hold`, plus a margin for scheduling delays
MAX_MIRRORED_DURATION_S = 3 * 3600
SEEK_TOLERANCE_S = 4.0  # MPD's clock may run ahead of ours by the sound card's buffer
INTRODUCTION_LABEL = "introduction"
SPACER_PCM = bytes(2 * 420)
"""Silence queued after an introduction. MPD 0.23 may play a short file in the next file's audio format, which
would turn speech into loud noise or crash MPD. 420 clip frames are a whole number of frames in any format.
"""


@dataclass
class _QueuedClip:
    id: int
    resume_point: ResumePoint
    ends_at: float | None
    """Monotonic time. None for an introduction, which precedes its song and plays to its end."""
    enqueued_snapshot: PlayerSnapshot | None = None
    """The state in which an introduction was enqueued. None once it has started."""
    spacer_id: int | None = None
    start_s: float = 0.0
    started_at: float = field(default_factory=time.monotonic)

    @property
    def ids(self) -> list[int]:
        """In reverse playing order, so that deleting one never starts the other."""
        return [self.id] if self.spacer_id is None else [self.spacer_id, self.id]

    def detect_seek(self, raw: PlayerSnapshot) -> bool:
        latest_s = self.start_s + raw.captured_at - self.started_at + SEEK_TOLERANCE_S
        return raw.opening_since is None and not self.start_s - 0.1 <= raw.elapsed_s <= latest_s


class ClipInjector:
    def __init__(self, mpd: MpdClient) -> None:
        self.buffered_s = 0.0
        """Duration of the interrupted song that was discarded from the sound card's buffer."""
        self._mpd = mpd
        self._raw_snapshot = PlayerSnapshot()
        """MPD's state including the clip."""
        self._clip: _QueuedClip | None = None

    @property
    def clip_id(self) -> int | None:
        return self._clip.id if self._clip else None

    @property
    def is_playing_clip(self) -> bool:
        return self._clip is not None and self._clip.enqueued_snapshot is None

    def remove_stale_clips(self) -> None:
        """Call after connecting, to recover from a crash or an outage during a clip."""
        self._clip, self._raw_snapshot = None, PlayerSnapshot()
        raw = self._read_snapshot()
        for position, entry in enumerate(raw.queue):
            if label := parse_clip_label(entry.uri):
                resume_point = ResumePoint.from_label(label, raw.queue[position - 1] if position else None)
                is_current = raw.current == entry
                if resume_point and is_current and raw.state != "play" and resume_point.state != "stop":
                    resume_point = resume_point._replace(state=raw.state)
                has_ended = resume_point and resume_point.is_oneshot_set and raw.state != "play"
                self._remove_clip([entry.id], resume_point, should_resume=bool(is_current or has_ended))

    def poll_state(self) -> PlayerSnapshot:
        """Return MPD's state as it would be without the clip."""
        self._read_snapshot()
        if self._clip and self._clip.enqueued_snapshot:
            self._update_introduction(self._clip, self._clip.enqueued_snapshot)
        if self._clip and not self._clip.enqueued_snapshot:
            self._apply_external_changes(self._clip)
        return self._hide_clip()

    def play_clip(self, clips: ClipStore, clip: Clip) -> None:
        """Play `clip` immediately, in place of the song or of another clip."""
        if not self.is_playing_clip:
            self.end_clip()
        snapshot, previous_clip = self.poll_state(), self._clip
        resume_point = previous_clip.resume_point if previous_clip else _create_resume_point(snapshot)
        start_s, end_s = _get_mirrored_times(resume_point)
        clip = clip.add_padding(start_s, max(TAIL_S, end_s - start_s - clip.duration_s))
        uri = clips.publish_clip(clip, resume_point.label, resume_point.song)
        position = self._raw_snapshot.positions[resume_point.song.id] + 1 if resume_point.song else None
        clip_id = self._add_entry(uri, position, resume_point.song)
        ends_at = time.monotonic() + clip.duration_s - start_s - 1
        self._clip = _QueuedClip(clip_id, resume_point, ends_at, start_s=start_s)
        try:
            set_oneshot = [("single", "oneshot")] * resume_point.is_oneshot_set
            switch: list[Command] = [("seekid", clip_id, start_s), ("pause", 0)] if start_s else [("playid", clip_id)]
            status, song, *_ = self._mpd.run_command_list([("status",), ("currentsong",), *set_oneshot, *switch])
            if not previous_clip:  # this status is atomic with the switch, so no other client's command is lost
                playing = self._read_snapshot().get_entry(int(song["id"])) if song else None
                self._clip.resume_point = resume_point._replace(
                    state=status["state"], song=playing, position_s=float(status.get("elapsed", 0))
                )
        except MpdCommandError as error:
            self.end_clip()
            clips.invalidate_route()
            raise ClipUnreachableError(f"MPD cannot play the speech clip. {error}") from None
        finally:
            if previous_clip:
                self._delete_entries(previous_clip.ids)

    def enqueue_clip(self, clips: ClipStore, clip: Clip) -> None:
        """Queue `clip` between the current song and the next, for gapless playback."""
        snapshot = self.poll_state()
        song = snapshot.get_entry(snapshot.next_id)
        if self._clip or song is None or snapshot.current is None or song == snapshot.current:
            return
        clip_uri, spacer_uri = (
            clips.publish_clip(part, INTRODUCTION_LABEL, song) for part in (clip, Clip(SPACER_PCM, clip.sample_rate_hz))
        )
        position = snapshot.positions[snapshot.current.id] + 1
        self._clip = queued_clip = _QueuedClip(
            self._add_entry(clip_uri, position, song), ResumePoint("play", song, 0.0), None, snapshot
        )
        try:
            queued_clip.spacer_id = self._add_entry(spacer_uri, position + 1, song)
        except MpdCommandError:
            self.end_clip()
            raise
        if snapshot.random:
            self._mpd.try_commands(("prioid", 255, queued_clip.id), ("prioid", 254, queued_clip.spacer_id))

    def get_elapsed_s(self) -> float:
        """Return MPD's position in the clip, relative to the start of the speech."""
        status = self._mpd.call("status")
        if self._clip is None or status.get("songid") != str(self._clip.id):
            return 0.0
        return max(0.0, float(status.get("elapsed", 0)) - self._clip.start_s)

    def end_clip(self) -> None:
        """Remove the clip, and restore the song if the clip was playing."""
        if clip := self._clip:
            self._remove_clip(clip.ids, clip.resume_point, should_resume=self.is_playing_clip)

    def pause_on_resume(self) -> None:
        """Restore the song as paused, so that it is not audible before a following `pause` or `stop`."""
        if self._clip and self.is_playing_clip and self._clip.resume_point.state == "play":
            self._clip.resume_point = self._clip.resume_point._replace(state="pause")

    def _update_introduction(self, clip: _QueuedClip, enqueued_snapshot: PlayerSnapshot) -> None:
        raw = self._raw_snapshot
        if raw.playing and raw.playing.id in clip.ids:
            clip.enqueued_snapshot = None
        elif raw.next_id != clip.id or _get_plan_key(raw.exclude_entries(clip.ids)) != _get_plan_key(enqueued_snapshot):
            self.end_clip()

    def _apply_external_changes(self, clip: _QueuedClip) -> None:
        """Apply to the song what another client did to the clip."""
        raw, resume_point = self._raw_snapshot, clip.resume_point
        is_song_removed = resume_point.song is not None and resume_point.song.id not in raw.positions
        if raw.current and raw.current.id in clip.ids:
            if raw.state != "play" and resume_point.state != "stop":
                clip.resume_point = resume_point = resume_point._replace(state=raw.state)
            if has_seeked := raw.state != "stop" and clip.detect_seek(raw):
                resume_point, self.buffered_s = resume_point._replace(position_s=raw.elapsed_s), 0.0
            if is_song_removed:
                self._mpd.try_commands(
                    {"play": ("ping",), "pause": ("pause", 1), "stop": ("stop",)}[resume_point.state]
                )
            if is_song_removed or has_seeked or raw.state != "play":
                self._remove_clip(clip.ids, resume_point, should_resume=not is_song_removed)
            return
        is_consumed = clip.ends_at is not None and raw.consume and clip.id not in raw.positions
        has_ended = clip.ends_at is not None and (raw.captured_at > clip.ends_at or bool(raw.error))
        if is_consumed and resume_point.song and not has_ended:
            self._mpd.try_commands(("deleteid", resume_point.song.id))  # `next` consumed the clip instead of the song
        self._remove_clip(clip.ids, resume_point, should_resume=has_ended and not is_song_removed)

    def _remove_clip(self, ids: list[int], resume_point: ResumePoint | None, should_resume: bool) -> None:
        buffered_s, self._clip, self.buffered_s = self.buffered_s, None, 0.0
        if resume_point and should_resume:
            if resume_point.state == "play":
                resume_point = resume_point._replace(position_s=max(0.0, resume_point.position_s - buffered_s))
            if self._read_snapshot().state == "stop" and resume_point.state != "play":
                self._mpd.try_commands(("playid", ids[-1]), ("pause", 1))  # a seek would start a stopped player
            can_seek = resume_point.song is not None and resume_point.song.duration_s is not None
            if not (can_seek and self._mpd.try_commands(*resume_point.build_commands(can_seek=True))):
                self._mpd.try_commands(*resume_point.build_commands(can_seek=False))
        self._delete_entries(ids)
        if self._read_snapshot().single == "oneshot" and resume_point and resume_point.is_oneshot_set:
            self._mpd.try_commands(("single", 0))
            self._read_snapshot()

    def _add_entry(self, uri: str, position: int | None, song: QueueEntry | None) -> int:
        clip_id = int(self._mpd.call("addid", uri, *([] if position is None else [position])))
        if song and "://" in uri:  # MPD reads the tags of local files only
            self._mpd.try_commands(
                ("addtagid", clip_id, "title", song.title), ("addtagid", clip_id, "artist", song.artist)
            )
        return clip_id

    def _delete_entries(self, ids: list[int]) -> None:
        for clip_id in ids:  # consume mode may already have removed it
            self._mpd.try_commands(("deleteid", clip_id))

    def _hide_clip(self) -> PlayerSnapshot:
        raw, clip = self._raw_snapshot, self._clip
        if clip is None:
            return raw
        snapshot, (state, song, position_s, is_oneshot_set) = raw.exclude_entries(clip.ids), clip.resume_point
        if clip.enqueued_snapshot:
            return replace(snapshot, next_id=clip.enqueued_snapshot.next_id)
        single = "0" if is_oneshot_set and snapshot.single == "oneshot" else snapshot.single
        snapshot = replace(
            snapshot, state=state, current=song and snapshot.get_entry(song.id), single=single, is_interrupted=True
        )
        next_id = raw.next_id if snapshot.current else None
        if snapshot.current and next_id == clip.id:
            next_id = snapshot.current.id
        elif snapshot.current and next_id is not None and next_id in (snapshot.current.id, clip.spacer_id):
            next_id = snapshot.following_entries[0].id if snapshot.following_entries and not snapshot.random else None
        return replace(snapshot, elapsed_s=position_s, next_id=next_id, opening_since=None)

    def _read_snapshot(self) -> PlayerSnapshot:
        self._raw_snapshot = read_snapshot(self._mpd, self._raw_snapshot)
        return self._raw_snapshot


def _create_resume_point(snapshot: PlayerSnapshot) -> ResumePoint:
    needs_oneshot = snapshot.state != "play" and snapshot.single == "0" and not snapshot.repeat and bool(snapshot.queue)
    return ResumePoint(snapshot.state, snapshot.current, snapshot.elapsed_s, needs_oneshot)


def _get_mirrored_times(resume_point: ResumePoint) -> tuple[float, float]:
    """Return the position and duration of the song for the clip to copy, or zeros."""
    duration_s = resume_point.song and resume_point.song.duration_s
    if resume_point.state != "play" or not duration_s or duration_s > MAX_MIRRORED_DURATION_S:
        return 0.0, 0.0
    return round(resume_point.position_s, 3), duration_s


def _get_plan_key(snapshot: PlayerSnapshot) -> object:
    entry_ids = [entry.id for entry in snapshot.queue]
    return entry_ids, snapshot.current and snapshot.current.id, snapshot.state, snapshot.single, snapshot.random
