"""Groups the movements of a work, which play together and in order."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from patsd.library.columns import normalize_value
from patsd.library.grouping.albums import ALBUM_COLUMNS, get_album_hashes
from patsd.library.grouping.discs import sort_by_album_order
from patsd.library.grouping.titles import TEMPO_MARKINGS, get_title_hashes
from patsd.library.hashing import Hashes, combine_hashes, hash_strings
from patsd.library.library import Library, memoize_by_columns
from patsd.library.prefix_cache import memoize_prefix

MAX_MOVEMENTS = 12
"""Longer groups are operas or collections, which would dominate a playlist."""

_UNNAMED_WORK = "?"
_ROMAN_NUMBER = r"[IVX]{1,4}(?:[.:)] ?| [-–—] )(?=\w)"
_MOVEMENT_WORD = r"(?:movement|mvt|movt?|satz)\b"
_ORDINAL = (
    rf"(?i:{_MOVEMENT_WORD}\.? ?(?:\d|[ivx]+\b)|(?:\d(?:st|nd|rd|th|\.)|first|second|third|fourth) {_MOVEMENT_WORD})"
)
_BARE_MOVEMENT = re.compile(rf"[IVX]{{1,4}}[.:)] \w|{_ORDINAL}")
_FIRST_MOVEMENT = re.compile(rf"(?:{_MOVEMENT_WORD}\.? ?)?(?:i\b|1(?!\d)|first)", re.IGNORECASE)
_NUMBERED_MOVEMENT = re.compile(
    rf"(.{{4,}}?)(?:(?:[:,;]| [-–—/]) +(?:[IVX]{{1,4}}[.:)] |{_ORDINAL})|(?::| [-–—]) +[1-9]\d?\. )"
)
# These need a musical form in the name of the work, as ordinary titles can look the same.
_FORM_MOVEMENTS = (
    re.compile(rf"(.+?)[-–—:,;/ (\[]+(?:{_ROMAN_NUMBER}|{_ORDINAL})"),
    re.compile(rf"(.+?)(?:[:,;] *| [-–—/] +| \()(?:[IVX]{{1,4}} |\d\d?[.)] ?|(?i:{TEMPO_MARKINGS}))"),
)
_SUBTITLE_SEPARATOR = re.compile(r"(?::| [-–—]) +(?=\S)")
_OPUS_OR_KEY = re.compile(r"\b(?:No|Nr|Op|K|KV|BWV|HWV|RV|Hob|D)\b\.? ?[\dIVX]|\bin [A-G]\b")
_MUSICAL_FORM = re.compile(
    r"s[iy]m[fp]h?on|sinfoni|concert[oi]|konzert|sonat|suite|partita|serenade|divertimento|quartet|quatuor|quintet"
    r"|trio\b|sextet|octet|cantata|kantate|requiem|\bmass in|\bmissa|симфони|соната|концерт"
)
_PUNCTUATION = re.compile(r"[-–—:;,(/.]")
_EXTENSION = re.compile(r"\.(\w+)$")


def group_movements(library: Library) -> list[list[int]]:
    """Return the song indices of each work, in playing order. Ambiguous songs are not grouped.

    Movements are consecutive tracks of one album with a work or grouping tag, or with titles such as
    `Symphony No. 5: II. Andante`.
    """
    hashes, works = get_work_hashes(library), defaultdict(list)
    for song_index in np.flatnonzero(hashes).tolist():
        works[hashes.item(song_index)].append(song_index)
    runs = (run for work in works.values() if len(work) > 1 for run in _split_recordings(library, work))
    return [run for run in runs if 2 <= len(run) <= MAX_MOVEMENTS]


@memoize_by_columns("_work", "_movement", "_grouping", *ALBUM_COLUMNS)
def get_work_hashes(library: Library) -> Hashes:
    """Return hashes that are equal for the songs of one album that name the same work. 0 means no work."""
    titles, works, groupings = map(library.get_categorical_column, ("title", "_work", "_grouping"))
    from_titles = titles.get_first_hashes(_hash_work_names(titles.values))
    # Picard writes the name of the movement's own work, such as `Symphony No. 5: II. Andante`.
    from_tags = works.get_first_hashes(hash_strings(map(_parse_work_tag, works.values)))
    # A grouping can also be a label such as `Favourites`.
    is_work = groupings.match_values(lambda name: _MUSICAL_FORM.search(name.lower()) or _OPUS_OR_KEY.search(name))
    from_groupings = library.get_value_hashes("_grouping") * (is_work | (from_titles == hash(_UNNAMED_WORK)))
    is_named = (from_titles != 0) & (from_titles != hash(_UNNAMED_WORK))
    has_movement = (from_tags != 0) & library.get_known_mask("_movement")
    conditions = [has_movement, is_named, from_groupings != 0, from_tags != 0]
    hashes = np.select(conditions, [from_tags, from_titles, from_groupings, from_tags], from_titles)
    albums = get_album_hashes(library)
    song_indices = np.flatnonzero(hashes := hashes * (albums != 0))
    # One directory can hold an album in two formats.
    extensions = hash_strings("".join(_EXTENSION.findall(library.uris[i])) for i in song_indices.tolist())
    hashes[song_indices] = combine_hashes(hashes[song_indices], albums[song_indices], extensions)
    return np.asarray(hashes)


@memoize_prefix
def _hash_work_names(titles: Sequence[str]) -> Hashes:
    return hash_strings(map(_parse_work_name, titles))


def _parse_work_tag(name: str) -> str:
    return _parse_work_name(name) or normalize_value(name)


def _parse_work_name(title: str) -> str:
    if not (_PUNCTUATION.search(title) or "ovement" in title):
        return ""
    if _BARE_MOVEMENT.match(title):
        return _UNNAMED_WORK
    if match := _NUMBERED_MOVEMENT.match(title):
        return normalize_value(match[1])
    if not (form := _MUSICAL_FORM.search(title.lower())):
        return ""
    names = [match[1] for pattern in _FORM_MOVEMENTS if (match := pattern.match(title))]
    prefixes = (title[: match.start()] for match in _SUBTITLE_SEPARATOR.finditer(title))
    names += filter(_OPUS_OR_KEY.search, prefixes)
    return next((normalize_value(name) for name in names if len(name) >= form.end()), "")


def _split_recordings(library: Library, song_indices: list[int]) -> list[list[int]]:
    """Split at a gap in track numbers, and where a work starts again: an album can hold two recordings of one."""
    tracks, titles = library.get_numeric_column("_track"), library.get_categorical_column("title")
    title_hashes = get_title_hashes(library)
    first_index, *other_indices = sort_by_album_order(library, np.array(song_indices, np.int32)).tolist()
    runs = [[first_index]]
    for song_index in other_indices:
        title = "".join(titles.get_values(song_index))
        is_restart = title_hashes[song_index] == title_hashes[runs[-1][0]] or (
            _BARE_MOVEMENT.match(title) and _FIRST_MOVEMENT.match(title)
        )
        if is_restart or tracks[song_index] - tracks[runs[-1][-1]] > 1:
            runs.append([])
        runs[-1].append(song_index)
    return runs
