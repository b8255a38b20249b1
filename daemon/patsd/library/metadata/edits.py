"""Parses the values of an `edit` command, and converts them to changes of the stored edits."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from pats_protocol.errors import BadArgument
from patsd.library.formats import csv_cells
from patsd.library.library import Library
from patsd.library.merge import check_attribute_limit
from patsd.library.metadata.tags import MAX_VALUE_CHARS, MAX_VALUES
from patsd.library.schema import Kind, get_attribute
from patsd.library.song import Value

_ATTRIBUTE_NAME = re.compile(r"(?!uri$)[^\W_][\w-]{0,59}")
_CHOICE_ALIASES = {"true": "yes", "1": "yes", "y": "yes", "false": "no", "0": "no", "n": "no"}
_MAX_EXACT_INTEGER = 2**53

type Edits = dict[str, Value | None]
"""None stands for an empty value."""


class EditPlan(NamedTuple):
    changes: dict[str, Edits]
    """By URI. None deletes a stored value."""
    edited_names: list[str]
    blanked_names: list[str]
    reverted_names: list[str]


def parse_edits(library: Library, values: Mapping[str, str | float | list[str] | None]) -> Edits:
    """Parse `values` like song table cells."""
    edits = {}
    for heading, value in values.items():
        if not _ATTRIBUTE_NAME.fullmatch(name := csv_cells.normalize_column_name(heading)):
            raise BadArgument(
                f"{heading[:80]!r} cannot name an attribute: use up to 60 letters, digits and underscores"
            )
        name = name if name in library.column_names else csv_cells.COLUMN_ALIASES.get(name, name)
        if isinstance(value, float):
            if abs(value) > _MAX_EXACT_INTEGER:
                raise BadArgument(f"`{name}`: a JSON number of this size loses digits; give it as a string")
            value = repr(value).removesuffix(".0")
        text = ("; ".join(value) if isinstance(value, list) else value or "").strip()
        edits[name] = _parse_value(library, name, text) if text else None
    check_attribute_limit(library, [name for name, value in edits.items() if value is not None])
    return edits


def plan_edits(edits: Edits, stored_edits: Library, revert: bool = False) -> EditPlan:
    """Apply `edits` to the songs of `stored_edits`.

    An empty value reverts an edit that set the attribute, and otherwise blanks it. With `revert`, it never blanks.
    """
    edited_names = [name for name, value in edits.items() if value is not None]
    if revert and edited_names:
        raise BadArgument(f"`revert` takes empty values, as in `{edited_names[0]}=`")
    empty_names = [name for name in edits if name not in edited_names]
    reverted_names = [name for name in empty_names if revert or stored_edits.get_known_mask(name).any()]
    blanked_names = [name for name in empty_names if name not in reverted_names]
    changes = {}
    for uri, names in zip(
        stored_edits.uris, stored_edits.get_categorical_column("_blanked").iter_values(), strict=True
    ):
        changes[uri] = edits | {"_blanked": (*(name for name in names if name not in edits), *blanked_names) or None}
    return EditPlan(changes, edited_names, blanked_names, reverted_names)


def _parse_value(library: Library, name: str, text: str) -> Value:
    attribute = get_attribute(name)
    if attribute.choices:
        if (choice := _CHOICE_ALIASES.get(text.lower(), text.lower())) not in attribute.choices:
            raise BadArgument(f"`{name}` is {' or '.join(attribute.choices)}, not {text[:40]!r}")
        return (choice,)
    is_number_allowed = name in library.numeric_columns or name not in library.categorical_columns
    if attribute.kind is Kind.NUMERIC or (is_number_allowed and csv_cells.is_numeric_column(name, [text], text)):
        try:
            number = csv_cells.parse_number(name, text, csv_cells.detect_decimal_separators(text))
            csv_cells.check_clock_durations(name, [text])
        except ValueError as error:
            raise BadArgument(f"`{name}`: {text[:40]!r} {error}") from None
        if attribute.kind is Kind.NUMERIC:
            low, high = attribute.bounds or (-csv_cells.MAX_NUMBER, csv_cells.MAX_NUMBER)
            if not low <= number <= high:
                raise BadArgument(
                    f"`{name}`: {text[:40]!r} is not from {low:.10g} to {high:.10g}; leave it empty to blank it"
                )
            return number
        if math.isclose(csv_cells.round_to_float32(number), number, rel_tol=1e-15):
            return number
    parts = csv_cells.split_cell(name, text)
    if len(parts) > MAX_VALUES or max(map(len, parts)) > MAX_VALUE_CHARS:
        raise BadArgument(f"`{name}` can have {MAX_VALUES} values of {MAX_VALUE_CHARS} characters at most")
    if not (values := csv_cells.parse_categorical_cell(name, csv_cells.escape_formula(text))):
        raise BadArgument(f"`{name}`: {text[:40]!r} has no value; leave it empty to blank it")
    return values
