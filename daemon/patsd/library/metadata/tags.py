"""Converts tags to a song's row. Tag names are the lower-case Vorbis names that Picard, beets and MPD share."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache

from mutagen.id3 import TCON

from patsd.library.schema import MAX_TEMPO_BPM, MIN_TEMPO_BPM, SCHEMA, Kind
from patsd.library.song import Row, Value

type Tags = Mapping[str, str | list[str]]
type _Parser = Callable[[str], Value | None]

MAX_VALUE_CHARS = 300
MAX_VALUES = 120
"""Per tag. Sufficient for the members of an orchestra."""

_PLACEHOLDERS = {
    "",
    "unknown",
    "<unknown>",
    "n/a",
    "unknown artist",
    "unknown album",
    "unknown genre",
    "untitled album",
}
VARIOUS_ARTISTS = {"various", "various artists", "va", "v.a.", "verschiedene interpreten", "artistes divers"}
_CREDIT_TAGS = ("performer", "ensemble", "conductor")
_CONTROL_CHARS = re.compile("[\x00-\x1f\x7f-\xa0\u2028\u2029\ufeff\ud800-\udfff]+")
_GENRE_SEPARATOR = re.compile(r"[;|]|,(?: ?&)?|/(?!songwriter)", re.IGNORECASE)
_YEAR = re.compile(r"(?<!\d)(1\d{3}|20\d\d)(?:[01]\d[0-3]\d)?(?!\d)")
_NUMBER = re.compile(r"\d{1,6}(?:[.,]\d+)?")
_SPOKEN_RELEASE_TYPE = re.compile("audiobook|audio drama|spokenword|interview")
_PREFIXED_TRACK = re.compile(
    r"(?:side ?)?([a-z]|aa)[-. ]?(\d\d?)?(?:/.*)?|(\d\d?)[-.](0*[1-9]\d?)(?:/.*)?", re.I | re.A
)
_CREDIT = re.compile(r"(.+?)\s*\(([^()]+)\)")
_ROLE_SEPARATOR = re.compile(r",| and | & |/")
_ROLE_QUALIFIERS = re.compile(r"\b(?:solo|guest|additional|minor)\b ?", re.IGNORECASE)


def parse_mpd_entry(entry: Tags) -> Row:
    """Parse a song `entry` as python-mpd2 returns it."""
    row = parse_tags(entry)
    if duration_s := _parse_first(_parse_number, entry.get("duration") or entry.get("time") or ""):
        row["duration"] = duration_s
    return row


def parse_tags(tags: Tags) -> dict[str, Value]:
    row: dict[str, Value] = {}
    for tag, texts in tags.items():
        if tag in _PARSERS_BY_TAG:
            name, parse = _PARSERS_BY_TAG[tag]
            if value := parse(texts) if isinstance(texts, str) else _merge_values(name, map(parse, texts[:MAX_VALUES])):
                row[name] = value
    if original_year := _parse_first(parse_year, tags.get("originaldate") or tags.get("originalyear") or ""):
        row["year"] = original_year
    if track := tags.get("tracknumber") or tags.get("track"):
        row |= _parse_track_prefix(track if isinstance(track, str) else track[0], "_disc" in row)
    if credits := [credit for tag in _CREDIT_TAGS if tag in tags for credit in _parse_repeated_names(tags[tag])]:
        row |= _parse_credits(credits)
    if "releasetype" in tags:
        release_types = " ".join(_parse_repeated_names(tags["releasetype"])).lower()
        if "live" in release_types:
            row["live"] = ("yes",)
        if match := _SPOKEN_RELEASE_TYPE.search(release_types):
            row["_release_type"] = (match[0],)
    album_artists = row.get("_album_artist")
    if "artist" not in row and isinstance(album_artists, tuple) and album_artists[0].lower() not in VARIOUS_ARTISTS:
        row["artist"] = album_artists
        if sort_names := _parse_repeated_names(tags.get("albumartistsort", "")):
            row["_artist_sort"] = _deduplicate_values(sort_names)
    return row


def sanitize_text(text: str) -> str:
    """Return `text` as one NFC-normalized line of at most `MAX_VALUE_CHARS` characters."""
    text = unicodedata.normalize("NFC", text[: 2 * MAX_VALUE_CHARS])[:MAX_VALUE_CHARS]
    return (text if text.isprintable() else _CONTROL_CHARS.sub(" ", text)).strip()


@lru_cache(1024)
def parse_year(date: str) -> float | None:
    """Return the year of `1971`, `1971-02-03`, `3.2.1971`, `19710203` or `℗ 1971`."""
    return float(match[1]) if (match := _YEAR.search(date[:MAX_VALUE_CHARS])) else None


def _parse_track_prefix(text: str, has_disc: bool) -> dict[str, Value]:
    """Parse a track number that includes its side, as in `B2`, or its disc, as in `2-03`."""
    if text.isdecimal() or not (match := _PREFIXED_TRACK.fullmatch(text.strip())):
        return {}
    side, side_track, disc, disc_track = match.groups()
    if side:  # some singles have the sides A and AA
        return {"_side": float(ord(side[0].lower()) - ord("a") + len(side)), "_track": float(side_track or 1)}
    return {"_track": float(disc_track)} if has_disc else {"_track": float(disc_track), "_disc": float(disc)}


def _parse_credits(credits: Iterable[str]) -> dict[str, Value]:
    """Parse performer credits such as `Miles Davis (solo trumpet and flugelhorn)`."""
    columns: dict[str, list[str]] = {"musicians": [], "instruments": [], "soloists": []}
    for credit in credits:
        name, roles = match.groups() if (match := _CREDIT.fullmatch(credit)) else (credit, "")
        columns["musicians"].append(name)
        columns["instruments"] += map(str.strip, _ROLE_SEPARATOR.split(_ROLE_QUALIFIERS.sub("", roles)))
        if "solo" in roles.lower().split():
            columns["soloists"].append(name)
    return {name: unique_values for name, values in columns.items() if (unique_values := _deduplicate_values(values))}


def _parse_first(parse: Callable[[str], float | None], texts: str | list[str]) -> float | None:
    return parse(texts) if isinstance(texts, str) else next(filter(None, map(parse, texts)), None)


def _merge_values(name: str, values: Iterable[Value | None]) -> Value | None:
    """Combine the values of a repeated tag: the union of sets, or else the first value."""
    known_values = [value for value in values if value]
    if not known_values or SCHEMA[name].kind in (Kind.TEXT, Kind.NUMERIC):
        return next(iter(known_values), None)
    return _deduplicate_values(text for value in known_values if isinstance(value, tuple) for text in value)


def _deduplicate_values(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(value for value in values if value.lower() not in _PLACEHOLDERS))[:MAX_VALUES]


def _parse_text(text: str) -> tuple[str, ...]:
    return (text,) if (text := sanitize_text(text)) else ()


def _parse_album(text: str) -> tuple[str, ...]:
    return () if text.lower() in ("unknown album", "<unknown>") else _parse_text(text)


def _parse_repeated_names(texts: str | list[str]) -> list[str]:
    return [name for text in ([texts] if isinstance(texts, str) else texts[:MAX_VALUES]) for name in _parse_names(text)]


def _parse_names(text: str) -> tuple[str, ...]:
    return _split_names(text[: MAX_VALUES * MAX_VALUE_CHARS])


# MPD lists an album's songs consecutively, so a small cache has a high hit rate.
@lru_cache(64)
def _split_names(text: str) -> tuple[str, ...]:
    return _deduplicate_values(map(sanitize_text, text.split(";")))


def parse_genres(text: str) -> tuple[str, ...]:
    return _split_genres(sanitize_text(text))


@lru_cache(1024)
def _split_genres(text: str) -> tuple[str, ...]:
    # TCON resolves numeric ID3 genres: `17`, `(17)`, `(17)(13)Indie`.
    genres = TCON(text=[part.strip() for part in _GENRE_SEPARATOR.split(text) if part.strip()]).genres
    return _deduplicate_values(genre.strip() for genre in genres if genre.lower() != "other")


def _parse_number(text: str) -> float | None:
    return float(match[0].replace(",", ".")) if (match := _NUMBER.search(text, 0, MAX_VALUE_CHARS)) else None


def _parse_disc(text: str) -> float | None:
    return float("abcdefgh".index(text.lower()) + 1) if text.lower() in {*"abcdefgh"} else _parse_number(text)


def _parse_tempo(text: str) -> float | None:
    tempo_bpm = _parse_number(text)
    return tempo_bpm if tempo_bpm and MIN_TEMPO_BPM <= tempo_bpm <= MAX_TEMPO_BPM else None


_KIND_PARSERS: dict[Kind, _Parser] = {Kind.NUMERIC: _parse_number, Kind.TEXT: _parse_text}
_ATTRIBUTE_PARSERS: dict[str, _Parser] = {
    "album": _parse_album,
    "year": parse_year,
    "genre": parse_genres,
    "tempo": _parse_tempo,
    "_disc": _parse_disc,
}
_PARSERS_BY_TAG = {
    tag: (name, _ATTRIBUTE_PARSERS.get(name) or _KIND_PARSERS.get(attribute.kind, _parse_names))
    for name, attribute in SCHEMA.items()
    for tag in attribute.tags
}
