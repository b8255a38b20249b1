"""Migration to a new SD card with `patsd backup` and `patsd restore`."""

import shutil
import subprocess
import sys

import pytest

from tests.harness.polling import wait_until

LIKED, REJECTED = "jazz/amber-river.flac", "metal/island-river.flac"


def run_patsd(daemon, *arguments):
    command = [sys.executable, "-m", "patsd", *arguments, "--state", daemon.state_directory]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=daemon.env).stdout


@pytest.mark.slow
def test_restore_recovers_all_data_after_the_music_moved(create_daemon, writable_music, tmp_path):
    old = create_daemon("--music", writable_music, "--sound-device", "null", name="old").start()
    wait_until(lambda: old.state["library"]["analysed"] == 48, "the analysis", 240)
    old.call("context", name="Dîner")
    old.call("judge", liked=[LIKED], rejected=[REJECTED])
    old.call("edit", song=LIKED, values={"mood": "calm", "year": "1901"})
    old.call("ban", artist="Rust")
    attributes = old.call("song", song=LIKED)["attributes"]
    assert {"edit", "analysis"} <= {attribute["source"] for attribute in attributes}
    bans = old.call("ban")
    run_patsd(old, "backup", tmp_path / "backup.zip")
    old.stop()

    new_music, prefix = tmp_path / "elsewhere", "usb/music/"
    shutil.copytree(writable_music, new_music / prefix, copy_function=shutil.copy)  # with new modification times
    shutil.rmtree(writable_music)
    new = create_daemon("--music", new_music, "--sound-device", "null", name="new")
    assert "verdicts: 2" in run_patsd(new, "restore", tmp_path / "backup.zip")
    new.start()
    wait_until(lambda: new.call("verdicts") == {"liked": [prefix + LIKED], "rejected": [prefix + REJECTED]})
    wait_until(lambda: prefix + LIKED in str(new.call("search", text="amber river")))
    assert new.call("song", song=prefix + LIKED)["attributes"] == attributes
    assert (new.state["context"], new.state["library"]["analysed"], new.call("ban")) == ("Dîner", 48, bans)
