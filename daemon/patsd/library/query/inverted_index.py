"""An inverted index from search tokens to songs."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from patsd.library.columns import IndexArray, build_indptr, concatenate_ranges, freeze_array
from patsd.library.library import Library, memoize_by_columns
from patsd.library.normalization import fold_texts
from patsd.library.schema import SCHEMA
from patsd.library.song import Song

FIELD_WEIGHTS = {name: attribute.search_weight for name, attribute in SCHEMA.items() if attribute.search_weight}
TITLE_WEIGHT = FIELD_WEIGHTS["title"]
"""No other field has this weight, so it identifies the postings of titles."""

_PATH_WEIGHT = 78
_ACRONYM_PUNCTUATION = re.compile(r"[./*-]")
# Scripts without word spacing are tokenized by character.
_UNSPACED_CHAR = re.compile("([\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff])")


class InvertedIndex(NamedTuple):
    """Token `i` has the postings `indptr[i]:indptr[i + 1]`. `tokens` is sorted, so a prefix maps to one slice."""

    tokens: list[str]
    indptr: IndexArray
    song_indices: IndexArray
    weights: NDArray[np.uint8]
    title_lengths: IndexArray
    """The number of tokens in each song's title."""

    def find_postings(self, token: str, *, as_prefix: bool = False) -> slice:
        upper_bound = token + ("\U0010ffff" if as_prefix else "\0")
        return slice(self.indptr[bisect_left(self.tokens, token)], self.indptr[bisect_left(self.tokens, upper_bound)])


@memoize_by_columns(*FIELD_WEIGHTS)
def build_inverted_index(library: Library) -> InvertedIndex:
    ids_by_token: dict[str, int] = {}
    field_token_ids, field_song_indices, field_weights = [], [], []
    for weight, texts, row_indices, codes in _iter_fields(library):
        token_ids, token_counts = _encode_tokens(texts, ids_by_token)
        field_token_ids.append(token_ids[concatenate_ranges(build_indptr(token_counts)[codes], token_counts[codes])])
        field_song_indices.append(np.repeat(row_indices, token_counts[codes]))
        field_weights.append(np.full(len(field_song_indices[-1]), weight, np.uint8))
    tokens = sorted(ids_by_token)
    ranks_by_id = np.argsort(np.fromiter(map(ids_by_token.get, tokens), np.int32)).astype(np.int32)
    ranks = ranks_by_id[np.concatenate(field_token_ids)]
    order = np.argsort(ranks)
    indptr = freeze_array(build_indptr(np.bincount(ranks, minlength=len(tokens))))
    song_indices = freeze_array(np.concatenate(field_song_indices)[order])
    weights = freeze_array(np.concatenate(field_weights)[order])
    title_lengths = np.bincount(song_indices[weights == TITLE_WEIGHT], minlength=len(library)).astype(np.int32)
    return InvertedIndex(tokens, indptr, song_indices, weights, freeze_array(title_lengths))


def tokenize_texts(texts: Sequence[str]) -> Iterator[list[str]]:
    return ((text if text.isascii() else _UNSPACED_CHAR.sub(r" \1 ", text)).split() for text in fold_texts(texts))


def _iter_fields(library: Library) -> Iterator[tuple[int, Sequence[str], IndexArray, IndexArray]]:
    """Yield each field's weight, its distinct texts, and parallel arrays of song indices and text codes."""
    for name, weight in FIELD_WEIGHTS.items():
        column = library.get_categorical_column(name)
        yield weight, column.values, column.get_row_indices(), column.codes
    # `acdc` and `rem` must find AC/DC and R.E.M.
    artists = library.get_categorical_column("artist")
    acronyms = [
        _ACRONYM_PUNCTUATION.sub("", name) if _ACRONYM_PUNCTUATION.search(name) else "" for name in artists.values
    ]
    yield FIELD_WEIGHTS["artist"], acronyms, artists.get_row_indices(), artists.codes
    has_title = library.get_categorical_column("title").get_known_mask()
    untitled = np.flatnonzero(~has_title).astype(np.int32)
    file_names = [Song(library.uris[song_index]).title for song_index in untitled.tolist()]
    yield TITLE_WEIGHT, file_names, untitled, np.arange(len(file_names), dtype=np.int32)
    untagged = np.flatnonzero(~(has_title & artists.get_known_mask())).astype(np.int32)
    paths = [library.uris[song_index] for song_index in untagged.tolist()]
    yield _PATH_WEIGHT, paths, untagged, np.arange(len(paths), dtype=np.int32)


def _encode_tokens(texts: Sequence[str], ids_by_token: dict[str, int]) -> tuple[IndexArray, IndexArray]:
    """Return the concatenated token ids of `texts` and each text's token count. New tokens extend `ids_by_token`."""
    token_ids: list[int] = []
    token_counts = []
    for tokens in tokenize_texts(texts):
        token_counts.append(len(tokens))
        token_ids += [ids_by_token.setdefault(token, len(ids_by_token)) for token in tokens]
    return np.array(token_ids, np.int32), np.array(token_counts, np.int32)
