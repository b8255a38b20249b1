"""`patsd doctor`, against test servers."""

import os
import re
import shutil
import socket

import pytest

from patsd.service.doctor import command
from patsd.store.database import DATABASE_FILE_NAME
from patsd.store.recovery import create_automatic_backup
from patsd.store.redo_log import REDO_LOG_DIRECTORY
from tests.harness.daemon import build_clean_environment
from tests.harness.servers import MpdServer, find_free_port
from tests.system.brokers import PASSWORD, TlsBroker
from tests.system.stores import read_files, run_sql, store_likes


@pytest.fixture
def run_doctor(capsys, monkeypatch, tmp_path, music):
    """Return a function that runs one check and returns "level text -> remedy"."""
    monkeypatch.setattr(os, "environ", build_clean_environment(tmp_path))
    checks = command.CHECKS

    def run_check(subject, *options):
        monkeypatch.setattr(command, "CHECKS", {subject: checks[subject]})
        default_options = ("--state", tmp_path / "state", "--listen", "127.0.0.1", "--music", music)
        with pytest.raises(SystemExit) as exit_info:
            command.main([str(argument) for argument in (*default_options, *options)])
        output = " ".join(capsys.readouterr().out.partition("\n")[2].split())
        assert exit_info.value.code == ("FAULT" in output)
        assert output.count("->") >= output.count("FAULT ")
        assert PASSWORD not in output
        return output.replace(f" {subject} ", " ", 1)

    return run_check


def test_mpd_check(run_doctor, music, tmp_path):
    (tmp_path / "password").write_text(PASSWORD)
    assert "ok a private one" in run_doctor("MPD")
    with MpdServer(tmp_path / "mpd", music, f'password "{PASSWORD}@read,control,admin"', password=PASSWORD) as mpd:
        options = ("--mpd", mpd.address, "--mpd-password-file", tmp_path / "password")
        assert "-> start it" in run_doctor("MPD", *options)
        mpd.start()
        assert run_doctor("MPD", *options) == f"ok {mpd.address} answers, with 48 songs"
        assert "-> give its password" in run_doctor("MPD", "--mpd", mpd.address)
        mpd.call("disableoutput", 0)
        assert "outputs are switched off" in run_doctor("MPD", *options)
        assert "-> set --music to MPD's own directory" in run_doctor("music", *options, "--music", music / "jazz")
    assert "FAULT cannot read the password file" in run_doctor("MPD", "--mpd-password-file", tmp_path / "none")


def test_broker_check(run_doctor, tmp_path):
    (tmp_path / "wrong").write_text(PASSWORD + "s")
    with TlsBroker(tmp_path / "broker") as broker:
        assert "-> start the broker" in run_doctor("broker", *broker.options)
        broker.start()
        assert run_doctor("broker", *broker.options).endswith("takes our login")
        assert "-> correct the user" in run_doctor(
            "broker", *broker.options, "--broker-password-file", tmp_path / "wrong"
        )
        assert "-> name its authority" in run_doctor("broker", *broker.options[:4])
        assert "FAULT" in run_doctor("broker", "--broker", broker.url.replace("@", f":{PASSWORD}@"))


def test_music_sound_speech_and_port_checks(run_doctor, music, tmp_path):
    (tmp_path / "empty").mkdir()
    assert run_doctor("music") == f"ok {music} can be read"
    assert "holds no music" in run_doctor("music", "--music", tmp_path / "empty")
    assert "does not exist -> mount" in run_doctor("music", "--music", tmp_path / "absent")
    assert "FAULT there is no device 'NoSuchDac'" in run_doctor("sound", "--sound-device", "NoSuchDac")
    assert "--speech-voice" in run_doctor("speech", "--speech-voice", tmp_path / "none.onnx")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        ports = ("--panel-port", listener.getsockname()[1], "--broker-port", find_free_port())
        assert "already in use) -> change --panel-port" in run_doctor("ports", *ports)


def test_store_check_modifies_nothing(run_doctor, tmp_path):
    state = tmp_path / "state"
    assert run_doctor("store").startswith("ok none yet") and not state.exists()
    store_likes(state, "first")
    create_automatic_backup(state)
    assert run_doctor("store") == "ok intact (contexts: 1, automatic backups: 1)"
    store_likes(state, "second")
    shutil.rmtree(state / REDO_LOG_DIRECTORY)
    assert "in no automatic backup or redo log" in run_doctor("store")
    path = state / DATABASE_FILE_NAME
    path.write_bytes(path.read_bytes().replace(b"liked", b"likes", 1))
    assert re.match(r"FAULT .* do not match their checksum", run_doctor("store"))
    run_sql(state / DATABASE_FILE_NAME, "PRAGMA user_version=99")
    assert "-> upgrade patsd" in run_doctor("store")
    (state / DATABASE_FILE_NAME).write_bytes(b"garbage!" * 1000)
    before = read_files(state)
    assert re.search(r"is corrupt .* -> restart patsd, which restores .*000001.zip", run_doctor("store"))
    assert read_files(state) == before


@pytest.mark.parametrize(("free_mb", "level"), [(5, "FAULT"), (100, "note"), (1000, "ok")])
def test_disk_space(run_doctor, monkeypatch, tmp_path, free_mb, level):
    usage = shutil.disk_usage(tmp_path)._replace(free=free_mb * 10**6)
    monkeypatch.setattr(shutil, "disk_usage", lambda directory: usage)
    assert run_doctor("disk").startswith(level)
