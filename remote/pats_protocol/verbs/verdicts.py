"""Verbs that record, list and remove explicit feedback."""

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from pats_protocol.fields import describe_field
from pats_protocol.messages import Song
from pats_protocol.verbs.verb import ContextArgument, ContextResult, OptionalSong, SongOrPlaying, Songs, Verb


class VerdictResult(ContextResult, frozen=True):
    """Sent once the verdict is on disk."""

    song: Song
    double_tap: Annotated[bool | UnsetType, describe_field("true if a repeated `reject` was ignored")] = UNSET


class Like(Verb[VerdictResult], frozen=True):
    """Say that a song fits the context."""

    song: SongOrPlaying = None
    context: ContextArgument = None


class Reject(Verb[VerdictResult], frozen=True):
    """Say "not this one". The playing song is skipped, and what follows is planned again."""

    song: SongOrPlaying = None
    context: ContextArgument = None


class JudgeResult(ContextResult, frozen=True):
    kept: int
    liked: int
    rejected: int


class Judge(Verb[JudgeResult], frozen=True):
    """Give a whole playlist's verdicts at once."""

    positional = 0
    liked: Annotated[Songs, describe_field("songs that fit")] = []
    rejected: Annotated[Songs, describe_field("songs that do not")] = []
    kept: Annotated[Songs, describe_field("songs merely left in a pruned playlist, which count a little")] = []
    context: ContextArgument = None


class VerdictUris(Struct, frozen=True):
    liked: list[str]
    rejected: list[str]


class VerdictSongs(Struct, frozen=True):
    """The reply to `latest`."""

    liked: list[Song]
    rejected: list[Song]


class Verdicts(Verb[VerdictUris | VerdictSongs], frozen=True):
    """List a context's likes and rejections, oldest first."""

    context: ContextArgument = None
    latest: Annotated[int, Meta(ge=0, le=500), describe_field("this many of each as whole songs, not all as URIs")] = 0


class UndoResult(ContextResult, frozen=True):
    undone: Annotated[dict[str, str], describe_field("each verdict, by URI")]


class Undo(Verb[UndoResult], frozen=True):
    """Take back a context's last `like`, `reject` or `judge`, or a `ban` that came after it."""

    context: ContextArgument = None


class ForgetResult(ContextResult, frozen=True):
    song: Song | UnsetType = UNSET


class Forget(Verb[ForgetResult], frozen=True):
    """Drop what a context knows about a song. With a context alone, drop that whole context."""

    song: OptionalSong = None
    context: ContextArgument = None


class StickersResult(ContextResult, frozen=True):
    liked: int
    rejected: int


class Stickers(Verb[StickersResult], frozen=True):
    """Take over the likes and ratings that myMPD and Cantata keep in MPD. `undo` takes it back."""

    context: ContextArgument = None
