"""Engine benchmarks: python -m benchmarks.engine [SONGS ...]

Times are CPU time, so other load has little effect on them.
"""

import random
import time

import numpy as np

from benchmarks.report import main, measure_cpu_s
from patsd.engine import Curator, Signal
from tests.harness.synthetic_library import build_synthetic_library

VERDICT_COUNT = 200
ENCOUNTER_COUNT = 2_000_000


def measure_cpu_p95_ms(function, uris):
    return f"{np.percentile([measure_cpu_s(lambda uri=uri: function(uri)) for uri in uris], 95) * 1000:.1f} ms"


def measure_engine(directory, song_count):
    warmup_curator = Curator(build_synthetic_library(100))
    warmup_curator.settle()
    warmup_curator.playlist(warmup_curator.library.uris[0])

    library, rng = build_synthetic_library(song_count), random.Random(0)
    is_low_energy = library.numeric_columns["energy"] < np.quantile(library.numeric_columns["energy"], 0.4)

    def build_verdict(uri):
        """Label by an energy threshold, with 10% label noise."""
        return Signal(uri, "liked" if is_low_energy[library.index[uri]] != (rng.random() < 0.1) else "rejected")

    start_s = time.process_time()
    curator = Curator(library)
    yield "construction from the library", f"{time.process_time() - start_s:.2f} s"
    yield (
        "playlist before the swarm has settled, p95",
        measure_cpu_p95_ms(curator.playlist, rng.sample(library.uris, 10)),
    )
    yield "swarm settled", f"{measure_cpu_s(curator.settle):.2f} s"
    yield (
        "swarm, encounters per second",
        f"{ENCOUNTER_COUNT / measure_cpu_s(lambda: curator.step_swarm(ENCOUNTER_COUNT)) / 1e6:.1f} million",
    )
    yield "stations, first search (in a thread)", f"{measure_cpu_s(curator.get_stations) * 1000:.0f} ms"

    curator.add_signals("judged", map(build_verdict, rng.sample(library.uris, VERDICT_COUNT)))
    seeds = rng.sample(library.uris, 100)
    curator.playlist(seeds[0], "judged")
    yield (
        f"playlist, {VERDICT_COUNT} verdicts, p95",
        measure_cpu_p95_ms(lambda uri: curator.playlist(uri, "judged"), seeds),
    )
    yield "`why`, p95", measure_cpu_p95_ms(lambda uri: curator.explain_song(uri, "judged", seeds[:1]), seeds[:40])

    def learn_and_replan(uri):
        curator.add_signals("judged", [build_verdict(uri)])
        curator.summarize_rules("judged")
        curator.select_next_songs(seeds[:1], "judged", seeds[:24], 3)

    yield "verdict learned, three songs planned, p95", measure_cpu_p95_ms(learn_and_replan, seeds[-50:])


if __name__ == "__main__":
    main(measure_engine)
