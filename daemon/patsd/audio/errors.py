"""Analysis errors. Each message is a predicate whose subject is the file name, such as "is silent"."""

from pats_protocol.errors import PatsError


class BadAudioError(PatsError):
    """The file's content is invalid, so a retry is useless until the file changes."""

    code = "bad_audio"


class FileUnavailableError(PatsError):
    """A possibly transient I/O error, such as an unmounted disk or denied permission."""

    code = "unreachable"
