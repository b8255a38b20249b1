"""Panel latency, measured inside Chromium: python -m benchmarks.panel [SONGS ...]

Latency is the time from the input event to the DOM mutation that shows the daemon's response. The browser, the panel
server, Mosquitto, the daemon and MPD all run on this machine, so it should be otherwise idle.
"""

import random
import time
from pathlib import Path

import numpy as np

from benchmarks.report import main
from tests.harness.daemon import Daemon
from tests.harness.large_library import create_large_mpd
from tests.harness.polling import wait_until
from tests.panel.browser import Panel, launch_chromium

SAMPLE_COUNT = 60
INTERVAL_S = 0.1
REJECT_INTERVAL_S = 1.05

MEASURE_LATENCY_JS = """([control, value, target]) => new Promise(resolve => {
    const element = document.querySelector(control), startMs = performance.now();
    new MutationObserver((changes, observer) => {
        if (!changes.some(change => change.addedNodes.length || change.attributeName === "aria-pressed")) return;
        observer.disconnect();
        resolve(performance.now() - startMs);
    }).observe(document.querySelector(target), {childList: true, attributes: true});
    if (value === null) return element.click();
    element[element.matches("input") ? "value" : "scrollTop"] = value;
    element.dispatchEvent(new Event(element.matches("input") ? "input" : "scroll"));
})"""
GET_TRANSFER_SIZE_JS = """() => performance.getEntries().filter(entry => !entry.name.includes("/cover?"))
    .reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)"""


def measure_p95(panel, control, target, values=(None,) * SAMPLE_COUNT, interval_s=INTERVAL_S):
    latencies_ms = []
    for value in values:
        time.sleep(interval_s)
        latencies_ms.append(panel.page.evaluate(MEASURE_LATENCY_JS, [control, value, target]))
    return f"{np.percentile(latencies_ms, 95):.1f} ms"


def measure_panel(directory, song_count):
    rng = random.Random(song_count)
    with (
        create_large_mpd(directory, song_count, seed=song_count) as mpd,
        Daemon(directory / "patsd", "--mpd", mpd.address) as daemon,
    ):
        mpd.start()
        daemon.start().call("start")
        wait_until(lambda: time.sleep(0.5) or daemon.call("swarm", most=1)["settled"], timeout_s=300)
        names = [Path(file).stem[3:] for file in rng.sample(sorted((directory / "music").rglob("*.flac")), 8)]
        with launch_chromium() as browser:
            panel = Panel(browser, daemon).pair_by_url()
            panel.page.wait_for_load_state("networkidle")
            yield "first load, without covers", f"{panel.page.evaluate(GET_TRANSFER_SIZE_JS) / 1000:.0f} kB"
            yield "pause or play, p95", measure_p95(panel, ".now-playing .play", ".now-playing .play")
            yield "like, p95", measure_p95(panel, ".like", ".like")
            yield "reject, p95", measure_p95(panel, ".reject", ".toasts", [None] * 20, REJECT_INTERVAL_S)
            yield (
                "reject, to the next song, p95",
                measure_p95(panel, ".reject", ".song-info h1", [None] * 20, REJECT_INTERVAL_S),
            )
            panel.navigate_to("#music?kind=songs")
            panel.rows.first.wait_for()
            height_px = panel.locator(".virtual-list").evaluate("list => list.clientHeight")
            offsets_px = [int(height_px * (index % 2 + 0.1 + 0.8 * rng.random()) / 2) for index in range(SAMPLE_COUNT)]
            yield (
                "a jump in all songs, p95",
                measure_p95(panel, ".scroll-area:has(.virtual-list)", ".virtual-list", offsets_px),
            )
            prefixes = [name[:length] for name in names for length in range(1, 9)]
            yield "search as you type, p95", measure_p95(panel, "[type=search]", ".search-results", prefixes)
            assert panel.errors == []


if __name__ == "__main__":
    main(measure_panel)
