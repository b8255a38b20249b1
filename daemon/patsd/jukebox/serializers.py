"""Converts songs and queue entries to protocol messages."""

from pathlib import PurePosixPath
from urllib.parse import urlsplit

from pats_protocol import messages
from patsd.library import Library, Song
from patsd.player.snapshot import QueueEntry


def serialize_song(song: Song) -> messages.Song:
    year = int(song.get_number("year") or 0) or None
    return messages.Song(song.uri, song.title, song.artist, song.album, year, song.get_number("duration"))


def serialize_entry(entry: QueueEntry, library: Library) -> messages.Song:
    if entry.uri in library:
        return serialize_song(library[entry.uri])
    uri = strip_credentials(entry.uri)
    return messages.Song(uri, entry.title or PurePosixPath(uri).stem, entry.artist, duration=entry.duration_s)


def convert_entry(entry: QueueEntry, library: Library) -> Song:
    """Return the library song, or for a stream a song with the entry's tags."""
    if entry.uri in library:
        return library[entry.uri]
    return Song(strip_credentials(entry.uri), {"title": (entry.title,), "artist": (entry.artist,)})


def strip_credentials(uri: str) -> str:
    """Remove `user:password@` from a stream URL, which is published to every remote."""
    try:
        credentials, separator, _ = urlsplit(uri).netloc.rpartition("@")
    except ValueError:
        return uri
    return uri.replace(credentials + separator, "", 1)


def format_song_name(song: Song | messages.Song) -> str:
    return f"{song.title} by {song.artist}" if song.artist else song.title


def format_duration(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"
