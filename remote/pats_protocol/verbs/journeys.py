"""Verbs for journeys and playlist ratings."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from pats_protocol.fields import describe_field
from pats_protocol.messages import Song
from pats_protocol.verbs.verb import ContextArgument, ContextResult, Name, SongOrPlaying, Songs, Text, Verb

MAX_M3U_BYTES = 750_000
"""Its base64 encoding fits within MAX_COMMAND_BYTES."""

Mark = Annotated[float | Name, describe_field("0 to 10, where 6 or more is good; or the word `good` or `bad`")]
JourneyLength = Annotated[int, Meta(ge=2, le=200)]
JourneyMinutes = Annotated[float, Meta(gt=0, le=720)]
RatingNumber = Annotated[int, Meta(ge=1)]


class JourneyCurve(Struct, frozen=True):
    of: Annotated[str, describe_field("`energy` or `progress`")]
    values: Annotated[list[float], describe_field("from 0 to 1, for each song")]


class JourneyResult(ContextResult, frozen=True):
    songs: list[Song]
    curve: JourneyCurve
    minutes: float | None
    goodness: float | None


class Journey(Verb[JourneyResult], frozen=True):
    """Find a way from one song to another, or wind down or up from one."""

    positional = 2
    start: SongOrPlaying = None
    end: Annotated[Text | None, describe_field("the last song: a URI, or words to search for")] = None
    direction: Annotated[
        Literal["down", "up"] | None, describe_field("instead of `end`, or with `via`: to calmer or livelier music")
    ] = None
    length: Annotated[JourneyLength | None, describe_field("how many songs, with the ends (default: 10)")] = None
    minutes: Annotated[JourneyMinutes | None, describe_field("instead of `length`: about how long it lasts")] = None
    via: Annotated[Songs | None, describe_field("the URIs between the ends, to take a way that was previewed")] = None
    context: ContextArgument = None
    play: Annotated[bool, describe_field("play it, then carry on as radio")] = False


class RateResult(ContextResult, frozen=True):
    good: bool
    songs: int


class Rate(Verb[RateResult], frozen=True):
    """Mark a whole playlist, by default what played of the last journey. Makes no verdicts."""

    mark: Mark
    songs: Annotated[Songs, describe_field("the playlist, in order (default: the last journey)")] = []
    context: Annotated[
        Name | None, describe_field("a listening context (default: the journey's, or the active one)")
    ] = None


class LearnedPlaylist(Struct, frozen=True):
    name: str
    songs: int
    unmatched: int


class UnmatchedEntry(Struct, frozen=True):
    playlist: str
    entry: str


class LearnResult(ContextResult, frozen=True):
    playlists: list[LearnedPlaylist]
    unmatched: list[UnmatchedEntry]


class Learn(Verb[LearnResult], frozen=True):
    """Rate playlists that you already have: MPD's stored ones, or an M3U file."""

    playlist: Annotated[Text | None, describe_field("a stored playlist (default: all); with `m3u`, its path")] = None
    m3u: Annotated[bytes | None, describe_field("the contents of an M3U or M3U8 file, in base64")] = None
    mark: Mark = "good"
    context: ContextArgument = None
    encoding: Annotated[Name | None, describe_field("of `m3u`, such as cp1250 (default: detected)")] = None


class PlaylistRating(Struct, frozen=True):
    number: int
    name: str
    good: bool
    songs: int


class RatingsResult(Struct, frozen=True):
    ratings: list[PlaylistRating]


class Ratings(Verb[RatingsResult], frozen=True):
    """List the playlists that were rated in a context, oldest first."""

    context: ContextArgument = None


class Unrate(Verb[ContextResult], frozen=True):
    """Take back a playlist's rating."""

    number: Annotated[RatingNumber | None, describe_field("its number in `ratings` (default: the latest)")] = None
    context: ContextArgument = None
