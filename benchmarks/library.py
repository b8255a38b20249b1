"""A fully analysed library: python -m benchmarks.library [SONGS ...]

Snapshot builds are measured as CPU time in this process. The rest is wall-clock time with a real daemon and MPD.
"""

import csv
import gzip
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import batched
from pathlib import Path

from benchmarks.report import main, measure_cpu_s, measure_p95_ms, read_anonymous_mb, read_cpu_s
from pats_protocol.client import Remote
from pats_protocol.connection_config import ConnectionConfig
from patsd.audio import FEATURES_VERSION
from patsd.jukebox.library_loader import LibraryLoader
from patsd.jukebox.library_manager import build_snapshot
from patsd.player.address import MpdAddress
from patsd.player.connection import MpdClient
from patsd.player.queries import list_songs
from patsd.store.analysis_results import AnalysisResultStore
from patsd.store.attributes import update_rows
from patsd.store.database import DATABASE_FILE_NAME, Database
from tests.harness.daemon import Daemon
from tests.harness.large_library import create_large_mpd
from tests.harness.music import write_song
from tests.harness.polling import wait_until
from tests.harness.synthetic_library import AUDIO_COLUMNS

ALBUM_SONG_COUNT, BATCH_SONG_COUNT = 12, 100


def store_random_features(database, uris, rng):
    def build_row():
        texts = {"key": (rng.choice("CDEFGAB"),), "_fingerprint": (f"{rng.getrandbits(128):x}",)}
        numbers = {"tempo": rng.uniform(60, 180), "_features_version": FEATURES_VERSION}
        return {name: rng.random() for name in AUDIO_COLUMNS} | texts | numbers

    for batch in batched(uris, 5000, strict=False):
        AnalysisResultStore(database).import_features({uri: build_row() for uri in batch})


def measure_cpu_ms(function):
    return f"{measure_cpu_s(function) * 1000:.0f} ms"


def measure_rebuilds(database, entries, rng):
    loader = LibraryLoader(database)
    loader.update_mpd_index(entries, "first")
    snapshot = build_snapshot(loader)

    def rebuild_snapshot():
        nonlocal snapshot
        previous, snapshot = snapshot, build_snapshot(loader)
        snapshot.curator.inherit_state(previous.curator)

    for name, value in (("year", 1959.0), ("title", ("Another Name",))):
        with database.begin_transaction() as connection:
            update_rows(connection, "edit", {entries[0]["file"]: {name: value}})
        yield f"CPU time of an edit of `{name}`", measure_cpu_ms(rebuild_snapshot)
    store_random_features(database, [entry["file"] for entry in rng.sample(entries, BATCH_SONG_COUNT)], rng)
    yield f"CPU time of {BATCH_SONG_COUNT} newly analysed songs", measure_cpu_ms(rebuild_snapshot)
    album = [
        {"file": f"New/{n}.flac", "title": f"New {n}", "artist": "New", "album": "New"} for n in range(ALBUM_SONG_COUNT)
    ]
    entries[len(entries) // 2 : len(entries) // 2] = album
    yield "CPU time of comparing MPD's list", measure_cpu_ms(lambda: loader.update_mpd_index(entries, "second"))
    yield "CPU time of a new album after that", measure_cpu_ms(rebuild_snapshot)


def measure_queries(call, uris, rng):
    paths = [Path(uri) for uri in rng.sample(uris, 60)]
    queries = [f"{path.stem[3:]} {path.parts[0]}"[: rng.randint(1, 30)] for path in paths]
    yield "`search` as you type, p95", measure_p95_ms(lambda n: call("search", text=queries[n]))
    requests = {
        "songs": lambda n: call("browse", kind="songs", offset=rng.randrange(len(uris))),
        "albums": lambda n: call("browse", kind="albums", offset=rng.randrange(len(uris) // 20)),
        "an artist's albums": lambda n: call("browse", kind="albums", artist=paths[n].parts[0]),
    }
    for name, send_request in requests.items():
        yield f"`browse` {name}, p95", measure_p95_ms(send_request, 40)


def measure_library(directory, song_count):
    rng = random.Random(song_count)
    with (
        create_large_mpd(directory, song_count, seed=song_count) as mpd,
        Daemon(directory / "patsd", "--mpd", mpd.address) as daemon,
    ):
        with closing(MpdClient(MpdAddress.parse(mpd.start().address))) as client:
            entries = list(list_songs(client))
        uris = [entry["file"] for entry in entries]
        daemon.state_directory.mkdir()
        with closing(Database(daemon.state_directory / DATABASE_FILE_NAME)) as database:
            store_random_features(database, uris, rng)
            yield from measure_rebuilds(database, entries, rng)

        daemon.start().stop()
        start_s = time.perf_counter()
        daemon.start(wait_for_library=False).call("search", text="a")
        yield "restart, until `search` is answered", f"{time.perf_counter() - start_s:.1f} s"
        with Remote(ConnectionConfig.load(daemon.state_directory)) as remote:
            yield from measure_queries(remote.call, uris, rng)
            remote.call("rate", mark=8, songs=uris[:10])
            remote.call("journey", start=uris[0], end=uris[-1])
        yield (
            "RssAnon of the daemon, with scikit-learn loaded for journeys",
            f"{read_anonymous_mb(daemon.process.pid):.0f} MB",
        )
        yield from measure_memory_peaks(directory, mpd, daemon, uris)


def measure_peak_memory(daemon, apply_change):
    """Sample RssAnon every 20 ms, from the start of `apply_change` until the daemon is idle."""

    def is_idle():
        start_s = read_cpu_s(daemon.process.pid)
        time.sleep(3)
        return read_cpu_s(daemon.process.pid) - start_s < 0.15

    def run_until_idle():
        apply_change()
        wait_until(is_idle, "the daemon to become idle", 600)

    with ThreadPoolExecutor(1) as executor:
        future, peak_mb = executor.submit(run_until_idle), 0
        while not future.done():
            peak_mb = max(peak_mb, read_anonymous_mb(daemon.process.pid))
            time.sleep(0.02)
        future.result()
    return f"{peak_mb:.0f} MB, then {read_anonymous_mb(daemon.process.pid):.0f} MB"


def measure_memory_peaks(directory, mpd, daemon, uris):
    """Apply all changes in sequence to one daemon."""

    def edit_and_add_album():
        daemon.call("edit", song=uris[1], values={"artist": "Another"})
        for n in range(ALBUM_SONG_COUNT):
            write_song(directory / f"music/Newer/{n}.flac", {"title": f"Newer {n}", "album": "Newer"}, seconds=1)
        mpd.call("update", "Newer")
        wait_until(lambda: daemon.state["library"]["songs"] == len(uris) + ALBUM_SONG_COUNT, "the new album", 120)

    def export_and_import():
        exported, extended = directory / "songs.csv", directory / "extended.csv"
        daemon.run_pats("export", exported).check_returncode()
        with exported.open(newline="", encoding="utf-8-sig") as source, extended.open("w", newline="") as target:
            csv.writer(target).writerows([*row, n % 50 if n else "plays"] for n, row in enumerate(csv.reader(source)))
        result = daemon.run_pats("import", extended)
        assert result.returncode == 0, result.stderr

    def retag_all_songs():
        mpd.stop()
        database = gzip.decompress((path := mpd.directory / "db").read_bytes())
        path.write_bytes(gzip.compress(database.replace(b"\nTitle: ", b"\nTitle: Retagged "), 1))
        mpd.start()
        wait_until(
            lambda: time.sleep(1) or "Retagged" in str(daemon.call("search", text="Retagged")), "new titles", 120
        )

    yield "peak RssAnon with an edit and a new album", measure_peak_memory(daemon, edit_and_add_album)
    yield "peak RssAnon with `export`, and `import` with a new column", measure_peak_memory(daemon, export_and_import)
    yield "peak RssAnon when every song is retagged", measure_peak_memory(daemon, retag_all_songs)


if __name__ == "__main__":
    main(measure_library)
