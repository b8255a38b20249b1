"""One song and its attribute values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

Value = float | tuple[str, ...]
"""A number or a set of strings. Nominal and binary attributes are sets of one. Unknown values are omitted."""

Row = Mapping[str, Value]
"""A song's values by column name. Names that start with `_` are internal columns."""


def format_number(number: float) -> str:
    """Format 1959.0 as `1959`, and 1234567.0 without an exponent."""
    return f"{number:.15g}"


@dataclass(frozen=True, slots=True)
class Song:
    uri: str
    attributes: Row = field(default_factory=dict, compare=False, repr=False)

    def get_text(self, name: str) -> str:
        """Return attribute `name` as one string, which is empty if the value is unknown."""
        value = self.attributes.get(name, ())
        return "; ".join(value) if isinstance(value, tuple) else format_number(value)

    def get_number(self, name: str) -> float | None:
        value = self.attributes.get(name, ())
        return None if isinstance(value, tuple) else value

    def get_sort_names(self, name: str) -> tuple[str, ...]:
        """Return the sort tag values for `title`, `artist`, `album` or `composer`, such as `("Davis, Miles",)`."""
        value = self.attributes.get(f"_{name}_sort", ())
        return value if isinstance(value, tuple) else ()

    @property
    def title(self) -> str:
        return self.get_text("title") or PurePosixPath(self.uri).stem

    @property
    def artist(self) -> str:
        return self.get_text("artist")

    @property
    def album(self) -> str:
        return self.get_text("album")
