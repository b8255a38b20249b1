"""Interpretation of the `voice` setting: `auto`, an eSpeak NG voice, a Piper voice's name, or a Piper model's path."""

import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path

from pats_protocol.verbs.speech import AUTO_VOICE
from patsd.model_files import HubModel

ESPEAK_VOICE = "en-us"
PIPER_VOICE = "en_US-ljspeech-medium"
"""Trained from scratch on public-domain recordings. A `high` voice takes six times the CPU time."""
MIN_PIPER_MEMORY_BYTES = 768 << 20
"""Above a 512 MB board, and below what a 1 GB board reports after its GPU's reservation."""

_PIPER_NAME = re.compile(r"(?P<locale>(?P<language>[a-z]{2,3})_[A-Z]{2})-(?P<speaker>\w+)-(?P<quality>[a-z_]+)")


def select_voice(setting: str) -> str:
    if setting != AUTO_VOICE:
        return setting
    return ESPEAK_VOICE if find_piper_limitation() else PIPER_VOICE


def resolve_voice(setting: str, model_directory: Path) -> str:
    """Return the `voice` argument of `Synthesiser`: an eSpeak NG voice, or the path of a Piper model."""
    voice = select_voice(setting)
    if model := parse_piper_name(voice):
        return str(model.get_paths(model_directory)[0])
    return os.path.expanduser(voice)  # noqa: PTH111 (`Path.expanduser` raises for an unknown user)


def find_piper_limitation() -> str | None:
    """Return the reason why `auto` does not select Piper on this machine, if there is one."""
    if find_spec("piper_tts") is None:
        return "Piper is not installed" + ("; it needs Python 3.14" if sys.version_info >= (3, 15) else "")
    memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if memory_bytes < MIN_PIPER_MEMORY_BYTES:
        return f"Piper needs {MIN_PIPER_MEMORY_BYTES >> 20} MB of memory, and this machine has {memory_bytes >> 20} MB"
    return None


def parse_piper_name(voice: str) -> HubModel | None:
    """Return the model for a name such as `en_GB-cori-high`. Its first file is the ONNX graph."""
    if not (match := _PIPER_NAME.fullmatch(voice)):
        return None
    stem = "{language}/{locale}/{speaker}/{quality}/".format_map(match.groupdict()) + voice
    return HubModel(voice, "rhasspy/piper-voices", (f"{stem}.onnx", f"{stem}.onnx.json"))
