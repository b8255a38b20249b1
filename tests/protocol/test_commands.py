import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pats_protocol.broker import Broker
from pats_protocol.commands import parse_command, parse_envelope
from pats_protocol.errors import BadArgument, PatsError
from pats_protocol.messages import Song
from pats_protocol.topics import Topics, parse_room_name
from pats_protocol.verbs import VERBS
from pats_protocol.verbs.library import SongPage
from pats_remote.cli import parse_arguments
from pats_remote.output import print_text
from pats_remote.verb_arguments import extract_verb_arguments

FIELD_NAMES = sorted({name for verb_type in VERBS.values() for name in verb_type.__struct_fields__} | {"id", "client"})
VALUES = st.recursive(st.none() | st.booleans() | st.floats() | st.integers() | st.text(), st.lists, max_leaves=4)
PAYLOADS = st.binary() | st.dictionaries(st.sampled_from(FIELD_NAMES), VALUES, max_size=3).map(
    lambda arguments: json.dumps(arguments).encode()
)


@given(PAYLOADS)
def test_any_payload_parses_or_raises_bad_argument(payload):
    parse_envelope(payload)
    for verb, verb_type in VERBS.items():
        try:
            assert isinstance(parse_command(verb, payload), verb_type)
        except PatsError as error:
            assert error.code == "bad_argument"


def test_plain_text_payload_sets_first_argument_as_string():
    assert parse_command("start", b"1979").what == "1979"
    assert parse_command("volume", b" +5\n").value == "+5"
    assert parse_command("enqueue", b"so what").songs == ["so what"]
    assert parse_command("playlist", b'{"song": "x", "length": "5", "id": 1}').length == 5


@given(st.text(min_size=1))
def test_room_name_round_trips_through_one_topic_level(room):
    topic = Topics(room).availability
    assert (topic.count("/"), set(topic) & set("+#\0"), parse_room_name(topic)) == (2, set(), room)


@pytest.mark.parametrize("url", ["http://host", "mqtt://", "mqtt://host:port", "mqtt://host/path", "mqtt://me:pw@host"])
def test_invalid_broker_url_is_rejected_without_echoing_password(url):
    with pytest.raises(BadArgument) as exc_info:
        Broker.from_url(url)
    assert "pw" not in str(exc_info.value)


def test_broker_url_with_tls_user_and_ipv6_host(monkeypatch):
    monkeypatch.setenv("PATSD_BROKER_PASSWORD", "secret")
    broker = Broker.from_url("mqtts://a%40b@[::1]")
    assert (broker.host, broker.port, broker.tls, broker.user, broker.password) == ("::1", 8883, True, "a@b", "secret")
    assert repr(broker) == "mqtts://[::1]:8883"


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("--json start so what --context late", {"what": "so what", "context": "late"}),
        ("like --song x --room kitchen", {"song": "x"}),
        ("seek -10", {"value": "-10"}),
        ("enqueue a b --play", {"songs": ["a", "b"], "play": True}),
    ],
)
def test_command_line_is_parsed_into_verb_arguments(command_line, expected):
    options = parse_arguments(command_line.split())
    assert extract_verb_arguments(options, VERBS[options.verb]) == expected


def test_output_does_not_interpret_escape_sequences_or_markup(capsys):
    song = Song("a", "[bold]x[/bold] \x1b[2J", ":smile:")
    print_text(SongPage(offset=0, total=1, letters={}, items=[song], text="\x1b]0;title\x07"))
    output = capsys.readouterr().out
    assert "\x1b" not in output
    assert "[bold]x[/bold]" in output
    assert ":smile:" in output
