"""Handlers for `status` and the transport verbs."""

import re
from collections.abc import Awaitable
from dataclasses import dataclass

from pats_protocol.errors import BadArgument
from pats_protocol.messages import State
from pats_protocol.verbs import transport as verbs
from patsd.control.handlers.timers import format_sleep_timer
from patsd.jukebox.controllers.playback import PlaybackController
from patsd.jukebox.controllers.queue import QueueController
from patsd.jukebox.serializers import format_duration, format_song_name

_SEEK = re.compile(r"(?P<sign>[+-]?)(?:(?P<percent>\d+(?:\.\d+)?) ?%|(?P<clock>(?:\d+:){0,2}\d+(?:\.\d+)?))", re.ASCII)
_VOLUME = re.compile(r"(?P<sign>[+-]?)(?P<percent>\d+(?:\.\d+)?) ?%?", re.ASCII)


@dataclass
class TransportHandler:
    playback: PlaybackController
    queue: QueueController

    async def handle_status(self, command: verbs.Status) -> verbs.StatusResult:
        result = await self._report_after(self.playback.refresh_state())
        return verbs.StatusResult(result.state, self.queue.get_pending_songs(), text=result.text)

    async def handle_play(self, command: verbs.Play) -> verbs.StateResult:
        return await self._report_after(self.playback.start_playback())

    async def handle_pause(self, command: verbs.Pause) -> verbs.StateResult:
        return await self._report_after(self.playback.halt_playback("pause"))

    async def handle_toggle(self, command: verbs.Toggle) -> verbs.StateResult:
        return await self._report_after(self.playback.toggle_playback())

    async def handle_stop(self, command: verbs.Stop) -> verbs.StateResult:
        return await self._report_after(self.playback.halt_playback("stop"))

    async def handle_next(self, command: verbs.Next) -> verbs.StateResult:
        return await self._report_after(self.playback.change_track("next"))

    async def handle_previous(self, command: verbs.Previous) -> verbs.StateResult:
        return await self._report_after(self.playback.change_track("previous"))

    async def handle_seek(self, command: verbs.Seek) -> verbs.StateResult:
        match = _match_value(command.value, _SEEK, "seek takes seconds, such as 90, 1:30, +10 or 50%")
        if match["percent"]:
            amount = float(match["percent"]) / 100
        else:
            amount = sum(float(part) * 60**power for power, part in enumerate(match["clock"].split(":")[::-1]))
        amount = -amount if match["sign"] == "-" else amount
        return await self._report_after(self.playback.seek_song(amount, bool(match["percent"]), bool(match["sign"])))

    async def handle_volume(self, command: verbs.Volume) -> verbs.StateResult:
        if command.value is None:
            state = (await self._report_after(self.playback.refresh_state())).state
            text = (
                "MPD has no mixer." if state.volume is None else "Muted." if state.muted else f"Volume {state.volume}%."
            )
            return verbs.StateResult(state, text=text)
        match = _match_value(command.value, _VOLUME, "volume takes a percentage, such as 40, +5 or -5")
        percent = round(float(match["sign"] + match["percent"]))
        if not match["sign"] and percent > 100:
            raise BadArgument(f"volume goes from 0 to 100, not to {percent}")
        return await self._report_after(self.playback.set_volume(percent, is_relative=bool(match["sign"])))

    async def handle_mute(self, command: verbs.Mute) -> verbs.StateResult:
        return await self._report_after(self.playback.set_muted({"on": True, "off": False}.get(command.value)))

    async def _report_after(self, operation: Awaitable[None]) -> verbs.StateResult:
        await operation
        state = self.playback.get_state()
        return verbs.StateResult(state, text=_format_state(state))


def _format_state(state: State) -> str:
    lines = ["Stopped."]
    if state.song:
        position = format_duration(state.elapsed)
        position += f" of {format_duration(state.song.duration)}" if state.song.duration else ""
        lines = [f"{'Playing' if state.player == 'play' else 'Paused:'} {format_song_name(state.song)} ({position})"]
    if state.source and state.source.name and state.source.kind not in ("radio", "journey"):
        lines.append(f"From the {state.source.kind} {state.source.name}.")
    volume = "" if state.volume is None else ", muted" if state.muted else f", volume {state.volume}%"
    lines.append(f"Context {state.context}, {'radio off' if state.mode == 'off' else f'{state.mode} on'}{volume}.")
    if state.sleep:
        lines.append(format_sleep_timer(state.sleep))
    if 0 < (processed_count := state.library.analysed + state.library.failed) < state.library.songs:
        lines.append(f"Analysed {processed_count:,} of {state.library.songs:,} songs.")
    return "\n".join([*lines, f"Note: {state.problem}"] if state.problem else lines)


def _match_value(value: str | float, pattern: re.Pattern[str], expected: str) -> re.Match[str]:
    """Only a string can be relative, so a negative number is refused."""
    match = pattern.fullmatch(value.strip() if isinstance(value, str) else f"{value:.3f}")
    if match is None or (match["sign"] and not isinstance(value, str)):
        raise BadArgument(f"{expected}, not {value!r}")
    return match
