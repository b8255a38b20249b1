"""Parses song table cells in the formats that spreadsheets produce."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from patsd.library.metadata.tags import parse_year, sanitize_text
from patsd.library.schema import SCHEMA, Kind, get_attribute

COLUMN_ALIASES = {
    **dict.fromkeys(("bpm", "beats_per_minute", "tempo_(bpm)"), "tempo"),
    **dict.fromkeys(("date", "release_date", "release_year", "original_year"), "year"),
    **dict.fromkeys(("duration_(s)", "duration_s"), "duration"),
    **{f"{name}s": name for name in ("artist", "genre", "composer", "producer", "label", "mood")},
}
MAX_NUMBER = float(np.finfo(np.float32).max)
MAX_ROUNDING_ERROR = 0.005
"""In a user-defined column. A number that float32 would change by more, such as a barcode, is kept as text."""

_FORMULA_PREFIX = re.compile(r"'*[=+\-@\s]")
_MISSING_NUMBER = re.compile(r"|[-–—?]|n/?a|nan|null|none|unknown|[-+]?inf(?:inity)?|#[a-z/0]+[!?]?")
_DECIMAL = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?")
_GROUPED_DIGITS = re.compile(r"[-+]?[1-9]\d{0,2}([., '])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_SIMPLE_NUMBERS = re.compile(r"(?:(?:-?+\d++(?:[.,]\d++)?+(?:[eE][-+]?+\d++)?+)?+(?:\0|\Z))*+")
_CLOCK_TIME = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")
_WHOLE_MINUTES = re.compile(r" *0?([1-9]\d?):([0-5]\d):00 *")
_UNIT_SUFFIXES = {"tempo": re.compile(" ?bpm$"), "duration": re.compile(" ?s(?:ec)?$")}
_CODE_CELL = re.compile(r"\0 *(?:0\d|\+\d{6}|\d+E\d+ *\0)")
_LONG_NUMBER_CELL = re.compile(r"\0 *-?(\d{6,}+(?:[.,]\d+)?|\d{1,3}([., '])\d{3}(?:\2\d{3})+) *(?=\0)")
# 1,5 and 0,125 prove that the comma is a decimal separator; 1,250 does not.
_UNAMBIGUOUS_DECIMAL = r"(?:^|\0)[-+−]?(?:\d+{0}(?:\d\d?|\d{{4,}})|(?:0|\d{{4,}}){0}\d+)(?=$|[\0eE%])"
_DECIMAL_PATTERNS = {separator: re.compile(_UNAMBIGUOUS_DECIMAL.format(re.escape(separator))) for separator in ".,"}


class InvalidCellError(Exception):
    def __init__(self, row_index: int, message: str) -> None:
        super().__init__(message)
        self.row_index = row_index


def escape_formula(text: str) -> str:
    """Prefix an apostrophe if a spreadsheet would evaluate `text` as a formula."""
    return f"'{text}" if _FORMULA_PREFIX.match(text) else text


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA_PREFIX.match(cell, 1) else cell


def normalize_column_name(heading: str) -> str:
    return "_".join(unescape_formula(sanitize_text(heading)).lower().split())


def split_cell(name: str, text: str) -> list[str]:
    return [text] if get_attribute(name).kind is Kind.TEXT else text.split(";")


def parse_categorical_cell(name: str, cell: str) -> tuple[str, ...]:
    return tuple(filter(None, map(sanitize_text, split_cell(name, unescape_formula(cell.strip())))))


def is_numeric_column(name: str, cells: Iterable[str], joined_cells: str) -> bool:
    """Return the schema's kind for `name` if it is fixed (a band can be called 311), or else infer it from `cells`.

    `joined_cells` is the same cells joined by NUL, which must not all be blank.
    """
    if (attribute := get_attribute(name)).has_fixed_kind:
        return attribute.kind is Kind.NUMERIC
    if name not in SCHEMA and not name.startswith("_") and _has_identifiers(f"\0{joined_cells}\0"):
        return False
    if _SIMPLE_NUMBERS.fullmatch(joined_cells):
        return True
    has_number = False
    for text in map(_normalize_cell, cells):
        if _DECIMAL.fullmatch(digits := text.removesuffix("%").rstrip()) or _GROUPED_DIGITS.fullmatch(digits):
            has_number = True
        elif not _MISSING_NUMBER.fullmatch(text):
            return False
    return has_number


def _has_identifiers(delimited_cells: str) -> bool:
    """Return whether a cell, such as `007` or `20240317`, would be changed by conversion to a number."""
    texts = (match[1].replace(match[2] or " ", "") for match in _LONG_NUMBER_CELL.finditer(delimited_cells))
    numbers = (float(text.replace(",", ".")) for text in texts)
    return bool(_CODE_CELL.search(delimited_cells)) or not all(
        abs(round_to_float32(number) - number) < MAX_ROUNDING_ERROR for number in numbers
    )


def round_to_float32(number: float) -> float:
    """Return `number` as it is shown after storage."""
    return float(str(_convert_to_float32([number])[0]))


def detect_decimal_separators(joined_cells: str) -> set[str]:
    """Return the characters that the NUL-joined cells use unambiguously as decimal separators."""
    return {
        char for char, pattern in _DECIMAL_PATTERNS.items() if char in joined_cells and pattern.search(joined_cells)
    }


def parse_simple_numbers(joined_cells: str, separator: str) -> NDArray[np.float32] | None:
    """Fast path for NUL-joined cells. Return None unless each is empty or a float with the decimal `separator`."""
    if joined_cells.encode().translate(None, f"0123456789+-eE\0{separator}".encode()):
        return None
    try:
        return _convert_to_float32([float(cell or "nan") for cell in joined_cells.replace(separator, ".").split("\0")])
    except ValueError:
        return None


def parse_numeric_cells(name: str, cells: list[str], separators: set[str]) -> NDArray[np.float32]:
    """Parse `cells`, given the table's known decimal `separators`. Missing values become NaN."""
    try:
        check_clock_durations(name, cells)
    except ValueError as error:
        row_index = next(index for index, cell in enumerate(cells) if _WHOLE_MINUTES.fullmatch(cell))
        raise InvalidCellError(row_index, f"{cells[row_index]!r} {error}") from None
    numbers = {}
    for cell in dict.fromkeys(cells):
        try:
            numbers[cell] = parse_number(name, cell, separators)
        except ValueError as error:
            raise InvalidCellError(cells.index(cell), f"{cell[:40]!r} {error}") from None
    return _convert_to_float32([numbers[cell] for cell in cells])


def check_clock_durations(name: str, cells: list[str]) -> None:
    """A spreadsheet reads a typed `3:20` as hours and minutes, and saves it as `03:20:00`."""
    if name != "duration":
        return
    matches = [match for cell in cells if (match := _WHOLE_MINUTES.fullmatch(cell))]
    if 2 * len(matches) > sum(bool(cell.strip()) for cell in cells):
        first, second = map(int, matches[0].groups())
        raise ValueError(
            f"could be hours, or minutes in a spreadsheet's time format; write {60 * first + second} for "
            f"{first}:{second:02} minutes, or {3600 * first + 60 * second} for {first}:{second:02} hours"
        )


def check_bounds(name: str, values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return `values`, with NaN for 0 if attribute `name` has bounds: players export an unknown tempo or year as 0."""
    if not (bounds := get_attribute(name).bounds):
        return values
    values = np.where(values == 0, np.float32("nan"), values)
    for row_index in np.flatnonzero((values < bounds[0]) | (values > bounds[1]))[:1].tolist():
        message = f"{values[row_index]:g} is not from {bounds[0]:.10g} to {bounds[1]:.10g}"
        raise InvalidCellError(row_index, f"{message}; leave the cell empty if it is unknown")
    return values


def _convert_to_float32(numbers: list[float]) -> NDArray[np.float32]:
    values = np.array(numbers)
    return np.where(np.abs(values) <= MAX_NUMBER, values, np.nan).astype(np.float32)


def _normalize_cell(cell: str) -> str:
    text = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-").replace("’", "'")
    return unescape_formula(text.strip().lower())[:100]


def parse_number(name: str, cell: str, separators: set[str]) -> float:
    """Return NaN for a missing value. The message of a ValueError continues a sentence that starts with `cell`."""
    if _MISSING_NUMBER.fullmatch(text := _normalize_cell(cell)):
        return np.nan
    if name == "year":
        return _parse_year_cell(text)
    if name == "duration" and (match := _CLOCK_TIME.fullmatch(text)):
        return int(match[1] or 0) * 3600 + int(match[2]) * 60 + float(match[3].replace(",", "."))
    if name in _UNIT_SUFFIXES:
        text = _UNIT_SUFFIXES[name].sub("", text)
    if text.endswith("%"):
        return _parse_decimal(text[:-1].rstrip(), separators) / 100
    # A tempo is below 1,000, so it has no thousands separator.
    return _parse_decimal(text, {".", ","} if name == "tempo" else separators)


def _parse_year_cell(text: str) -> float:
    is_grouped = _GROUPED_DIGITS.fullmatch(text)
    if _DECIMAL.fullmatch(text) and not is_grouped and abs(number := float(text.replace(",", "."))) < 10_000:
        return float(int(number))
    if year := parse_year(text) or (is_grouped and parse_year(re.sub(r"\D", "", text))):
        return year
    raise ValueError("has no year of four digits")


def _parse_decimal(text: str, separators: set[str]) -> float:
    grouped, decimal = _GROUPED_DIGITS.fullmatch(text), _DECIMAL.fullmatch(text)
    # The reverse is not certain: a table with decimal commas can contain fractions that patsd exported, such as 1.234.
    if grouped and (not decimal or (grouped[1] == "," and separators == {"."})):
        return float(text.replace(grouped[1], "").replace(",", "."))
    if not decimal:
        raise ValueError("is not a number; leave the cell empty if it is unknown")
    if grouped and grouped[1] not in (separators or {"."}):
        raise ValueError(f"could be thousands or a fraction; write {text.replace(grouped[1], '')}, or {text}0")
    return float(text.replace(",", "."))
