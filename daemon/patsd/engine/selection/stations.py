"""Stations: attribute queries whose songs are cohesive in the swarm's neighbor graph.

A station's name is its query, so it stays valid after a restart and as the library grows.
"""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from patsd.engine.arrays import BoolArray, FloatArray, IndexArray, get_top_indices, subsample_evenly
from patsd.engine.explanation import labels
from patsd.engine.selection.attribute_query import AttributeIndex, is_queryable
from patsd.engine.swarm.kernels import NO_INDEX
from patsd.engine.swarm.simulation import Swarm
from patsd.library import Library
from patsd.library.grouping.genres import get_family_column
from patsd.library.schema import ENSEMBLE_SIZES, get_attribute

MAX_STATIONS = 8
SEED_COUNT = 5
SAMPLE_SIZE = 3000
MAX_VALUES_PER_ATTRIBUTE = 24
MAX_FALLBACK_TERMS = 100
MIN_SONGS, MIN_FRACTION = 8, 0.015
"""A station meets both. In a small library, `MIN_SONGS` falls to a sixth of the songs, but not below 3."""
MAX_SONGS, MAX_FRACTION = 100, 0.25
"""A station meets at least one, and never exceeds two thirds of the library."""
MAX_CLASSICAL_FRACTION = 0.2
"""Of a station that is named after a decade. The year of a classical recording says nothing about the music."""
ACCOMPANIMENT = re.compile(r"vocal|voice|drum|bass|percussion")
"""Instruments that listeners do not name a style after."""
BEAM_WIDTH = 20
"""The number of two-term queries that are extended with a third term."""
ADJECTIVE, DECADE, GENRE = "adjective", "decade", "genre"

type Vocabulary = dict[str, str]
"""The category of each term, in the word order of a station name. A name has at most one term of a category."""
type Query = tuple[str, ...]


class Station(NamedTuple):
    name: str
    song_count: int


class StationIndex:
    """Searches for names once, after the swarm has first settled."""

    def __init__(self, swarm: Swarm, attribute_index: AttributeIndex) -> None:
        self._swarm, self._attribute_index = swarm, attribute_index
        self._names: list[str] | None = None

    @property
    def needs_search(self) -> bool:
        return self._names is None and self._swarm.is_settled

    def inherit_names(self, previous: StationIndex) -> None:
        """Reuse the names, unless the library's size has changed by over a tenth or its features are not comparable."""
        new, old = self._swarm.features, previous._swarm.features
        if abs(len(new) - len(old)) <= len(new) // 10 and new.is_comparable(old):
            self._names = previous._names or None

    def get_stations(self, allowed_mask: BoolArray, search: bool) -> list[Station]:
        if search and self.needs_search:
            library, indices = self._swarm.features.library, np.flatnonzero(allowed_mask)
            names = self._search_names(_build_vocabulary(library), indices)
            self._names = names or self._search_names(_build_fallback_vocabulary(library), indices)
        masks = {name: self._attribute_index.match_query(name) for name in self._names or []}
        counts = {name: np.count_nonzero(mask & allowed_mask) for name, mask in masks.items() if mask is not None}
        return [Station(name, int(count)) for name, count in counts.items() if count]

    def _search_names(self, vocabulary: Vocabulary, indices: IndexArray) -> list[str]:
        if not len(indices):
            return []
        min_fraction = max(np.clip(len(indices) // 6, 3, MIN_SONGS) / len(indices), MIN_FRACTION)
        max_fraction = np.clip(MAX_SONGS / len(indices), MAX_FRACTION, 2 / 3)
        sample, artist_count = subsample_evenly(indices, SAMPLE_SIZE), len(self._swarm.features.artist_song_counts)
        # Neighbors are by distinct artists, so with few artists only the first ones are similar.
        neighbors = self._swarm.state.neighbor_indices[sample, : max(1, artist_count // 3)]
        masks = {term: mask for term in vocabulary if (mask := self._attribute_index.match_query(term)) is not None}
        matches = {term: mask[sample] for term, mask in masks.items() if min_fraction <= mask[sample].mean() < 0.9}
        # One bit per neighbor of each sampled song, set if the neighbor matches the term.
        bits = {term: np.packbits(masks[term][neighbors] & (neighbors != NO_INDEX), axis=1) for term in matches}

        is_classical = get_family_column(self._swarm.features.library).match_values("classical".__eq__)[sample]

        def match_sample(query: Query) -> BoolArray:
            return np.asarray(np.logical_and.reduce([matches[term] for term in query]))

        def score_cohesion(query: Query) -> float:
            if len(categories := {vocabulary[term] for term in query}) < len(query):
                return 0.0
            fraction = np.count_nonzero(members := match_sample(query)) / len(sample)
            if not min_fraction <= fraction <= max_fraction:
                return 0.0
            if DECADE in categories and is_classical[members].mean() > MAX_CLASSICAL_FRACTION:
                return 0.0
            # Reject a query with a redundant term, such as "rock, soft rock".
            if any(
                terms and match_sample(terms).mean() < 1.1 * fraction for terms in combinations(query, len(query) - 1)
            ):
                return 0.0
            inside = np.bitwise_count(np.bitwise_and.reduce([bits[term][members] for term in query])).sum(1).mean()
            return float(
                (inside / neighbors.shape[1] - fraction)
                * fraction**0.3
                * len(query) ** 0.3
                * (2 - (categories == {ADJECTIVE}))
            )

        scores = {query: score_cohesion(query) for size in (1, 2) for query in combinations(matches, size)}
        for pair in [query for query in _rank_queries(scores) if len(query) == 2][:BEAM_WIDTH]:
            for query in (tuple(term for term in matches if term in (*pair, third)) for third in matches):
                scores[query] = score_cohesion(query)
        ranked = _rank_queries(scores)
        members = np.array([match_sample(query) for query in ranked])
        selected = _select_diverse_queries(ranked, np.array([scores[query] for query in ranked]), members)
        return sorted(" ".join(query) for query in selected)


def sample_typical_songs(swarm: Swarm, song_mask: BoolArray, rng: np.random.Generator) -> list[int]:
    """Sample `SEED_COUNT` songs by distinct artists, from those with the most neighbors inside `song_mask`."""
    indices = subsample_evenly(np.flatnonzero(song_mask), SAMPLE_SIZE)
    neighbors, similarities = swarm.state.neighbor_indices[indices], swarm.state.neighbor_similarities[indices]
    is_inside = song_mask[neighbors] & (neighbors != NO_INDEX)
    indices = indices[get_top_indices(is_inside.sum(1) + (is_inside * similarities).mean(1), len(indices))]
    first_by_artist = np.sort(np.unique(swarm.features.artist_indices[indices], return_index=True)[1])
    return [int(index) for index in rng.permutation(indices[first_by_artist[: 4 * SEED_COUNT]])[:SEED_COUNT]]


def _rank_queries(scores: dict[Query, float]) -> list[Query]:
    return sorted((query for query in scores if scores[query] > 0), key=lambda query: -scores[query])[:200]


def _select_diverse_queries(queries: list[Query], scores: FloatArray, members: BoolArray) -> list[Query]:
    """Select greedily, penalizing covered songs and reused terms. `members` has shape (n_queries, n_sampled)."""
    selected: list[Query] = []
    is_covered, term_counts = np.zeros(members.shape[-1], np.bool_), Counter[str]()
    while queries and len(selected) < MAX_STATIONS:
        novelty = (members & ~is_covered).sum(1) / members.sum(1)
        reuse_counts = np.array([sum(term_counts[term] for term in query) for query in queries])
        if novelty[best := int((scores * novelty**2 * 0.7**reuse_counts).argmax())] < 0.5:
            break
        selected.append(queries[best])
        is_covered |= members[best]
        term_counts.update(queries[best])
    return selected


def _build_vocabulary(library: Library) -> Vocabulary:
    years = library.get_numeric_column("year")
    decades = np.unique(years[(years > 1000) & (years < 3000)] // 10)
    terms = _list_adjectives(name for name in sorted(library.numeric_columns) if get_attribute(name).names_stations)
    terms |= {labels.format_decade(int(decade)): DECADE for decade in decades}
    terms |= _list_values(library, ["genre"], MAX_VALUES_PER_ATTRIBUTE)
    predicted = {name.lower() for name in library.get_categorical_column(labels.PREDICTED_TAGS).values}
    predicted -= labels.NON_GENRE_TAGS - {"instrumental", "acoustic"}
    terms |= dict.fromkeys([*get_family_column(library).values[:MAX_VALUES_PER_ATTRIBUTE], *sorted(predicted)], GENRE)
    instruments = _list_values(library, ["instruments"], MAX_VALUES_PER_ATTRIBUTE)
    terms |= {term: category for term, category in instruments.items() if not ACCOMPANIMENT.search(term)}
    return terms | {f"{ensemble}s": "ensemble" for ensemble in ENSEMBLE_SIZES}


def _build_fallback_vocabulary(library: Library) -> Vocabulary:
    """Use all attributes, for a library in which the primary vocabulary yields no station."""
    terms = _list_adjectives(filter(labels.is_interpretable, library.numeric_columns))
    terms |= _list_values(library, filter(is_queryable, library.categorical_columns), MAX_VALUES_PER_ATTRIBUTE // 2)
    return dict(list(terms.items())[:MAX_FALLBACK_TERMS])


def _list_adjectives(names: Iterable[str]) -> Vocabulary:
    return {labels.get_adjective(name, is_high): ADJECTIVE for name in names for is_high in (False, True)}


def _list_values(library: Library, names: Iterable[str], limit: int) -> Vocabulary:
    terms = {}
    for name in names:
        column = library.get_categorical_column(name)
        for code in get_top_indices(np.bincount(column.codes).astype(np.float32), limit):
            value = column.values[code]
            terms[labels.format_tag(name, value.lower() if name in labels.UNLABELED_ATTRIBUTES else value)] = name
    return terms
