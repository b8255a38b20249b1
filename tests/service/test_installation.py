"""The wheel and the git URL install a working daemon."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.daemon import Daemon
from tests.harness.polling import wait_until

ROOT = Path(__file__).parents[2]
SEED = "jazz/amber-river.flac"


def run_command(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.mark.slow
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("python_version", ["3.14", "3.15"])
def test_installed_package_plays_learns_and_speaks(source, python_version, music, tmp_path):
    python = sys.executable if sys.version.startswith(python_version) else shutil.which(f"python{python_version}")
    if python is None:
        pytest.skip(f"python{python_version} is not on PATH")
    target = f"git+file://{ROOT}"
    if source == "wheel":
        run_command(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
        (target,) = tmp_path.glob("*.whl")
    bin_directory = tmp_path / "venv" / "bin"
    run_command(python, "-m", "venv", bin_directory.parent, cwd=tmp_path)
    run_command(
        bin_directory / "pip", "install", "--quiet", "--no-compile", "--constraint", ROOT / "constraints.txt", target
    )

    with Daemon(tmp_path / "patsd", "--music", music, "--sound-device", "null") as daemon:
        daemon.env.pop("PYTHONPATH", None)
        daemon.spawn_process(bin_directory / "patsd", *daemon.options, env=daemon.env)
        daemon.wait_until_online()
        wait_until(lambda: daemon.state["library"]["analysed"], "the analysis", 180)
        pats = [bin_directory / "pats", "--state", daemon.state_directory]
        mpc = ["mpc", "--host", re.search(r"MPD_HOST=(\S+)", daemon.log)[1], "--format", "%file%", "current"]
        run_command(*pats, "start", SEED, cwd=tmp_path)
        assert run_command(*mpc).strip() == SEED
        run_command(*pats, "reject", cwd=tmp_path)
        next_uri = run_command(*mpc).strip()
        run_command(*pats, "like", cwd=tmp_path)
        assert json.loads(run_command(*pats, "--json", "verdicts")) == {"liked": [next_uri], "rejected": [SEED]}
        utterance = json.loads(run_command(*pats, "--json", "say", "The installation works."))
        assert utterance["spoken"] and utterance["seconds"] > 0.5
