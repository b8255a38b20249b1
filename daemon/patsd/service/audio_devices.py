"""Selects the audio output of the private MPD."""

import os
import re
from pathlib import Path
from typing import NamedTuple

PROC_ASOUND = Path("/proc/asound")

_CARD_LINE = re.compile(r"^\s*(\d+) \[(\S+)\s*\]: (.+?) - (.*)$", re.MULTILINE)
_BUILT_IN_DRIVER = re.compile(r"bcm2835|vc4|hdmi|hda|sof|acp|loopback|dummy|pc-speaker", re.IGNORECASE)
_DEVICE_CARD = re.compile(r"^\w+:(?:CARD=)?([^,=]+)(?:,|$)")


class SoundCard(NamedTuple):
    number: str
    id: str
    driver: str
    name: str


class AudioOutput(NamedTuple):
    plugin: str
    device: str | None
    description: str


NULL_OUTPUT = AudioOutput("null", None, "none (a silent output)")
_PULSE_OUTPUT = AudioOutput("pulse", None, "the desktop's sound server")
_DEFAULT_OUTPUT = AudioOutput("alsa", "default", "the system's default")
_NAMED_OUTPUTS = {"null": NULL_OUTPUT, "pulse": _PULSE_OUTPUT, "default": _DEFAULT_OUTPUT}


def list_cards(proc_asound: Path = PROC_ASOUND) -> list[SoundCard]:
    """Return the cards with a playback device."""
    try:
        cards = map(SoundCard._make, _CARD_LINE.findall((proc_asound / "cards").read_text(errors="replace")))
    except OSError:
        return []
    return [card for card in cards if any((proc_asound / f"card{card.number}").glob("pcm*p"))]


def find_output(sound_device: str | None, proc_asound: Path = PROC_ASOUND) -> AudioOutput | None:
    """Return the output for the setting `sound_device`, or None if its card is not present."""
    cards = list_cards(proc_asound)
    if sound_device is None:
        if Path(os.environ.get("XDG_RUNTIME_DIR", "/nonexistent"), "pulse", "native").exists():
            return _PULSE_OUTPUT  # the sound server holds the cards open, and has the user's routing
        dacs = [card for card in cards if not _BUILT_IN_DRIVER.search(card.driver)]
        return _build_card_output(dacs[0]) if dacs else _DEFAULT_OUTPUT if cards else NULL_OUTPUT
    if (name := sound_device.lower()) in _NAMED_OUTPUTS:
        return _NAMED_OUTPUTS[name]
    if ":" in sound_device:
        match = _DEVICE_CARD.match(sound_device)
        is_missing = match and not any(match[1] in (card.number, card.id) for card in cards)
        return None if is_missing else AudioOutput("alsa", sound_device, sound_device)
    exact_matches = [card for card in cards if name in (card.number, card.id.lower())]
    matches = exact_matches or [card for card in cards if name in card.name.lower()]
    return _build_card_output(matches[0]) if matches else None


def _build_card_output(card: SoundCard) -> AudioOutput:
    """Address the card by id, since numbers change between boots."""
    # vc4-hdmi accepts only IEC958 subframes, which `plughw` cannot produce before alsa-lib 1.2.12. `sysdefault` chains
    # the plug and iec958 plugins (alsa-lib's cards/vc4-hdmi.conf), even where a sound server overrides `default`.
    pcm_name = "sysdefault" if card.driver == "vc4-hdmi" else "plughw"
    return AudioOutput("alsa", f"{pcm_name}:CARD={card.id}", f"{card.name} ({card.id})")
