"""Tempo accuracy, compared with librosa and Essentia.

    python -m benchmarks.tempo [--midi DIRECTORY] [--peer-python PYTHON] [--music DIRECTORY]

The MIDI clips need Debian's fluidsynth and fluid-soundfont-gm, and MIDI files: by default those of openttd-openmsx,
simutrans-data and planetblupi-music-midi. Recordings have no ground truth, so patsd's estimate is their reference.
"""

import re
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.analysis_baselines import build_parser, read_durations, run_baseline
from benchmarks.tempo_bands import render_midi
from patsd import analyse
from tests.audio import rhythm_signals, signals

CLIP_S = 30
MIDI_DIRECTORIES = [Path("/usr/share", game) for game in ("games/openttd", "games/simutrans", "planetblupi")]


def generate_synthetic_clips():
    rng = np.random.default_rng(1)
    for name, style in rhythm_signals.STYLES.items():
        for seed in range(6):
            tempo = rng.uniform(*style.tempo_range)
            yield (
                rhythm_signals.synthesize_rhythm(name, tempo, seed, noise_ratio=rng.uniform(0, 0.5)),
                rhythm_signals.RATE_HZ,
                tempo,
            )


def render_midi_clips(directories):
    """Yield a clip of each MIDI file with a constant tempo."""
    for midi_path in sorted(
        {midi_path.resolve() for directory in directories for midi_path in directory.rglob("*.mid")}
    ):
        tempos = [
            6e7 / int.from_bytes(beat_us) for beat_us in re.findall(rb"(?s)\xffQ\x03(...)", midi_path.read_bytes())
        ]
        if tempos and max(tempos) / min(tempos) <= 1.03:
            yield render_midi(midi_path, CLIP_S)[5 * rhythm_signals.RATE_HZ :], rhythm_signals.RATE_HZ, tempos[0]


def read_recorded_clips(durations_by_path):
    for path, duration_s in durations_by_path.items():
        if duration_s > CLIP_S + 1:
            yield signals.read_audio(path, 2 * CLIP_S)[:, -CLIP_S * 44100 :], 44100, None


def format_accuracy(estimates, references):
    """Return Accuracy 1 (within 4%) and Accuracy 2 (also allowing factors of 2, 3, 1/2 and 1/3)."""
    errors = np.abs(
        np.array(estimates, float)[:, None] / np.array(references, float)[:, None] / [1, 2, 3, 1 / 2, 1 / 3] - 1
    )
    return f"{np.mean(errors[:, 0] < 0.04):.0%} / {np.mean(errors.min(1) < 0.04):.0%}"


def compare_estimators(name, clips, python):
    with tempfile.TemporaryDirectory() as directory:
        references = {
            signals.write_audio(Path(directory, f"{index}.wav"), samples, rate_hz): tempo
            for index, (samples, rate_hz, tempo) in enumerate(clips)
        }
        if not references:
            print(f"{name}: none found")
            return
        estimates = {"patsd": [analyse(path, embedding=False).tempo for path in references]}
        for peer in ("Essentia", "librosa"):
            if results := run_baseline(peer, python, references):
                estimates[peer] = [tempo for tempo, _, _ in results]
    tempos = estimates.pop("patsd") if None in references.values() else list(references.values())
    print(
        f"{len(references)} {name}:",
        ", ".join(f"{estimator} {format_accuracy(estimates[estimator], tempos)}" for estimator in estimates),
        flush=True,
    )


def main():
    parser = build_parser(__doc__)
    parser.add_argument("--midi", type=Path, action="append")
    arguments = parser.parse_args()
    print("Within 4% / also allowing double, triple, half or third")
    compare_estimators("synthetic rhythms", generate_synthetic_clips(), arguments.peer_python)
    compare_estimators("MIDI tunes", render_midi_clips(arguments.midi or MIDI_DIRECTORIES), arguments.peer_python)
    compare_estimators(
        "real clips, agreement with patsd", read_recorded_clips(read_durations(arguments.music)), arguments.peer_python
    )


if __name__ == "__main__":
    main()
