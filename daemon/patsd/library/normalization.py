"""Folds accents, case and punctuation for comparison, search and sorting."""

import re
import string
import unicodedata
from collections.abc import Sequence

# Latin, Greek and Cyrillic accents, and Hebrew and Arabic vowel points. Other scripts' combining marks are significant.
_IGNORED_CHARS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad\u200b-\u200f\ufe0f\ufeff‘’ʼ]")
_PUNCTUATION = re.compile("[\u0080-\u00bf×\u2000-\u206f\u2190-\u2bff\u3000-\u3004\u3008-\u301f・]")
# Letters without a Unicode decomposition.
_TRANSLITERATIONS = {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i", "ħ": "h"}
_TRANSLITERATED_LETTER = re.compile(f"[{''.join(_TRANSLITERATIONS)}]")
_SEPARATORS = (string.punctuation + "".join(map(chr, range(32))).replace("\n", "")).encode()
_SEPARATORS_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))


def fold_text(text: str) -> str:
    """Fold `Björk's  Début!` to `bjorks debut`. Text that consists of punctuation only is kept."""
    return fold_texts([text])[0]


def fold_texts(texts: Sequence[str]) -> list[str]:
    """Apply `fold_text` to all `texts` as one joined string, which is several times faster than a loop."""
    if not texts:
        return []
    non_ascii_text = "\n".join([text.replace("\n", " ") for text in texts if not text.isascii()])
    non_ascii_lines = iter(_fold_unicode(non_ascii_text).split("\n"))
    lines = "\n".join([text.replace("\n", " ") if text.isascii() else next(non_ascii_lines) for text in texts])
    data = lines.encode(errors="replace").lower().replace(b"&", b" and ").translate(_SEPARATORS_TO_SPACES, b"'`")
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    folded_lines = data.decode().split("\n")
    return [line.strip() or " ".join(text.split()) for line, text in zip(folded_lines, texts, strict=True)]


def _fold_unicode(text: str) -> str:
    text = _IGNORED_CHARS.sub("", unicodedata.normalize("NFKD", text.replace("´", "")).casefold())
    if text.isascii():
        return text
    return _PUNCTUATION.sub(" ", _TRANSLITERATED_LETTER.sub(lambda match: _TRANSLITERATIONS[match[0]], text))


def join_phrases(phrases: Sequence[str]) -> str:
    """Join `phrases` as `A, B and C`."""
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))
