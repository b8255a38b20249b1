"""Full-text song search with prefix and fuzzy matching."""

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from pats_protocol.errors import Ambiguous, BadArgument, UnknownSong
from patsd.library.columns import IndexArray, concatenate_ranges
from patsd.library.library import Library
from patsd.library.query.inverted_index import TITLE_WEIGHT, build_inverted_index, tokenize_texts
from patsd.library.song import Song

MAX_QUERY_CHARS = 500
MAX_QUERY_TOKENS = 40
MAX_FUZZY_TOKENS = 6
"""Fuzzy matching scans the whole vocabulary, so only the first tokens of a query use it."""

# An exact match in any field scores higher than a fuzzy match in any field.
EXACT_SCORE, PREFIX_SCORE, FUZZY_SCORE = 1.0, 0.75, 0.5
_STOP_WORDS = {"by", "the", "and", "from"}


class SearchIndex:
    def __init__(self, library: Library) -> None:
        self.library = library
        self._index = build_inverted_index(library)

    def find_songs(self, query: str, limit: int = 20) -> list[Song]:
        """Return the songs that match every token of `query`, in descending order of score."""
        return [self.library.get_song(song_index) for song_index in self.find_song_indices(query, limit)]

    def find_song_indices(self, query: str, limit: int) -> list[int]:
        return self._rank_songs(_tokenize_query(query), limit)

    def resolve_song(self, text: str, strict: bool = False) -> Song:
        """Return the song with URI `text`, or else the best match. With `strict`, the match must be unambiguous."""
        if text in self.library:
            return self.library[text]
        if not (candidates := self.find_songs(text, 4)):
            raise UnknownSong(f"no song matches {text!r}")
        if not strict:
            return candidates[0]
        if (song_index := self._find_unique_match(_tokenize_query(text), len(candidates) == 1)) is not None:
            return self.library.get_song(song_index)
        raise Ambiguous(f"{text!r} could be {' or '.join(map(_format_song, candidates))}; give the URI or more words")

    def _find_unique_match(self, tokens: list[str], is_only_candidate: bool) -> int | None:
        """All `tokens` must match exactly, and cover one song's whole title or part of the only candidate's title."""
        is_match, title_hits = np.ones(len(self.library), np.bool_), np.zeros(len(self.library), np.int32)
        for token in set(tokens):
            postings = self._index.find_postings(token)
            song_indices = self._index.song_indices[postings]
            if token not in _STOP_WORDS:
                is_match &= np.bincount(song_indices, minlength=len(is_match)) > 0
            np.add.at(title_hits, song_indices[self._index.weights[postings] == TITLE_WEIGHT], 1)
        is_match &= (title_hits > 0) & (is_only_candidate | (title_hits >= self._index.title_lengths))
        return int(is_match.argmax()) if np.count_nonzero(is_match) == 1 else None

    def _rank_songs(self, tokens: list[str], limit: int) -> list[int]:
        total_scores, title_scores = np.zeros((2, len(self.library)), np.float32)
        is_match = np.full(len(self.library), bool(tokens))
        has_only_stop_words = _STOP_WORDS.issuperset(tokens)
        for position, token in enumerate(dict.fromkeys(tokens)):
            token_scores, token_title_scores = self._score_token(token, allow_fuzzy=position < MAX_FUZZY_TOKENS)
            total_scores += token_scores
            title_scores += token_title_scores
            if token not in _STOP_WORDS or has_only_stop_words:
                is_match &= token_scores > 0
        song_indices = np.flatnonzero(is_match)
        # Title coverage breaks ties in favour of the title with fewer unmatched tokens.
        coverage = np.minimum(title_scores[song_indices] / np.maximum(self._index.title_lengths[song_indices], 1), 1)
        scores = total_scores[song_indices] + 0.2 * coverage
        if len(song_indices) > limit > 0:
            is_top = scores >= np.partition(scores, -limit)[-limit]
            song_indices, scores = song_indices[is_top], scores[is_top]
        return [int(song_index) for song_index in song_indices[np.argsort(-scores, kind="stable")[:limit]]]

    def _score_token(self, token: str, allow_fuzzy: bool) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return each song's score for `token` in all fields, and in the title only."""
        matches: list[tuple[float, slice | IndexArray]] = []
        if allow_fuzzy and len(token) >= 4 and not any(map(str.isdigit, token)):
            matches.append((FUZZY_SCORE, self._find_fuzzy_postings(token)))
        matches.append((PREFIX_SCORE, self._index.find_postings(token, as_prefix=True)))
        matches.append((EXACT_SCORE, self._index.find_postings(token)))
        scores, title_scores = np.zeros((2, len(self.library)), np.float32)
        for match_score, postings in matches:
            song_indices, weights = self._index.song_indices[postings], self._index.weights[postings]
            np.maximum.at(scores, song_indices, weights * np.float32(match_score / 100))
            title_scores[song_indices[weights == TITLE_WEIGHT]] = match_score
        return scores, title_scores

    def _find_fuzzy_postings(self, token: str) -> IndexArray:
        max_distance = 1 if len(token) < 8 else 2
        matches = process.extract(token, self._index.tokens, scorer=OSA.distance, score_cutoff=max_distance, limit=200)
        token_ids = np.array([token_id for _, _, token_id in matches], np.int32)
        return concatenate_ranges(self._index.indptr[token_ids], np.diff(self._index.indptr)[token_ids])


def _tokenize_query(query: str) -> list[str]:
    if len(query) > MAX_QUERY_CHARS:
        raise BadArgument(f"a search takes at most {MAX_QUERY_CHARS} characters")
    return next(tokenize_texts([query]))[:MAX_QUERY_TOKENS]


def _format_song(song: Song) -> str:
    return f"{song.title} by {song.artist} ({song.uri})" if song.artist else song.uri
