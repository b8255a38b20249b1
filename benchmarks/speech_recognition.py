"""Intelligibility of 30 introductions, measured with a speech recogniser.

    python -m benchmarks.speech_recognition VOICE... [--table songs.csv]

The songs are 30 with edge-case tags, or a random sample of the song table.
It needs torch and transformers, which patsd does not, and downloads openai/whisper-base.
"""

import argparse
import asyncio
import random
import re
import unicodedata

import torch
from rapidfuzz import fuzz
from scipy.signal import resample_poly
from transformers import pipeline

from patsd import Library
from patsd.jukebox.speech_player import DEFAULT_MUSIC_LUFS
from patsd.service.settings import Settings
from patsd.speech import templates
from patsd.speech.spoken_song import SpokenSong
from patsd.speech.synthesiser import Synthesiser
from patsd.speech.voices import resolve_voice
from tests.speech.announcements import ANNOUNCEMENTS

RECOGNISER_HZ = 16_000
MIN_SIMILARITY_PERCENT = 85
"""Tolerates a misspelt name, but not a misrecognised one."""
SPELLINGS = {"&": "and", "no.": "number", "#": "number", "op.": "opus", "jr.": "junior", "saint": "st", "doctor": "dr"}
SPELLINGS |= {"part two": "part2", "part ii": "part2", "number five": "number5", "number seven": "number7"}


def normalize_spelling(text):
    text = unicodedata.normalize("NFKD", text.lower())
    for variant, canonical in SPELLINGS.items():
        text = text.replace(variant, canonical)
    return re.sub("[^a-z0-9]", "", text)


async def evaluate_voice(recogniser, voice, announcements):
    synthesiser, counts = Synthesiser(resolve_voice(voice, Settings().model_directory), 100), [0, 0, 0]
    for index, (song, *names) in enumerate(announcements):
        text = templates.format_introduction(song, None, index)
        audio = await synthesiser.render_text(text)
        samples = audio.normalize_loudness(DEFAULT_MUSIC_LUFS) / 32768
        samples = resample_poly(samples, RECOGNISER_HZ, audio.sample_rate_hz)
        options = {"language": "en", "max_new_tokens": 50, "num_beams": 1}
        transcript = recogniser(samples, generate_kwargs=options)["text"].strip()
        scores = [fuzz.partial_ratio(normalize_spelling(name), normalize_spelling(transcript)) for name in names]
        hits = [score >= MIN_SIMILARITY_PERCENT for score in scores]
        counts = [count + hit for count, hit in zip(counts, [*hits, all(hits)], strict=True)]
        if not all(hits):
            print(f"  text {text!r}, transcript {transcript!r}", flush=True)
    await synthesiser.close()
    print("{}: title {}, artist {}, both {} of {}".format(voice, *counts, len(announcements)), flush=True)


def sample_announcements(table_path):
    songs = random.Random(0).sample(list(Library.from_csv(table_path)), len(ANNOUNCEMENTS))
    return [(spoken.song, spoken.title, spoken.format_attribute("artist")) for spoken in map(SpokenSong, songs)]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("voices", nargs="+")
    parser.add_argument("--table")
    arguments = parser.parse_args()
    announcements = sample_announcements(arguments.table) if arguments.table else ANNOUNCEMENTS
    torch.set_num_threads(1)
    recogniser = pipeline("automatic-speech-recognition", "openai/whisper-base")
    for voice in arguments.voices:
        asyncio.run(evaluate_voice(recogniser, voice, announcements))


if __name__ == "__main__":
    main()
