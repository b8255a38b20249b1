"""Lossless conversion between MPD's bytes and valid Unicode.

MPD passes file names through as raw bytes. `surrogateescape` would give lone surrogates, which SQLite, msgspec and
logging reject, so each invalid byte maps to the private-use code point `ESCAPE_BASE + byte` instead.
"""

import os
import re
from pathlib import Path, PurePath

ESCAPE_BASE = 0x10FE00
MAX_ARGUMENT_BYTES = 8100
"""Of one command. MPD closes the connection on a line above 8,192 bytes, including the command name."""

# Code points of the escape range in the input are escaped too, so that decoding is injective.
_NEEDS_ESCAPE = re.compile("[\udc80-\udcff\U0010fe80-\U0010feff]")
_ESCAPED_BYTE = re.compile("[\U0010fe80-\U0010feff]")


def decode_text(data: bytes) -> str:
    def escape_bytes(match: re.Match[str]) -> str:
        return "".join(chr(ESCAPE_BASE + byte) for byte in match[0].encode(errors="surrogateescape"))

    return _NEEDS_ESCAPE.sub(escape_bytes, data.decode(errors="surrogateescape"))


def encode_text(text: str) -> bytes:
    with_surrogates = _ESCAPED_BYTE.sub(lambda match: chr(0xDC00 + ord(match[0]) - ESCAPE_BASE), text)
    return with_surrogates.encode(errors="surrogateescape")


def uri_to_path(uri: str) -> Path:
    """Return the path of `uri`, relative to the music directory."""
    return Path(os.fsdecode(encode_text(uri)))


def path_to_uri(relative_path: str | PurePath) -> str:
    return decode_text(os.fsencode(relative_path))


def is_transmittable(*arguments: object) -> bool:
    """Return whether `arguments` fit in one line of MPD's protocol. A carriage return does, since it is quoted."""
    data = encode_text('""'.join(map(str, arguments)))
    quoted_size = len(data) + data.count(b'"') + data.count(b"\\")
    return quoted_size <= MAX_ARGUMENT_BYTES and b"\n" not in data and b"\0" not in data


def format_name(name: str) -> str:
    """Quote a URI or a playlist name for a log line, with control characters and invalid bytes escaped."""
    text = encode_text(name if len(name) <= 300 else f"{name[:150]}...{name[-150:]}").decode(errors="backslashreplace")
    return "'" + "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text) + "'"
