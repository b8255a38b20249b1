"""Journeys in a synthetic library with 35 audio features: python -m benchmarks.journeys [SONGS ...]

The context has 25 good and 25 bad rated playlists, and 200 verdicts. Times are wall-clock.
"""

import time

import numpy as np

from benchmarks.report import main, measure_p95_ms
from patsd import Curator
from patsd.engine.journeys.classifier import import_gaussian_nb
from tests.harness.synthetic_library import build_synthetic_library

PLAYLIST_COUNT, VERDICT_COUNT, SAMPLE_COUNT = 25, 200, 40


def measure_once_ms(function):
    start_s = time.perf_counter()
    function()
    return f"{(time.perf_counter() - start_s) * 1000:.0f} ms"


def measure_journeys(directory, song_count):
    library, rng = build_synthetic_library(song_count), np.random.default_rng(0)
    uris, is_liked = np.array(library.uris, object), library.numeric_columns["_style"] < 2
    curator, endpoints = Curator(library), [rng.choice(uris, 2, replace=False) for _ in range(SAMPLE_COUNT)]

    def sample_uris(mask, count=10):
        return rng.choice(uris[mask], count, replace=False).tolist()

    def plan_journey(index, context="trained", **options):
        return curator.journey(*endpoints[index], context, **options)

    def rate_and_plan(index):
        curator.rate("trained", sample_uris(is_liked))
        plan_journey(index)

    curator.playlist(uris[0])  # loads the kernels, as the daemon does at start-up
    yield "preparing for journeys, once", measure_once_ms(curator.get_ratings("new").precompute_models)
    yield "the first journey after that", measure_once_ms(lambda: plan_journey(0, "new"))
    yield "journey of 10, nothing rated, p95", measure_p95_ms(lambda index: plan_journey(index, "new"), SAMPLE_COUNT)
    yield "loading scikit-learn, once", measure_once_ms(import_gaussian_nb)
    for _ in range(PLAYLIST_COUNT):
        curator.rate("trained", sample_uris(is_liked), good=True)
        curator.rate("trained", sample_uris(slice(None)), good=False)
    curator.judge(
        "trained", liked=sample_uris(is_liked, VERDICT_COUNT // 2), rejected=sample_uris(~is_liked, VERDICT_COUNT // 2)
    )
    plan_journey(0)
    yield "journey of 10, p95", measure_p95_ms(plan_journey, SAMPLE_COUNT)
    yield "journey of 50, p95", measure_p95_ms(lambda index: plan_journey(index, length=50), SAMPLE_COUNT)
    yield "journey of 45 minutes, p95", measure_p95_ms(lambda index: plan_journey(index, minutes=45), SAMPLE_COUNT)
    wind_down_p95 = measure_p95_ms(
        lambda index: curator.journey(endpoints[index][0], None, "trained", minutes=45, direction="down"), SAMPLE_COUNT
    )
    yield "winding down over 45 minutes, p95", wind_down_p95
    planned_uris = [[song.uri for song in plan_journey(index)] for index in range(SAMPLE_COUNT)]
    replan_p95 = measure_p95_ms(
        lambda index: curator.replan_journey(
            planned_uris[index][:5], planned_uris[index][5:], "trained", keep_time=False
        ),
        SAMPLE_COUNT,
    )
    yield "planning the second half again, p95", replan_p95
    yield "a new rating and a journey at once, p95", measure_p95_ms(rate_and_plan, SAMPLE_COUNT // 2)
    curator.rate("trained", sample_uris(is_liked))
    curator.get_ratings("trained").precompute_models()
    curator.get_ranker("trained")
    yield "the first journey after a rating was fitted", measure_once_ms(lambda: plan_journey(0))


if __name__ == "__main__":
    main(measure_journeys)
