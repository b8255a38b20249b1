"""Reads tags from audio files, for those that MPD does not report: BPM, producer, mood and others."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from os import PathLike
from os.path import relpath
from pathlib import Path
from typing import Any

import mutagen
from mutagen.apev2 import APETextValue, APEv2
from mutagen.id3 import ID3
from mutagen.mp4 import MP4Tags

from patsd.library.formats.cue import CueTrack, find_cue_track
from patsd.library.metadata.tags import parse_tags, sanitize_text
from patsd.library.song import Row

# The lower-case ID3, MP4, APEv2 and ASF keys for each Vorbis name. Free-form tags already use the Vorbis name.
_TAG_ALIASES = {
    "title": ("tit2", "©nam"),
    "artist": ("tpe1", "©art", "author"),
    "artists": ("wm/artists",),
    "albumartist": ("tpe2", "aart", "album artist", "album_artist", "wm/albumartist"),
    "album": ("talb", "©alb", "wm/albumtitle"),
    "date": ("tdrc", "©day", "wm/year"),
    "originaldate": ("tdor", "original year", "wm/originalreleaseyear"),
    "genre": ("tcon", "©gen", "wm/genre"),
    "bpm": ("tbpm", "tmpo", "wm/beatsperminute"),
    "composer": ("tcom", "©wrt", "wm/composer"),
    "conductor": ("tpe3", "wm/conductor"),
    "label": ("tpub", "wm/publisher"),
    "mood": ("tmoo", "wm/mood"),
    "tracknumber": ("trck", "trkn", "wm/tracknumber"),
    "discnumber": ("tpos", "disk", "wm/partofset"),
    "work": ("©wrk",),
    "grouping": ("tit1", "grp1", "©grp", "wm/contentgroupdescription"),
    "compilation": ("tcmp", "wm/iscompilation"),
    "movementname": ("mvnm", "©mvn"),
    "movementnumber": ("mvin", "©mvi"),
    "titlesort": ("tsot", "sonm", "wm/titlesortorder"),
    "artistsort": ("tsop", "soar", "wm/artistsortorder"),
    "albumartistsort": ("tso2", "soaa", "wm/albumartistsortorder"),
    "albumsort": ("tsoa", "soal", "wm/albumsortorder"),
    "composersort": ("tsoc", "soco", "wm/composersortorder"),
    "releasetype": ("musicbrainz album type", "musicbrainz_albumtype"),
    "musicbrainz_artistid": ("musicbrainz artist id", "musicbrainz/artist id"),
    "musicbrainz_albumid": ("musicbrainz album id", "musicbrainz/album id"),
    "musicbrainz_trackid": ("musicbrainz track id", "http://musicbrainz.org"),
}
_VORBIS_NAMES = {alias: name for name, aliases in _TAG_ALIASES.items() for alias in aliases}
# ID3v2.3 stores musicians and production roles in one frame.
_PRODUCTION_ROLES = {"producer", "engineer", "mix", "dj-mix", "arranger"}
_ALBUM_ATTRIBUTES = {
    *("artist", "album", "year", "genre", "musicians", "instruments", "composer", "producer", "place", "live", "label"),
    *("mood", "_album_artist", "_album_sort", "_album_id", "_disc", "_compilation", "_release_type"),
}


def read_file_tags(path: str | PathLike[str], cue_encoding: str | None = None) -> Row:
    """Read the tags of an audio file, or of a CUE track such as `x.cue/track0002`.

    Corrupt tags give an empty row. Raises OSError if the file cannot be opened.
    """
    if track := find_cue_track(Path(path), cue_encoding):
        return _merge_cue_tags(track, Path(path).parent.parent)
    with Path(path).open("rb") as file:
        try:
            audio = mutagen.File(file)
        except Exception:  # mutagen also raises struct.error, IndexError and ValueError for corrupt files
            return {}
    if audio is None:
        return {}
    tags: dict[str, list[str]] = defaultdict(list)
    for key, text in _iter_tags(audio.tags):
        tags[_VORBIS_NAMES.get(key.lower(), key.lower())].append(text)
    row = parse_tags(tags)
    if (duration_s := getattr(audio.info, "length", 0)) > 0:
        row["duration"] = round(float(duration_s), 3)
    return row


def read_raw_tags(path: Path) -> dict[str, str]:
    """Return the tags of the audio file behind `path`, and its APE tags, where mp3gain writes. Errors give no tags."""
    tags: dict[str, str] = {}
    with suppress(Exception):  # see `read_file_tags`
        audio_path = track.audio if (track := find_cue_track(path)) else path
        with suppress(mutagen.MutagenError):
            tags |= _iter_tags(APEv2(audio_path))
        tags |= _iter_tags(mutagen.File(audio_path).tags)
    return tags


def _merge_cue_tags(track: CueTrack, sheet_directory: Path) -> Row:
    """The sheet takes precedence over the audio file, whose tags describe the whole album if it has several tracks."""
    file_row = dict(read_file_tags(track.audio)) if track.audio.is_file() else {}
    file_row.pop("duration", None)
    if not track.is_whole_file:
        return {name: value for name, value in file_row.items() if name in _ALBUM_ATTRIBUTES} | dict(track.row)
    return {**file_row, **track.row, "_cue_file": (sanitize_text(relpath(track.audio, sheet_directory)),)}


def _iter_tags(tags: Any) -> Iterator[tuple[str, str]]:
    if isinstance(tags, ID3):
        return _iter_id3_tags(tags)
    if isinstance(tags, MP4Tags):
        return _iter_mp4_tags(tags)
    if isinstance(tags, APEv2):
        return ((key, text) for key, value in tags.items() if isinstance(value, APETextValue) for text in value)
    return ((key, str(value)) for key, value in tags or ())


def _iter_id3_tags(tags: ID3) -> Iterator[tuple[str, str]]:
    for frame in tags.values():
        if frame.FrameID in ("TMCL", "TIPL"):
            for role, person in frame.people:
                is_production = role.lower() in _PRODUCTION_ROLES
                yield (role, person) if is_production else ("performer", f"{person} ({role})" if role else person)
        elif frame.FrameID == "UFID":
            yield frame.owner, frame.data.decode(errors="replace")
        elif isinstance(getattr(frame, "text", None), list):
            key = frame.desc if frame.FrameID == "TXXX" else frame.FrameID
            yield from ((key, str(text)) for text in frame.text)


def _iter_mp4_tags(tags: MP4Tags) -> Iterator[tuple[str, str]]:
    if tags.get("cpil"):
        yield "compilation", "1"
    for key, values in tags.items():
        for value in values if isinstance(values, list) and key != "covr" else ():
            if isinstance(value, tuple):  # (track or disc number, total)
                value = value[0]
            yield key.rpartition(":")[2], value.decode(errors="replace") if isinstance(value, bytes) else str(value)
