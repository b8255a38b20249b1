"""Timing and memory helpers, and a Markdown table with one column per library size."""

import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

DEFAULT_SONG_COUNTS = (1000, 10_000, 100_000)
BUDGETS = {
    "swarm settled": "15 s",
    "playlist, 200 verdicts, p95": "20 ms",
    "journey of 10, p95": "50 ms",
    "first start, until music": "30 s",
    "restart, until commands are answered": "3 s",
    "idle, fraction of a core": "1%",
    "idle, bytes written": "0",
    "`pause` or `play`, p95": "10 ms",
    "`volume`, p95": "10 ms",
    "`playlist`, 200 verdicts, p95": "20 ms",
    "`reject` of the playing song, p95": "50 ms",
    "`like`, p95": "50 ms, and 1.5 times that in a new context",
    "`undo`, p95": "50 ms",
    "`search` as you type, p95": "30 ms",
    "`browse`, p95": "30 ms",
    "`browse` songs, p95": "30 ms",
    "`browse` albums, p95": "30 ms",
    "`browse` an artist's albums, p95": "30 ms",
    "`report`, p95": "30 ms",
    "`journey` of 10, p95": "50 ms",
    "RssAnon of the daemon": "300 MB",
    "RssAnon of the daemon, with scikit-learn loaded for journeys": "300 MB",
    "peak RssAnon with an edit and a new album": "450 MB",
    "peak RssAnon with `export`, and `import` with a new column": "450 MB",
    "peak RssAnon when every song is retagged": "450 MB",
    "PSS with MPD and the children, analysing": "750 MB at 30,000 songs",
}
"""By row label. For one core and 100,000 songs, unless stated otherwise."""


def measure_p95_ms(function, sample_count=60, interval_s=0.01):
    """Return the formatted 95th percentile of the wall-clock time of `function(sample_index)`."""
    durations_s = []
    for index in range(sample_count):
        start_s = time.perf_counter()
        function(index)
        durations_s.append(time.perf_counter() - start_s)
        time.sleep(interval_s)
    return f"{np.percentile(durations_s, 95) * 1000:.1f} ms"


def measure_cpu_s(function):
    start_s = time.process_time()
    function()
    return time.process_time() - start_s


def read_cpu_s(pid):
    return sum(psutil.Process(pid).cpu_times()[:2])


def read_anonymous_mb(pid):
    """Return RssAnon, which excludes the mapped files that the kernel can evict."""
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def main(measure):
    """Print the (label, value) rows of `measure(directory, song_count)` for each count on the command line."""
    song_counts = [int(argument) for argument in sys.argv[1:]] or DEFAULT_SONG_COUNTS
    columns = []
    for song_count in song_counts:
        with tempfile.TemporaryDirectory() as directory:
            columns.append({})
            for label, value in measure(Path(directory), song_count):
                print(f"{song_count:,} songs, {label}: {value}", file=sys.stderr)
                columns[-1][label] = value
    print("| songs |", " | ".join(f"{song_count:,}" for song_count in song_counts), "| budget |")
    print("|---" * (len(song_counts) + 2) + "|")
    for label in columns[0]:
        print(f"| {label} |", " | ".join(column.get(label, "") for column in [*columns, BUDGETS]), "|")
