"""The thesis's playlist feature (section 3.4.1) and its three generators (section 3.5)."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from patsd.engine.arrays import FloatArray, IndexArray
from patsd.engine.journeys.classifier import add_variance, import_gaussian_nb

RANDOM_SEARCH_SAMPLE_COUNT = 1000
GENERATION_COUNT, POPULATION_SIZE = 100, 80
MUTATION_RATE, CROSSOVER_RATE = 0.02, 0.8
MIN_ENDPOINT_DIFFERENCE_STD = 1e-3
"""The thesis does not define the denominator for equal endpoints."""

type Scorer = Callable[[IndexArray], FloatArray]
"""Maps playlists of shape (n_playlists, length) to the probability that each is good."""


def compute_thesis_features(z_scores: FloatArray, playlists: IndexArray) -> FloatArray:
    """Per playlist and feature: the total variation, divided by the length times the endpoints' difference."""
    values = z_scores[playlists]
    endpoint_differences = np.maximum(np.abs(values[:, -1] - values[:, 0]), MIN_ENDPOINT_DIFFERENCE_STD)
    return np.asarray(np.abs(np.diff(values, axis=1)).sum(1) / (playlists.shape[1] * endpoint_differences))


def fit_thesis_scorer(z_scores: FloatArray, good_runs: list[IndexArray], bad_runs: list[IndexArray]) -> Scorer:
    samples = np.vstack([compute_thesis_features(z_scores, run[None]) for run in (*good_runs, *bad_runs)])
    labels = np.arange(len(samples)) < len(good_runs)
    # Every feature may be constant across playlists.
    model = import_gaussian_nb()().fit(add_variance(samples, MIN_ENDPOINT_DIFFERENCE_STD**2), np.tile(labels, 2))
    return lambda playlists: np.asarray(model.predict_proba(compute_thesis_features(z_scores, playlists))[:, 1])


def sample_playlists(template: IndexArray, library_size: int, count: int, rng: Generator) -> IndexArray:
    """Return `count` rows with the endpoints and length of `template`, and distinct random songs in between."""
    candidates = np.delete(np.arange(library_size), template[[0, -1]])
    playlists = np.tile(template, (count, 1))
    for playlist in playlists:
        playlist[1:-1] = rng.choice(candidates, len(template) - 2, replace=False)
    return playlists


def run_random_search(template: IndexArray, library_size: int, scorer: Scorer, rng: Generator) -> IndexArray:
    playlists = sample_playlists(template, library_size, RANDOM_SEARCH_SAMPLE_COUNT, rng)
    return np.asarray(playlists[scorer(playlists).argmax()])


def run_genetic_search(template: IndexArray, library_size: int, scorer: Scorer, rng: Generator) -> IndexArray:
    """Return the fittest playlist of any generation. A child with a duplicate song is replaced by its first parent."""
    population, length = sample_playlists(template, library_size, POPULATION_SIZE, rng), len(template)
    fitness = scorer(population)
    best_playlist, best_fitness = population[fitness.argmax()], fitness.max()
    for _ in range(GENERATION_COUNT):
        weights = fitness + np.finfo(float).tiny
        parents = population[rng.choice(POPULATION_SIZE, (2, POPULATION_SIZE), p=weights / weights.sum())]
        is_crossed = rng.random(POPULATION_SIZE) < CROSSOVER_RATE
        crossover_points = np.where(is_crossed, rng.integers(1, length, POPULATION_SIZE), length)
        children = np.where(np.arange(length) < crossover_points[:, None], parents[0], parents[1])
        is_mutated = rng.random((POPULATION_SIZE, length - 2)) < MUTATION_RATE
        children[:, 1:-1][is_mutated] = rng.integers(library_size, size=is_mutated.sum())
        has_duplicates = (np.diff(np.sort(children)) == 0).any(1)
        population = np.where(has_duplicates[:, None], parents[0], children)
        fitness = scorer(population)
        if fitness.max() > best_fitness:
            best_playlist, best_fitness = population[fitness.argmax()], fitness.max()
    return np.asarray(best_playlist)
