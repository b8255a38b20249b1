"""Labelled playlists for the thesis's experiment (section 3.3)."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pats_protocol.errors import BadArgument
from patsd.engine.arrays import IndexArray, drop_duplicates
from patsd.engine.journeys import Rating
from patsd.engine.journeys.transitions import split_runs
from patsd.evaluation.journey_baselines import sample_playlists
from patsd.evaluation.listeners import read_json
from patsd.library import Library

FOLD_COUNT = 10
MIN_PLAYLIST_LENGTH = 3
MAX_RUNS_PER_CLASS = 200


class Dataset(NamedTuple):
    """One context's playlists, split into runs of about ten songs."""

    context: str
    good_runs: list[IndexArray]
    bad_runs: list[IndexArray]


def read_ratings(library: Library, path: Path) -> dict[str, list[Rating]]:
    """Every group except `bad` is labelled good."""
    contexts = read_json(path, dict[str, dict[str, list[list[str]]]], "{context: {group: [[uri, ...], ...]}}")
    ratings_by_context = {
        context: [Rating(uris, name.casefold() != "bad") for name, playlists in groups.items() for uris in playlists]
        for context, groups in contexts.items()
    }
    for context, ratings in ratings_by_context.items():
        if unknown_uris := [uri for rating in ratings for uri in rating.uris if uri not in library]:
            raise BadArgument(f"a playlist of {context!r} names {unknown_uris[0]!r}, which is not in the song table")
    return ratings_by_context


def build_datasets(library: Library, ratings_by_context: dict[str, list[Rating]]) -> list[Dataset]:
    """Skip contexts with fewer than FOLD_COUNT good runs, and pad the bad runs with random ones to an equal count."""
    rng, datasets = np.random.default_rng(0), []
    for context, ratings in ratings_by_context.items():
        good_runs = _build_runs(library, (uris for uris, is_good in ratings if is_good))
        bad_runs = _build_runs(library, (uris for uris, is_good in ratings if not is_good))
        if len(good_runs) >= FOLD_COUNT:
            bad_runs += [sample_playlists(run, len(library), 1, rng)[0] for run in good_runs[len(bad_runs) :]]
            datasets.append(Dataset(context, good_runs, bad_runs))
    if not datasets:
        raise BadArgument(
            f"no context has enough good playlists yet: {FOLD_COUNT} are required, "
            "and a long one counts once per ten songs; `pats learn` imports existing playlists"
        )
    return datasets


def _build_runs(library: Library, playlists: Iterable[Sequence[str]]) -> list[IndexArray]:
    index_arrays = (np.array([library.index[uri] for uri in uris if uri in library], np.intp) for uris in playlists)
    valid_playlists = (indices for indices in map(drop_duplicates, index_arrays) if len(indices) >= MIN_PLAYLIST_LENGTH)
    return [run for indices in valid_playlists for run in split_runs(indices)][:MAX_RUNS_PER_CLASS]
