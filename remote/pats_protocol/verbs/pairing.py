"""Verbs that pair and revoke remotes."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from pats_protocol.fields import describe_field
from pats_protocol.verbs.verb import Name, TextResult, Verb

Secret = Annotated[str, Meta(pattern=r"^[\w-]{32,100}\Z", title="32 to 100 letters, digits, hyphens or underscores")]


class PairingCodeResult(TextResult, frozen=True):
    code: str
    url: str
    qr: Annotated[str, describe_field("`url` as a QR code, in a data URI")]
    lasts_s: int


class LoginResult(TextResult, frozen=True):
    """The reply to `login`."""

    host: str | None
    port: int
    user: str
    password: str


class Invite(Verb[PairingCodeResult | LoginResult], frozen=True):
    """Let one more remote pair, by a code that lasts ten minutes. Or make a broker login for an automation."""

    positional = 0
    login: Annotated[Name | None, describe_field("instead of a code, a login on the private broker, so named")] = None
    quiet: Annotated[bool, describe_field("do not speak the code on the hi-fi")] = False


class AdmitResult(Struct, frozen=True):
    id: str
    room: str
    server: str
    port: int


class Admit(Verb[AdmitResult], frozen=True):
    """Pair a remote that has the code. The panel's server sends this for browsers and for `pats pair`."""

    code: Annotated[Name, describe_field("the code from `invite`")]
    name: Annotated[Name, describe_field("what to call the remote")]
    secret: Annotated[Secret, describe_field("what it will authenticate with: 32 characters or more")]
    login: Annotated[bool, describe_field("it needs a broker login, where a browser does not")] = False


class RemoteSummary(Struct, frozen=True):
    id: str
    name: str
    kind: Literal["browser", "login"]
    paired: Annotated[str, describe_field("a date")]


class RemotesResult(Struct, frozen=True):
    remotes: list[RemoteSummary]


class Remotes(Verb[RemotesResult], frozen=True):
    """List the paired remotes."""


class RevokeResult(TextResult, frozen=True):
    id: str


class Revoke(Verb[RevokeResult], frozen=True):
    """Cut a paired remote off, at once and for good."""

    remote: Annotated[Name, describe_field("its id or its name, from `remotes`")]
