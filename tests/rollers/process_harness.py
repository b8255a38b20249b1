"""`pats rollers` as a subprocess, and simulated input devices."""

import json
import os
import subprocess
import sys
import time

from pats_remote.rollers.input.devices import INPUT_EVENT, SYN_REPORT
from pats_remote.rollers.input.event_codes import EV_SYN, EVENT_NAMES
from pats_remote.rollers.input.gestures import STROKE_TIMEOUT_S
from pats_remote.rollers.model.playlist_roller import PLAYLIST_FILE_NAME
from tests.harness.daemon import build_clean_environment
from tests.harness.polling import wait_until
from tests.harness.servers import Server

STROKE_INTERVAL_S = 1.5 * STROKE_TIMEOUT_S
EVENT_CODES = {name: code for code, name in EVENT_NAMES.items()}


class RollersProcess(Server):
    """A fake espeak-ng on PATH appends the locally spoken text to a file."""

    def __init__(self, directory, state_directory, *options, pats=(sys.executable, "-m", "pats_remote"), **env):
        super().__init__(directory)
        self._playlist_path, self._speech_path = state_directory / PLAYLIST_FILE_NAME, directory / "speech.txt"
        self._speech_path.touch()
        (directory / "espeak-ng").write_text(f'#!/bin/sh\necho "$2" >>"{self._speech_path}"\n')
        (directory / "espeak-ng").chmod(0o755)
        config_path = directory / "rollers.toml"
        config_path.write_text("double_press_s = 1.0  # tolerates CPU load\n")
        env = build_clean_environment(
            directory, SDL_AUDIODRIVER="dummy", PATH=f"{directory}:{os.environ['PATH']}", **env
        )
        self.spawn_process(*pats, "--state", state_directory, "rollers", "--config", config_path, *options, env=env)

    def read_local_speech(self):
        return self._speech_path.read_text()

    def read_playlist_uris(self):
        path = self._playlist_path
        return [song["uri"] for song in json.loads(path.read_text())] if path.exists() else []

    def wait_for_log_line(self, text):
        wait_until(lambda: text in self.log.strip().rpartition("\n")[2] or self.process.poll(), text)
        assert self.process.poll() is None, self.log

    def __exit__(self, *exception):
        self.stop()
        print(self.log)
        assert self.process.returncode == 0
        assert "Traceback" not in self.log


class FakeTrackball:
    """Writes kernel `input_event` structs to a FIFO at `path`."""

    def __init__(self, path):
        self.path = path

    def attach_device(self):
        os.mkfifo(self.path)
        self._descriptor = os.open(self.path, os.O_RDWR)
        return self

    def detach_device(self):
        self.path.unlink()
        os.close(self._descriptor)

    def send_reports(self, *reports):
        events = []
        for report in reports:
            events += [*((*EVENT_CODES[name], value) for name, value in report.items()), (EV_SYN, SYN_REPORT, 0)]
        os.write(self._descriptor, b"".join(INPUT_EVENT.pack(0, 0, *event) for event in events))

    def move_by(self, delta_x, delta_y):
        time.sleep(STROKE_INTERVAL_S)
        self.send_reports(*[{"REL_X": delta_x // 2, "REL_Y": delta_y // 2}] * 2)

    def click_button(self, count):
        self.send_reports(*[{"BTN_LEFT": 1}, {"BTN_LEFT": 0}] * count)

    def set_button(self, is_down):
        self.send_reports({"BTN_LEFT": int(is_down)})


class Xvfb(Server):
    """An X server whose mouse has the same interface as `FakeTrackball`."""

    def start(self, size="800x480"):
        self.spawn_process("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", f"{size}x24")
        self.display = ":" + wait_until(lambda: next(filter(str.isdigit, self.log.split("\n")), None), "Xvfb")
        return self

    def run_xdotool(self, *arguments):
        subprocess.run(["xdotool", *map(str, arguments)], env={**os.environ, "DISPLAY": self.display}, check=True)

    def move_by(self, delta_x, delta_y):
        time.sleep(STROKE_INTERVAL_S)
        self.run_xdotool("mousemove_relative", "--", delta_x, delta_y)

    def click_button(self, count):
        self.run_xdotool("click", "--repeat", count, "--delay", 20, 1)

    def set_button(self, is_down):
        self.run_xdotool("mousedown" if is_down else "mouseup", 1)


def get_results(daemon, field):
    """Return the results that have `field`, from the daemon's replies to any `pats` client."""
    replies = [payload for topic, payload in daemon.observer.received_messages if topic.startswith("reply/pats-")]
    return [reply["result"] for reply in replies if reply["ok"] and field in (reply["result"] or {})]
