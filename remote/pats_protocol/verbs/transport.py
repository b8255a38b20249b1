"""Playback control verbs."""

from typing import Annotated, Literal

from pats_protocol.fields import describe_field
from pats_protocol.messages import Song, State
from pats_protocol.verbs.verb import Name, TextResult, Verb


class StateResult(TextResult, frozen=True):
    state: State


class StatusResult(StateResult, frozen=True):
    next: list[Song]


class Status(Verb[StatusResult], frozen=True):
    """Show what is playing and what comes next."""


class Play(Verb[StateResult], frozen=True):
    """Start or resume playback."""


class Pause(Verb[StateResult], frozen=True):
    """Pause."""


class Toggle(Verb[StateResult], frozen=True):
    """Pause if playing, else play."""


class Stop(Verb[StateResult], frozen=True):
    """Stop."""


class Next(Verb[StateResult], frozen=True):
    """Skip to the next song. A skip counts a little against the song."""


class Previous(Verb[StateResult], frozen=True):
    """Restart the song, or within its first five seconds go back to the one before."""


class Seek(Verb[StateResult], frozen=True):
    """Move within the song."""

    value: Annotated[Name | float, describe_field("`90`, `1:30` or `50%`; with a sign (`+10`, `-10`) it is relative")]


class Volume(Verb[StateResult], frozen=True):
    """Set the volume. With nothing, show it."""

    value: Annotated[Name | float | None, describe_field("percent; with a sign (`+5`, `-5`) it is relative")] = None


class Mute(Verb[StateResult], frozen=True):
    """Silence the music, or bring its volume back."""

    value: Annotated[Literal["on", "off", "toggle"], describe_field("whether to mute")] = "toggle"
