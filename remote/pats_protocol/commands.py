"""Parsing and validation of command payloads."""

import re
from typing import Any

import msgspec

from pats_protocol.errors import BadArgument, PatsError
from pats_protocol.fields import get_fields
from pats_protocol.messages import CommandId
from pats_protocol.suggestions import describe_unknown_verb
from pats_protocol.validation import convert_struct
from pats_protocol.verbs import VERBS, Verb

MAX_COMMAND_BYTES = 1 << 20
MAX_ENVELOPE_FIELD_BYTES = 200

_ENVELOPE_SCAN_BYTES = 1000
_ENVELOPE_FIELD = re.compile(rb'[{,]\s*"(id|client)"\s*:\s*("(?:[^"\\]|\\.)*"|-?\d+)(?=\s*[,}])')


class Envelope(msgspec.Struct, frozen=True):
    """The fields that correlate and route a command's reply."""

    id: CommandId = None
    client: str | None = None


def parse_envelope(payload: bytes) -> Envelope:
    """Return the valid envelope fields of `payload`. Never raises, so that an invalid command also gets a reply."""
    if len(payload) > MAX_COMMAND_BYTES:  # never parsed: only its start and its end are searched
        matches = _ENVELOPE_FIELD.findall(payload[-_ENVELOPE_SCAN_BYTES:] + b"\0" + payload[:_ENVELOPE_SCAN_BYTES])
        payload = b"{%s}" % b",".join(b'"%s":%s' % match for match in matches)
    try:
        fields = msgspec.json.decode(payload, type=dict[str, msgspec.Raw])
    except msgspec.DecodeError, RecursionError, UnicodeDecodeError:
        return Envelope()
    return Envelope(_decode_field(fields.get("id"), CommandId), _decode_field(fields.get("client"), str) or None)


def _decode_field(raw: msgspec.Raw | None, field_type: Any) -> Any:
    if raw is None or len(raw) > MAX_ENVELOPE_FIELD_BYTES:
        return None
    try:
        return msgspec.json.decode(raw, type=field_type)
    except msgspec.DecodeError, UnicodeDecodeError:
        return None


def parse_command(verb: str, payload: bytes) -> Verb:
    """Validate `payload`, which is empty, a JSON object, or plain text for the verb's first argument."""
    if verb not in VERBS:
        raise PatsError(describe_unknown_verb(verb, VERBS), "unknown_verb")
    if len(payload) > MAX_COMMAND_BYTES:
        raise BadArgument(f"the command is too large: {len(payload):,} bytes, and the limit is {MAX_COMMAND_BYTES:,}")
    try:
        text = payload.decode().strip()
        arguments = msgspec.json.decode(text) if text.startswith("{") else _parse_plain_text(VERBS[verb], text)
        envelope = parse_envelope(payload)
        for name, expected in (("id", "a number or a string"), ("client", "a string")):
            if arguments.pop(name, None) != getattr(envelope, name):
                raise BadArgument(f"`{name}` must be {expected} of 1 to {MAX_ENVELOPE_FIELD_BYTES - 2} bytes")
        return convert_struct(arguments, VERBS[verb], verb, "argument")
    except UnicodeDecodeError:
        raise BadArgument("the command is not UTF-8 text") from None
    except RecursionError:
        raise BadArgument("the command's JSON is nested too deeply") from None
    except msgspec.DecodeError:
        raise BadArgument('the command starts with { but is not valid JSON, such as {"song": "so what"}') from None


def _parse_plain_text(verb_type: type[Verb], text: str) -> dict[str, Any]:
    if not text:
        return {}
    fields = get_fields(verb_type)
    if not verb_type.positional or not fields:
        expected = "a JSON object" if fields else "no argument"
        raise BadArgument(f"{verb_type.get_name()} takes {expected}, but got the text {text[:100]!r}")
    return {fields[0].name: [text] if fields[0].kind is list else text}
