"""Classifies spoken word and seasonal music, which playlists exclude unless they are requested."""

import re
from collections.abc import Sequence
from enum import IntEnum
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from patsd.library.columns import CategoricalColumn
from patsd.library.grouping.albums import encode_directories
from patsd.library.library import Library, memoize_by_columns
from patsd.library.normalization import fold_texts
from patsd.library.prefix_cache import memoize_prefix
from patsd.library.schema import SCHEMA
from patsd.library.song import Song

type ContentTypes = NDArray[np.int8]


class ContentType(IntEnum):
    ORDINARY = 0
    AUDIOBOOK = 1
    """All spoken word but podcasts."""
    PODCAST = 2
    SEASONAL = 3


_TYPES_BY_CHOICE = dict(zip(SCHEMA["content_type"].choices, ContentType, strict=True))
_DESCRIPTIONS = ("music", "spoken word", "a podcast", "Christmas music")
_INPUT_COLUMNS = ("title", "album", "genre", "artist", "_release_type", "content_type")
_PLACE_NAME = r" (?:island|street|steps|creek|cove|valley|hills?|lake)s?\b"
# Each pattern must match a complete folded genre, release type or directory name.
_NAME_PATTERNS = {
    ContentType.AUDIOBOOK: re.compile(
        r"(?:\w+ )?(?:audio ?books?|spoken ?word|(?:audio|radio) ?(?:plays?|dramas?|theat(?:re|er)))(?: \w+)?"
        r"|(?:kinder|krimi)?ho?e?r(?:buch|bucher|buecher|spiele?)|livres? audio|audioli[bv]r[oi]s?|hoorspel(?:en)?"
        r"|luisterboek(?:en)?|l[jy]u?db(?:o[kg]|ocker|oker)|audiokni\w+|аудиокниг\w+|spoken and audio|books and spoken"
    ),
    ContentType.PODCAST: re.compile(r"(?:\w+ )?podcasts?"),
    ContentType.SEASONAL: re.compile(
        rf"(?:\w+ )?(?:christmas|xmas|x mas)(?!{_PLACE_NAME})(?: \w+)?|holiday music|seasonal"
        r"|weihnacht\w*|navidad|kerst"
    ),
}
# As directory names, these could be an artist or an album.
_GENRE_PATTERNS = {
    ContentType.AUDIOBOOK: re.compile(
        r"speech(?:es)?|spoken|sprache|lesung|non music|books?|(?:non ?)?fiction|poetry|interviews?|lectures?|sermons?"
        r"|talk(?: radio| show)?|radio (?:show|comedy)|(?:stand ?up )?comedy|stand ?up|stor(?:ies|ytelling)"
        r"|language (?:course|learning)"
    ),
    ContentType.SEASONAL: re.compile("holidays?|noel|carols"),
}
_SEASONAL_KEYWORD = re.compile(
    rf"\b(?:(?:christmas(?:time)?|x-?mas)(?!{_PLACE_NAME})|weihnacht\w*|navidad"
    r"|jingle bells?|santa claus|silent night)\b"
)
_SEASONAL_SUBSTRING = re.compile("christmas|xmas|x-mas|weihnacht|navidad|jingle bell|santa claus|silent night")


@memoize_by_columns(*_INPUT_COLUMNS)
def classify_content(library: Library) -> ContentTypes:
    """Return each song's ContentType."""
    content_types = np.zeros(len(library), np.int8)
    for evidence in _collect_evidence(library).values():
        content_types = np.where(evidence < 0, content_types, evidence)
    return content_types


def describe_exclusion(song: Song) -> str | None:
    """Return why playlists exclude `song` by default, or None if they include it."""
    evidence = _collect_evidence(Library([(song.uri, song.attributes)]))
    matches = [(source, types.item()) for source, types in evidence.items() if types.item() >= 0]
    source, content_type = matches[-1] if matches else ("", ContentType.ORDINARY)
    return f"it is {_DESCRIPTIONS[content_type]}, by its {source}" if content_type else None


def _collect_evidence(library: Library) -> dict[str, ContentTypes]:
    """Return each source's ContentType per song, or -1, in ascending precedence."""
    titles, albums, genres, artists, release_types, overrides = map(library.get_categorical_column, _INPUT_COLUMNS)
    is_m4b = np.fromiter(map(str.endswith, library.uris, repeat((".m4b", ".M4B"))), np.bool_)
    override_types = [_TYPES_BY_CHOICE.get(name, -1) for name in fold_texts(overrides.values)]
    return {
        "title": _spread_types(titles, _classify_song_titles(titles.values)),
        "album": _spread_types(albums, _classify_titles(albums.values)),
        "folder": _classify_paths(library, artists),
        "release type": _spread_types(release_types, _classify_names(release_types.values, is_genre=True)),
        "genre": _spread_types(genres, _classify_names(genres.values, is_genre=True)),
        "file type": np.where(is_m4b, ContentType.AUDIOBOOK, -1).astype(np.int8),
        "content_type": _spread_types(overrides, override_types),
    }


def _spread_types(column: CategoricalColumn, types_by_code: list[int] | ContentTypes) -> ContentTypes:
    types, row_types = np.array(types_by_code, np.int8)[column.codes], np.full(len(column.indptr) - 1, -1, np.int8)
    row_types[column.get_row_indices()[types >= 0]] = types[types >= 0]
    return row_types


def _classify_titles(titles: Sequence[str]) -> ContentTypes:
    # The substring pattern is several times faster than the exact one.
    matches = (_SEASONAL_SUBSTRING.search(text) and _SEASONAL_KEYWORD.search(text) for text in map(str.lower, titles))
    return np.array([ContentType.SEASONAL if match else -1 for match in matches], np.int8)


_classify_song_titles = memoize_prefix(_classify_titles)


def _classify_names(names: Sequence[str], is_genre: bool = False) -> list[int]:
    patterns = [*_NAME_PATTERNS.items(), *(_GENRE_PATTERNS.items() if is_genre else ())]
    types, folded_names = [-1] * len(names), fold_texts(names)
    for content_type, pattern in reversed(patterns):
        for index in [index for index, name in enumerate(folded_names) if pattern.fullmatch(name)]:
            types[index] = content_type
    return types


def _classify_paths(library: Library, artists: CategoricalColumn) -> ContentTypes:
    """The outermost matching directory decides. A directory that is named after the song's artist is ignored."""
    codes, directories = encode_directories(library)
    names = list({name for directory in directories for name in directory.split("/")})
    types_by_name = {name: value for name, value in zip(names, _classify_names(names), strict=True) if value >= 0}
    matches = [next(filter(types_by_name.__contains__, directory.split("/")), "") for directory in directories]
    types = np.array([types_by_name.get(name, -1) for name in matches], np.int8)[codes]
    for song_index in np.flatnonzero(types >= 0).tolist():
        if matches[codes[song_index]] in artists.get_values(song_index):
            types[song_index] = -1
    return types
