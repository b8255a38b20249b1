"""Any arguments for any verb produce a result or an expected error, never an internal error."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec import inspect

from pats_protocol.verbs import VERBS

EXCLUDED_VERBS = {"lookup"}  # it would query an external server
SAMPLE_TEXTS = [
    *("jazz/amber-river.flac", "metal/island-river.flac", "amber", "Blue Quartet", "jazz", "default", "1979", "any"),
    *(" ", ".", "..", "/", "../..", "-", "+5", "-5", "1e999", "nan", "0", "٣", "²", "9" * 400, "1950-1969", "-1979"),
    *("\0", "\n", "a\0b", '"', "\\", "%s", "{0}", "\u0301", "\ufeff", "\u202e", "ß", "İ", "🎷", "year", "uri", "a=b"),
]
TEXTS = st.sampled_from(SAMPLE_TEXTS[:2]) | st.sampled_from(SAMPLE_TEXTS) | st.text(max_size=8)


def build_value_strategy(type_info):
    match type_info:
        case inspect.Metadata():
            return build_value_strategy(type_info.type)
        case inspect.UnionType():
            return st.one_of(
                [build_value_strategy(member) for member in type_info.types if not isinstance(member, inspect.NoneType)]
            )
        case inspect.LiteralType():
            return st.sampled_from(type_info.values)
        case inspect.BoolType():
            return st.booleans()
        case inspect.IntType():
            return st.integers(type_info.ge, type_info.le) | st.sampled_from([0, 1, 2, 2**63])
        case inspect.FloatType():
            return st.floats(type_info.ge, type_info.le, allow_nan=False, allow_infinity=False) | st.just("nan")
        case inspect.ListType():
            return st.lists(build_value_strategy(type_info.item_type), max_size=4)
        case inspect.DictType():
            return st.dictionaries(TEXTS, build_value_strategy(type_info.value_type), max_size=3)
    return TEXTS


def build_command_strategy(verb):
    fields = inspect.type_info(VERBS[verb]).fields
    required = {field.name: build_value_strategy(field.type) for field in fields if field.required}
    optional = {field.name: build_value_strategy(field.type) for field in fields if not field.required}
    return st.tuples(st.just(verb), st.fixed_dictionaries(required, optional=optional))


@pytest.mark.parametrize("example_count", [150, pytest.param(3000, marks=[pytest.mark.slow, pytest.mark.timeout(900)])])
def test_no_command_causes_internal_error(room, example_count):
    room.daemon.call("start", song=SAMPLE_TEXTS[0])

    @settings(max_examples=example_count, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
    @given(st.sampled_from(sorted(VERBS.keys() - EXCLUDED_VERBS)).flatmap(build_command_strategy))
    def check_command(command):
        reply = room.daemon.observer.request_reply(command[0], **command[1])
        assert reply["ok"] or reply["error"]["code"] != "internal"

    check_command()
    assert room.daemon.call("status")["state"]["mpd"]
