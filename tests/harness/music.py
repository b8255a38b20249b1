"""A small library of real, tagged files: two genres that every attribute separates."""

import av
import numpy as np
from mutagen.flac import FLAC

SAMPLE_RATE_HZ = 8000
SONG_DURATION_S = 40
ARTISTS = {
    "Jazz": ["Blue Quartet", "Étienne Trio", "Late Set", "Brushes", "Corner Table", "Walking Line"],
    "Metal": ["Anvil Chorus", "Rust", "Iron Gate", "Slag", "Furnace", "Black Ice"],
}
TITLE_PREFIXES = "amber bridge cinder delta ember fable garnet harbour island juniper kestrel lantern".split()  # noqa: SIM905
TITLE_SUFFIXES = ["morning", "river", "station", "winter"]


def write_song(path, tags=None, pitch_hz=220.0, seconds=SONG_DURATION_S):
    path.parent.mkdir(parents=True, exist_ok=True)
    samples = 6000 * np.sin(2 * np.pi * pitch_hz * np.arange(int(seconds * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ)
    with av.open(str(path), "w") as file:
        stream = file.add_stream("flac", rate=SAMPLE_RATE_HZ, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples.astype(np.int16)[None], format="s16", layout="mono")
        frame.sample_rate = SAMPLE_RATE_HZ
        file.mux([*stream.encode(frame), *stream.encode(None)])
    song = FLAC(path)
    song.update(tags or {})
    song.save()


def write_library(directory):
    """Write 48 songs, such as `jazz/amber-river.flac`, "Amber River" by Blue Quartet."""
    artists = [(genre, artist) for genre, names in ARTISTS.items() for artist in names]
    for artist_index, ((genre, artist), prefix) in enumerate(zip(artists, TITLE_PREFIXES, strict=True)):
        for track, suffix in enumerate(TITLE_SUFFIXES, 1):
            year = (1955 if genre == "Jazz" else 1995) + artist_index
            tags = {"title": f"{prefix} {suffix}".title(), "artist": artist, "album": prefix.title(), "genre": genre}
            tags |= {"date": str(year), "tracknumber": str(track)}
            write_song(
                directory / genre.lower() / f"{prefix}-{suffix}.flac",
                tags,
                (200 + 8 * artist_index + track) * (1 + artist_index // 6 * 4),
            )
