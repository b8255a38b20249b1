"""Speech latency: python -m benchmarks.speech [SONGS ...]

Measured from an MQTT command to the first speech sample in MPD's fifo output.
SPEECH_VOICE selects the voice (default: eSpeak NG's `en-us`). For Piper, run `patsd models` and set it to `auto`.
"""

import os
import time
from functools import partial

import numpy as np
import psutil

from benchmarks.report import main
from pats_protocol.client import Remote
from pats_protocol.connection_config import ConnectionConfig
from patsd.service.settings import Settings
from patsd.speech.voices import ESPEAK_VOICE
from tests.harness.daemon import Daemon
from tests.harness.large_library import create_large_mpd
from tests.harness.polling import wait_until
from tests.speech.audio_capture import (
    SONG_NAMES,
    RecordedMpd,
    find_passages_around_speech,
    find_speech_spans,
    write_sweeps,
)

TRIAL_COUNT = 8


def measure_latency_s(mpd, send_command):
    mpd.chunks.clear()
    mpd.wait_for_song(mpd.get_current_uri().removesuffix(".flac"))
    sent_at = time.monotonic()
    send_command()
    wait_until(mpd.is_speaking)
    time.sleep(0.4)  # segmenting the recording would compete with the daemon for CPU time
    start, _ = wait_until(lambda: find_speech_spans(mpd.get_samples()))[0]
    arrival_times, chunks = zip(*mpd.chunks[:], strict=True)
    return arrival_times[np.searchsorted(np.cumsum([len(chunk) for chunk in chunks]), 2 * start, "right")] - sent_at


def format_durations(durations_s):
    return f"{np.median(durations_s) * 1000:.0f} ms, at most {max(durations_s) * 1000:.0f}"


def measure_latencies(mpd, remote, daemon_pid):
    def run_trials(send_command, set_up):
        durations_s = []
        for index in range(TRIAL_COUNT):
            set_up(index)
            durations_s.append(measure_latency_s(mpd, partial(send_command, index)))
            remote.call("hush")
        return format_durations(durations_s)

    def change_song(index):
        mpd.call("play", index % len(SONG_NAMES))
        time.sleep(1.2)

    def say_new_text(day):
        return lambda index: remote.call("say", text=f"The washing machine finished at {index + 1} on {day}.")

    def kill_synthesisers(index):
        time.sleep(0.8)
        for child in psutil.Process(daemon_pid).children():
            if "patsd.speech.synthesiser_process" in child.cmdline():
                child.terminate()

    yield "`say` about the playing song, until sound", run_trials(lambda index: remote.call("say"), change_song)
    mpd.call("play", 0)
    yield "`say` of a new text, until sound", run_trials(say_new_text("Monday"), lambda index: time.sleep(0.3))
    mpd.call("play", 1)
    cold_latency = run_trials(say_new_text("Friday"), kill_synthesisers)
    yield "`say` of a new text, with the synthesiser not yet started", cold_latency
    mpd.call("play", 2)
    yield "`like`, until it is confirmed", run_trials(lambda index: remote.call("like"), kill_synthesisers)


def measure_resume_errors_s(mpd, remote):
    for index in range(TRIAL_COUNT):
        mpd.call("seek", 3, 2 + index)
        mpd.chunks.clear()
        mpd.wait_for_song(SONG_NAMES[3])
        remote.call("say", text="Yes.", wait=True)
        mpd.wait_for_song(SONG_NAMES[3], after_speech=True)
        interrupted, resumed = find_passages_around_speech(mpd.get_samples())
        yield abs(resumed.from_s - interrupted.to_s)


def measure_speech(directory, song_count):
    create_large_mpd(directory, song_count)
    write_sweeps(directory / "music")
    voice = os.environ.get("SPEECH_VOICE", ESPEAK_VOICE)
    options = ("--speech-voice", voice, "--model-directory", Settings().model_directory)
    with RecordedMpd(directory / "mpd", directory / "music") as mpd:
        mpd.start()
        mpd.run_command_list([("update", f"{name}.flac") for name in SONG_NAMES])
        wait_until(lambda: "updating_db" not in mpd.get_status())
        mpd.run_command_list([("add", f"{name}.flac") for name in SONG_NAMES])
        with Daemon(directory / "patsd", "--mpd", mpd.address, *options) as daemon:
            daemon.start().call("speech", mode="brief")  # after start-up, so that no pairing code is spoken
            wait_until(lambda: time.sleep(0.5) or daemon.call("swarm", most=1)["settled"], timeout_s=300)
            with Remote(ConnectionConfig.load(daemon.state_directory)) as remote:
                yield from measure_latencies(mpd, remote, daemon.process.pid)
                resume_errors_s = list(measure_resume_errors_s(mpd, remote))
                yield "music lost or repeated after speech", format_durations(resume_errors_s)


if __name__ == "__main__":
    main(measure_speech)
