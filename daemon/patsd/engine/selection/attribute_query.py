"""Parses attribute queries, such as "calm piano" or "1979", into song masks."""

import re
from typing import NamedTuple

import numpy as np

from patsd.engine.arrays import BoolArray, FloatArray
from patsd.engine.explanation import labels
from patsd.library import Library
from patsd.library.columns import normalize_value
from patsd.library.grouping.credits import get_credits
from patsd.library.grouping.genres import match_genre_name
from patsd.library.schema import ENSEMBLE_SIZES, get_attribute

MAX_QUERY_WORDS = 16
MAX_CACHED_QUERIES = 24
TAIL_FRACTION = 1 / 3
STOP_WORDS = {"and", "some", "music", "songs", "the", "from", "with"}
_WORD = re.compile(r"[^\W_]+")
SYNONYMS = {"mellow": "calm", "relaxed": "calm", "lively": "energetic", "upbeat": "energetic", "soft": "quiet"}


class TailTerm(NamedTuple):
    """The lowest or highest `TAIL_FRACTION` of a numeric column."""

    column: FloatArray
    is_high: bool

    def match_within(self, mask: BoolArray) -> BoolArray:
        values = self.column if self.is_high else -self.column
        if not len(known := values[mask & np.isfinite(values)]):
            return np.zeros_like(mask)
        return np.asarray(mask & (values >= np.quantile(known, 1 - TAIL_FRACTION)) & (values > known.min()))


class AttributeIndex:
    """Titles are left to text search. So are artists, unless preceded by "by"."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._tail_terms = {
            _normalize_phrase(phrase): TailTerm(column, is_high)
            for name, column in library.numeric_columns.items()
            for is_high in (False, True)
            for phrase in (labels.get_adjective(name, is_high), f"{'high' if is_high else 'low'} {name}")
            if not name.startswith("_")
        }
        self._cache: dict[str, BoolArray | None] = {}
        self._codes: dict[str, dict[str, tuple[int, ...]]] = {}
        """The value codes by attribute name and phrase."""
        for name, column in library.categorical_columns.items():
            if is_queryable(name):
                codes = self._codes[name] = {}
                for code, value in enumerate(column.values):
                    for phrase in _generate_phrases(name, value):
                        codes[phrase] = (*codes.get(phrase, ()), code)

    def match_query(self, query: str) -> BoolArray | None:
        """Return the songs that match all terms. None if a word is not recognized or no song matches."""
        # The cache is replaced, never modified, because the station search runs in another thread.
        cache = self._cache if len(self._cache) < MAX_CACHED_QUERIES else {}
        if query not in cache:
            self._cache = cache = {**cache, query: self._evaluate_query(query)}
        return cache[query]

    def _evaluate_query(self, query: str) -> BoolArray | None:
        if not (terms := self._parse_terms(_normalize_phrase(query).split())):
            return None
        all_songs = np.ones(len(self._library), np.bool_)
        mask: BoolArray = np.all([all_songs, *(term for term in terms if not isinstance(term, TailTerm))], axis=0)
        for tail in (term for term in terms if isinstance(term, TailTerm)):
            # If no metal is in the library's calm tail, "calm metal" means the calm tail of metal.
            absolute = mask & tail.match_within(all_songs)
            mask = absolute if absolute.any() else tail.match_within(mask)
        return mask if mask.any() else None

    def _parse_terms(self, words: list[str]) -> list[BoolArray | TailTerm]:
        """Parse greedily, longest phrase first."""
        terms: list[BoolArray | TailTerm] = []
        while 0 < len(words) <= MAX_QUERY_WORDS:
            for length in range(len(words), 0, -1):
                if (term := self._parse_phrase(" ".join(words[:length]))) is not None:
                    terms.append(term)
                    break
            else:
                if words[0] not in STOP_WORDS:
                    return []
            words = words[length:]
        return terms

    def _parse_phrase(self, phrase: str) -> BoolArray | TailTerm | None:
        columns, singular = self._library.numeric_columns, phrase.removesuffix("s")
        if phrase in STOP_WORDS:
            return None
        if tail := self._tail_terms.get(SYNONYMS.get(phrase, phrase)):
            return tail
        if "year" in columns and (years := _parse_years(phrase)):
            return (columns["year"] >= years[0]) & (columns["year"] <= years[-1])
        if "ensemble_size" in columns and singular in ENSEMBLE_SIZES:
            return np.asarray(columns["ensemble_size"] == ENSEMBLE_SIZES[singular])
        return next((mask for mask in map(self._match_value, (phrase, singular)) if mask.any()), None)

    def _match_value(self, phrase: str) -> BoolArray:
        mask = match_genre_name(self._library, phrase)
        if phrase.startswith("by ") and (artist_codes := get_credits(self._library).find_codes(phrase[3:])):
            mask[get_credits(self._library).column.find_rows(np.array(artist_codes))] = True
        for name, codes in self._codes.items():
            if phrase in codes:
                rows = self._library.categorical_columns[name].find_rows(np.array(codes[phrase]))
                if (
                    name == labels.PREDICTED_TAGS
                    and phrase not in labels.NON_GENRE_TAGS
                    and not phrase.endswith(" sound")
                ):
                    rows = rows[~self._library.get_known_mask("genre")[rows]]  # a genre tag outranks a prediction
                mask[rows] = True
        return mask


def is_queryable(name: str) -> bool:
    """Return False for internal columns, and for attributes that identify particular songs, such as titles."""
    return not name.startswith("_") and not get_attribute(name).identifies_songs


def _normalize_phrase(text: str) -> str:
    return " ".join(_WORD.findall(normalize_value(text)))


def _generate_phrases(name: str, value: str) -> set[str]:
    key = _normalize_phrase(value)
    if name == "artist" and key not in ("yes", "no"):
        return {f"by {key}"}
    label = _normalize_phrase(labels.format_tag(name, value))
    if key in ("yes", "no"):
        return {label, _normalize_phrase(name if key == "yes" else f"not {name}")}
    # Suffixes make "rock" match "soft rock", and "saxophone" match "alto saxophone".
    words = key.split()
    suffixes = (
        {" ".join(words[start:]) for start in range(len(words))} if name in labels.UNLABELED_ATTRIBUTES else {key}
    )
    return suffixes | {f"{_normalize_phrase(name)} {key}", label}


def _parse_years(phrase: str) -> range | None:
    if re.fullmatch(r"\d{4}", phrase):
        return range(int(phrase), int(phrase) + 1)
    decade = next((decade for decade, name in labels.DECADE_NAMES.items() if name == phrase), None)
    if match := re.fullmatch(r"(\d{3}|\d)0 ?s", phrase):
        decade = int(match[1])
        decade += 0 if decade > 9 else 190 if decade > 2 else 200
    return range(decade * 10, decade * 10 + 10) if decade else None
