"""Text layout in any script. SDL has no font fallback, so fontconfig selects a font for each character."""

import subprocess
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import groupby
from typing import NamedTuple

import pygame
from pygame import Font, Rect, Surface

from pats_protocol.terminal import sanitize_text

type RGB = tuple[int, int, int]

FONT_FAMILIES = "Noto Sans,DejaVu Sans,sans-serif"
MAX_LINE_LENGTH = 200  # characters; exceeds what fits in any line
MAX_FONT_QUERY_COUNT = 60  # each spawns a process, and a corrupt tag can have any number of unsupported characters
MIN_FONT_SCALE = 0.75
ELLIPSIS = "…"
# SDL applies glyph shaping to these scripts only when given their ISO 15924 code.
SHAPED_SCRIPTS = {
    "ARABIC": "Arab", "HEBREW": "Hebr", "DEVANAGARI": "Deva", "BENGALI": "Beng", "GURMUKHI": "Guru", "GUJARATI": "Gujr",
    "ORIYA": "Orya", "TAMIL": "Taml", "TELUGU": "Telu", "KANNADA": "Knda", "MALAYALAM": "Mlym", "SINHALA": "Sinh",
    "THAI": "Thai", "LAO": "Laoo", "TIBETAN": "Tibt", "MYANMAR": "Mymr", "KHMER": "Khmr",
}  # fmt: skip


class TextStyle(NamedTuple):
    size_px: int
    bold: bool = False


class _FontFace(NamedTuple):
    path: str | None
    """None selects pygame's default font, which covers Latin, Greek and Cyrillic."""
    code_point_ranges: list[range]


_font_faces: dict[bool, list[_FontFace]] = {False: [], True: []}


def _query_fontconfig(character: str, bold: bool) -> _FontFace:
    pattern = f"{FONT_FAMILIES}:{'bold' if bold else 'regular'}:color=false:charset={ord(character):x}"
    try:
        process = subprocess.run(["fc-match", "-f", "%{file}\n%{charset}", pattern], capture_output=True, text=True)
    except FileNotFoundError:
        return _FontFace(None, [range(0x110000)])
    path, _, charset = process.stdout.partition("\n")
    spans = (span.split("-") for span in charset.split())
    return _FontFace(path or None, [range(int(span[0], 16), int(span[-1], 16) + 1) for span in spans])


@cache
def _find_font_path(character: str, bold: bool) -> str | None:
    faces = _font_faces[bold]
    if not faces:
        faces.append(_query_fontconfig("a", bold))
    for face in faces:
        if any(ord(character) in span for span in face.code_point_ranges):
            return face.path
    if len(faces) >= MAX_FONT_QUERY_COUNT:
        return faces[0].path
    faces.append(_query_fontconfig(character, bold))
    return faces[-1].path


@lru_cache(maxsize=32)
def _load_font(path: str | None, size_px: int, is_rtl: bool, script: str | None) -> Font:
    font = Font(path, size_px if path else round(size_px * 1.4))  # pygame scales its default font down
    if is_rtl:
        font.set_direction(pygame.DIRECTION_RTL)
    if script:
        font.set_script(script)
    return font


def _detect_script(run: str) -> str | None:
    names = (unicodedata.name(character, "").partition(" ")[0] for character in ("" if run.isascii() else run))
    return next((SHAPED_SCRIPTS[name] for name in names if name in SHAPED_SCRIPTS), None)


def _resolve_directions(text: str) -> list[bool]:
    """Return whether each character is right-to-left. A neutral one follows equal neighbors, else the first one."""
    rtl_by_class = {"R": True, "AL": True, "L": False, "EN": False, "AN": False}
    directions = [rtl_by_class.get(unicodedata.bidirectional(character)) for character in text]
    strong = [is_rtl for is_rtl in directions if is_rtl is not None]
    base = bool(strong and strong[0])
    padded, index, resolved = [base, *strong, base], 0, []
    for is_rtl in directions:
        index += is_rtl is not None
        resolved.append(is_rtl if is_rtl is not None else padded[index] if padded[index] == padded[index + 1] else base)
    return resolved


def _split_runs(text: str, style: TextStyle) -> Iterator[tuple[Font, str]]:
    """Yield the runs of one font and one direction, in visual order."""
    directions = [False] * len(text) if text.isascii() else _resolve_directions(text)
    segments = [
        (is_rtl, "".join(character for character, _ in pairs))
        for is_rtl, pairs in groupby(zip(text, directions, strict=True), lambda pair: pair[1])
    ]
    for is_rtl, segment in segments[:: -1 if directions and directions[0] else 1]:
        runs = [(path, "".join(run)) for path, run in groupby(segment, lambda char: _find_font_path(char, style.bold))]
        for path, run in runs[:: -1 if is_rtl else 1]:
            yield _load_font(path, style.size_px, is_rtl, _detect_script(run)), run


def measure_width(text: str, style: TextStyle) -> int:
    return sum(font.size(run)[0] for font, run in _split_runs(text, style))


def _find_prefix_length(text: str, style: TextStyle, width: int, suffix: str = "") -> int:
    """Return the length of the longest prefix of `text` that fits in `width` pixels together with `suffix`."""
    lengths = range(1, min(len(text), 4 * width // style.size_px) + 1)
    return bisect_right(lengths, width, key=lambda length: measure_width(text[:length] + suffix, style))


def shrink_to_fit(text: str, style: TextStyle, width: int) -> TextStyle:
    """Reduce the font size, to `MIN_FONT_SCALE` at the lowest, if that fits the longest word in `width` pixels."""
    longest_word = max(sanitize_text(text[:MAX_LINE_LENGTH]).split(), key=len, default="")
    sizes = range(style.size_px, round(MIN_FONT_SCALE * style.size_px) - 1, -1)
    candidates = (TextStyle(size_px, style.bold) for size_px in sizes)
    return next((candidate for candidate in candidates if measure_width(longest_word, candidate) <= width), style)


def wrap_text(text: str, style: TextStyle, width: int, max_lines: int = 1) -> list[str]:
    """Wrap `text` to `width` pixels, at spaces where possible, and truncate it to `max_lines` with an ellipsis."""
    remainder = " ".join(unicodedata.normalize("NFC", sanitize_text(text[: max_lines * MAX_LINE_LENGTH])).split())
    lines: list[str] = []
    while measure_width(remainder, style) > width:
        if len(lines) == max_lines - 1:
            return [*lines, remainder[: _find_prefix_length(remainder, style, width, ELLIPSIS)].rstrip() + ELLIPSIS]
        end = max(1, _find_prefix_length(remainder, style, width))
        if (space_index := remainder.rfind(" ", 0, end + 1)) > 0:
            end = space_index
        lines.append(remainder[:end])
        remainder = remainder[end:].lstrip()
    return [*lines, remainder] if remainder else lines


def draw_text(surface: Surface, line: str, style: TextStyle, color: RGB, x: float, y: float, align: float = 0) -> None:
    """Draw `line` with the middle of its cap height at `y`, and the fraction `align` of its width left of `x`."""
    images = [(font, font.render(run, True, color)) for font, run in _split_runs(line, style) if font.size(run)[0]]
    left = round(x - align * sum(image.width for _, image in images))
    baseline = round(y + 0.36 * style.size_px)
    for font, image in images:
        surface.blit(image, (left, baseline - font.get_ascent()))
        left += image.width


def draw_label(surface: Surface, text: str, style: TextStyle, color: RGB, area: Rect, align: float = 0) -> None:
    """Draw `text` on one line, truncated to `area`."""
    for line in wrap_text(text, style, area.width):
        draw_text(surface, line, style, color, area.left + align * area.width, area.centery, align)
