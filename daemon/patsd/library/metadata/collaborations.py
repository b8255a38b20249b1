"""Splits a joint credit, such as `A & B`, into artists. The text alone cannot tell a duet from a band's name."""

import re
from collections.abc import Callable, Sequence

_SEPARATOR = re.compile(
    r"(,? (?:&|\+|and|with|vs\.?|versus|meets|presents|[x×]|y|e|et|und|con|avec|mit|и) | / ?|/ "
    r"|(?<!\b\w\w)/|/(?!\w\w\b)"  # a slash between two abbreviations is part of a name
    r"|, (?!(?:[js]r\.?|i{2,3}|the)(?:$|,| &))| ?[|、] ?)",
    re.IGNORECASE,
)
_BACKING_BAND = re.compile(r"(?:the|his|her|su|sein\w*|son|los|friends|band|sons)\b", re.IGNORECASE)
_ENSEMBLE_SUFFIX = re.compile(
    r"(?<=\S) (?:duo|trio|(?:quar|quin|sex|sep|oc|non)t?ett?|(?:big )?band|orchestra|group)$", re.IGNORECASE
)

type NamePredicate = Callable[[str], bool]


def has_separator(credit: str) -> bool:
    return bool(_SEPARATOR.search(credit))


def split_collaboration(
    credit: str, is_known: NamePredicate, id_count: int = 0, album_artists: Sequence[str] = ()
) -> list[str]:
    """Return the artists of `credit`. `is_known` tells whether a name is an artist elsewhere in the library.

    `id_count` is the number of artist ids that the song has for `credit`, and `album_artists` is its tag.
    """
    tokens = _SEPARATOR.split(credit)
    names, separators = [name.strip() for name in tokens[::2]], tokens[1::2]
    if not separators or not all(names):
        return [credit]
    if id_count == len(names):
        return names
    if not any(" " in name for name in names):
        # Names such as `Simon & Garfunkel` consist of single words, some of which may be other artists.
        are_all_known = id_count != 1 and credit not in album_artists and all(map(is_known, names))
        return names if are_all_known or any(name in album_artists for name in names) else [credit]
    halves = (("".join(tokens[:index]), "".join(tokens[index + 1 :])) for index in range(1, len(tokens), 2))
    known_length, left, right = max(
        (len(left) * (is_known(left) and not _BACKING_BAND.match(right)) + len(right) * is_known(right), left, right)
        for left, right in halves
    )
    if known_length:
        return [*split_collaboration(left, is_known), *split_collaboration(right, is_known)]
    has_only_full_names = all(" " in name and not _BACKING_BAND.match(name) for name in names)
    is_name_list = has_only_full_names and any(separator.strip() in ("&", "/") for separator in separators)
    return names if is_name_list or any(" " in name and is_known(name) for name in names[1:-1]) else [credit]


def find_band_leader(name: str, is_known: NamePredicate) -> str | None:
    """Return `A` for `A & the Bs` or `A Quintet`, if `A` is a known artist."""
    leader, *rest = _SEPARATOR.split(name, maxsplit=1)
    if rest and _BACKING_BAND.match(rest[1]) and (" " in leader or rest[0] != ", ") and is_known(leader):
        return leader
    leader, count = _ENSEMBLE_SUFFIX.subn("", name.removeprefix("The "))
    return leader if count and " " in leader and is_known(leader) else None
