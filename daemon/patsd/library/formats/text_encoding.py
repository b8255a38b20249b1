"""The character encoding of text files."""

from pats_protocol.errors import BadArgument

# Unicode, and the Windows code pages that spreadsheets and players write.
# cp1250 and cp1254 are omitted: the detector reports French text as Czech, and Icelandic text as Turkish.
_CANDIDATE_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1251", "cp1252", "cp1253", "cp932", "cp949", "gb18030"),
)


def detect_encoding(data: bytes) -> str | None:
    """Return a codec name, or None if `data` is binary."""
    import chardet  # deferred: most processes read no text file

    return chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_CANDIDATE_ENCODINGS)["encoding"]


def decode_text(data: bytes, encoding: str | None = None) -> str:
    """Decode `data` as `encoding`, which is detected by default. Invalid bytes become U+FFFD."""
    encoding = encoding or detect_encoding(data) or "utf-8"
    try:
        return data.decode(encoding, "replace").replace("\ufeff", "")
    except LookupError, ValueError:
        raise BadArgument(f"unknown encoding {encoding!r}; use a name such as utf-8 or cp1250") from None
