import json
import re
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pats_protocol.broker import Broker
from pats_protocol.commands import parse_command
from pats_protocol.connection_config import ConnectionConfig
from pats_protocol.errors import BadArgument, PatsError, describe_error
from pats_protocol.fields import get_fields
from pats_protocol.validation import convert_value, describe_type
from pats_protocol.verbs import VERBS
from patsd.service.settings import Settings

INTERNAL_WORDING = re.compile(
    r"Expected|Invalid enum|malformed|regex|`\$|`(str|int|float|bool|array|object)\b|\\[ZwdA]|\(\?:|Error|Errno|_ssl"
    r"|documented format"
)
SCALARS = st.none() | st.booleans() | st.floats() | st.integers() | st.text("abc 019:.-/\x00é", max_size=120)
VALUES = SCALARS | st.lists(SCALARS, max_size=3) | st.dictionaries(st.just("a"), st.lists(SCALARS, max_size=2))
SETTING_FIELDS = [field for field in get_fields(Settings) if field.kind is not Path]
VERB_FIELDS = [(verb, field) for verb, verb_type in VERBS.items() for field in get_fields(verb_type)]


def test_every_argument_and_setting_type_has_a_description():
    for field in SETTING_FIELDS + [field for _, field in VERB_FIELDS]:
        assert not INTERNAL_WORDING.search(describe_type(msgspec.inspect.type_info(field.annotation))), field.name


@given(VALUES)
def test_verb_errors_contain_no_internal_wording(value):
    for verb, field in VERB_FIELDS:
        try:
            parse_command(verb, json.dumps({field.name: value}).encode())
        except BadArgument as error:
            assert not INTERNAL_WORDING.search(str(error)) and len(str(error)) < 400


@given(VALUES)
def test_setting_errors_contain_no_internal_wording(value):
    for field in SETTING_FIELDS:
        try:
            convert_value(value, field)
        except BadArgument as error:
            assert str(error).startswith("must be ") and not INTERNAL_WORDING.search(str(error))


@pytest.mark.parametrize(
    ("verb", "payload", "expected"),
    [
        ("playlist", '{"song": "x", "length": 0}', "playlist: `length` must be an integer from 1 to 200, not 0"),
        ("journey", '{"minutes": "x"}', "journey: `minutes` must be a number that is above 0 and at most 720, not 'x'"),
        ("speech", "loud", "speech: `mode` must be one of brief, every, off, not 'loud'"),
        ("like", '{"song": true}', "like: `song` must be text of 1 to 4,096 characters, not true"),
        ("like", '{"sogn": "x"}', "like has no argument 'sogn'; did you mean 'song'?"),
        ("search", "", "search needs the argument `text`: words to search for"),
        (
            "speech",
            '{"quiet_hours": "late"}',
            "speech: `quiet_hours` must be a time range such as 22:00-07:00 or 10pm-7am, or none, not 'late'",
        ),
    ],
)
def test_error_names_argument_expected_type_and_actual_value(verb, payload, expected):
    with pytest.raises(BadArgument) as exc_info:
        parse_command(verb, payload.encode())
    assert str(exc_info.value) == expected


@pytest.mark.parametrize("content", [b"{", b"[]", b'{"room": "\xff"}'])
def test_corrupt_file_errors_contain_no_internal_wording(tmp_path, content):
    path = tmp_path / "access.json"
    path.write_bytes(content)
    broker = Broker("127.0.0.1", 1, tls=True, ca_file=str(path))
    for load in (lambda: ConnectionConfig.load(tmp_path), broker.create_client):
        with pytest.raises(PatsError, match=r"cannot read .*access\.json") as exc_info:
            load()
        assert not INTERNAL_WORDING.search(str(exc_info.value))


def test_os_error_is_described_without_errno():
    assert describe_error(ConnectionRefusedError(111, "Connection refused")) == "Connection refused"
