"""The settings that `script/install` saves."""

import io
import os
import stat
import sys
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pats_protocol.errors import PatsError
from patsd.player.address import MpdAddress
from patsd.service.commands import install_settings
from patsd.service.commands.install_settings import save_options
from tests.harness.daemon import build_clean_environment
from tests.harness.servers import MpdServer
from tests.system.stores import read_files


@pytest.fixture(autouse=True)
def isolate_environment(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", build_clean_environment(tmp_path))
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    monkeypatch.setattr(MpdAddress, "find_default", lambda: None)
    monkeypatch.setattr(install_settings, "MPD_CONFIG", tmp_path / "mpd.conf")


@pytest.fixture
def config_path(tmp_path):
    (tmp_path / "etc").mkdir()
    return tmp_path / "etc" / "patsd.toml"


def save_arguments(config_path, *options):
    return save_options(config_path, config_path.parent.parent, [str(option) for option in options])


def test_second_run_changes_only_the_given_settings(config_path, tmp_path):
    with pytest.raises(PatsError, match="name your music directory"):
        save_arguments(config_path)
    (tmp_path / "Music").mkdir()
    assert save_arguments(config_path, "--room", "den").music == tmp_path / "Music"
    config_path.write_text(config_path.read_text() + "# mine\nspeech-rate = 90\nradio_hours = 2\n")
    before = config_path.read_text()
    save_arguments(config_path)
    assert config_path.read_text() == before
    settings = save_arguments(config_path, "--speech-rate", 120)
    assert (settings.room, settings.speech_rate, settings.radio_hours) == ("den", 120, 2)
    assert "# mine" in config_path.read_text()


def test_running_mpd_is_used_only_if_it_has_songs(config_path, music, tmp_path, monkeypatch):
    (tmp_path / "mpd.conf").write_text(f'#music_directory "/old"\nmusic_directory\t"{music}"\n')
    (tmp_path / "empty").mkdir()
    with (
        MpdServer(tmp_path / "populated", music) as populated_mpd,
        MpdServer(tmp_path / "unpopulated", tmp_path / "empty") as empty_mpd,
    ):
        monkeypatch.setattr(MpdAddress, "find_default", lambda: MpdAddress.parse(populated_mpd.start().address))
        settings = save_arguments(config_path)
        assert (settings.mpd, settings.music) == (populated_mpd.address, music)
        config_path.unlink()
        monkeypatch.setattr(MpdAddress, "find_default", lambda: MpdAddress.parse(empty_mpd.start().address))
        assert save_arguments(config_path, "--music", music).mpd is None


def test_password_and_certificate_are_copied_for_the_service(config_path, music, tmp_path):
    (tmp_path / "ca").write_text("a certificate")
    os.environ["PATSD_BROKER_PASSWORD"] = "secret"
    settings = save_arguments(
        config_path, "--music", music, "--broker", "mqtts://me@hub", "--broker-ca-file", tmp_path / "ca"
    )
    copies = (settings.broker_password_file, settings.broker_ca_file)
    assert [(path.parent, path.read_text(), stat.S_IMODE(path.stat().st_mode)) for path in copies] == [
        (config_path.parent, "secret", 0o640),
        (config_path.parent, "a certificate", 0o644),
    ]
    assert "secret" not in config_path.read_text()


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["--panel-port", "0"], "--panel-port"),
        (["--state", "/elsewhere"], "cannot be moved"),
        (["--broker", "mqtt://me@hub"], "needs a password"),
        (["--broker", "mqtt://me:secret@hub"], "must not contain its password"),
        (["--mpd", "secret@hub"], "must not hold its password"),
        (["--broker-ca-file", "/no/such/file"], "cannot read"),
    ],
)
def test_invalid_option_is_reported_and_nothing_is_written(config_path, music, options, expected_message):
    save_arguments(config_path, "--music", music)
    before = read_files(config_path.parent)
    with pytest.raises(PatsError, match=expected_message):
        save_arguments(config_path, "--room", "den", *options)
    assert read_files(config_path.parent) == before


@given(
    room=st.text(
        st.characters(min_codepoint=32, codec="utf-8") | st.sampled_from('\x7f\x85\u2028"\\'), min_size=1, max_size=20
    )
)
def test_any_room_name_survives_a_second_run(config_path, music, room):
    save_arguments(config_path, "--music", music, f"--room={room}")
    save_arguments(config_path, "--speech", "off")
    assert tomllib.loads(config_path.read_text())["room"] == room
