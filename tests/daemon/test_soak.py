"""Long-running tests of crash recovery and resource leaks."""

import asyncio
import os
import random
import re
import signal
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import psutil
import pytest

from pats_protocol.errors import PatsError
from patsd.player.address import MpdAddress
from patsd.player.connection import MpdClient
from tests.harness.daemon import is_process_running
from tests.harness.music import TITLE_PREFIXES, TITLE_SUFFIXES, write_song
from tests.harness.polling import wait_until
from tests.panel.pairing import open_panel_socket, pair_browser

SONGS = [
    f"{'jazz' if index < 6 else 'metal'}/{prefix}-{suffix}.flac"
    for index, prefix in enumerate(TITLE_PREFIXES)
    for suffix in TITLE_SUFFIXES
]
KILL_COUNT = 50


def is_radio_playing(address):
    with closing(MpdClient(address)) as mpd, suppress(PatsError):
        status = mpd.call("status")
        return status["state"] == "play" and int(status["playlistlength"]) - int(status["song"]) > 2
    return False


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_random_kills_lose_no_verdict_and_leave_no_child(create_daemon, music):
    rng = random.Random(0)
    daemon = create_daemon("--music", music, "--sound-device", "null").start()
    wait_until(lambda: daemon.state["library"]["songs"] == len(SONGS))
    address = MpdAddress(re.search(r"MPD_HOST=(\S+)", daemon.log)[1])
    daemon.call("start", song=SONGS[0])
    acknowledged = defaultdict(set)
    for iteration in range(KILL_COUNT):
        child_pids = daemon.get_child_pids()
        target_pid = rng.choice([daemon.process.pid, child_pids["mpd"], child_pids["mosquitto"]])
        observer, context, since = daemon.observer, f"iteration {iteration}", len(daemon.observer.received_messages)
        kill_timer = threading.Timer(rng.uniform(0, 0.3), os.kill, (target_pid, signal.SIGKILL))
        kill_timer.start()
        for song in SONGS[:20]:
            observer.mqtt.publish(
                observer.topics.get_command_topic("like"), f'{{"song": "{song}", "context": "{context}"}}'
            )
            observer.mqtt.publish(observer.topics.get_command_topic("next"))
        kill_timer.join()
        wait_until(lambda: not is_process_running(target_pid))  # noqa: B023
        if target_pid == daemon.process.pid:
            daemon.stop()
            wait_until(lambda: not any(map(is_process_running, child_pids.values())), "the children to exit")  # noqa: B023
            daemon.start()
        elif target_pid == child_pids["mosquitto"]:
            wait_until(lambda: "online" in observer.get_payloads("availability", since))  # noqa: B023
        wait_until(lambda: is_radio_playing(address), f"playback to resume in iteration {iteration}")
        for reply in observer.get_payloads("reply", since):  # includes late replies to the previous iteration
            if reply["ok"] and "context" in reply["result"]:
                acknowledged[reply["result"]["context"]].add(reply["result"]["song"]["uri"])
    assert sum(map(len, acknowledged.values())) > KILL_COUNT
    for context, songs in acknowledged.items():
        assert songs <= set(daemon.call("verdicts", context=context)["liked"])


def measure_resource_usage(daemon):
    process = psutil.Process(daemon.process.pid)
    return {
        "rss_mb": process.memory_info().rss / 2**20,
        "threads": process.num_threads(),
        "descriptors": process.num_fds(),
        "children": len(daemon.get_child_pids()),
        "state_files": sum(path.is_file() for path in daemon.state_directory.rglob("*")),
    }


@contextmanager
def connect_panels(daemon, count):
    """Connect `count` panels that consume all messages, and assert on exit that none was disconnected."""
    stop_event = threading.Event()

    async def consume_messages(cookie):
        async with open_panel_socket(daemon.panel_port, cookie) as socket:
            async for _ in socket:
                if stop_event.is_set():
                    return True
        return False

    with ThreadPoolExecutor() as executor:
        futures = [
            executor.submit(asyncio.run, consume_messages(pair_browser(daemon, f"Panel {index}")))
            for index in range(count)
        ]
        try:
            yield
        finally:
            stop_event.set()
            daemon.call("next")
        assert all(future.result() for future in futures)


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_resource_usage_is_stable(create_daemon, mpd, writable_music):
    """5,000 plays, each skipped by `next`, with verdicts, speech, rescans and two panels."""
    rng = random.Random(0)
    daemon = create_daemon("--mpd", mpd.address, "--music", writable_music).start()
    daemon.call("start", song=SONGS[0])
    usage_samples = []
    with connect_panels(daemon, 2):
        for play_count in range(1, 5001):
            daemon.call("next")
            if play_count % 10 == 0:
                daemon.call("like", song=rng.choice(SONGS))
            if play_count % 50 == 0:
                daemon.call("reject", song=rng.choice(SONGS[1:20]))
                daemon.call("say", text=f"This is play {play_count}.")
                daemon.call("cover")
                daemon.call("swarm")
            if play_count % 250 == 0:
                write_song(writable_music / f"new {play_count}.flac", pitch_hz=300 + play_count / 10)
                mpd.update_database()
                daemon.observer.received_messages.clear()
            if play_count % 1000 == 0:
                wait_until(lambda: daemon.state["library"]["analysed"] == len(SONGS) + play_count // 250, timeout_s=180)  # noqa: B023
                assert len(mpd.get_queue_uris()) <= 8
                usage_samples.append(measure_resource_usage(daemon))
    print(*usage_samples, sep="\n")
    tolerances = {"rss_mb": 15, "threads": 3, "descriptors": 6, "children": 2, "state_files": 100}
    assert {
        name: value for name, value in usage_samples[-1].items() if value > usage_samples[1][name] + tolerances[name]
    } == {}
