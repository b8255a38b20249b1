"""Expansion of the abbreviations, numerals and symbols that a synthesiser mispronounces."""

import re
from collections.abc import Callable

_NUMBER_NAMES = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
    *("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS_NAMES = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_ROMAN_UNITS = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
_ROMAN_VALUES = {"X" * (number // 10) + _ROMAN_UNITS[number % 10]: number for number in range(1, 40)}
_ROMAN_NUMERAL = "|".join(sorted(_ROMAN_VALUES, key=len, reverse=True))
_NUMBER_PREFIXES = {"op": "opus", "no": "number", "nr": "number", "nos": "numbers", "pt": "part", "pts": "parts"}
_NUMBER_PREFIXES |= {"vol": "volume", "mvt": "movement", "mov": "movement"}
_ABBREVIATIONS = {"vs": "versus", "jr": "Junior", "sr": "Senior", "mr": "Mister", "mrs": "Missus", "dr": "Doctor"}
_ABBREVIATIONS |= {"orch": "Orchestra", "rmx": "remix", "arr": "arranged by", "trad": "traditional"}
_ABBREVIATIONS |= {"alt": "alternate", "bros": "Brothers"}
_UNIT_NAMES = {"bpm": "beats a minute", "BPM": "beats a minute", "dB": "decibels", "s": "seconds"}
_VOWEL = re.compile("[AEIOUÀ-ÆÈ-ÏÒ-Ü]|(?<=.)Y")
_ACCIDENTALS = {"#": "sharp", "♯": "sharp", "b": "flat", "♭": "flat"}


def format_year(number: int) -> str:
    """Return `number` in words, as a year: 1959 gives "nineteen fifty-nine"."""
    century, remainder = divmod(number, 100)
    if not 11 <= century <= 20:
        return str(number)
    if 2000 <= number < 2010:
        return f"two thousand and {_NUMBER_NAMES[remainder]}" if remainder else "two thousand"
    suffix = (
        _format_two_digits(remainder)
        if remainder >= 10
        else f"oh {_NUMBER_NAMES[remainder]}"
        if remainder
        else "hundred"
    )
    return f"{_format_two_digits(century)} {suffix}"


def _format_two_digits(number: int) -> str:
    if number < 20:
        return _NUMBER_NAMES[number]
    return _TENS_NAMES[number // 10 - 2] + (f"-{_NUMBER_NAMES[number % 10]}" if number % 10 else "")


def _format_decade(match: re.Match[str]) -> str:
    return re.sub(r"y$", "ie", format_year(int(match[1]))) + "s"


def _format_initialism(match: re.Match[str]) -> str:
    return "-".join(match[0].replace(".", ""))


def _normalize_upper_case(match: re.Match[str]) -> str:
    """A synthesiser may spell an upper-case word, so keep only probable initialisms (ELO, not ABBA) in upper case."""
    word, text = match[0], match.string
    if not word.isupper() or not _VOWEL.search(word):
        return word
    is_all_upper_case = text.isupper() and " " in text and word not in ("AC", "UK", "USA")
    is_syllable = len(word) == 3 and word != text and _VOWEL.match(word, 1) and not _VOWEL.match(word)
    return word.capitalize() if len(word) > 3 or is_all_upper_case or is_syllable else word


_RULES: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (rf"\b((?i:part|pts?|vol|volume|act|book|chapter|no|op|mvt)\b\.? ?)({_ROMAN_NUMERAL})\b(?!['’]| [a-zA-Z])",
     lambda match: f"{match[1]} {_ROMAN_VALUES[match[2]]}"),
    (rf"(^|[:,] )({_ROMAN_NUMERAL})\. (?=\w\w)", lambda match: f"{match[1]}{_ROMAN_VALUES[match[2]]}, "),
    (rf"(?<=\w )(?![IVX]\b)({_ROMAN_NUMERAL})(?=$|[,:])", lambda match: str(_ROMAN_VALUES[match[1]])),
    (rf"(?i)\b(?!no \d)({'|'.join(_NUMBER_PREFIXES)})\.? *(?=\d)",
     lambda match: f"{_NUMBER_PREFIXES[match[1].casefold()]} "),
    (r"(?<=\d) (?=number \d)", ", "),
    (rf"(?ai)\b({'|'.join(_ABBREVIATIONS)})(?:\.|(?<!alt)(?<!arr)\b)",
     lambda match: f"{_ABBREVIATIONS[match[1].lower()]} "),
    (r"\bSt\.? (?=[A-Z])", "Saint "),
    (r"\b([A-G])([#♯b♭])(?=[ -](?i:major|minor)|(?<=[#♯♭]))", lambda match: f"{match[1]} {_ACCIDENTALS[match[2]]}"),
    (r"\b([Ii]n) A(?=[ -](?i:major|minor|flat|sharp))", r"\1 eigh"),  # otherwise read as the article
    (r"(?:#|№|N[°º]) ?(?=\d)", " number "),
    (r"\bK\. ?(?=\d)", "K "),
    (r"\b(?:[A-Z]\.){2,}(?:[A-Z]\b)?", _format_initialism),
    (r"\b([A-Z])\.(?= [A-Z])", r"\1"),  # an initial does not end a sentence
    (r"\b((?:19|20)\d0)['’]?s\b", _format_decade),
    (r"(?<![\d.,])(?<!BWV )\b(1[5-9]\d\d|20\d\d)\b(?![.,]\d)", lambda match: format_year(int(match[1]))),
    (rf"(?<=\d )({'|'.join(_UNIT_NAMES)})(?![\w'’])", lambda match: _UNIT_NAMES[match[1]]),
    (r"(?<=\w )[Oo]['’](?= )", "of"),
    (r"\b[wW]/ ?", "with "),
    (r"(?<=[A-Z])\$(?=[A-Z])", "S"),
    (r"(?<=[^\W\d])\$|\$(?=[^\W\d])", "s"),
    (r"(?<=[^\W\d])!(?=[a-z])", "i"),
    (r" ?& ?| \+ | ['’]?[nN]['’] | ['’][nN] ", " and "),
    (r"(?<=[A-Z]{2})/(?=[A-Z]{2})", " "),
    (r"\.{2,}|…|[/|;:()\[\]]| [-–—] ", ", "),
    (r"[\"“”*_~]", " "),
    (r"[!?]+(?= )", ","),  # a tag must not end the enclosing sentence
    (r"(?<![\w'’])[^\W\d]{2,}(?:['’][A-Z]+)?\b", _normalize_upper_case),
]  # fmt: skip
_COMPILED_RULES = [(re.compile(pattern), replacement) for pattern, replacement in _RULES]


def expand_notation(text: str) -> str:
    for pattern, replacement in _COMPILED_RULES:
        text = pattern.sub(replacement, text)
    return text
