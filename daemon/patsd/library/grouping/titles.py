"""Title identity, ignoring version qualifiers, and detection of generic titles."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from patsd.library.hashing import Hashes, hash_strings
from patsd.library.library import Library, memoize_by_columns
from patsd.library.metadata.featuring import split_featured_artists
from patsd.library.normalization import fold_text, fold_texts
from patsd.library.prefix_cache import memoize_prefix

_QUALIFIER = re.compile(r"[(\[][^()\[\]]*[)\]]| [-–] (?:(?! [-–] )[^(\[])*")
_VERSION_KEYWORD = re.compile(
    r"\b(?:re-?master(?:ed)?|live|version|(?:re-?)?mix|edit|mono|stereo|demo|acoustic|unplugged|instrumental|take"
    r"|alternat(?:iv)?e|bonus|explicit|clean|single|session|re-?recorded|extended|original)\b",
    re.IGNORECASE,
)
_REISSUE_KEYWORD = re.compile(
    r"\b(?:re-?master(?:ed)?|mono|stereo|bonus|explicit|clean|original|album|lp)(?: version| mix)?\b", re.IGNORECASE
)
_PART_NUMBER = re.compile(r"\b(?:part|pt|no)\b\.? ?[\divx]+\b", re.IGNORECASE)
TEMPO_MARKINGS = "allegr|andant|adagi|larg[oh]|prest|vivac|moderat|lento|grave|scherz|m[ei]nuet|rond|sarabande|gigue"
_GENERIC_TITLE = re.compile(
    r"(?:(?:audio ?)?track|piste|pista|titel|title|chapter|kapitel|episode|part|untitled|unknown|no title|intro"
    r"|introduction|outro|interlude|skit|prelude|overture|finale|reprise|prologue|epilogue|applause|silence"
    r"|hidden track|bonus track|theme|main theme|main title|end credits|aria|improvisation)(?: ?\d+)?|\d\d?"
    rf"|(?:[ivx]+ |\d+ )?(?:{TEMPO_MARKINGS})(?:[oe]|etto|ino|issimo|to)?(?: .*)?"
)


@memoize_by_columns("title")
def get_title_hashes(library: Library) -> Hashes:
    """Hash each song's title. `Help!` and `Help (2009 Remaster)` are equal. Bit 0 flags a generic title."""
    column = library.get_categorical_column("title")
    return column.get_first_hashes(_hash_titles(column.values))


@memoize_prefix
def _hash_titles(values: Sequence[str]) -> Hashes:
    titles = fold_texts([_strip_version_qualifiers(title) for title in values])
    is_generic = np.fromiter(map(bool, map(_GENERIC_TITLE.fullmatch, titles)), np.bool_)
    return np.asarray(hash_strings(titles) & ~1 | is_generic)


def get_generic_title_mask(library: Library) -> NDArray[np.bool_]:
    """Return a mask of titles such as `Intro`, `Track 01` or `II. Andante`, which unrelated songs share."""
    return np.asarray(get_title_hashes(library) & 1 == 1)


def get_performance_qualifier(title: str) -> str:
    """Return the qualifiers that mark another recording, such as `(Live)`. `(2009 Remaster)` marks none."""
    qualifiers = (match[0] for match in _QUALIFIER.finditer(title) if _is_version_qualifier(match))
    text = " ".join(text for text in qualifiers if _VERSION_KEYWORD.search(_REISSUE_KEYWORD.sub("", text)))
    return text and fold_text(text)


def _strip_version_qualifiers(title: str) -> str:
    title, _ = split_featured_artists(title, is_title=True)
    if "(" in title or "[" in title or "- " in title or "– " in title:  # avoids the regex for most titles
        return _QUALIFIER.sub(lambda match: "" if _is_version_qualifier(match) else match[0], title)
    return title


def _is_version_qualifier(match: re.Match[str]) -> bool:
    return bool(match.start() > 0 and _VERSION_KEYWORD.search(match[0]) and not _PART_NUMBER.search(match[0]))
