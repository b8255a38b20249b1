"""Synthesized clicks, which replace the paper's force feedback. The pitch rises from the left roller to the right."""

import logging
import math
import os
import shutil
from array import array
from itertools import product
from typing import Literal

import pygame

type Effect = Literal["notch", "hop", "end", "press", "added", "removed"]

SAMPLE_RATE_HZ = 44100
BUFFER_SAMPLES = 512  # 12 ms of latency
PITCHES_HZ = (880.0, 1109.0, 1319.0, 1760.0, 659.0)  # a major chord for the four rollers, then the menu

# Consecutive tones, as (frequency relative to the roller's pitch, decay time constant in seconds).
_TONES: dict[Effect, list[tuple[float, float]]] = {
    "notch": [(1, 0.003)],
    "hop": [(0.5, 0.02)],
    "end": [(0.18, 0.018)],
    "press": [(0.35, 0.004)],
    "added": [(0.5, 0.015), (0.75, 0.03)],
    "removed": [(0.75, 0.015), (0.5, 0.03)],
}

log = logging.getLogger(__name__)


def synthesize_effect(effect: Effect, pitch_index: int) -> array[int]:
    """Return 16-bit mono samples of a fundamental and one inharmonic partial, with exponential decay."""
    samples = array("h")
    for frequency_ratio, decay_s in _TONES[effect]:
        phase_step = math.tau * PITCHES_HZ[pitch_index] * frequency_ratio / SAMPLE_RATE_HZ
        for index in range(int(6 * decay_s * SAMPLE_RATE_HZ)):
            envelope, phase = math.exp(-index / (decay_s * SAMPLE_RATE_HZ)), phase_step * index
            samples.append(int(15000 * envelope * (math.sin(phase) + 0.5 * envelope * math.sin(2.76 * phase))))
    return samples


class SoundEffects:
    """Silent if `volume` is 0 or no audio device is available."""

    def __init__(self, volume: float) -> None:
        self._sounds: dict[tuple[Effect, int], pygame.mixer.Sound] = {}
        if not volume:
            return
        try:
            pygame.mixer.init(SAMPLE_RATE_HZ, -16, 1, BUFFER_SAMPLES, allowedchanges=0)
        except pygame.error as error:
            log.warning("Clicks are disabled: cannot open an audio device (%s).", error)
            return
        # Without a sound server, the first process to open an ALSA device holds it exclusively.
        if pygame.mixer.get_driver() == "alsa" and shutil.which("mpd") and "AUDIODEV" not in os.environ:
            pygame.mixer.quit()
            log.warning("Clicks are disabled: MPD may need the default ALSA device. Set AUDIODEV to another device.")
            return
        for key in product(_TONES, range(len(PITCHES_HZ))):
            self._sounds[key] = sound = pygame.mixer.Sound(buffer=synthesize_effect(*key))
            sound.set_volume(volume)

    def play_effect(self, effect: Effect, pitch_index: int) -> None:
        if sound := self._sounds.get((effect, pitch_index)):
            sound.play()
