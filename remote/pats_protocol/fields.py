"""Introspection of verb and settings fields, for help texts, documentation and validation."""

from collections.abc import Callable, Iterable
from functools import cache
from types import NoneType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import msgspec
from msgspec import Meta, Struct


class Field(NamedTuple):
    name: str
    annotation: Any
    kind: Any
    """The annotation without `Annotated`, `None` and type arguments, such as `str` or `list`."""
    choices: tuple[str, ...]
    description: str
    required: bool
    default: Any
    normalize: Callable[[Any], Any] | None
    """From `Meta(extra={"normalize": ...})`. Returns a value's canonical form, or raises ValueError."""

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")


def describe_field(description: str) -> Meta:
    """Return `description` as metadata for `Annotated`."""
    return Meta(description=description)


@cache
def get_fields(struct_type: type[Struct]) -> list[Field]:
    return [_build_field(info) for info in msgspec.structs.fields(struct_type)]


def _build_field(info: msgspec.structs.FieldInfo) -> Field:
    base_type = info.type
    metadata: list[Meta] = []
    while get_origin(base_type) in (Annotated, Union):
        metadata += getattr(base_type, "__metadata__", ())
        base_type = next(argument for argument in get_args(base_type) if argument is not NoneType)
    choices = get_args(base_type) if get_origin(base_type) is Literal else ()
    kind = str if choices else get_origin(base_type) or base_type
    description = " ".join(meta.description for meta in metadata if meta.description)
    default = None if info.default is msgspec.NODEFAULT else info.default
    normalize = next((meta.extra["normalize"] for meta in metadata if meta.extra), None)
    return Field(info.name, info.type, kind, choices, description, info.required, default, normalize)


def format_suggestion(word: str, known: Iterable[str], min_similarity: float = 0.6) -> str:
    """Return a "did you mean" suffix for an error message, or "" if nothing in `known` is similar to `word`."""
    from difflib import get_close_matches  # deferred, to keep the start-up of `pats` short

    matches = get_close_matches(word[:100], list(known), 1, min_similarity)
    return f"; did you mean {matches[0]!r}?" if matches else ""
