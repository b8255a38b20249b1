"""The `pats-remote` distribution, installed without the daemon."""

import shutil
import subprocess
import sys
import tomllib
import urllib.request
from pathlib import Path

import pytest

from tests.harness.polling import wait_until
from tests.harness.servers import Server, is_port_listening
from tests.rollers.process_harness import FakeTrackball, RollersProcess

ROOT = Path(__file__).parents[2]


def run_command(*command):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def test_requirements_are_a_subset_of_the_full_distributions():
    full, remote = (tomllib.loads((path / "pyproject.toml").read_text())["project"] for path in (ROOT, ROOT / "remote"))
    assert set(remote["dependencies"]) < set(full["dependencies"])
    assert remote["optional-dependencies"]["rollers"] == full["optional-dependencies"]["rollers"]


@pytest.mark.slow
def test_standalone_installation_controls_a_daemon(room, tmp_path):
    repository, venv, state_directory = tmp_path / "repository", tmp_path / "venv", room.daemon.state_directory
    shutil.copytree(ROOT / "remote", repository / "remote", ignore=shutil.ignore_patterns("__pycache__"))
    git = ["git", "-C", repository, "-c", "user.name=t", "-c", "user.email=t@t.invalid"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm."]):
        run_command(*git, *arguments)
    run_command(sys.executable, "-m", "venv", venv)
    pip_install = [venv / "bin/pip", "install", "--quiet", "--no-compile", "--constraint", ROOT / "constraints.txt"]
    url = f"git+{repository.as_uri()}#subdirectory=remote"
    run_command(*pip_install, url)
    installed = {path.name for path in venv.glob("lib/*/site-packages/*")}
    assert not installed & {"patsd", "numpy", "numba", "scipy", "sklearn", "pygame"}

    pats = [venv / "bin/pats", "--state", state_directory]
    assert "Amber River" in run_command(*pats, "start", "amber river")
    assert "--no-screen" in run_command(*pats, "rollers", "--help")
    (error_line,) = subprocess.run([*pats, "rollers"], capture_output=True, text=True, timeout=60).stderr.splitlines()
    assert "`rollers` extra" in error_line
    with Server(tmp_path / "panel") as panel:
        panel.spawn_process(*pats, "panel", "--listen", "127.0.0.1", "--port", panel.port)
        wait_until(lambda: is_port_listening(panel.port), "the panel")
        with urllib.request.urlopen(f"http://127.0.0.1:{panel.port}/") as response:
            assert b"<html" in response.read()

    run_command(*pip_install, f"pats-remote[rollers] @ {url}")
    trackball = FakeTrackball(tmp_path / "trackball").attach_device()
    arguments = (tmp_path / "rollers", state_directory, "--device", trackball.path)
    with RollersProcess(*arguments, pats=pats[:1], SDL_VIDEODRIVER="dummy") as rollers:
        rollers.wait_for_log_line("ready")
        trackball.send_reports({"KEY_PLAYPAUSE": 1})
        wait_until(lambda: room.daemon.state["player"] == "pause")
