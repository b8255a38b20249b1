"""Overrides of the configured speech settings, which the verb `speech` makes and the store keeps."""

from copy import replace
from datetime import time
from typing import Any

from msgspec import Struct

from pats_protocol.quiet_hours import parse_quiet_hours
from pats_protocol.verbs.speech import AUTO_VOICE, SpeechSettings


class Override(Struct, frozen=True):
    configured: Any
    """The setting's configured value when the override was made."""
    value: Any


Overrides = dict[str, Override]


def filter_valid_overrides(overrides: Overrides, configured: SpeechSettings) -> Overrides:
    """Drop each override whose setting has since been reconfigured. The default voice in 0.1.0 was `en-us`."""
    return {
        name: override
        for name, override in overrides.items()
        if override.configured == getattr(configured, name)
        or (name, override.configured, configured.voice) == ("voice", "en-us", AUTO_VOICE)
    }


def apply_overrides(overrides: Overrides, settings: SpeechSettings) -> SpeechSettings:
    return replace(settings, **{name: override.value for name, override in overrides.items()})


def is_quiet(quiet_hours: str, local_time: time) -> bool:
    if not (interval := parse_quiet_hours(quiet_hours)):
        return False
    start, end = interval
    return start <= local_time < end if start <= end else local_time >= start or local_time < end
