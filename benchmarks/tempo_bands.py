"""Clips of known tempo, generated from MMA's accompaniment styles and rendered by FluidSynth.

Needs Debian's mma, fluidsynth and fluid-soundfont-gm.
"""

import random
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from patsd.audio.samples import SAMPLE_RATE_HZ

STYLE_DIRECTORY = Path("/usr/share/mma/lib")
SOUND_FONT_PATH = "/usr/share/sounds/sf2/FluidR3_GM.sf2"
CLIP_S = 20

# Typical tempo range in BPM, by the first pattern that matches the style's name.
TEMPO_RANGES = {
    "vienese|fastwaltz|frenchwaltz|fastjazzwaltz": (165, 190),
    "jazzwaltz|broadwaywaltz": (120, 180),
    "waltz|34": (80, 125),
    "quickstep|bebop|fastswing|fastbigband|charleston|gypsy|dixie$": (175, 215),
    "jive|twist|boggie|boogie|punk|thr|dnb|ska|fastblues|50s|bluegrass|westernswing": (145, 185),
    "samba|salsa|mambo|merengue|son$": (170, 210),
    "tango|chacha|house|disco|dance|boneym|march|polka|foxtrot": (112, 134),
    "techno|trance|rave": (125, 150),
    "slow|bal+a?d|lullaby|hymn|128|serenade|ambient|spiritual|trip|reggae|nite|mellow": (60, 92),
    "hip|rnb|r\\+b|rb|soul|funk|16|bolero": (82, 112),
    "rhumba|beguine|bossa|latin|afro|calypso|cuban": (98, 140),
    "swing|jazz|bigband|broadway|showtune": (110, 180),
    "metal|mtl|hrk|rock": (100, 165),
    "": (85, 135),
}
CUT_TIME_PATTERN = "samba|salsa|mambo|merengue|son$"
"""Notated in a fast 4/4, but often perceived at half that tempo."""
EXCLUDED_STYLE_PATTERN = "metronome|none|count|intro|ending"
CHORDS = ("C", "C", "F", "G7", "Am", "Dm7", "Em", "G")
MELODY_VOICES = ("VoiceOohs", "ChoirAahs", "TenorSax", "Violin", "Trumpet", "Piano1", "Flute", "OverDriveGuitar")
MELODY_FIGURES = {1: ("4", "4", "8 8", "8. 16"), 2: ("2", "2", "4. 8", "8 4.", "8 4 8")}
"""Rhythmic figures, by their duration in beats."""


def generate_band_clips(clips_per_style):
    """Yield (style name, tempo, is_cut_time, samples) for each clip."""
    for style in sorted(STYLE_DIRECTORY.glob("*/*.mma")):
        text, name, rng = style.read_text("latin-1"), style.stem.lower(), random.Random(style.stem)
        metres = set(re.findall(r"(?im)^\s*time\s+(\S+)", text))
        grooves = re.findall(r"(?im)^\s*defgroove\s+(\S+)", text)
        grooves = [groove for groove in grooves if not re.search("(?i)intro|end|fill|metronome", groove)]
        if re.search(EXCLUDED_STYLE_PATTERN, name) or not grooves or metres not in ({"2"}, {"3"}, {"4"}):
            continue
        beats_per_bar = int(metres.pop())
        tempo_range = next(tempos for pattern, tempos in TEMPO_RANGES.items() if re.search(pattern, name))
        tempos = [rng.randint(*tempo_range) for _ in range(clips_per_style)]
        bar_counts = [int(CLIP_S * tempo / 60 / beats_per_bar) + 1 for tempo in tempos]
        score = [f"Use {style}"]
        for tempo, count in zip(tempos, bar_counts, strict=True):
            score += [f"Groove {rng.choice(grooves)}", f"Tempo {tempo}", *_generate_bars(count, beats_per_bar, rng)]
        starts_s = np.cumsum([0, *(np.array(bar_counts) * beats_per_bar * 60 / tempos)])
        if (samples := _render_score(score, starts_s[-1])) is not None:
            for tempo, start_s in zip(tempos, starts_s, strict=False):
                clip = samples[round(start_s * SAMPLE_RATE_HZ) :][: CLIP_S * SAMPLE_RATE_HZ]
                yield name, tempo, bool(re.search(CUT_TIME_PATTERN, name)), clip


def _generate_bars(bar_count, beats_per_bar, rng):
    """Yield MMA lines for random chords and a melody with timing jitter."""
    yield from (f"Transpose {rng.randint(-5, 6)}", f"Solo Voice {rng.choice(MELODY_VOICES)}", "Solo Octave 5")
    yield from (f"Solo RTime {rng.randint(5, 35)}", "Solo RVolume 20", f"Solo Volume {rng.choice(['mf', 'f', 'ff'])}")
    for _ in range(bar_count):
        lengths, remaining_beats = [], beats_per_bar
        while remaining_beats:
            remaining_beats -= (figure_beats := rng.randint(1, min(remaining_beats, 2)))
            lengths += rng.choice(MELODY_FIGURES[figure_beats]).split()
        yield f"{rng.choice(CHORDS)} {{{''.join(length + rng.choice('cdefgar') + ';' for length in lengths)}}}"


def _render_score(score, duration_s):
    with tempfile.TemporaryDirectory() as directory:
        (path := Path(directory, "song.mma")).write_text("\n".join(["RndSeed 1", *score, ""]))
        if subprocess.run(["mma", path], capture_output=True).returncode:
            return None
        return render_midi(path.with_suffix(".mid"), duration_s)


def render_midi(midi_path, duration_s):
    options = ["-qni", "-C0", f"-r{SAMPLE_RATE_HZ}", "-osynth.dynamic-sample-loading=1", "-osynth.polyphony=48"]
    command = ["fluidsynth", *options, "-Traw", "-Ofloat", "-F-", SOUND_FONT_PATH, midi_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as synthesiser:
        pcm_bytes = synthesiser.stdout.read(8 * round(duration_s * SAMPLE_RATE_HZ))
        synthesiser.kill()
    samples = np.frombuffer(pcm_bytes, np.float32).reshape(-1, 2).mean(1)
    return samples * np.float32(0.9 / np.abs(samples).max())
