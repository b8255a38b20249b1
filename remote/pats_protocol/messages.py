"""Payloads of the topics that the daemon publishes. Result structs are defined beside their verbs."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Struct, UnsetType

from pats_protocol.fields import describe_field

PlayerState = Literal["play", "pause", "stop"]
Mode = Literal["radio", "journey", "off"]
EventType = Literal["started", "finished", "skipped", "liked", "rejected", "learned"]
CommandId = str | int | float | None


class Song(Struct, frozen=True):
    """Unknown text is empty, and a song without a title has its file's name."""

    uri: str
    title: str
    artist: str
    album: str = ""
    year: int | None = None
    duration: Annotated[float | None, describe_field("in seconds")] = None


class LibraryCounts(Struct, frozen=True):
    songs: int
    analysed: int
    failed: Annotated[int, describe_field("songs that could not be analysed; `song` gives the cause")] = 0


class Source(Struct, frozen=True):
    kind: Literal["album", "work", "artist", "playlist", "station", "journey", "radio"]
    name: Annotated[str, describe_field("for radio the seed's title, for a journey its end's; may be empty")]


class SleepTimer(Struct, frozen=True):
    at: Annotated[float | None, describe_field("when the music pauses, in Unix time")]
    after: Annotated[Literal["song", "album"] | None, describe_field("instead of `at`")]


class AlarmSetting(Struct, frozen=True):
    time: Annotated[str, describe_field("HH:MM, local time")]
    days: Annotated[list[str], describe_field("`mon` to `sun`; if empty, it rings once")]
    context: str
    volume: int | None
    rise: Annotated[float, describe_field("in seconds")]
    wind_up: Annotated[float | None, describe_field("in minutes")]


class NextAlarm(Struct, frozen=True):
    at: Annotated[float, describe_field("Unix time")]
    time: str
    context: str


class State(Struct, frozen=True):
    player: PlayerState
    song: Annotated[Song | None, describe_field("playing or paused")]
    elapsed: Annotated[float, describe_field("seconds into the song at the time `at`; count on from there")]
    at: Annotated[float, describe_field("Unix time")]
    volume: Annotated[int | None, describe_field("percent, or null without a mixer")]
    context: str
    mode: Mode
    mpd: Annotated[bool, describe_field("whether MPD is connected")]
    library: LibraryCounts
    verdict: Annotated[Literal["liked", "rejected"] | None, describe_field("on this song, in this context")] = None
    problem: Annotated[str | None, describe_field("why there is no music or no sound, in one line")] = None
    source: Annotated[Source | None, describe_field("what the song is playing from")] = None
    muted: bool = False
    sleep: SleepTimer | None = None
    alarm: NextAlarm | None = None


class Info(Struct, frozen=True):
    version: str
    protocol: int
    verbs: list[str]
    panel: str | None


class Context(Struct, frozen=True):
    name: str


class Event(Struct, frozen=True, omit_defaults=True):
    event_type: EventType
    song: Song | None
    context: str
    rule: Annotated[str | None, describe_field("only in `learned`, which has no song")] = None


class Failure(Struct, frozen=True):
    code: str
    message: str


class Reply(Struct, frozen=True):
    id: CommandId
    ok: bool
    result: Any = UNSET
    error: Failure | UnsetType = UNSET
