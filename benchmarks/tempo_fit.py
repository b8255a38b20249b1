"""Refit the tempo network, and write its weights into the source tree.

    python -m benchmarks.tempo_fit [--root DIRECTORY]

It needs what tempo_bands.py needs, and the Debian packages in tempo_labels.csv, installed or unpacked in DIRECTORY.
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from benchmarks.tempo_bands import generate_band_clips
from benchmarks.tempo_network import Clip, augment_clip, average_networks, build_example, fit_network
from patsd.audio.analysis import compute_frame_features
from patsd.audio.audio_file import open_audio_file
from patsd.audio.descriptors.tempo import WEIGHTS_FILE
from patsd.audio.excerpts import Excerpt, decode_range
from tests.audio import rhythm_signals

LABELS_PATH = Path(__file__).with_name("tempo_labels.csv")
VARIATION_COUNT, NETWORK_COUNT = 6, 3


def compute_mel_powers(samples):
    return compute_frame_features(Excerpt(samples.astype(np.float32), 1)).mel_powers


def read_recorded_clips(root):
    for row in csv.DictReader(LABELS_PATH.read_text().splitlines()):
        with open_audio_file(root / row["file"]) as audio_file:
            excerpt = next(decode_range(audio_file, float(row["start_s"]), 30))
        tempos = [float(tempo) for tempo in row["tempos"].split()]
        yield Clip(row["file"], compute_mel_powers(excerpt.samples), dict.fromkeys(tempos, 1 / len(tempos)))


def build_band_clip(style, tempo, is_cut_time, samples):
    return Clip(style, compute_mel_powers(samples), {tempo: 0.3, tempo / 2: 0.7} if is_cut_time else {tempo: 1})


def generate_pattern_clips():
    """Yield synthetic drum patterns and metronome clicks, which MMA's styles lack."""
    rng = np.random.default_rng(7)
    for name, style in rhythm_signals.STYLES.items():
        for tempo in np.geomspace(*style.tempo_range, 24 if name == "metronome" else 5):
            samples = rhythm_signals.synthesize_rhythm(
                name, tempo, rng.integers(1000, 9999), 14, rng.choice([0, 0.1, 0.4])
            )
            yield Clip(name, compute_mel_powers(samples), {tempo: 1})


def generate_examples(clips, background_spectrograms):
    """Yield each clip unmodified and augmented, both whole and as excerpts."""
    rng = np.random.default_rng(0)
    for clip in clips:
        for variation in range(VARIATION_COUNT):
            yield build_example(
                augment_clip(clip, background_spectrograms, rng) if variation > 1 else clip,
                in_excerpts=variation % 3 == 1,
            )


def write_weights(examples):
    np.savez(
        str(WEIGHTS_FILE), **average_networks([fit_network(examples, seed) for seed in range(NETWORK_COUNT)])._asdict()
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--root", type=Path, default=Path("/"))
    recorded = list(read_recorded_clips(parser.parse_args().root))
    clips = [*recorded, *(build_band_clip(*band) for band in generate_band_clips(2)), *generate_pattern_clips()]
    write_weights(list(generate_examples(clips, [clip.mel_powers for clip in recorded])))


if __name__ == "__main__":
    main()
