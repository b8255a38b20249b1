"""Verbs that restrict which songs may be picked."""

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from pats_protocol.fields import describe_field
from pats_protocol.verbs.verb import ContextArgument, ContextResult, Name, OptionalSong, Text, TextResult, Verb

FilterValues = Annotated[list[Text], Meta(max_length=100)]
Fraction = Annotated[float, Meta(ge=0, le=1)]


class BanResult(TextResult, frozen=True):
    """Exactly one of `song`, `artist` and `folder` is present."""

    song: str | UnsetType = UNSET
    artist: str | UnsetType = UNSET
    folder: str | UnsetType = UNSET


class BanList(Struct, frozen=True):
    songs: list[str]
    artists: list[str]
    folders: list[str]


class Ban(Verb[BanList | BanResult], frozen=True):
    """Keep a song, an artist or a folder out of every context. With nothing, list the bans."""

    song: OptionalSong = None
    artist: Annotated[Text | None, describe_field("an artist's name, as `browse` lists it")] = None
    folder: Annotated[Text | None, describe_field("a folder below the music folder")] = None
    lift: Annotated[bool, describe_field("end this ban")] = False


class ContextLimits(Struct, frozen=True):
    years: Annotated[tuple[int | None, int | None], describe_field("the first and the last")]
    genres: tuple[str, ...]
    folders: tuple[str, ...]
    adventure: float


class LimitResult(ContextResult, frozen=True):
    limits: ContextLimits
    songs: Annotated[int, describe_field("how many are within the limits")]


class Limit(Verb[LimitResult], frozen=True):
    """Show or change what a context may pick from, and how far it strays."""

    context: ContextArgument = None
    years: Annotated[Name | int | None, describe_field("`1950-1969`, `1990-`, `-1979`, one year, or `any`")] = None
    genres: Annotated[FilterValues | None, describe_field("only these genres and their subgenres, or `any`")] = None
    folders: Annotated[FilterValues | None, describe_field("only these folders, or `any`")] = None
    adventure: Annotated[Fraction | None, describe_field("from 0, familiar, to 1, adventurous; at first 0.5")] = None
