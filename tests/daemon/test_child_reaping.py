"""Child processes are terminated and reaped, whichever thread or event loop started them."""

import asyncio
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from pats_protocol.errors import PatsError
from patsd import child_process
from patsd.child_process import ChildProcess
from patsd.service.process_supervisor import SupervisedProcess
from patsd.speech.synthesiser import Synthesiser
from patsd.speech.voices import ESPEAK_VOICE
from tests.harness.polling import wait_until


@pytest.fixture
def get_new_children():
    """Returns the children created during the test, including zombies."""
    previous = set(psutil.Process().children())
    return lambda: set(psutil.Process().children()) - previous


def test_child_outlives_the_thread_that_created_it():
    with ThreadPoolExecutor() as executor:

        def start_child():
            child = ChildProcess(["sh", "-c", "echo ready; exec sleep 60"])
            wait_until(lambda: child.output_tail)
            return child

        child = executor.submit(start_child).result()
    with pytest.raises(TimeoutError):
        child.return_code.result(0.2)
    child.stop()
    assert child.return_code.result(0) == -signal.SIGTERM


def test_stop_escalates_to_sigkill(monkeypatch):
    monkeypatch.setattr(child_process, "STOP_TIMEOUT_S", 0.1)
    child = ChildProcess(["sh", "-c", "trap '' TERM; echo ready; exec sleep 60"])
    wait_until(lambda: child.output_tail)
    child.stop()
    assert child.return_code.result(30) == -signal.SIGKILL


def test_child_inherits_no_secrets(monkeypatch):
    monkeypatch.setenv("PATSD_MPD_PASSWORD", "secret")
    child = ChildProcess(["sh", "-c", "echo ${PATSD_MPD_PASSWORD-unset} $EXTRA"], environment={"EXTRA": "set"})
    assert (child.return_code.result(30), child.format_output()) == (0, "unset set")


def test_startup_failure_reports_the_last_lines_of_output():
    server = SupervisedProcess("sh", ["-c", "seq 100000; echo failed >&2"], is_ready=lambda: False)
    with pytest.raises(PatsError, match="sh did not start: 99999 / 100000 / failed"):
        asyncio.run(server.start())


@pytest.mark.parametrize("is_killed", [False, True])
def test_stopping_server_reaps_it_without_warning(is_killed, get_new_children, caplog):
    async def start_and_stop():
        server = SupervisedProcess("sleep", ["60"], is_ready=lambda: True)
        await server.start()
        if is_killed:
            server.send_signal(signal.SIGKILL)
            wait_until(lambda: not get_new_children())
        await server.stop()
        assert not get_new_children()

    asyncio.run(start_and_stop())
    assert caplog.messages == []


@pytest.mark.parametrize("state", ["idle", "killed", "rendering"])
def test_synthesiser_is_reaped_without_warning(state, get_new_children, caplog):
    async def render_and_stop():
        synthesiser = Synthesiser(ESPEAK_VOICE, 100)
        await synthesiser.render_text("One.")
        wait_until(lambda: len(get_new_children()) == 1)
        (child,) = get_new_children()
        if state == "killed":
            child.kill()
            await synthesiser.close()
        elif state == "rendering":
            child.suspend()
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(synthesiser.render_text("Two."), 0.05)
        synthesiser.stop_process()

    asyncio.run(render_and_stop())
    wait_until(lambda: not get_new_children())
    assert caplog.messages == []
