"""The parser for "feat." credits in artist names and titles."""

import re

_MARKER = r"(?:feat\b\.?|ft\b\.?|featuring\b)\s*"
_TITLE_MARKER = r"(?:feat\.|ft\.|featuring\b)\s*"
_BRACKETED_CREDIT = rf"\s*[(\[]\s*(?:{_MARKER}|(?-i:with) )([^()\[\]]+)[)\]]"
# An unbracketed credit ends at the next bracket or spaced dash.
_INLINE_CREDIT = r"\s+(?:[-–—]\s+)?{}(?=[^\s.(\[])((?:(?!\s[-–—]\s|\s*[(\[]).)+)"
_ARTIST_CREDIT = re.compile(rf"(?<=\S)(?:{_BRACKETED_CREDIT}|{_INLINE_CREDIT.format(_MARKER)})", re.IGNORECASE)
_TITLE_CREDIT = re.compile(rf"(?<=\S)(?:{_BRACKETED_CREDIT}|{_INLINE_CREDIT.format(_TITLE_MARKER)})", re.IGNORECASE)
_REPEATED_MARKER = re.compile(rf"\s+{_MARKER}(?=\S)", re.IGNORECASE)


def split_featured_artists(text: str, *, is_title: bool = False) -> tuple[str, list[str]]:
    """Return `text` without its credits, and the credited names: `A feat. B (Live)` gives `("A (Live)", ["B"])`.

    With `is_title`, an unbracketed abbreviation requires its period, so `A Feat of Clay` has no credit.
    """
    lowered = text.lower()
    if "feat" not in lowered and "ft" not in lowered and "with " not in lowered:  # avoids the regex for most input
        return text, []
    pattern = _TITLE_CREDIT if is_title else _ARTIST_CREDIT
    credits = [bracketed or inline for bracketed, inline in pattern.findall(text)]
    return pattern.sub("", text), [name.strip() for credit in credits for name in _REPEATED_MARKER.split(credit)]
