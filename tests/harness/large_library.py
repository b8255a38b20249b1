"""A large, playable library for a real MPD, created in seconds by writing MPD's database file directly."""

import gzip
import os
from collections import defaultdict

from tests.harness.music import write_song
from tests.harness.servers import MpdServer
from tests.harness.synthetic_library import build_synthetic_rows

SONG_DURATION_S = 240
MAX_LINKS_PER_FILE = 30_000  # file systems allow about 65,000
_TAGS = {"title": "Title", "artist": "Artist", "album": "Album", "genre": "Genre", "year": "Date", "label": "Label"}
_TAGS |= {"composer": "Composer", "musicians": "Performer", "_track": "Track"}


def create_large_mpd(directory, song_count, seed=0):
    """Return an unstarted MpdServer for `directory / "music"`, whose files are hard links to a few sine tones."""
    music_directory = directory / "music"
    music_directory.mkdir(parents=True)
    server = MpdServer(directory / "mpd", music_directory)
    with server:
        server.start()
    entries_by_artist = defaultdict(lambda: defaultdict(list))
    for index, (uri, row) in enumerate(build_synthetic_rows(song_count, seed, audio=False)):
        tone_path = directory / f"tone-{index // MAX_LINKS_PER_FILE}.flac"
        if not tone_path.exists():
            write_song(tone_path, seconds=SONG_DURATION_S)
        (music_directory / uri).parent.mkdir(parents=True, exist_ok=True)
        os.link(tone_path, music_directory / uri)
        artist, album, name = uri.split("/")
        entries_by_artist[artist][album].append(_format_song_entry(name, row, int(tone_path.stat().st_mtime)))
    header = gzip.decompress((server.directory / "db").read_bytes()).decode()
    with (server.directory / "db").open("w") as database:
        database.write(header)
        for artist, albums in entries_by_artist.items():
            database.write(f"directory: {artist}\nbegin: {artist}\n")
            for album, entries in albums.items():
                database.write(
                    f"directory: {album}\nbegin: {artist}/{album}\n{''.join(entries)}end: {artist}/{album}\n"
                )
            database.write(f"end: {artist}\n")
    return server


def _format_song_entry(name, row, mtime):
    lines = [f"song_begin: {name}", f"Time: {SONG_DURATION_S}"]
    for column, tag in _TAGS.items():
        value = row.get(column, ())
        lines += [f"{tag}: {item}" for item in (value if isinstance(value, tuple) else [int(value)])]
    return "\n".join([*lines, f"mtime: {mtime}", "song_end", ""])
