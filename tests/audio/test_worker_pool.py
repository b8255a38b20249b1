import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from pats_protocol.errors import PatsError
from patsd import analyse
from patsd.audio.fingerprint import fingerprint_file
from patsd.audio.worker_pool import analyse_files
from patsd.jukebox.analysis_pass import AnalysisPass
from patsd.jukebox.library_loader import LibraryLoader
from patsd.store.analysis_results import AnalysisResultStore
from patsd.store.database import Database
from tests.audio.signals import make_tone, write_audio
from tests.harness.polling import wait_until


@pytest.fixture
def song(tmp_path):
    return write_audio(tmp_path / "a.flac", make_tone(440), codec="flac", title="Tuning")


@pytest.fixture
def set_open_hook(tmp_path, monkeypatch):
    """Makes workers execute `statement` whenever they open a path that ends with `suffix`."""

    def write_hook(suffix, statement):
        hook = f"def hook(event, arguments):\n if event == 'open' and str(arguments[0]).endswith({suffix!r}):\n"
        (tmp_path / "sitecustomize.py").write_text(f"import os, sys\n{hook}  {statement}\nsys.addaudithook(hook)\n")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    return write_hook


def get_worker_pids(pid=None):
    children = [
        int(n)
        for task in Path(f"/proc/{pid or 'self'}/task").iterdir()
        for n in read_proc_file(task / "children").split()
    ]
    return [child for child in children if "worker_process" in read_proc_file(Path(f"/proc/{child}/cmdline"))]


def read_proc_file(path):
    try:
        return path.read_text()
    except FileNotFoundError, ProcessLookupError:
        return ""


def create_blocking_track(directory):
    """The CUE sheet is a FIFO without a writer, so reading it blocks like an unresponsive network mount."""
    os.mkfifo(directory / "x.cue")
    return directory / "x.cue/track0001"


def yield_interrupted_paths(song, callback):
    """Yield `song` three times, and call `callback(worker_pid)` while the worker is stopped with the second."""
    yield song
    (worker_pid,) = get_worker_pids()
    os.kill(worker_pid, signal.SIGSTOP)
    threading.Timer(0.05, callback, [worker_pid]).start()
    yield song
    yield song


def test_worker_has_idle_priority_consumes_paths_lazily_and_exits(tmp_path, song):
    silent = write_audio(tmp_path / "silent.flac", 0 * make_tone(440), codec="flac", title="Tacet")
    paths = [song]
    results = analyse_files(iter(lambda: paths.pop() if paths else None, None))
    first = next(results)
    assert (first.features, first.tags["title"], first.failure) == (analyse(song), ("Tuning",), None)

    (worker_pid,) = get_worker_pids()
    assert os.getpriority(os.PRIO_PROCESS, worker_pid) == 19
    assert os.sched_getscheduler(worker_pid) == os.SCHED_IDLE
    assert subprocess.check_output(["ionice", "-p", str(worker_pid)], text=True).strip() == "idle"
    assert len(list(Path(f"/proc/{worker_pid}/task").iterdir())) == 1
    limits = Path(f"/proc/{worker_pid}/limits").read_text().splitlines()
    assert "unlimited" not in next(line for line in limits if "data size" in line)

    paths += [tmp_path / "missing.mp3", silent]
    silent_result, missing_result = results
    assert (silent_result.failure, silent_result.is_retryable, silent_result.tags["title"]) == (
        "is silent",
        False,
        ("Tacet",),
    )
    assert silent_result.fingerprint == fingerprint_file(silent)
    assert missing_result.is_retryable
    assert "No such file" in missing_result.failure
    assert not get_worker_pids()


@pytest.mark.parametrize(
    ("signal_name", "failure", "is_retryable"), [("SEGV", "crashed", False), ("KILL", "interrupted", True)]
)
def test_worker_death_fails_one_file(song, signal_name, failure, is_retryable):
    def send_signal(worker_pid):
        os.kill(worker_pid, signal.Signals[f"SIG{signal_name}"])
        os.kill(worker_pid, signal.SIGCONT)

    first, second, third = analyse_files(yield_interrupted_paths(song, send_signal), compute_features=False)
    assert failure in second.failure
    assert second.is_retryable == is_retryable
    assert first == third
    assert (third.fingerprint, third.features) == (fingerprint_file(song), None)


@pytest.mark.parametrize(
    ("statement", "failure", "is_retryable"),
    [
        ("while True: pass", "hung the decoder for 1 s", False),
        ("os.read(os.pipe()[0], 1)", "no response for 1 s", True),
    ],
    ids=["busy loop", "blocked read"],
)
def test_timeout_fails_one_file(song, set_open_hook, statement, failure, is_retryable):
    set_open_hook("bad.flac", statement)
    timed_out, following = analyse_files(
        [shutil.copy(song, song.with_stem("bad")), song], compute_features=False, timeout_s=1
    )
    assert failure in timed_out.failure
    assert (timed_out.is_retryable, following.failure) == (is_retryable, None)
    assert not get_worker_pids()


@pytest.mark.slow
def test_internal_error_is_logged_once_and_not_stored(tmp_path, song, set_open_hook, caplog):
    uris, internal_errors = [song.name, shutil.copy(song, song.with_stem("b")).name], {}
    with closing(Database(tmp_path / "store")) as database:
        loader = LibraryLoader(database)
        loader.update_mpd_index([{"file": uri} for uri in uris], "key")

        def run_pass(internal_errors):
            AnalysisPass(tmp_path, loader.mpd_index, list, internal_errors).analyse_songs(database, lambda: None)
            return {record.uri for record in AnalysisResultStore(database).iter_records()}

        set_open_hook(".flac", "raise TypeError('bug')")
        assert not run_pass(internal_errors)
        assert caplog.text.count("an internal error") == 1 and "TypeError" not in caplog.text
        set_open_hook(".flac", "pass")
        assert not run_pass(internal_errors)
        assert run_pass({}) == set(uris)


def test_stop_does_not_wait_for_a_hung_worker(song):
    stop = threading.Event()
    assert (
        len(
            list(
                analyse_files(
                    yield_interrupted_paths(song, lambda worker_pid: stop.set()), compute_features=False, stop=stop
                )
            )
        )
        == 1
    )
    assert not get_worker_pids()


def test_startup_failure_is_not_attributed_to_the_file(song, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/bin/false")
    with pytest.raises(PatsError, match="could not start"):
        list(analyse_files([song]))


def test_parent_imports_no_decoder_and_its_death_terminates_a_blocked_worker(tmp_path, song):
    program = """
import sys
from pathlib import Path
from patsd.audio.worker_pool import analyse_files
for result in analyse_files(map(Path, sys.argv[1:]), compute_features=False):
    print(sorted({"av", "scipy", "numba"} & set(sys.modules)), flush=True)
"""
    track = create_blocking_track(tmp_path)
    with subprocess.Popen([sys.executable, "-c", program, song, track], stdout=subprocess.PIPE, text=True) as parent:
        try:
            assert parent.stdout.readline() == "[]\n"
            (worker_pid,) = get_worker_pids(parent.pid)
            # This returns once the worker has opened the read end, on which it then blocks.
            fifo = track.parent.open("wb")
        finally:
            parent.kill()
    with fifo:
        wait_until(lambda: not read_proc_file(Path(f"/proc/{worker_pid}/cmdline")))
