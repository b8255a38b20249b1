"""The CPU time of analysis beside bliss-audio's, and the agreement of excerpts with whole songs.

python -m benchmarks.analysis [speed] [excerpts] [--peer-python PYTHON] [--music DIRECTORY] [--songs N]
"""

import io
import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import av
import mutagen
import numpy as np
from mutagen.flac import Picture
from mutagen.id3 import APIC
from PIL import Image
from scipy.stats import spearmanr

from benchmarks.analysis_baselines import build_parser, read_durations, run_baseline
from patsd.audio.analysis import MAX_LISTEN_S, analyse
from patsd.audio.embedding.installation import install_model
from patsd.model_files import get_default_model_directory
from tests.audio import signals

SONG_DURATION_S, CLIP_DURATION_S, REPEAT_COUNT = 240, 30, 3
CODECS = {".mp3": {"codec": "libmp3lame", "bit_rate": 256_000}, ".flac": {"codec": "flac", "sample_format": "s16"}}
TIMBRE_PREFIXES = ("centroid", "flatness", "flux", "irregularity", "brightness", "mfcc")


def measure_cpu_s(path, embedding):
    start_s = time.process_time()
    analyse(path, embedding=embedding)
    return time.process_time() - start_s


def copy_with_cover(path):
    """Return the path of a copy with an embedded JPEG of about 500 kB."""
    pixels = np.random.default_rng(0).integers(0, 256, (900, 900, 3), np.uint8)
    Image.fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG")
    file = mutagen.File(shutil.copy(path, path.with_stem(f"{path.stem} with cover")))
    if path.suffix == ".flac":
        picture = Picture()
        picture.data, picture.mime = jpeg.getvalue(), "image/jpeg"
        file.add_picture(picture)
    else:
        file.tags.add(APIC(mime="image/jpeg", data=jpeg.getvalue()))
    file.save()
    return Path(file.filename)


def encode_audio(path, samples, codec):
    # PyAV 19.2 fails to flush LAME for 44.1 kHz stereo. The file is valid, and lacks only its last frames.
    with suppress(av.error.MemoryError):
        signals.write_audio(path, samples, **codec)
    return path


def encode_cases(source_paths, output_directory):
    """Return the encoded files by case name."""
    cases = {}
    for index, source_path in enumerate(source_paths):
        samples = signals.read_audio(source_path, SONG_DURATION_S)
        clip_samples = samples[:, -CLIP_DURATION_S * 44100 :]
        for suffix, codec in CODECS.items():
            song = encode_audio(output_directory / f"{index}{suffix}", samples, codec)
            clip = encode_audio(output_directory / f"{index} clip{suffix}", clip_samples, codec)
            for case, path in (("4 minutes", song), ("with a cover", copy_with_cover(song)), ("30 s clip", clip)):
                cases.setdefault(f"{suffix[1:].upper()}, {case}", []).append(path)
    return cases


def report_speed(cases, python):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(f"\nCPU time per file: the median over songs of the minimum of {REPEAT_COUNT} runs")
    print(f"{'':20}{'complete':>12}{'descriptors':>12}{'bliss':>12}   speed-ups")
    for case, paths in cases.items():
        timings_s, results = [], True
        # Interleaved, so that all are measured under the same load.
        for _ in range(REPEAT_COUNT):
            timings_s.append([[measure_cpu_s(path, embedding) for path in paths] for embedding in (True, False)])
            if results := results and run_baseline("bliss", python, paths):
                timings_s[-1].append([cpu_s for _, cpu_s, _ in results])
        medians_ms = 1000 * np.median(np.min(timings_s, 0), 1)
        line = f"{case:20}" + "".join(f"{median_ms:9.0f} ms" for median_ms in medians_ms)
        if results:
            complete_ratio, descriptor_ratio = medians_ms[2] / medians_ms[:2]
            line += f"   {complete_ratio:.1f}x, {descriptor_ratio:.1f}x (bliss-audio {results[0][2]})"
        print(line, flush=True)


def report_excerpt_agreement(paths):
    excerpted, whole = ([analyse(path, listen_s) for path in paths] for listen_s in (30, MAX_LISTEN_S))
    tables = [[features.to_row() for features in results] for results in (excerpted, whole)]
    names = [name for name in tables[0][0] if name.startswith(TIMBRE_PREFIXES)]
    correlations = {name: spearmanr(*([row[name] for row in rows] for rows in tables))[0] for name in names}
    lowest_name = min(correlations, key=correlations.get)
    median = np.median(list(correlations.values()))
    print(f"\nExcerpts against whole songs, over {len(paths)} songs")
    print(
        f"timbre, Spearman's correlation: median {median:.3f}, lowest {correlations[lowest_name]:.3f} ({lowest_name})"
    )

    embeddings = np.array([[features.embedding for features in results] for results in (excerpted, whole)])
    embeddings -= embeddings[1].mean(0)
    cosines = (embeddings / np.linalg.norm(embeddings, axis=2, keepdims=True)).prod(0).sum(1)
    print(f"centred embedding, cosine: median {np.median(cosines):.3f}, lowest {cosines.min():.3f}")


def main():
    parser = build_parser(__doc__)
    parser.add_argument("parts", nargs="*", default=["speed", "excerpts"])
    parser.add_argument("--songs", type=int, default=6, help="the number of songs to time")
    arguments = parser.parse_args()
    install_model(get_default_model_directory())  # raises, whereas `analyse` would omit the embedding
    durations_s = read_durations(arguments.music)
    if "speed" in arguments.parts:
        paths = [path for path, duration_s in durations_s.items() if duration_s > SONG_DURATION_S + 1]
        with tempfile.TemporaryDirectory() as directory:
            report_speed(encode_cases(paths[: arguments.songs], Path(directory)), arguments.peer_python)
    if "excerpts" in arguments.parts:
        report_excerpt_agreement([path for path, duration_s in durations_s.items() if 90 < duration_s < MAX_LISTEN_S])


if __name__ == "__main__":
    main()
