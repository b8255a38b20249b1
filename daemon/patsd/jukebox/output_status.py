"""The private MPD's audio output, as its supervisor reports it to the jukebox."""

from dataclasses import dataclass


@dataclass
class OutputStatus:
    is_silent: bool = False
    problem: str | None = None
