"""A real daemon's replies match the declared result types field for field."""

import msgspec
import pytest

from pats_protocol.errors import PatsError
from pats_protocol.verbs import VERBS
from pats_remote.output import print_text

SEED, OTHER = "jazz/amber-river.flac", "metal/island-river.flac"
COMMANDS = [
    ("start", {"song": SEED}),
    *((verb, {}) for verb in ("status", "pause", "play", "toggle", "toggle", "next", "previous")),
    ("seek", {"value": 1}),
    ("volume", {"value": 40}),
    ("playlist", {"song": SEED}),
    ("search", {"text": "river"}),
    ("enqueue", {"songs": [OTHER]}),
    ("save", {"name": "saved", "songs": [SEED, OTHER]}),
    ("like", {"song": SEED}),
    ("reject", {}),
    ("judge", {"liked": [SEED], "rejected": [OTHER]}),
    ("verdicts", {"latest": 1}),
    *((verb, {}) for verb in ("verdicts", "why", "rules", "report", "swarm", "cover", "undo", "context", "stations")),
    ("forget", {"song": SEED}),
    ("journey", {"start": SEED, "end": OTHER, "length": 3}),
    ("rate", {"mark": "good"}),
    ("learn", {"m3u": "bWlzc2luZy5mbGFjCg=="}),
    ("browse", {"kind": "songs"}),
    *((verb, {}) for verb in ("ratings", "unrate", "browse", "song", "export", "ban", "limit", "hush", "speech")),
    ("edit", {"values": {"year": 1959}, "song": SEED}),
    ("lookup", {"progress": True}),
    ("import", {"csv": "uri", "more": True}),
    ("import", {"csv": f"uri,mood\n{SEED},calm\n"}),
    ("ban", {"song": OTHER}),
    ("invite", {"quiet": True}),
    ("invite", {"login": "automation"}),
    ("remotes", {}),
    ("revoke", {"remote": "automation"}),
    ("stop", {}),
]


def test_replies_round_trip_through_result_types_and_print_as_text(room, capsys):
    for verb, arguments in COMMANDS:
        expected = room.daemon.call(verb, **arguments)
        result = VERBS[verb].parse_result(expected)
        assert msgspec.json.decode(msgspec.json.encode(result)) == expected, verb
        print_text(result)
        output = capsys.readouterr().out
        assert output.strip() and "UNSET" not in output, verb


def test_result_of_unknown_shape_is_reported_as_version_mismatch():
    with pytest.raises(PatsError, match="same version"):
        VERBS["search"].parse_result({"hits": []})
