"""Installs Home Assistant, and controls it from a test."""

import json
import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from platformdirs import user_cache_path

from tests.harness.polling import wait_until
from tests.harness.servers import find_free_port

RELEASE = "2026.12.4"
PACKAGES = (f"homeassistant=={RELEASE}", "paho-mqtt==2.1.0", "aiohasupervisor==0.11.0")
VENV_DIRECTORY = user_cache_path("patsd-tests") / f"home-assistant-{RELEASE}"
MANUAL_PAGE = Path(__file__).parents[2] / "docs" / "home-automation.md"


def read_code_blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", MANUAL_PAGE.read_text(), re.MULTILINE | re.DOTALL)


def install_or_skip():
    """The installation takes about 900 MB, so it is cached."""
    if (VENV_DIRECTORY / "installed").exists():
        return
    if shutil.which("python3.14"):
        create_command = ["python3.14", "-m", "venv", VENV_DIRECTORY]
    elif shutil.which("micromamba"):
        create_command = [
            "micromamba",
            "create",
            "-qy",
            "-p",
            VENV_DIRECTORY,
            "-c",
            "conda-forge",
            "python>=3.14.2,<3.15",
            "pip",
        ]
    else:
        pytest.skip("Home Assistant needs Python 3.14: install python3.14, or micromamba to fetch it")
    shutil.rmtree(VENV_DIRECTORY, ignore_errors=True)
    for command in (
        create_command,
        [VENV_DIRECTORY / "bin/python", "-m", "pip", "install", "--quiet", "--no-compile", *PACKAGES],
    ):
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            pytest.skip(f"Home Assistant could not be installed: {result.stderr[-500:]}")
    (VENV_DIRECTORY / "installed").touch()


class HomeAssistant:
    """Configured with the manual's YAML examples."""

    def __init__(self, directory, **broker):
        directory.mkdir()
        http = f"http:\n  server_host: 127.0.0.1\n  server_port: {find_free_port()}\n"
        (directory / "configuration.yaml").write_text("\n".join([http, *read_code_blocks("yaml")]))
        self._directory, self._broker = directory, {"broker": "127.0.0.1", "protocol": "5", **broker}

    def start(self):
        program = Path(__file__).with_name("home_assistant_core.py")
        command = [VENV_DIRECTORY / "bin/python", "-I", program, self._directory, json.dumps(self._broker)]
        with (self._directory / "log").open("a") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self._process = subprocess.Popen(command, **pipes, text=True, env={"PATH": os.defpath})
        return self

    def stop(self):
        self._process.communicate(timeout=120)

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()
        print(self.log)

    @property
    def log(self):
        return (self._directory / "log").read_text()

    def send_request(self, *request):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        response = self._process.stdout.readline()
        assert response, self.log
        return json.loads(response)

    def call_action(self, action, entity, **data):
        self.send_request("call", action, {"entity_id": entity, **data})

    def __getitem__(self, entity):
        """Return the entity's attributes and its `state`."""
        return self.send_request("states").get(entity, {})

    def wait_for_entity(self, entity, **expected):
        with suppress(AssertionError):
            return wait_until(lambda: self[entity].items() >= expected.items())
        pytest.fail(f"{entity} should have {expected}, but is {self[entity]}")
