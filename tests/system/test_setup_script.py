"""The functions of script/setup.sh, on a temporary copy of the script directory."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def checkout(tmp_path):
    directory = tmp_path / "a checkout"
    shutil.copytree(ROOT / "script", directory / "script")
    (directory / ".python-version").write_text(f"{sys.version_info.major}.{sys.version_info.minor}\n")
    return directory


def run_ensure_venv(checkout):
    environment = os.environ | {"PATH": f"{sys.base_prefix}/bin:{os.environ['PATH']}", "UV_PYTHON_DOWNLOADS": "never"}
    command = ["bash", "-euc", "source script/setup.sh; ensure_venv .venv"]
    return subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)


@pytest.mark.slow
def test_venv_of_another_python_version_is_rebuilt_once(checkout):
    python = checkout / ".venv/bin/python"
    python.parent.mkdir(parents=True)
    for program in (python, python.with_name("pip")):
        program.write_text("#!/bin/sh\necho Python 3.11.2\n")
        program.chmod(0o755)

    result = run_ensure_venv(checkout)
    assert result.returncode == 0, result.stderr
    expected_version = (checkout / ".python-version").read_text().strip()
    assert subprocess.check_output([python, "--version"], text=True).startswith(f"Python {expected_version}.")

    (checkout / ".venv/marker").touch()
    assert run_ensure_venv(checkout).stderr == ""
    assert (checkout / ".venv/marker").exists()


@pytest.mark.slow
def test_unavailable_python_version_is_reported_and_the_venv_is_kept(checkout):
    (checkout / ".python-version").write_text("3.99\n")
    (checkout / ".venv").mkdir()
    (checkout / ".venv/marker").touch()
    result = run_ensure_venv(checkout)
    assert result.returncode == 1
    assert "cannot download Python 3.99; put python3.99 on PATH" in result.stderr.splitlines()[-1]
    assert (checkout / ".venv/marker").exists()


@pytest.mark.parametrize("script", ["run", "install"])
@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [(["--with"], "--with takes one of"), (["--with", "x"], "--with takes one of"), (["missing"], "does not exist")],
)
def test_invalid_arguments_are_reported(checkout, script, arguments, expected_error):
    result = subprocess.run([checkout / "script" / script, *arguments], cwd=checkout, capture_output=True, text=True)
    assert result.returncode == 1
    assert expected_error in result.stderr
