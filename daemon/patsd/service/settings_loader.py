"""Settings from the TOML file, the environment and the command line, in ascending order of precedence."""

import ipaddress
import os
import tomllib
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_config_path

from pats_protocol.errors import BadArgument, PatsError, describe_error
from pats_protocol.fields import format_suggestion, get_fields
from pats_protocol.terminal import add_flag
from pats_protocol.validation import convert_value
from patsd.service.settings import Settings

ENVIRONMENT_PREFIX = "PATSD_"
FIELDS = {field.name: field for field in get_fields(Settings)}
_SECRET_NAMES = ("mpd_password", "broker_password")


class InvalidSettingError(PatsError):
    code = "bad_setting"


class _RawSetting(NamedTuple):
    name: str
    value: Any
    source: str
    base_directory: Path = Path()
    """For resolving a relative path."""


def add_setting_flags(parser: ArgumentParser) -> None:
    for field in FIELDS.values():
        add_flag(parser, field, f"setting.{field.name}")


def read_settings(options: Namespace) -> Settings:
    """Raise one InvalidSettingError that lists every invalid setting."""
    flags = [
        _RawSetting(name, getattr(options, f"setting.{name}"), field.flag)
        for name, field in FIELDS.items()
        if hasattr(options, f"setting.{name}")
    ]
    overrides = [*_read_environment(), *flags]
    config_paths = [_expand_path(item.value) for item in overrides if item.name == "config"]
    values, errors = {}, []
    for item in [*_read_file(config_paths[-1] if config_paths else None), *overrides]:
        try:
            values[item.name] = _parse_value(item)
        except BadArgument as error:
            errors.append(f"{item.source}: {error}")
    if errors:
        raise InvalidSettingError("\n".join(errors))
    return Settings(**values)


def normalize_key(key: str) -> str:
    return key.lower().replace("-", "_")


def _read_environment() -> Iterator[_RawSetting]:
    for variable, value in os.environ.items():
        name = variable.removeprefix(ENVIRONMENT_PREFIX).lower()
        # Other programs may use the prefix too, so only a close match is reported as a typo.
        if (
            variable.startswith(ENVIRONMENT_PREFIX)
            and value
            and name not in _SECRET_NAMES
            and format_suggestion(name, FIELDS, 0.85)
        ):
            yield _RawSetting(name, value, variable)


def _read_file(explicit_path: Path | None) -> Iterator[_RawSetting]:
    path = explicit_path or user_config_path("patsd") / "patsd.toml"
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        if explicit_path is None and isinstance(error, FileNotFoundError):
            return
        raise InvalidSettingError(f"cannot read the settings in {path}: {describe_error(error)}") from None
    for key, value in table.items():
        yield _RawSetting(normalize_key(key), value, f"{key} in {path}", path.parent)


def _parse_value(item: _RawSetting) -> Any:
    if (field := FIELDS.get(item.name)) is None:
        raise BadArgument(f"there is no such setting{format_suggestion(item.name, FIELDS)}")
    if field.kind is Path:
        if not isinstance(item.value, str) or not item.value.isprintable() or not item.value:
            raise BadArgument(f"must be a path, not {item.value!r}")
        return (item.base_directory / _expand_path(item.value)).absolute()
    value = convert_value(item.value.lower() if field.choices and isinstance(item.value, str) else item.value, field)
    if field.name != "listen":
        return value
    try:
        return str(ipaddress.ip_address("127.0.0.1" if value == "localhost" else value))
    except ValueError:
        raise BadArgument(f"{value!r} is not an IP address, such as 127.0.0.1") from None


def _expand_path(text: str) -> Path:
    """Unlike `Path.expanduser`, leave an unknown `~user` unchanged."""
    return Path(os.path.expanduser(text))  # noqa: PTH111
