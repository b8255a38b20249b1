"""Validation of verb arguments and settings, with error messages derived from the declared types.

A type with `Meta(pattern=...)` or a `normalize` function needs `Meta(title=...)`, which completes "must be ...".
"""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct, inspect

from pats_protocol.errors import BadArgument
from pats_protocol.fields import Field, format_suggestion, get_fields

_MAX_QUOTED_LENGTH = 100


def convert_value(value: object, field: Field) -> Any:
    """Return `value` as the type of `field`, or raise BadArgument("must be ..., not ...").

    Strings are coerced to numbers and booleans, because flags, variables and automation templates produce only strings.
    """
    try:
        converted = msgspec.convert(value, field.annotation, strict=False)
        return field.normalize(converted) if field.normalize and converted is not None else converted
    except msgspec.ValidationError, ValueError:
        expected = describe_type(inspect.type_info(field.annotation))
        raise BadArgument(f"must be {expected}, not {_describe_value(value)}") from None


def convert_struct[T: Struct](values: Mapping[str, object], struct_type: type[T], subject: str, noun: str) -> T:
    """Build a `struct_type` from `values`. Errors start with `subject` (a verb or a file) and call a field `noun`."""
    fields = {field.name: field for field in get_fields(struct_type)}
    converted = {}
    for name, value in values.items():
        if name not in fields:
            hint = format_suggestion(name, fields) or (f"; it takes {', '.join(fields)}" if fields else "")
            raise BadArgument(f"{subject} has no {noun} {name[:_MAX_QUOTED_LENGTH]!r}{hint}")
        try:
            converted[name] = convert_value(value, fields[name])
        except BadArgument as error:
            raise BadArgument(f"{subject}: `{name}` {error}") from None
    for field in fields.values():
        if field.required and field.name not in values:
            raise BadArgument(f"{subject} needs the {noun} `{field.name}`: {field.description}".removesuffix(": "))
    return struct_type(**converted)


def describe_type(info: inspect.Type) -> str:
    """Return a noun phrase for the values that `info` accepts, such as "an integer from 1 to 200"."""
    match info:
        case inspect.Metadata():
            return (info.extra_json_schema or {}).get("title") or describe_type(info.type)
        case inspect.UnionType():
            return " or ".join(describe_type(member) for member in info.types if member != inspect.NoneType())
        case inspect.LiteralType():
            return "one of " + ", ".join(map(str, info.values))
        case inspect.BoolType():
            return "true or false"
        case inspect.IntType() | inspect.FloatType():
            return ("an integer" if isinstance(info, inspect.IntType) else "a number") + _describe_bounds(info)
        case inspect.StrType(pattern=None):
            return "text" + _describe_length(info, "characters")
        case inspect.BytesType():
            return "base64 data"
        case inspect.ListType():
            return f"a list{_describe_length(info, 'items')} (each {describe_type(info.item_type)})"
        case inspect.DictType():
            return f"an object{_describe_length(info, 'names')} (each value {describe_type(info.value_type)})"
    return "in the documented format"


def _describe_bounds(info: inspect.IntType | inspect.FloatType) -> str:
    if info.ge is not None and info.le is not None:
        return f" from {info.ge:.12g} to {info.le:.12g}"
    bounds = {"above": info.gt, "at least": info.ge, "below": info.lt, "at most": info.le}
    clauses = [f"{relation} {bound:.12g}" for relation, bound in bounds.items() if bound is not None]
    return " that is " + " and ".join(clauses) if clauses else ""


def _describe_length(info: inspect.StrType | inspect.ListType | inspect.DictType, unit: str) -> str:
    if info.max_length is None:
        return f" of {info.min_length} or more {unit}" if info.min_length else ""
    return f" of {f'{info.min_length} to' if info.min_length else 'at most'} {info.max_length:,} {unit}"


def _describe_value(value: object) -> str:
    if isinstance(value, str):
        return repr(value) if len(value) <= _MAX_QUOTED_LENGTH else f"text of {len(value):,} characters"
    encoded = str(value) if isinstance(value, float) else msgspec.json.encode(value).decode()
    if len(encoded) <= _MAX_QUOTED_LENGTH:
        return encoded
    return encoded[:_MAX_QUOTED_LENGTH] + "…" + (f" ({len(value):,} items)" if isinstance(value, list | dict) else "")
