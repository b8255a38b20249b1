"""Shared by the analysis benchmarks: the baseline libraries, the real music and the command line."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from pats_protocol.errors import PatsError
from patsd.audio.audio_file import open_audio_file
from patsd.audio.file_scanner import find_audio_files
from tests.audio.signals import REAL_MUSIC_DIRECTORIES

INSTALLATION_HELP = """
A missing baseline is skipped. Baselines can be installed in a separate environment, selected by --peer-python:

    pip install --only-binary :all: bliss-audio librosa essentia

The wheel of bliss-audio 0.2.0 needs AVX-512. On other processors, install bliss-audio==0.1.11.
"""

# The distribution name, the import statement and the expression that analyses `path`.
BASELINES = {
    "bliss": ("bliss-audio", "from bliss_audio import Song", "Song(path).analysis"),
    "librosa": ("librosa", "import librosa", "float(librosa.feature.tempo(y=librosa.load(path)[0])[0])"),
    "Essentia": (
        "essentia",
        "import essentia.standard as e",
        "e.PercivalBpmEstimator()(e.MonoLoader(filename=path)())",
    ),
}
BASELINE_PROGRAM = """
import importlib.metadata, json, sys, time
{1}
for path in sys.argv[1:]:
    start_s = time.process_time()
    result = {2}
    print(json.dumps([result, time.process_time() - start_s, importlib.metadata.version("{0}")]))
"""


def run_baseline(name, python, paths):
    """Return (result, CPU seconds, version) for each path, or None. A child process isolates crashes."""
    command = [python, "-c", BASELINE_PROGRAM.format(*BASELINES[name]), *paths]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode:
        print(f"{name} is missing or failed (status {process.returncode}); --help says how to install it")
        return None
    return [json.loads(line) for line in process.stdout.splitlines()]


def read_durations(directories):
    """Return the duration in seconds of each song below `directories`, by path."""
    durations_s = {}
    for directory in directories or REAL_MUSIC_DIRECTORIES:
        for path in find_audio_files(directory, print):
            try:
                with open_audio_file(path) as audio_file:
                    durations_s[path.resolve()] = audio_file.duration_s or 0
            except PatsError as error:
                print(path, error)
    return durations_s


def build_parser(description):
    parser = argparse.ArgumentParser(
        description=description, epilog=INSTALLATION_HELP, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--music", type=Path, action="append", help="default: Debian's singularity and drascula music")
    return parser
