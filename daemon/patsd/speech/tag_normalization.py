"""Normalization of titles, names and other tag values for speech synthesis."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from anyascii import anyascii

from patsd.library.metadata.featuring import split_featured_artists
from patsd.library.normalization import join_phrases
from patsd.speech.text_normalization import expand_notation

MAX_LIST_ITEMS = 4
MAX_TAG_LENGTH = 120

_QUALIFIER = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]|\s+[-–—]\s+((?:(?!\s[-–—]\s)[^(\[])+)")
_RELEASE_QUALIFIER = re.compile(
    r"\b(?:re-?master\w*|deluxe|edition|bonus|explicit|mono|stereo|reissue|anniversary|expanded|official"
    r"|(?:album|single|lp|radio|original|clean|\d+\W*)\s*(?:version|edit|mix)|(?:cd|dis[ck])\s*\d+|\d+\s*kbps)\b"
    r"|^(?:clean|edit|single|ep|\d{4})$",
    re.IGNORECASE,
)
_VERSION_QUALIFIER = re.compile(r"\b(?:live|(?:re)?mix|acoustic|instrumental|demo|ver|version|size)\b", re.IGNORECASE)
_DISC_SUFFIX = re.compile(r",?\s+(?:cd|dis[ck])\s*\d+$", re.IGNORECASE)
_TRACK_NUMBER = re.compile(r"^(?:(?:\d-)?\d{1,3}\s*[-.)]\s*(?=\D)|(?:\d-\d|0)\d\s+)")
_TRAILING_ARTICLE = re.compile(r"(.+), (The|A|An|Les|Los|Die)")
_SURNAME_FIRST = re.compile(r"((?:(?:van|von|de|di|le|la) )?[^\W\d][\w'’-]+), ([^\W\d][\w.'’-]*(?: [\w.'’-]+){0,2})")
_NOT_GIVEN_NAME = re.compile(r"\b(?:the|and|with|jr|sr|inc|ltd|i+|trio|quartet|band|feat|ft)\b", re.IGNORECASE)
_NON_LATIN_RUN = re.compile(r"[\u0370-\u1dff\u2e80-\U0003ffff]+")
_IDEOGRAPH = re.compile(r"[\u3005-\u3007\u3021-\u303b\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
_TOKEN = re.compile(r"[^\s()\[\]（）,/&]+")
_PLACEHOLDER = re.compile(
    r"\W*(?:unknown(?: (?:artist|album|title|genre|composer))?|n/a|no (?:artist|title|label)|various(?: artists)?)?\W*",
    re.IGNORECASE,
)


class Title(NamedTuple):
    text: str
    featured_artists: str


def is_placeholder(tag: str) -> bool:
    return _PLACEHOLDER.fullmatch(tag) is not None


def has_ideographs(text: str) -> bool:
    """Return whether `text` contains Han characters, whose reading depends on the language and on the word."""
    return _IDEOGRAPH.search(text) is not None


def normalize_title(tag: str) -> Title:
    """Remove release qualifiers such as "2011 Remaster", and separate the featured artists from the title."""
    text, featured_artists = split_featured_artists(_convert_to_latin(tag, keep_ideographs=True), is_title=True)
    text = _DISC_SUFFIX.sub("", _QUALIFIER.sub(_replace_qualifier, text))
    main_title, _, qualifiers = text.partition(", ")
    if not normalize_text(main_title) and _VERSION_QUALIFIER.search(qualifiers):
        text = ""  # "Live" alone would be mistaken for the title
    return Title(normalize_text(text), normalize_text(", ".join(featured_artists)))


def _replace_qualifier(match: re.Match[str]) -> str:
    qualifier = (match[1] or match[2] or "").strip()
    if match.start() == 0:
        return f"{qualifier} "
    return "" if _RELEASE_QUALIFIER.search(qualifier) else f", {qualifier}"


def parse_title_from_uri(uri: str) -> Title:
    """Derive a title from a file name: `03 - so_what.flac` gives "so what"."""
    stem = _TRACK_NUMBER.sub("", PurePosixPath(uri).stem.replace("_", " "))
    return normalize_title(stem if " " in stem else re.sub(r"[-.]|(?<=[a-z])(?=[A-Z])", " ", stem))


def normalize_name(tag: str, is_one_person: Callable[[str, str], bool] = lambda surname, given_name: False) -> str:
    """Normalize the name of a person or a band.

    "Davis, Miles" and "Rihanna, Drake" have the same form, so `is_one_person(surname, given_name)` decides whether
    the parts are swapped.
    """
    name, featured_artists = split_featured_artists(tag)
    name = _QUALIFIER.sub(lambda match: f" {match[1] or match[2] or ''}", name)
    if (match := _TRAILING_ARTICLE.fullmatch(name)) or (
        (match := _SURNAME_FIRST.fullmatch(name))
        and not _NOT_GIVEN_NAME.search(match[2])
        and is_one_person(match[1], match[2])
    ):
        name = f"{match[2]} {match[1]}"
    return ", featuring ".join(filter(None, map(normalize_text, [name, *featured_artists])))


def format_list(items: Sequence[str], remainder_noun: str = "others") -> str:
    """Join `items` with commas and "and". A list of more than MAX_LIST_ITEMS ends in "N `remainder_noun`"."""
    if len(items) > MAX_LIST_ITEMS:
        items = [*items[: MAX_LIST_ITEMS - 1], f"{len(items) - MAX_LIST_ITEMS + 1} {remainder_noun}"]
    return join_phrases(items)


def normalize_text(tag: str, max_length: int = MAX_TAG_LENGTH) -> str:
    """Return `tag` in Latin script with its notation expanded, truncated at a word boundary. It may be empty."""
    if len(tag) > max_length:
        tag = tag[:max_length].rsplit(" ", 1)[0]
    return re.sub(r"\s*,[\s,]*", ", ", " ".join(expand_notation(_convert_to_latin(tag)).split())).strip(" ,.;:-!?")


def _convert_to_latin(text: str, keep_ideographs: bool = False) -> str:
    """An English voice spells out other scripts and names each emoji, so transliterate the first and drop the second.

    Words with ideographs are dropped whole: anyascii has only their Mandarin readings, and their kana are inflections.
    """

    def transliterate(match: re.Match[str]) -> str:
        if has_ideographs(match[0]):
            return match[0].replace("（", "(").replace("）", ")")
        return re.sub("(?<=[a-z])(?=[A-Z])", " ", anyascii(match[0]))

    text = "".join(" " if _is_pictograph(character) else character for character in unicodedata.normalize("NFC", text))
    if has_ideographs(text) and not keep_ideographs:
        text = _TOKEN.sub(lambda match: "" if has_ideographs(match[0]) else match[0], text).strip(" &+/,")
    return _NON_LATIN_RUN.sub(transliterate, text)


def _is_pictograph(character: str) -> bool:
    return unicodedata.category(character) == "So" and character not in "♭№°"
