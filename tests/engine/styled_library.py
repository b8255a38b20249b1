"""A library of four styles, which show clearly in the embedding and the genre, and weakly in the descriptors."""

import numpy as np

from patsd.library import Library
from patsd.library.embeddings import EMBEDDING_SIZE, encode_embedding

GENRES = (("Alt. Rock", "Hard Rock", "Grunge"), ("Classical", "Baroque"), ("Techno", "House"), ("Bebop", "Cool Jazz"))
ROCK, CLASSICAL, ELECTRONIC, JAZZ = range(len(GENRES))
ARTIST_COUNTS = (40, 20, 20, 20)


def build_styled_rows(genre_fraction=1.0, embedded_fraction=1.0):
    """A few artists of each style have most of its songs. A URI is `style/artist/track`."""
    rng, rows = np.random.default_rng(0), []
    for style, artist_count in enumerate(ARTIST_COUNTS):
        style_vector = rng.normal(size=EMBEDDING_SIZE)
        for artist in range(artist_count):
            artist_vector = style_vector + 0.6 * rng.normal(size=EMBEDDING_SIZE)
            has_genre = rng.random() < genre_fraction
            for track in range(2 + 30 // (artist + 1)):
                uri, vector = f"{style}/{artist}/{track}", artist_vector + 0.6 * rng.normal(size=EMBEDDING_SIZE)
                row = {"title": (f"Tune {uri}",), "artist": (f"Artist {style}-{artist}",)}
                row |= {"energy": rng.random(), "brightness": rng.normal(style / 2), "loudness": rng.normal(-14, 5)}
                row |= {"mfcc_1": rng.normal(style % 2), "key": (str(rng.choice(list("CDEFG"))),)}
                row |= {"year": float(1960 + 10 * style + rng.integers(10)), "duration": rng.uniform(150, 300)}
                if has_genre:
                    row["genre"] = (GENRES[style][artist % len(GENRES[style])],)
                if rng.random() < embedded_fraction:
                    row["_embedding"] = (encode_embedding(vector),)
                rows.append((uri, row))
    return rows


def build_styled_library(**fractions):
    return Library(build_styled_rows(**fractions))


def get_style(uri):
    return int(uri.split("/")[0])


def sample_uris(library, style, count, seed=0):
    uris = [uri for uri in library.uris if get_style(uri) == style]
    return np.random.default_rng(seed).choice(uris, count, replace=False).tolist()
