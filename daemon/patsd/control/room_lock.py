"""Mutual exclusion of daemons in one room.

A retained `online` can outlive a power failure, so a connecting daemon publishes a claim, which only a running
holder answers.
"""

import math
import os
import time
from enum import Enum, auto

import msgspec


class Claim(msgspec.Struct, frozen=True):
    daemon: str
    since: float | None = None
    """When it acquired the room, in Unix seconds. None until then."""

    @property
    def rank(self) -> tuple[float, str]:
        """The lowest rank holds the room. Clocks matter only after simultaneous acquisition, where any order works."""
        return math.inf if self.since is None else self.since, self.daemon


class ClaimKind(Enum):
    IRRELEVANT = auto()
    ECHO = auto()
    CHALLENGER = auto()
    HOLDER = auto()


class RoomLock:
    def __init__(self) -> None:
        self.own_claim = Claim(os.urandom(8).hex())

    @property
    def is_held(self) -> bool:
        return self.own_claim.since is not None

    def acquire_room(self) -> None:
        if not self.is_held:
            self.own_claim = Claim(self.own_claim.daemon, time.time())

    def classify_claim(self, payload: bytes) -> ClaimKind:
        try:
            claim = msgspec.json.decode(payload, type=Claim)
        except ValueError, RecursionError:
            return ClaimKind.IRRELEVANT
        if claim.daemon == self.own_claim.daemon:
            return ClaimKind.ECHO
        if claim.since is not None and claim.rank < self.own_claim.rank:
            return ClaimKind.HOLDER
        return ClaimKind.CHALLENGER if self.is_held else ClaimKind.IRRELEVANT
