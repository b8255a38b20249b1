"""Splits MPD's mixer into the listener's volume and a gain for the playing song."""

import math
from collections.abc import Sequence
from copy import replace
from typing import Self

from msgspec import Struct

from patsd.player.connection import Command, MpdClient
from patsd.player.snapshot import parse_volume

KNEE_AMPLITUDE = 0.25
"""Above it (volume 67) the slope in dB is halved, so that volume 100 leaves 6 dB of headroom for quiet songs."""


def convert_to_amplitude(volume: int) -> float:
    """The curve of MPD's software mixer (`SoftwareMixerPlugin.cxx`)."""
    return math.expm1(volume / 25) / math.expm1(4)


def convert_to_volume(amplitude: float) -> int:
    """Return the nearest volume. It is at most 100, so the mixer never amplifies, and 0 only for silence."""
    return min(max(round(25 * math.log1p(amplitude * math.expm1(4))), int(amplitude > 0)), 100)


class MixerState(Struct, frozen=True):
    volume: int
    """The listener's."""
    amplitude: float
    """The mixer's factor at a gain of 0 dB."""
    gain_db: float | None
    """None while no song is normalized. A change of volume then applies to the mixer unaltered."""
    requested_volume: int
    reported_volume: int
    """MPD's volume after `requested_volume` was set. A hardware mixer rounds it, or reports it late."""

    @classmethod
    def from_volume(cls, volume: int, gain_db: float | None) -> Self:
        amplitude = convert_to_amplitude(volume)
        return cls(volume, min(amplitude, math.sqrt(amplitude * KNEE_AMPLITUDE)), gain_db, volume, volume)

    @classmethod
    def from_mpd_volume(cls, mpd_volume: int, gain_db: float | None) -> Self:
        """Return the state in which a song with `gain_db` plays at `mpd_volume`."""
        if gain_db is None:
            return cls.from_volume(mpd_volume, None)
        amplitude = convert_to_amplitude(mpd_volume) / 10 ** (gain_db / 20)
        volume = convert_to_volume(max(amplitude, amplitude**2 / KNEE_AMPLITUDE))
        return cls(volume, amplitude, gain_db, mpd_volume, mpd_volume)

    @property
    def target_volume(self) -> int:
        if self.gain_db is None:
            return self.requested_volume
        return convert_to_volume(self.amplitude * 10 ** (self.gain_db / 20))

    @property
    def effective_gain_db(self) -> float:
        """The mixer's level relative to `amplitude`, after rounding and clamping."""
        actual = convert_to_amplitude(self.requested_volume)
        return 20 * math.log10(actual / self.amplitude) if actual and self.amplitude else 0.0

    def is_expected(self, mpd_volume: int) -> bool:
        return mpd_volume in (self.requested_volume, self.reported_volume)


class Mixer:
    """Methods that send commands run in the thread that owns `mpd`."""

    def __init__(self, mpd: MpdClient) -> None:
        self.state: MixerState | None = None
        """None until MPD has reported a volume."""
        self._mpd = mpd
        self._saved: MixerState | None = None
        self._is_private = self._is_gain_unknown = False

    def restore_state(self, saved: MixerState, is_private: bool) -> None:
        """No client can change a private MPD while patsd is down, so there a different volume is only stale."""
        self._saved, self._is_private = saved, is_private

    def observe_volume(self, mpd_volume: int | None) -> int | None:
        """Return the listener's volume. An unexpected `mpd_volume` is another client's, and becomes the new level."""
        if mpd_volume is None:
            return None
        if saved := self._saved:
            self._saved, self._is_gain_unknown = None, not (self._is_private or saved.is_expected(mpd_volume))
            stale = replace(saved, requested_volume=mpd_volume, reported_volume=mpd_volume)
            self.state = stale if self._is_private else saved
        if self.state is None or not self.state.is_expected(mpd_volume):
            self.state = MixerState.from_mpd_volume(mpd_volume, self.state.gain_db if self.state else None)
        elif mpd_volume != self.state.reported_volume:
            self.state = replace(self.state, reported_volume=mpd_volume)
        return self.state.volume

    def has_gain(self, gain_db: float | None) -> bool:
        """Return whether `set_gain` would change nothing."""
        state = self.state
        is_settled = state is not None and state.gain_db == gain_db and state.target_volume == state.requested_volume
        return is_settled and not self._is_gain_unknown

    def set_volume(self, volume: int) -> None:
        self._write_state(MixerState.from_volume(volume, self.state.gain_db if self.state else None))
        self._is_gain_unknown = False

    def set_gain(self, gain_db: float | None, commands: Sequence[Command] = ()) -> None:
        """Apply `gain_db` atomically with `commands`. None leaves the mixer as it is."""
        assert self.state is not None
        if self._is_gain_unknown:  # the volume was set during an outage, for a song that may be another by now
            self.state, self._is_gain_unknown = MixerState.from_mpd_volume(self.state.reported_volume, gain_db), False
        previous, state = self.state, replace(self.state, gain_db=gain_db)
        if state.target_volume == state.requested_volume and not commands:
            self.state = state
        elif (overwritten := self._write_state(state, commands)) is not None and not previous.is_expected(overwritten):
            self._write_state(replace(MixerState.from_mpd_volume(overwritten, previous.gain_db), gain_db=gain_db))

    def _write_state(self, state: MixerState, commands: Sequence[Command] = ()) -> int | None:
        """Return MPD's previous volume, which another client may have set since the last poll."""
        volume = state.target_volume
        before, _, after = self._mpd.run_command_list([("getvol",), ("setvol", volume), ("getvol",), *commands])[:3]
        reported = parse_volume(after)
        self.state = replace(state, requested_volume=volume, reported_volume=volume if reported is None else reported)
        return parse_volume(before)
