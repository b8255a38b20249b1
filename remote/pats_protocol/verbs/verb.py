"""Base classes and argument types shared by all verbs."""

from contextlib import suppress
from types import get_original_bases
from typing import Annotated, Any, ClassVar, get_args

import msgspec
from msgspec import Meta, Struct

from pats_protocol.errors import PatsError
from pats_protocol.fields import describe_field

MAX_SONG_COUNT = 1000

Text = Annotated[str, Meta(min_length=1, max_length=4096)]
Name = Annotated[str, Meta(min_length=1, max_length=100)]
Songs = Annotated[list[Text], Meta(max_length=MAX_SONG_COUNT)]
SongArgument = Annotated[Text, describe_field("a URI, or words to search for")]
OptionalSong = Annotated[Text | None, describe_field("a URI, or words to search for")]
SongOrPlaying = Annotated[Text | None, describe_field("a URI, or words to search for (default: the one playing)")]
ContextArgument = Annotated[Name | None, describe_field("a listening context (default: the active one)")]


class TextResult(Struct, frozen=True, kw_only=True):
    text: str


class ContextResult(TextResult, frozen=True):
    context: str


class Verb[ResultT: Struct = Struct](Struct, frozen=True):
    """A command's arguments. The lower-case class name is the verb, and the docstring is its help text.

    A plain-text payload sets the first field. `ResultT` is a struct, or a union of structs that differ in their
    required fields. A result field that is `UNSET` is absent from the JSON.
    """

    positional: ClassVar[int] = 1
    """Number of leading fields that `pats` accepts without a flag."""

    @classmethod
    def get_name(cls) -> str:
        return cls.__name__.lower()

    @classmethod
    def get_result_types(cls) -> tuple[type[ResultT], ...]:
        (result_type,) = get_args(get_original_bases(cls)[0])
        return get_args(result_type) or (result_type,)

    @classmethod
    def parse_result(cls, result: Any) -> ResultT:
        """Convert a reply's decoded JSON `result` to the first of the result types that it matches."""
        for result_type in cls.get_result_types():
            with suppress(msgspec.ValidationError):
                return msgspec.convert(result, result_type)
        raise PatsError(f"unexpected reply to {cls.get_name()}; use the same version of patsd on server and remote")
