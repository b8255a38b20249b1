"""The page's behaviour across connection loss and reconnection."""

import os
import signal
import time
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect

from pats_remote.panel.relay import MAX_COMMAND_AGE_S
from tests.panel.browser import Panel

pytestmark = pytest.mark.slow


def find_panel_server_pid(daemon):
    files = Path(f"/proc/{daemon.process.pid}/task").glob("*/children")
    children = [pid for file in files for pid in file.read_text().split()]
    return next(int(pid) for pid in children if b"pats_remote" in Path(f"/proc/{pid}/cmdline").read_bytes())


def test_command_sent_during_an_outage_is_never_replayed(panel, room):
    """SIGSTOP simulates a Wi-Fi outage: the socket stays open, and messages are delivered late."""
    room.daemon.call("start", song="jazz/amber-river.flac")
    expect(panel.title).to_have_text("Amber River")
    server_pid = find_panel_server_pid(room.daemon)
    os.kill(server_pid, signal.SIGSTOP)
    try:
        panel.click_buttons("Not this one")
        expect(panel.banner).to_have_text("Reconnecting…")
        panel.click_buttons("Like")
        expect(panel.toasts).to_contain_text("Not sent")
        room.daemon.call("start", song="metal/lantern-river.flac")
        time.sleep(MAX_COMMAND_AGE_S)
    finally:
        os.kill(server_pid, signal.SIGCONT)
    expect(panel.title).to_have_text("Lantern River")
    expect(panel.banner).to_be_hidden()
    panel.click_buttons("Pause")
    expect(panel.get_button("Play")).to_be_visible()
    assert room.daemon.call("verdicts") == {"liked": [], "rejected": []}
    panel.errors[:] = [error for error in panel.errors if "net::" not in error]


def test_form_input_survives_mpd_and_daemon_restarts(browser, create_daemon, mpd):
    daemon = create_daemon("--mpd", mpd.address).start()
    with closing(Panel(browser, daemon)) as panel:
        panel.pair_by_url().navigate_to("#song?song=jazz/amber-river.flac")
        panel.get_field("Place").fill("Paris")
        mpd.stop()
        expect(panel.banner).to_contain_text("MPD is away")
        daemon.stop()
        expect(panel.banner).to_contain_text("Reconnecting")
        mpd.start()
        daemon.start()
        expect(panel.banner).to_be_hidden()
        panel.click_buttons("Save")
        expect(panel.toasts).to_contain_text("Edited place")
