"""Verbs that explain a context's model and picks."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from pats_protocol.fields import describe_field
from pats_protocol.messages import Song
from pats_protocol.verbs.verb import ContextArgument, ContextResult, SongOrPlaying, Text, TextResult, Verb


class WhyResult(ContextResult, frozen=True):
    song: Song
    reasons: list[str]


class Why(Verb[WhyResult], frozen=True):
    """Give the reasons for a song."""

    song: SongOrPlaying = None
    context: ContextArgument = None


class TreeNode(Struct, frozen=True):
    """A split has `test`, `attribute`, `yes` and `no`. A leaf has the other three fields."""

    test: str | UnsetType = UNSET
    attribute: str | UnsetType = UNSET
    yes: TreeNode | UnsetType = UNSET
    no: TreeNode | UnsetType = UNSET
    category: Literal["preferred", "rejected", "indecisive"] | UnsetType = UNSET
    liked: int | UnsetType = UNSET
    rejected: int | UnsetType = UNSET


class RulesResult(ContextResult, frozen=True):
    rules: list[str]
    tree: TreeNode


class Rules(Verb[RulesResult], frozen=True):
    """Show what a context has learned, in plain words."""

    context: ContextArgument = None


class Week(Struct, frozen=True):
    week: Annotated[str, describe_field("the date of its Monday")]
    picks: int
    rejected: int
    skipped: int


class ReportResult(ContextResult, frozen=True):
    weeks: list[Week]


class Report(Verb[ReportResult], frozen=True):
    """Show how often a context's picks were rejected, week by week."""

    context: ContextArgument = None
    weeks: Annotated[int, Meta(ge=1, le=1000), describe_field("how many weeks at most")] = 12


class SwarmParticle(Struct, frozen=True):
    """`x` and `y` range from 0 to 1, and `hue` is in degrees. `leader` and `flock` are URIs."""

    uri: str
    title: str
    artist: str
    x: float
    y: float
    hue: int
    leader: str | None
    similarity: float
    flock: str


class SwarmResult(Struct, frozen=True):
    settled: bool
    marbles: list[SwarmParticle]


class Swarm(Verb[SwarmResult], frozen=True):
    """Give a picture of the swarm: where songs are, and whom each follows."""

    song: Annotated[Text | None, describe_field("the song to look around (default: the one playing, if any)")] = None
    most: Annotated[int, Meta(ge=1, le=400), describe_field("how many songs at most")] = 150


class CoverResult(TextResult, frozen=True):
    uri: str
    jpeg: bytes | None


class Cover(Verb[CoverResult], frozen=True):
    """Give a song's cover, as a JPEG in base64."""

    song: SongOrPlaying = None
    size: Annotated[int, Meta(ge=16, le=1200), describe_field("its longer side at most, in pixels")] = 640
