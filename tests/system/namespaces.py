"""Runs a test as root in new user, network and mount namespaces."""

import functools
import os
import subprocess
import sys

import pytest

_NESTED_VARIABLE = "TEST_IS_IN_NAMESPACES"
_UNSHARE = ("unshare", "--map-root-user", "--net", "--mount")


def run_command(*command):
    subprocess.run([str(argument) for argument in command], check=True)


def run_in_namespaces(prepare=lambda: None):
    """Run the test in a nested pytest process. `prepare` runs first, outside the namespaces, with network access."""

    def wrap_test(test):
        if _NESTED_VARIABLE in os.environ:
            return test

        def run_nested_pytest(request):
            if subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode:
                pytest.skip("this system allows no user namespaces")
            prepare()
            basetemp = request.getfixturevalue("tmp_path_factory").mktemp("inside")
            pytest_command = [
                sys.executable,
                "-m",
                "pytest",
                "-qx",
                "--tb=short",
                "-p",
                "no:cacheprovider",
                "--basetemp",
                basetemp,
            ]
            command = [
                *_UNSHARE,
                "sh",
                "-c",
                'ip link set lo up && exec "$@"',
                "sh",
                *pytest_command,
                request.node.nodeid,
            ]
            environment = {**os.environ, _NESTED_VARIABLE: "1", "PATH": os.environ["PATH"] + ":/usr/sbin"}
            result = subprocess.run(command, cwd=request.config.rootpath, env=environment)
            assert result.returncode == 0, "the nested pytest failed; see the captured output"

        functools.update_wrapper(run_nested_pytest, test)
        del run_nested_pytest.__wrapped__  # otherwise the outer pytest also creates the test's fixtures
        return run_nested_pytest

    return wrap_test
