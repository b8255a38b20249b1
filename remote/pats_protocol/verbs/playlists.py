"""Verbs that search for songs, build playlists and start playback."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from pats_protocol import messages
from pats_protocol.fields import describe_field
from pats_protocol.verbs.library import SongGroup
from pats_protocol.verbs.verb import (
    ContextArgument,
    ContextResult,
    Name,
    SongArgument,
    Songs,
    Text,
    TextResult,
    Verb,
)

StartMatch = Literal[
    "uri", "context", "playlist", "station", "album", "work", "artist", "attributes", "search", "playing"
]
AlbumArgument = Annotated[Text | None, describe_field("an album's name, or the URI of one of its songs")]
ArtistArgument = Annotated[Text | None, describe_field("an artist's name: all their albums, oldest first")]
PlaylistArgument = Annotated[Text | None, describe_field("a stored playlist")]


class StartResult(ContextResult, frozen=True):
    song: messages.Song
    matched: StartMatch
    theme: Annotated[str, describe_field("the station or attribute words, if any")]


class Start(Verb[StartResult], frozen=True):
    """Play a song, an album or a playlist, then keep playing what fits. With nothing, carry on from what is playing."""

    what: Annotated[
        Text | None,
        describe_field(
            "tried as a URI, a context, a stored playlist, a station, an exact title, an album, work or artist, "
            "attribute words, then words to search for"
        ),
    ] = None
    song: Annotated[
        Text | None, describe_field("a URI or search words; with an album or playlist, the first track")
    ] = None
    context: ContextArgument = None
    station: Annotated[Name | None, describe_field("a name from `stations`")] = None
    seeds: Annotated[Songs, describe_field("further songs to stay close to")] = []
    album: AlbumArgument = None
    artist: ArtistArgument = None
    playlist: PlaylistArgument = None


class SongList(Struct, frozen=True):
    songs: list[messages.Song]


class Playlist(Verb[SongList], frozen=True):
    """List songs that go with a song. Plays nothing."""

    song: SongArgument
    context: ContextArgument = None
    length: Annotated[int, Meta(ge=1, le=200), describe_field("how many songs, the first included")] = 11
    seeds: Annotated[Songs, describe_field("further songs to stay close to; they follow the first")] = []


class ActiveContextResult(ContextResult, frozen=True):
    contexts: Annotated[list[messages.Context] | UnsetType, describe_field("if no name was given")] = UNSET


class Context(Verb[ActiveContextResult], frozen=True):
    """Switch to a context, making it if it is new. With no name, list the contexts."""

    name: Annotated[Name | None, describe_field("such as `dinner`")] = None
    context: Annotated[Name | None, describe_field("the same as `name`")] = None


class Rename(Verb[ContextResult], frozen=True):
    """Rename a context, or merge it into another. All that it has learned follows it."""

    positional = 2
    context: Annotated[Name, describe_field("its present name")]
    name: Annotated[Name, describe_field("its new name")]
    merge: Annotated[bool, describe_field("if a context has that name, join the two")] = False


class SearchResult(SongList, frozen=True):
    albums: list[SongGroup]
    artists: list[SongGroup]
    playlists: list[str]


class Search(Verb[SearchResult], frozen=True):
    """Find songs, albums, artists and stored playlists. Forgives accents, case and typos."""

    text: Annotated[Text, describe_field("words to search for")]
    limit: Annotated[int, Meta(ge=1, le=200), describe_field("how many songs at most")] = 20


class StationSummary(Struct, frozen=True):
    name: str
    songs: int


class StationsResult(TextResult, frozen=True):
    stations: list[StationSummary]
    searching: Annotated[bool, describe_field("if true, ask again later")]


class Stations(Verb[StationsResult], frozen=True):
    """List the groups that the swarm has found in the library."""


class EnqueueResult(TextResult, frozen=True):
    count: int


class Enqueue(Verb[EnqueueResult], frozen=True):
    """Add songs to the queue, ahead of what the radio picks."""

    songs: Annotated[Songs, describe_field("URIs, directories, or words to search for")] = []
    play: Annotated[bool, describe_field("play them now, and carry on with what fits")] = False
    next: Annotated[bool, describe_field("put them directly after the playing song")] = False
    album: AlbumArgument = None
    artist: ArtistArgument = None
    playlist: PlaylistArgument = None
    context: Annotated[Name | None, describe_field("with `play`: the context to switch to")] = None


class SaveResult(TextResult, frozen=True):
    name: str
    count: int
    skipped: Annotated[list[str], describe_field("URIs that an MPD playlist cannot hold")]


class Save(Verb[SaveResult], frozen=True):
    """Store a playlist in MPD."""

    name: Annotated[Name, describe_field("what to call it")]
    songs: Annotated[Songs, describe_field("URIs, or words to search for (default: what `queue` lists)")] = []
    replace: Annotated[bool, describe_field("overwrite a playlist of that name")] = False
