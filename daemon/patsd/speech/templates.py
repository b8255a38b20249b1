"""Sentence templates that describe a song by its known attributes (PATS paper, section 4.1)."""

from collections.abc import Iterator, Sequence
from itertools import batched
from math import inf
from random import Random

from patsd.library import Library, Song
from patsd.library.schema import ENSEMBLE_SIZES, SCHEMA
from patsd.speech.spoken_song import SpokenSong
from patsd.speech.tag_normalization import has_ideographs, normalize_text

FACTS_PER_RESPONSE = 2
MAX_REASON_COUNT = 3
MAX_REASON_LENGTH = 400
NO_MORE_FACTS = "That's all I know about this one."

_FALLBACK_TITLE = "a song"
_DETAIL_TEMPLATES = (
    "This is {title}, by {artist}",
    "You're listening to {title}, by {artist}",
    "We have {title}, by {artist}",
)
_INTRODUCTION_TEMPLATES = (
    "Next is {title}, by {artist}",
    "Here's {artist}, with {title}",
    "And now, {title}, by {artist}",
    "This is {artist}, with {title}",
    "Coming up, {title}, by {artist}",
)
_TITLE_ONLY_TEMPLATES = ("Next is {title}", "Here's {title}", "And now, {title}")
_SAME_ARTIST_TEMPLATES = ("Another of theirs, {title}", "From the same artist, {title}")
_ENSEMBLE_PHRASES = {size: f"{'an' if name == 'octet' else 'a'} {name}" for name, size in ENSEMBLE_SIZES.items()}
_PACE_BY_MAX_BPM = ((76, "slow"), (108, "easy"), (140, "steady"), (200, "quick"), (inf, "very fast"))
_COMBINED_ATTRIBUTES = ("album", "label", "composer", "place", "musicians", "rhythm")
"""These share a sentence with another attribute. Each other attribute gets one of its `spoken_templates`."""


def format_song_name(song: Song, library: Library | None = None) -> str:
    spoken = SpokenSong(song, library)
    return (spoken.title or _FALLBACK_TITLE) + (f", by {spoken.artist}." if spoken.artist else ".")


def format_introduction(song: Song, previous_song: Song | None, index: int, library: Library | None = None) -> str:
    """Consecutive values of `index` select different templates. What `previous_song` shares is not repeated."""
    spoken = SpokenSong(song, library)
    previous = SpokenSong(previous_song or Song(""), library)
    templates: Sequence[str] = _TITLE_ONLY_TEMPLATES
    if spoken.artist:
        templates = _SAME_ARTIST_TEMPLATES if spoken.artist == previous.artist else _INTRODUCTION_TEMPLATES
    sentence = templates[index % len(templates)].format(title=spoken.title or _FALLBACK_TITLE, artist=spoken.artist)
    if index % 3 == 1 and spoken.year not in ("", previous.year):
        return f"{sentence}, from {spoken.year}."
    if index % 3 == 2 and spoken.album not in ("", previous.album):
        return f"{sentence}, from the album {spoken.album}."
    return f"{sentence}."


def format_song_details(song: Song, library: Library | None = None) -> list[str]:
    """Return the responses to repeated requests: the title and artist first, then FACTS_PER_RESPONSE facts each."""
    spoken, rng = SpokenSong(song, library), Random(song.uri)
    template = rng.choice(_DETAIL_TEMPLATES) if spoken.artist else "This is {title}"
    summary = template.format(title=spoken.title or _FALLBACK_TITLE, artist=spoken.artist)
    facts = [fact[0].upper() + fact[1:] for fact in _generate_facts(spoken, rng) if fact]
    responses = map(" ".join, batched(facts, FACTS_PER_RESPONSE, strict=False))
    return [f"{summary}, from {spoken.year}." if spoken.year else f"{summary}.", *responses, NO_MORE_FACTS]


def format_explanation(song: Song, reasons: Sequence[str]) -> str:
    title = SpokenSong(song).title or "this song"
    if not reasons:
        return f"I have no particular reason for {title}."
    sentences = [sentence for sentence in map(_format_reason, reasons) if sentence][:MAX_REASON_COUNT]
    return f"Why {title}? " + (" ".join(sentences) or "I can't pronounce the reason, but the panel shows it.")


def format_rule_announcement(preferred: bool, description: str) -> str:
    """Announce a learned rule. `description` is its condition, such as "piano and tempo above 120 bpm"."""
    return f"I've learned {'what you like' if preferred else 'what to avoid'}. {_format_reason(description)}".rstrip()


def _format_reason(reason: str) -> str:
    """Return `reason` as a sentence, or "" if dropping its ideographs would change its meaning."""
    if has_ideographs(reason):
        return ""
    text = normalize_text(reason, MAX_REASON_LENGTH)
    return f"{text[:1].upper()}{text[1:]}."  # before a lower-case letter, eSpeak reads a period as an abbreviation


def _generate_facts(spoken: SpokenSong, rng: Random) -> Iterator[str]:
    """Yield one sentence for each fact, or "" if it is unknown."""

    def format_fact(name: str, value: str) -> str:
        return rng.choice(SCHEMA[name].spoken_templates).format(value) if value else ""

    label, composer, place = map(spoken.format_attribute, ("label", "composer", "place"))
    if spoken.album:
        yield format_fact("album", f"{spoken.album}, on {label}" if label else spoken.album)
    else:
        yield format_fact("label", label)
    if spoken.is_set("standard"):
        yield f"It's a standard, written by {composer}." if composer else "It's a standard."
    elif composer and composer == spoken.format_attribute("artist"):
        yield "It's their own composition."
    else:
        yield format_fact("composer", composer)
    if spoken.is_set("live"):
        yield f"It was recorded live at {place}." if place else "It's a live recording."
    else:
        yield format_fact("place", place)
    musicians = spoken.format_attribute("musicians")
    musicians = "" if musicians == spoken.format_attribute("artist") else musicians
    if (size := round(spoken.song.get_number("ensemble_size") or 0)) > 0:
        ensemble = _ENSEMBLE_PHRASES.get(size, f"a band of {size}")
        yield f"It's {ensemble}, with {musicians}." if musicians else f"It's {ensemble}."
    else:
        yield format_fact("musicians", musicians)
    for name, attribute in SCHEMA.items():
        if attribute.spoken_templates and name not in _COMBINED_ATTRIBUTES:
            yield format_fact(name, spoken.format_attribute(name))
    rhythm = spoken.format_attribute("rhythm")
    if (bpm := round(spoken.song.get_number("tempo") or 0)) > 0:
        pace = next(adjective for max_bpm, adjective in _PACE_BY_MAX_BPM if bpm < max_bpm)
        yield f"The {f'rhythm is {rhythm}, and the ' if rhythm else ''}pace is {pace}, about {bpm} beats a minute."
    else:
        yield format_fact("rhythm", rhythm)
