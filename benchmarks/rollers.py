"""Benchmark the rollers under Xvfb, against a real daemon: python -m benchmarks.rollers [SONGS ...]

The rollers run in a child process, to isolate their memory use. A thread in it generates the trackball reports.
"""

import json
import os
import random
import re
import subprocess
import sys
import threading
import time
from pathlib import Path
from queue import Queue
from statistics import median, quantiles

from pats_protocol.connection_config import ConnectionConfig
from pats_remote.rollers.event_loop import EventLoop
from pats_remote.rollers.rendering.window import Window
from pats_remote.rollers.settings import Settings
from tests.harness.polling import wait_until

SCREEN_SIZE = os.environ.get("SIZE", "800x480")
NOTCH = Settings().notch
REPORT_INTERVAL_S = 0.008
IDLE_DURATION_S = 5


class TimedWindow(Window):
    """Records the CPU time from polling to presenting each drawn frame, and when recommendations appear."""

    def __init__(self, loop):
        super().__init__(loop, None, mouse_is_trackball=True)
        self.frame_times_s, self.recommendation_events = [], Queue()
        self._recommendations, self._seed = loop.controller.roller_set.recommendations, None

    def poll_events(self):
        self._frame_started_at = time.thread_time()
        return super().poll_events()

    def draw_frame(self):
        if has_changed := super().draw_frame():
            self.frame_times_s.append(time.thread_time() - self._frame_started_at)
        if (songs := self._recommendations.songs) and songs[0] != self._seed:
            self._seed = songs[0]
            self.recommendation_events.put((self._seed, time.monotonic()))
        return has_changed


def move_trackball(loop, axis, notch_count, duration_s):
    """Return the time of the last report."""
    report_count = round(duration_s / REPORT_INTERVAL_S)
    for _ in range(report_count):
        time.sleep(REPORT_INTERVAL_S)
        loop.post_report([(axis, round(notch_count * NOTCH / report_count))])
    return time.monotonic()


def measure_recommendation_latency_s(loop, window, notch_count):
    stopped_at = move_trackball(loop, "REL_Y", notch_count * 1.02, 0.08 * notch_count)
    time.sleep(0.5)
    while True:
        seed, shown_at = window.recommendation_events.get(timeout=60)
        if seed == loop.controller.roller_set.songs.selected_song:
            return max(0, shown_at - stopped_at)


def format_quantiles(times_s):
    return f"{median(times_s) * 1000:.1f} / {quantiles(times_s, n=20)[-1] * 1000:.1f} ms"


def run_scenario(loop, window, rows):
    rng = random.Random(0)
    window.recommendation_events.get(timeout=120)
    window.frame_times_s.clear()
    latencies_s = [measure_recommendation_latency_s(loop, window, rng.randint(1, 5)) for _ in range(30)]
    rows["fourth roller after the ball rests, median / p95"] = format_quantiles(latencies_s)
    for notches_per_s in (60, 90, 150, 220, -70, -160):
        move_trackball(loop, "REL_Y", notches_per_s * 0.2, 0.2)
        time.sleep(2.5)
    for direction in (-1, 1, 1):
        move_trackball(loop, "REL_X", 3 * direction, 0.2)
        move_trackball(loop, "REL_Y", 12, 2)
    for key in ("KEY_B", "KEY_DOWN", "KEY_ENTER"):  # browse the albums
        loop.post_report([(key, 1), (key, 0)])
    time.sleep(1)
    move_trackball(loop, "REL_Y", 12, 4)
    loop.post_report([("KEY_Z", 1)])
    time.sleep(3)
    wait_until(lambda: not (loop.controller.is_animating or loop.controller.notice))
    time.sleep(4)
    rows[f"CPU time of a frame at {SCREEN_SIZE}, median / p95"] = format_quantiles(window.frame_times_s)
    frame_count, cpu_time_s = len(window.frame_times_s), time.process_time()
    time.sleep(IDLE_DURATION_S)
    rows[f"frames in {IDLE_DURATION_S} s when idle, music playing"] = str(len(window.frame_times_s) - frame_count)
    rows["CPU utilization when idle"] = f"{(time.process_time() - cpu_time_s) / IDLE_DURATION_S:.1%}"
    anonymous_kb = re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    rows["RssAnon of the rollers"] = f"{int(anonymous_kb) / 1024:.0f} MB"


def run_child(state_directory):
    loop = EventLoop(lambda _: ConnectionConfig.load(state_directory), state_directory, Settings(), is_narrating=False)
    window, rows = TimedWindow(loop), {}

    def generate_input():
        try:
            run_scenario(loop, window, rows)
        finally:
            loop.request_stop()

    threading.Thread(target=generate_input, daemon=True).start()
    loop.run_until_stopped(window)
    print(json.dumps(rows))


def measure_rollers(directory, song_count):
    from tests.harness.daemon import Daemon  # deferred: these import numpy, which the child must not load
    from tests.harness.large_library import create_large_mpd
    from tests.rollers.process_harness import Xvfb

    with (
        create_large_mpd(directory, song_count) as mpd,
        Daemon(directory / "patsd", "--mpd", mpd.start().address) as daemon,
        Xvfb(directory / "xvfb") as xvfb,
    ):
        daemon.start()
        wait_until(lambda: time.sleep(1) or daemon.call("swarm", most=1)["settled"], "the swarm to settle", 600)
        env = {**os.environ, "DISPLAY": xvfb.start(SCREEN_SIZE).display, "SDL_AUDIODRIVER": "dummy"}
        command = [sys.executable, "-m", "benchmarks.rollers", "--child", daemon.state_directory]
        yield from json.loads(subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout).items()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        run_child(Path(sys.argv[2]))
    else:
        from benchmarks.report import main

        main(measure_rollers)
