"""End-to-end daemon benchmarks: python -m benchmarks.daemon [SONGS ...]

They use a real MPD, the private broker and a store with ten years of history. Times are wall-clock, so the machine
should be otherwise idle. In a pair of values, the first is with the swarm settled, and the second with swarm and
analysis busy.
"""

import random
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil

from benchmarks.report import main, measure_p95_ms, read_anonymous_mb, read_cpu_s
from pats_protocol.client import Remote
from pats_protocol.connection_config import ConnectionConfig
from patsd.engine import Signal
from patsd.store.database import DATABASE_FILE_NAME, Database
from patsd.store.history import HistoryStore
from patsd.store.songs import ensure_song_id
from tests.harness.daemon import Daemon
from tests.harness.large_library import create_large_mpd
from tests.harness.polling import wait_until

CONTEXT_COUNT, VERDICT_COUNT, PLAY_COUNT = 50, 5000, 200_000
IDLE_DURATION_S = 20


def write_history(state_directory, uris, rng):
    """Half of the history is in `context 0`. `context 1` has exactly 200 verdicts."""
    state_directory.mkdir(parents=True, exist_ok=True)
    with closing(Database(state_directory / DATABASE_FILE_NAME)) as database:
        history = HistoryStore(database)
        for context_index in range(CONTEXT_COUNT):
            context, fraction = f"context {context_index}", 0.5 if context_index == 0 else 0.5 / (CONTEXT_COUNT - 1)
            history.add_context(context)
            with database.begin_transaction() as connection:
                rows = [
                    (
                        context_index + 1,
                        ensure_song_id(connection, rng.choice(uris)),
                        rng.choice(["heard"] * 9 + ["skipped"]),
                        1_500_000_000 + 1500 * play_index,
                    )
                    for play_index in range(int(PLAY_COUNT * fraction))
                ]
                connection.executemany(
                    "INSERT INTO signals (context_id, song_id, kind, created_at, is_picked) VALUES (?, ?, ?, ?, 1)",
                    rows,
                )
            judged_uris = rng.sample(
                uris, min(200 if context_index == 1 else int(VERDICT_COUNT * fraction), len(uris) // 2)
            )
            history.add_feedback_batch(
                context, [Signal(uri, rng.choice(["liked", "rejected"])) for uri in judged_uris], True
            )


def measure_startup(daemon, uri, cache_directory=None):
    """Return the formatted times until the replies to `status` and to `start`."""
    daemon.env.pop("NUMBA_CACHE_DIR", None)
    daemon.env |= {"NUMBA_CACHE_DIR": str(cache_directory)} if cache_directory else {}
    start_s = time.perf_counter()
    daemon.start(wait_for_library=False).call("status")
    status_latency = time.perf_counter() - start_s
    wait_until(lambda: daemon.state["mpd"])
    daemon.call("start", song=uri, context="context 0")
    return f"{status_latency:.1f} s", f"{time.perf_counter() - start_s:.1f} s"


def measure_commands(daemon, uris, rng):
    with Remote(ConnectionConfig.load(daemon.state_directory)) as remote:
        call, sample_uris = remote.call, rng.sample(uris, 100)
        new_context = f"new {rng.random()}"
        call("play")
        queries = [Path(uri).stem[3:][: rng.randint(2, 12)] for uri in sample_uris]
        yield "`pause` or `play`, p95", measure_p95_ms(lambda n: call("pause" if n % 2 == 0 else "play"), 200)
        yield "`volume`, p95", measure_p95_ms(lambda n: call("volume", value=20 + n % 40), 200)
        yield (
            "`playlist`, 200 verdicts, p95",
            measure_p95_ms(lambda n: call("playlist", song=sample_uris[n], context="context 1")),
        )
        yield (
            "`reject` of the playing song, p95",
            measure_p95_ms(lambda n: call("reject", song=daemon.state["song"]["uri"])),
        )
        yield "`like`, p95", measure_p95_ms(lambda n: call("like", song=sample_uris[n]))
        yield "`undo`, p95", measure_p95_ms(lambda n: call("undo"), 20)  # below the rate limit
        yield (
            "`like` in a new context, p95",
            measure_p95_ms(lambda n: call("like", song=sample_uris[n], context=new_context)),
        )
        yield "`report`, p95", measure_p95_ms(lambda n: call("report"), 20)
        yield "`search` as you type, p95", measure_p95_ms(lambda n: call("search", text=queries[n]))
        yield (
            "`browse`, p95",
            measure_p95_ms(lambda n: call("browse", kind="songs", offset=rng.randrange(len(uris)))),
        )
        yield (
            "`journey` of 10, p95",
            measure_p95_ms(lambda n: call("journey", start=sample_uris[n], end=sample_uris[~n], context="new"), 40),
        )

        yield from measure_player_commands(call, sample_uris)

    def run_pats(*arguments):
        command = [Path(sys.executable).with_name("pats"), "--state", daemon.state_directory, *arguments]
        subprocess.run(command, check=True, capture_output=True)

    yield "`pats pause` from a shell, p95", measure_p95_ms(lambda n: run_pats("pause"))
    yield "`pats like`, p95", measure_p95_ms(lambda n: run_pats("like", sample_uris[~n]), 20)
    yield (
        "`pats playlist`, p95",
        measure_p95_ms(lambda n: run_pats("playlist", sample_uris[n], "--context", "context 1"), 20),
    )


def measure_player_commands(call, uris):
    album_names = [album for uri in uris if (album := call("song", song=uri)["song"]["album"])]
    artists = [artist for uri in uris if (artist := call("song", song=uri)["song"]["artist"])]
    yield "`start` of an album by its name, p95", measure_p95_ms(lambda n: call("start", what=album_names[n]), 20)
    yield "`start` of an artist, p95", measure_p95_ms(lambda n: call("start", artist=artists[n]), 20)
    yield "`enqueue`, p95", measure_p95_ms(lambda n: call("enqueue", songs=[uris[n]], next=True))
    yield "`queue`, p95", measure_p95_ms(lambda n: call("queue"))
    entry_ids = [song["id"] for song in call("queue")["songs"]]
    yield "`move`, p95", measure_p95_ms(lambda n: call("move", entry=entry_ids[n], position=30), 40)
    yield "`remove`, p95", measure_p95_ms(lambda n: call("remove", entry=entry_ids[n]), 40)
    yield "`mute`, p95", measure_p95_ms(lambda n: call("mute"))
    yield "`history` or `playlists`, p95", measure_p95_ms(lambda n: call("history" if n % 2 else "playlists"))
    yield "`sleep`, p95", measure_p95_ms(lambda n: call("sleep", minutes=0 if n % 2 else 30))
    clock_time = time.strftime("%H:%M", time.localtime(time.time() + 7200))
    yield "`alarm`, p95", measure_p95_ms(lambda n: call("alarm", time=clock_time, delete=bool(n % 2)))
    names = ["context 2", "renamed"]
    yield "`rename`, p95", measure_p95_ms(lambda n: call("rename", context=names[n % 2], name=names[~n % 2]), 20)
    yield "`clear`, p95", measure_p95_ms(lambda n: call("clear"), 20)
    call("start", song=uris[0])


def measure_daemon(directory, song_count):
    rng = random.Random(song_count)
    with (
        create_large_mpd(directory, song_count, seed=song_count) as mpd,
        Daemon(directory / "patsd", "--mpd", mpd.address) as daemon,
    ):
        mpd.start()
        uris = [
            path.relative_to(directory / "music").as_posix() for path in sorted((directory / "music").rglob("*.flac"))
        ]
        write_history(daemon.state_directory, uris, rng)
        yield "first start, until music", measure_startup(daemon, uris[0], cache_directory=directory / "empty-cache")[1]
        daemon.stop()
        measure_startup(daemon, uris[0])  # populates the default numba cache
        daemon.stop()
        status_latency, start_latency = measure_startup(daemon, uris[0])
        yield "restart, until commands are answered", status_latency
        yield "restart, until `start` is answered", start_latency

        pid = daemon.process.pid
        wait_until(lambda: time.sleep(0.5) or daemon.call("swarm", most=1)["settled"], timeout_s=300)
        daemon.call("pause")
        time.sleep(2)
        start_cpu_s, start_write_bytes = read_cpu_s(pid), psutil.Process(pid).io_counters().write_bytes
        time.sleep(IDLE_DURATION_S)
        yield "idle, fraction of a core", f"{(read_cpu_s(pid) - start_cpu_s) / IDLE_DURATION_S:.1%}"
        yield "idle, bytes written", str(psutil.Process(pid).io_counters().write_bytes - start_write_bytes)
        settled_values = dict(measure_commands(daemon, uris, rng))
        daemon.stop()

        daemon.options += ["--music", directory / "music"]  # enables analysis; the restart also resets the swarm
        measure_startup(daemon, uris[0])
        wait_until(lambda: daemon.state["library"]["analysed"], timeout_s=300)
        pids = [daemon.process.pid, mpd.process.pid, *daemon.get_child_pids().values()]
        total_pss_bytes = sum(psutil.Process(pid).memory_full_info().pss for pid in pids)
        for label, busy_value in measure_commands(daemon, uris, rng):
            yield label, f"{settled_values[label].removesuffix(' ms')} / {busy_value}"
        yield "RssAnon of the daemon", f"{read_anonymous_mb(daemon.process.pid):.0f} MB"
        yield "PSS with MPD and the children, analysing", f"{total_pss_bytes / 2**20:.0f} MB"


if __name__ == "__main__":
    main(measure_daemon)
