"""The rollers' settings file."""

import tomllib
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from platformdirs import user_config_path

from pats_protocol.errors import BadArgument, describe_error
from pats_protocol.validation import convert_struct

MIN_WINDOW_SIZE, MAX_WINDOW_SIZE = (320, 240), (3840, 3840)


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    notch: Annotated[float, Meta(ge=1, le=2000)] = 60
    """Trackball counts for one scroll step."""
    double_press_s: Annotated[float, Meta(ge=0.1, le=2)] = 0.4
    click_volume: Annotated[float, Meta(ge=0, le=1)] = 0.5
    devices: list[str] = msgspec.field(default_factory=list)
    keys: dict[str, str] = msgspec.field(default_factory=dict)
    """Overrides of the default key map."""


def load_settings(config_path: Path | None) -> Settings:
    path = config_path or user_config_path("patsd") / "rollers.toml"
    if config_path is None and not path.exists():
        return Settings()
    try:
        values = tomllib.loads(path.read_text("utf-8"))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise BadArgument(f"cannot read {path}: {describe_error(error)}") from None
    return convert_struct(values, Settings, str(path), "setting")
