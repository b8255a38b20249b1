"""Clock, network, disk and power faults, with a real daemon. tests/daemon/test_outages.py covers server outages."""

import errno
import os
import signal
import subprocess
import sys
from glob import glob
from itertools import count

import pytest

from pats_protocol.connection_config import ConnectionConfig
from patsd.store.database import DATABASE_FILE_NAME
from patsd.store.recovery import list_archived_stores, list_automatic_backups
from tests.harness.polling import wait_until
from tests.harness.servers import Mosquitto
from tests.system.namespaces import run_command, run_in_namespaces
from tests.system.stores import read_files, run_sql, store_likes

SEED, OTHER, THIRD = "jazz/amber-river.flac", "jazz/bridge-river.flac", "metal/island-river.flac"
NULL_OUTPUT = ("--sound-device", "null")


def find_faketime_or_skip():
    return next(iter(glob("/usr/lib/*/faketime/libfaketimeMT.so.1")), None) or pytest.skip("faketime is not installed")  # noqa: PTH207


@pytest.mark.slow
def test_clock_starts_in_1970_and_jumps_in_both_directions(create_daemon, mpd, tmp_path):
    clock = tmp_path / "clock"
    clock.write_text("@1970-01-02 00:00:00")
    faketime_env = {
        "FAKETIME_TIMESTAMP_FILE": str(clock),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    faketime_env |= {"LD_PRELOAD": find_faketime_or_skip(), "FAKETIME_FORCE_MONOTONIC_FIX": "0", "NO_FAKE_STAT": "1"}
    daemon = create_daemon("--mpd", mpd.address, env=faketime_env).start()
    daemon.call("start", song=SEED)
    for song, date, years in ((SEED, "1970-01-02", 0), (OTHER, "2031-06-01", 61), (THIRD, "2001-06-01", 31)):
        (tmp_path / "next").write_text(f"@{date} 00:00:00")
        (tmp_path / "next").replace(clock)
        daemon.call("like", song=song)
        daemon.call("next")
        wait_until(lambda: daemon.state["at"] // (365.25 * 86400) == years)  # noqa: B023
        assert (daemon.state["mode"], mpd.get_status()["state"], len(mpd.get_upcoming_uris())) == ("radio", "play", 3)
    daemon.call("undo")  # reverts the last verdict, whose timestamp is not the highest
    assert daemon.call("verdicts")["liked"] == [SEED, OTHER]
    assert list_automatic_backups(daemon.state_directory)


@pytest.mark.slow
@run_in_namespaces()
def test_network_and_nas_become_available_after_the_start(create_daemon, music, tmp_path):
    nas = tmp_path / "nas"
    nas.mkdir()
    run_command("mount", "--bind", music, nas)
    with Mosquitto(tmp_path / "broker") as broker:
        with (broker.directory / "mosquitto.conf").open("a") as configuration:
            configuration.write("listener 1883 0.0.0.0\n")
        daemon = create_daemon("--music", nas, *NULL_OUTPUT, "--broker", broker.start().url).start()
        wait_until(lambda: daemon.state["library"]["songs"] == 48)
        daemon.call("like", song=SEED)
        daemon.stop()

        run_command("umount", nas)
        daemon.options += ["--listen", "0.0.0.0", "--broker", "mqtt://192.0.2.1"]
        (daemon.state_directory / "access.json").unlink()
        daemon.start_without_waiting()
        wait_until(lambda: "cannot reach the broker" in daemon.log)
        run_command("ip", "link", "add", "house", "type", "veth", "peer", "name", "router")
        run_command("ip", "address", "add", "192.0.2.1/24", "dev", "house")
        for interface in ("house", "router"):
            run_command("ip", "link", "set", interface, "up")
        daemon.wait_until_online()
        wait_until(lambda: "//192.0.2.1:" in daemon.observer.latest_payloads["info"]["panel"])
        doctor_command = [sys.executable, "-m", "patsd", "doctor", *map(str, daemon.options)]

        def run_doctor():
            return subprocess.run(doctor_command, capture_output=True, text=True, env=daemon.env).stdout

        output = wait_until(
            lambda: "remotes find the panel at http://192.0.2.1:" in (output := run_doctor()) and output
        )
        assert "mount the disk or the NAS" in output

        run_command("mount", "--bind", music, nas)
        daemon.call("start", song=SEED)
        wait_until(
            lambda: daemon.state["player"] == "play" and daemon.state["library"]["analysed"] == 48, timeout_s=240
        )
        assert daemon.call("verdicts")["liked"] == [SEED]


def fill_disk(disk):
    with (disk / "filler").open("ab", buffering=0) as filler, pytest.raises(OSError) as failure:
        while True:
            filler.write(bytes(4096))
    assert failure.value.errno == errno.ENOSPC


@pytest.mark.slow
@run_in_namespaces()
def test_full_disk_loses_no_acknowledged_verdict(create_daemon, music, tmp_path):
    daemon = create_daemon("--music", music, *NULL_OUTPUT)
    disk = daemon.state_directory
    disk.mkdir()
    run_command("mount", "-t", "tmpfs", "-o", "size=48m", "card", disk)
    daemon.start()
    wait_until(lambda: daemon.state["library"]["songs"] == 48)
    daemon.call("start", song=SEED)
    context_numbers, acknowledged_contexts = count(), []

    def send_like():
        context = f"context {next(context_numbers)}"
        reply = daemon.observer.request_reply("like", song=OTHER, context=context)
        acknowledged_contexts.extend([context] * reply["ok"])
        return reply.get("error")

    def provoke_write_error():
        fill_disk(disk)
        return send_like()

    assert "the disk is full" in wait_until(provoke_write_error)["message"]
    for _ in range(5):
        daemon.call("next")
    assert (daemon.state["player"], len(daemon.call("status")["next"])) == ("play", 3)
    assert daemon.log.count("the disk is full") < 5

    for _ in range(3):  # crashes while the disk is still full
        fill_disk(disk)
        daemon.stop(signal.SIGKILL)
        daemon.start().call("start", song=SEED)
        send_like()

    (disk / "filler").unlink()
    assert send_like() is None
    assert [daemon.call("verdicts", context=context)["liked"] for context in acknowledged_contexts] == [[OTHER]] * len(
        acknowledged_contexts
    )
    assert list_archived_stores(disk) == []


@pytest.mark.slow
@run_in_namespaces()
def test_files_moved_on_a_full_disk_keep_their_verdicts_and_bans(create_daemon, mpd, writable_music):
    daemon = create_daemon("--mpd", mpd.address)
    (disk := daemon.state_directory).mkdir()
    run_command("mount", "-t", "tmpfs", "-o", "size=48m", "card", disk)
    daemon.start().call("like", song=SEED)
    daemon.call("ban", folder="metal")
    daemon.stop()
    daemon.start()
    fill_disk(disk)
    for name in ("jazz", "metal"):
        (writable_music / name).rename(writable_music / f"new {name}")
    mpd.update_database()
    wait_until(lambda: daemon.call("search", text="amber river")["songs"][0]["uri"] == f"new {SEED}")
    assert "not stored yet" in daemon.log
    daemon.stop(signal.SIGKILL)
    daemon.start()

    (disk / "filler").unlink()
    wait_until(lambda: daemon.call("verdicts")["liked"] == [f"new {SEED}"])
    wait_until(lambda: daemon.call("ban")["folders"] == ["new metal"])


@pytest.mark.slow
def test_changed_byte_after_a_crash_loses_no_acknowledged_change(create_daemon, mpd):
    daemon = create_daemon("--mpd", mpd.address).start()
    daemon.call("like", song=SEED)
    wait_until(lambda: list_automatic_backups(daemon.state_directory))
    daemon.call("reject", song=OTHER)
    daemon.call("ban", song=THIRD)
    daemon.call("edit", song=SEED, values={"mood": "serene"})
    daemon.stop(signal.SIGKILL)
    run_sql(path := daemon.state_directory / DATABASE_FILE_NAME, "PRAGMA wal_checkpoint")
    path.write_bytes(path.read_bytes().replace(b'"serene"', b'"serene!'))

    assert daemon.start().call("verdicts") == {"liked": [SEED], "rejected": [OTHER]}
    assert daemon.call("ban")["songs"] == [THIRD]
    assert {"name": "mood", "value": ["serene"], "source": "edit"} in daemon.call("song", song=SEED)["attributes"]
    assert "do not match their checksum" in daemon.log


@pytest.mark.slow
def test_power_loss_corrupts_all_unflushed_files(create_daemon, music):
    daemon = create_daemon("--music", music, *NULL_OUTPUT).start()
    wait_until(lambda: daemon.state["library"]["songs"] == 48)
    daemon.call("start", song=SEED, context="dinner")
    daemon.call("reject")
    for child in daemon.get_child_pids().values():
        os.kill(child, signal.SIGKILL)
    daemon.stop(signal.SIGKILL)
    state = daemon.state_directory
    for name in ("mpd/database", "mpd/state", "mpd/stickers", f"{DATABASE_FILE_NAME}-shm"):
        (state / name).write_bytes(bytes(3000))
    with (state / f"{DATABASE_FILE_NAME}-wal").open("ab") as log:
        log.write(b"\xa5" * 5000)

    daemon.start()
    wait_until(lambda: daemon.state["mpd"] and daemon.state["library"]["songs"] == 48)
    assert (daemon.state["context"], daemon.call("verdicts")["rejected"]) == ("dinner", [SEED])
    wait_until(lambda: daemon.observer.request_reply("start", song=OTHER)["ok"], "MPD to find its songs again")
    assert list_archived_stores(state) == []


@pytest.mark.slow
def test_corrupt_store_is_replaced_by_the_automatic_backup(create_daemon, mpd):
    daemon = create_daemon("--mpd", mpd.address).start()
    for song in (SEED, OTHER):
        daemon.call("like", song=song)
    daemon.stop()
    (daemon.state_directory / DATABASE_FILE_NAME).write_bytes(b"garbage!" * 1000)
    assert daemon.start().call("verdicts")["liked"] == [SEED, OTHER]
    assert "is corrupt" in daemon.log and "restored the backup" in daemon.log
    assert read_files(list_archived_stores(daemon.state_directory)[0])[DATABASE_FILE_NAME] == b"garbage!" * 1000


def test_newer_store_is_refused_with_a_one_line_error(create_daemon, music):
    daemon = create_daemon("--music", music, *NULL_OUTPUT)
    store_likes(daemon.state_directory, SEED)
    run_sql(daemon.state_directory / DATABASE_FILE_NAME, "PRAGMA user_version=99")
    before = (daemon.state_directory / DATABASE_FILE_NAME).read_bytes()
    assert daemon.start_without_waiting().process.wait(120) == 1
    assert (daemon.log.count("\n"), "from a newer patsd" in daemon.log) == (1, True)
    assert (
        (daemon.state_directory / DATABASE_FILE_NAME).read_bytes(),
        ConnectionConfig.load(daemon.state_directory),
    ) == (before, None)
