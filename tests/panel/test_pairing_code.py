"""Expiry and attempt limits of a pairing code, and the zeroconf service record."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pats_protocol.errors import PatsError
from pats_protocol.service_record import ServiceRecord
from patsd.control.pairing_code import CODE_LIFETIME_S, MAX_ATTEMPTS, PairingCode


def test_code_expires():
    now_s = [0.0]
    pairing_code = PairingCode(lambda: now_s[0])
    code = pairing_code.generate_code()
    now_s[0] = CODE_LIFETIME_S + 1
    with pytest.raises(PatsError, match="closed"):
        pairing_code.redeem_code(code)


@given(st.text())
def test_no_code_is_accepted_before_one_is_generated(guess):
    with pytest.raises(PatsError, match="closed"):
        PairingCode().redeem_code(guess)


@given(st.lists(st.text(max_size=5), max_size=2 * MAX_ATTEMPTS))
def test_code_is_accepted_once_within_max_attempts(guesses):
    pairing_code, accepted = PairingCode(), []
    code = pairing_code.generate_code()
    for guess in [*guesses, code, code]:
        with suppress(PatsError):
            pairing_code.redeem_code(guess)
            accepted.append(guess)
    assert accepted == ([code] if len(guesses) < MAX_ATTEMPTS else [])


@given(st.builds(ServiceRecord, protocol=st.integers(1, 99), panel_port=st.integers(1, 65535), tls=st.booleans()))
def test_service_record_round_trips_through_txt_properties(record):
    assert ServiceRecord.from_properties(record.to_properties()) == record
