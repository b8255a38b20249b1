from argparse import ArgumentParser
from pathlib import Path

import pytest

from pats_protocol.errors import BadArgument
from patsd.player.address import MpdAddress
from patsd.service.settings_loader import InvalidSettingError, add_setting_flags, read_settings


@pytest.fixture
def load_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))

    def load_settings(*flags, toml=None, **environment):
        if toml is not None:
            (tmp_path / "patsd").mkdir()
            (tmp_path / "patsd" / "patsd.toml").write_text(toml)
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        parser = ArgumentParser()
        add_setting_flags(parser)
        return read_settings(parser.parse_args(flags))

    return load_settings


def test_precedence_is_flag_then_variable_then_file(load_settings, tmp_path):
    toml = '\ufeffroom = "file"\r\nBroker-Port = 1\r\nradio_hours = 2\r\nspeech = "Every"\r\nmusic = "songs"'
    settings = load_settings(
        "--room", "flag", toml=toml, PATSD_ROOM="variable", PATSD_BROKER_PORT="2", PATSD_UNRELATED="x"
    )
    assert (settings.room, settings.broker_port, settings.radio_hours, settings.speech) == ("flag", 2, 2, "every")
    assert settings.music == tmp_path / "patsd" / "songs"


def test_all_errors_are_reported_together(load_settings):
    with pytest.raises(InvalidSettingError) as error_info:
        load_settings(
            "--listen", "kitchen", toml='romm = "x"\nspeech = "loud"', PATSD_BROKER_PORT="99999", PATSD_MUSICK="x"
        )
    errors = str(error_info.value).splitlines()
    for cause in ("did you mean 'room'", "brief", "65535", "did you mean 'music'", "--listen: 'kitchen'"):
        assert sum(cause in error for error in errors) == 1


def test_error_names_invalid_or_missing_file(load_settings):
    with pytest.raises(InvalidSettingError, match=r"patsd\.toml.*line 1"):
        load_settings(toml="room = kitchen")
    with pytest.raises(InvalidSettingError, match=r"nowhere\.toml: No such file"):
        load_settings("--config", "nowhere.toml")


@pytest.mark.parametrize(
    ("host", "port", "expected"),
    [
        ("hifi", "", MpdAddress("hifi")),
        ("pw@hifi", "6601", MpdAddress("hifi", 6601, "pw")),
        ("::1", "", MpdAddress("::1")),
        ("pw@@abstract", "", MpdAddress("@abstract", password="pw")),
        ("/run/x/socket", "", MpdAddress("/run/x/socket")),
    ],
)
def test_mpd_address_from_environment(monkeypatch, host, port, expected):
    monkeypatch.setenv("MPD_HOST", host)
    monkeypatch.setenv("MPD_PORT", port)
    assert MpdAddress.find_default() == expected


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"{password}@{host}"
            for password in ("s3cret", "/s3cret", "@s3cret", "a/s3cret", "a@s3cret")
            for host in ("hifi:6600", "/run/x/socket", "~/socket", "./socket", "@abstract")
        ),
        *("mpd://:s3cret@hifi", "mpd://hifi?password=s3cret", "hifi:6600:s3cret"),
    ],
)
def test_mpd_address_with_a_password_is_rejected_without_quoting_it(text):
    with pytest.raises(BadArgument) as exc_info:
        MpdAddress.parse(text)
    assert "s3cret" not in str(exc_info.value)


@pytest.mark.parametrize("host", ["a@s3cret@/run/x/socket", "a@/s3cret@hifi", "a@@s3cret@hifi", "@s3cret@hifi"])
def test_mpd_host_with_an_ambiguous_password_is_rejected_without_quoting_it(monkeypatch, host):
    monkeypatch.setenv("MPD_HOST", host)
    with pytest.raises(BadArgument) as exc_info:
        MpdAddress.find_default()
    assert "s3cret" not in str(exc_info.value)


def test_socket_path_may_contain_an_at_sign(tmp_path):
    (tmp_path / "user@domain").mkdir()
    assert MpdAddress.parse(f"{tmp_path}/user@domain/socket").host == f"{tmp_path}/user@domain/socket"


def test_parse_mpd_address():
    assert MpdAddress.parse("./socket").host == str(Path.cwd() / "socket")
    for text in ("pw@hifi", "hifi:port", "hifi:0"):
        with pytest.raises(BadArgument):
            MpdAddress.parse(text)
