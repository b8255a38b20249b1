"""Parses CUE sheets, which index the tracks of one long audio file. MPD lists track 2 as `x.cue/track0002`."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from pats_protocol.errors import BadArgument
from patsd.library.formats.text_encoding import decode_text, detect_encoding
from patsd.library.metadata.tags import parse_tags
from patsd.library.song import Row

MAX_SHEET_BYTES = 1 << 20
FRAMES_PER_SECOND = 75

_TRACK_NAME = re.compile(r"track(\d{4})")
_COMMAND_LINE = re.compile(r"\s*(?:REM\s+)?(\w+)\s+(.*)", re.IGNORECASE)
_START_INDEX = re.compile(r"(0*[01])\s+(\d{1,5}):(\d\d?):(\d\d?)")
_FILE_ARGUMENT = re.compile(r'("[^"]*"|[^"].{0,4000}?)\s*\b(?:WAVE|MP3|AIFF|FLAC)\b.*')
"""MPD ignores the tracks of other file types, and does not count them."""
_SHEET_TAGS = {"TITLE": "album", "PERFORMER": "albumartist", "SONGWRITER": "composer"}
_TRACK_TAGS = {"TITLE": "title", "PERFORMER": "artist", "SONGWRITER": "composer"}


@dataclass(frozen=True, slots=True)
class CueTrack:
    name: str
    """The last component of MPD's URI, such as `track0002`."""
    audio: Path
    start_s: float
    end_s: float | None
    """None for the last track of an audio file."""
    row: Row
    is_whole_file: bool
    """No other track of the sheet is in `audio`."""


@dataclass(slots=True)
class _TrackEntry:
    audio: Path
    tags: dict[str, str] = field(default_factory=dict)
    start_s: float = 0.0


def find_cue_track(path: Path, encoding: str | None = None) -> CueTrack | None:
    """Return the track for a `path` such as `x.cue/track0002`, or None for an ordinary file."""
    if path.parent.suffix.lower() != ".cue" or not _TRACK_NAME.fullmatch(path.name) or path.parent.is_dir():
        return None
    for track in read_cue(path.parent, encoding):
        if track.name == path.name:
            return track
    raise BadArgument(f"{path.parent.name} has no {path.name}")


def read_cue(path: Path, encoding: str | None = None) -> list[CueTrack]:
    """Raises OSError if `path` is unreadable, and BadArgument if it exceeds `MAX_SHEET_BYTES`."""
    with path.open("rb") as file:
        data = file.read(MAX_SHEET_BYTES + 1)
    if len(data) > MAX_SHEET_BYTES:
        raise BadArgument(f"{path.name} is over {MAX_SHEET_BYTES >> 20} MiB, too large for a CUE sheet")
    encoding = encoding or detect_encoding(data) or "utf-8"
    entries, tracks = _parse_entries(decode_text(data, encoding), path.parent, encoding), []
    track_counts = Counter(entry.audio for entry in entries)
    for number, entry in enumerate(entries, 1):
        row, end_s = parse_tags(entry.tags), None
        if number < len(entries) and entries[number].audio == entry.audio and entries[number].start_s > entry.start_s:
            end_s = entries[number].start_s
            row["duration"] = round(end_s - entry.start_s, 3)
        tracks.append(
            CueTrack(f"track{number:04}", entry.audio, entry.start_s, end_s, row, track_counts[entry.audio] == 1)
        )
    return tracks


def _parse_entries(text: str, directory: Path, encoding: str) -> list[_TrackEntry]:
    entries: list[_TrackEntry] = []
    sheet_tags: dict[str, str] = {}
    audio_path = entry = None
    for match in filter(None, map(_COMMAND_LINE.match, re.split("[\r\n]", text))):
        command, argument = match[1].upper(), match[2].strip()
        if command == "FILE":
            file = _FILE_ARGUMENT.fullmatch(argument)
            audio_path = _resolve_audio_path(directory, _strip_quotes(file[1]), encoding) if file else None
        elif command == "TRACK":
            entry = _TrackEntry(audio_path or directory, sheet_tags | {"track": argument})
            if audio_path and argument.upper().endswith("AUDIO"):
                entries.append(entry)
        elif command == "INDEX" and entry and audio_path and (start := _START_INDEX.fullmatch(argument)):
            _, minutes, seconds, frames = map(int, start.groups())  # INDEX 01, if there is one, replaces INDEX 00
            entry.audio, entry.start_s = audio_path, minutes * 60 + seconds + frames / FRAMES_PER_SECOND
        elif entry:
            entry.tags[_TRACK_TAGS.get(command, command.lower())] = _strip_quotes(argument)
        else:
            sheet_tags[_SHEET_TAGS.get(command, command.lower())] = _strip_quotes(argument)
    return entries


def _resolve_audio_path(directory: Path, name: str, encoding: str) -> Path:
    """MPD uses the sheet's bytes as a path. A copied rip has a transcoded name, or no longer has its directories."""
    paths = (directory / os.fsdecode(name.encode(encoding, "replace")), directory / name)
    return next(filter(os.path.isfile, paths), directory / PureWindowsPath(name).name)


def _strip_quotes(text: str) -> str:
    return text[1:].rsplit('"', 1)[0] if text.startswith('"') else text
