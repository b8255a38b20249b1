"""Expected errors. Each has a machine-readable `code` and a one-line message."""

import ssl

import msgspec


class PatsError(Exception):
    """Reported as an error reply over MQTT, or as one line on the command line."""

    code = "failed"

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code


class BadArgument(PatsError, ValueError):
    code = "bad_argument"


class UnknownSong(PatsError, LookupError):
    code = "unknown_song"


class Ambiguous(PatsError, LookupError):
    code = "ambiguous"


def describe_error(error: Exception) -> str:
    """Return the cause of an I/O or decoding error as a clause, without errno values or library internals."""
    match error:
        case ssl.SSLCertVerificationError():
            return f"certificate verification failed ({error.verify_message})"
        case ssl.SSLError():
            return f"TLS error ({(error.reason or 'invalid certificate').lower().replace('_', ' ')})"
        case OSError(strerror=str(reason)):
            return reason
        case UnicodeError():
            return "it is not UTF-8 text"
        case msgspec.DecodeError() | RecursionError():
            return "its content is not in the expected format"
    return str(error)
