"""Synthetic libraries with realistically skewed distributions, for tests and benchmarks.

Songs per artist follow Zipf's law. Each artist has a latent style that determines genre, year, label, instruments
and audio features. Some tags are missing, and some songs are duplicated on compilations.
"""

import random
from itertools import accumulate

import numpy as np

from patsd.library import Library

GENRES = [
    *("Rock", "Pop", "Jazz", "Classical", "Electronic", "Hip-Hop", "Folk", "Soul", "Metal", "Blues"),
    *("Country", "Reggae", "Punk", "Ambient", "Funk", "Latin", "House", "Opera", "Techno", "Gospel"),
]
INSTRUMENTS = [
    *("vocals", "guitar", "drums", "bass", "piano", "synthesizer", "violin", "trumpet", "saxophone", "cello"),
    *("organ", "flute", "double bass", "percussion", "clarinet", "trombone", "banjo", "harp", "accordion"),
]
AUDIO_COLUMNS = ["tempo", "loudness", "energy", "brightness", "pulse", *(f"timbre_{n}" for n in range(30))]
LATENT_DIMENSIONS = 8
_ONSETS = ["", "br", "ch", "cl", "dr", "fl", "gr", "sh", "st", "th", "tr", *"bcdfghjklmnprstvw"]
_VOWELS = [*"aaaeeeiiooouy" * 4, "ai", "ea", "ou", "oo", "é", "ö"]
_CODAS = ["", "", "", "", "ng", "ck", "nd", "st", *"dlmnrst"]


def build_synthetic_library(song_count, seed=0, *, audio=True):
    """With `audio`, the songs have AUDIO_COLUMNS too. The internal column `_style` is the ground truth."""
    rows, latents = _LibraryGenerator(song_count, seed).generate_rows()
    library = Library(rows)
    if not audio:
        return library
    columns = dict(zip(AUDIO_COLUMNS, _generate_audio_columns(latents, seed), strict=True))
    return Library.from_columns(library.index, library.numeric_columns | columns, library.categorical_columns)


def build_synthetic_rows(song_count, seed=0, *, audio=True):
    """Return the songs of `build_synthetic_library` as (uri, row) pairs."""
    rows, latents = _LibraryGenerator(song_count, seed).generate_rows()
    if audio:
        for (_, row), values in zip(rows, _generate_audio_columns(latents, seed).T, strict=True):
            row.update(zip(AUDIO_COLUMNS, values.tolist(), strict=True))
    return rows


def _generate_audio_columns(album_latents, seed):
    rng = np.random.default_rng(seed)
    latents = album_latents + rng.normal(0, 0.5, album_latents.shape)
    columns = rng.normal(0, 0.3, (len(AUDIO_COLUMNS), LATENT_DIMENSIONS)) @ latents.T
    columns += rng.normal(0, 0.4, columns.shape)
    columns[0] = np.clip(115 * np.exp(0.22 * columns[0]), 45, 240)
    columns[1] = -12 * np.exp(0.3 * columns[1])
    columns[2:5] = 1 / (1 + np.exp(-columns[2:5]))
    return columns.astype(np.float32)


def _build_zipf_weights(count):
    return list(accumulate(1 / (rank + 3) for rank in range(count)))


class _LibraryGenerator:
    def __init__(self, song_count, seed):
        self.song_count, self.rng = song_count, random.Random(seed)
        self.words = [self.generate_word() for _ in range(200 + song_count // 3)]
        self.word_weights = _build_zipf_weights(len(self.words))
        self.styles = [self.generate_style(index) for index in range(4 + int(song_count**0.5 / 4))]
        self.style_weights = _build_zipf_weights(len(self.styles))
        self.artists = {}

    def generate_rows(self):
        rows, latents = {}, []
        weights = _build_zipf_weights(3 + self.song_count // 8)
        while len(rows) < self.song_count:
            (rank,) = self.rng.choices(range(len(weights)), cum_weights=weights)
            if rank not in self.artists:
                self.artists[rank] = self.generate_artist()
            latent = self.perturb_vector(self.artists[rank]["latent"], 0.3)
            rows.update(self.generate_album(self.artists[rank]))
            latents += [latent] * (len(rows) - len(latents))
        return list(rows.items())[: self.song_count], np.array(latents[: self.song_count]).reshape(
            -1, LATENT_DIMENSIONS
        )

    def generate_word(self):
        choose = self.rng.choice
        return "".join(
            choose(_ONSETS) + choose(_VOWELS) + choose(_CODAS) for _ in range(choose((1, 2, 2, 3)))
        ).capitalize()

    def generate_phrase(self):
        length = self.rng.choice((1, 2, 2, 3, 3, 4, 5))
        return " ".join(self.rng.choices(self.words, cum_weights=self.word_weights, k=length))

    def generate_person_name(self):
        return f"{self.rng.choice(self.words[:200])} {self.generate_word()}"

    def perturb_vector(self, latent, standard_deviation):
        return [self.rng.gauss(mean, standard_deviation) for mean in latent]

    def generate_style(self, index):
        genre = GENRES[index % len(GENRES)]
        return {
            "number": float(index),
            "genres": [
                (genre,),
                (genre,),
                (genre, f"{self.generate_word()} {genre}"),
                (self.rng.choice(GENRES), genre),
            ],
            "year": self.rng.randint(1950, 2012),
            "labels": [f"{self.generate_word()} Records" for _ in range(5)],
            "people": [self.generate_person_name() for _ in range(40)],
            "instruments": self.rng.sample(INSTRUMENTS, 6),
            "latent": self.perturb_vector([0] * LATENT_DIMENSIONS, 1),
        }

    def generate_artist(self):
        (style,) = self.rng.choices(self.styles, cum_weights=self.style_weights)
        return {
            "name": self.generate_person_name() if self.rng.random() < 0.7 else f"The {self.generate_word()}s",
            "style": style,
            "genre": self.rng.choice(style["genres"]),
            "year": style["year"] + self.rng.randint(-6, 6),
            "latent": self.perturb_vector(style["latent"], 0.5),
            "titles": [],
        }

    def generate_album_tags(self, artist, name):
        draw_uniform, style = self.rng.random, artist["style"]
        tags = {"artist": (artist["name"],), "album": (name,)}
        if draw_uniform() < 0.85:
            tags["genre"] = artist["genre"]
        if draw_uniform() < 0.9:
            tags["year"] = float(artist["year"] + self.rng.randint(0, 8))
        if draw_uniform() < 0.35:
            tags["label"] = (self.rng.choice(style["labels"]),)
        if draw_uniform() < 0.25:
            tags["composer"] = (self.rng.choice(style["people"]),)
        if draw_uniform() < 0.12:
            ensemble_size = self.rng.randint(1, 6)
            tags["musicians"] = tuple(self.rng.sample(style["people"], ensemble_size))
            tags["instruments"] = tuple(self.rng.sample(style["instruments"], ensemble_size))
            tags["ensemble_size"] = float(ensemble_size)
        return tags

    def generate_album(self, artist):
        draw_uniform = self.rng.random
        is_compilation = len(artist["titles"]) > 30 and draw_uniform() < 0.05
        name = "Greatest Hits" if is_compilation else self.generate_phrase()
        tags, is_tagged = self.generate_album_tags(artist, name), draw_uniform() < 0.98
        track_count = self.rng.randint(1, 3) if draw_uniform() < 0.3 else self.rng.randint(7, 16)
        # A small library still gets several artists.
        for track in range(1, min(track_count, 1 + self.song_count // 12) + 1):
            title = self.rng.choice(artist["titles"]) if is_compilation else self.generate_phrase()
            artist["titles"].append(title)
            row = {"title": (title,), **tags, "_track": float(track)} if is_tagged else {}
            row["duration"] = float(round(self.rng.lognormvariate(5.45, 0.35)))
            row["_style"] = artist["style"]["number"]
            yield f"{artist['name']}/{name}/{track:02} {title}.flac", row
