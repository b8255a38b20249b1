"""Verbs for the queue, the playback history and stored playlists."""

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from pats_protocol.fields import describe_field
from pats_protocol.messages import Song
from pats_protocol.verbs.verb import Name, Text, TextResult, Verb

EntryId = Annotated[int, Meta(ge=0), describe_field("an `id` from `queue`")]
Offset = Annotated[int, Meta(ge=0, le=1 << 31), describe_field("how many songs to skip")]
PageSize = Annotated[int, Meta(ge=1, le=500), describe_field("how many songs at most")]


class QueuedSong(Song, frozen=True, kw_only=True):
    id: Annotated[int, describe_field("names this entry in `remove` and `move`")]


class QueuePage(TextResult, frozen=True):
    songs: list[QueuedSong]
    offset: int
    total: int


class Queue(Verb[QueuePage], frozen=True):
    """List the songs that are still to play."""

    positional = 0
    offset: Offset = 0
    limit: PageSize = 50


class Remove(Verb[TextResult], frozen=True):
    """Take a song out of the queue. This teaches nothing."""

    entry: EntryId


class Move(Verb[TextResult], frozen=True):
    """Move a song within the queue."""

    positional = 2
    entry: EntryId
    position: Annotated[int, Meta(ge=1, le=1 << 31), describe_field("its new position; 1 is next")]


class Clear(Verb[TextResult], frozen=True):
    """Empty the queue and turn the radio off. The playing song plays to its end."""


class PlayedSong(Song, frozen=True, kw_only=True):
    at: Annotated[int, describe_field("when it started, in Unix time")]


class HistoryResult(Struct, frozen=True):
    songs: list[PlayedSong]


class History(Verb[HistoryResult], frozen=True):
    """List the songs that played last, newest first."""

    limit: Annotated[int, Meta(ge=1, le=100), describe_field("how many songs at most")] = 20


class PlaylistsResult(TextResult, frozen=True):
    playlists: Annotated[list[str] | UnsetType, describe_field("if no name was given")] = UNSET
    songs: Annotated[list[Song] | UnsetType, describe_field("a page of the named playlist")] = UNSET
    total: int | UnsetType = UNSET


class Playlists(Verb[PlaylistsResult], frozen=True):
    """List the stored playlists, or show, rename or delete one. `start` plays one."""

    name: Annotated[Text | None, describe_field("a stored playlist")] = None
    rename: Annotated[Name | None, describe_field("its new name")] = None
    delete: Annotated[bool, describe_field("delete it")] = False
    offset: Offset = 0
    limit: PageSize = 200
