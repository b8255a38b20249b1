"""The single-use pairing code, limited in lifetime and attempts."""

import io
import secrets
import time
from collections.abc import Callable

from pats_protocol.errors import PatsError

CODE_DIGITS = 6
CODE_LIFETIME_S = 600
MAX_ATTEMPTS = 5  # shared by all clients, so guessing succeeds for one code in 200,000


class PairingCode:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._code = ""
        self._remaining_attempts = 0
        self._expires_at = 0.0

    def generate_code(self) -> str:
        """Return a new code, which invalidates the previous one."""
        self._code = f"{secrets.randbelow(10**CODE_DIGITS):0{CODE_DIGITS}}"
        self._remaining_attempts, self._expires_at = MAX_ATTEMPTS, self._clock() + CODE_LIFETIME_S
        return self._code

    def redeem_code(self, code: str) -> None:
        if not self._remaining_attempts or self._clock() > self._expires_at:
            raise PatsError("pairing is closed; get a new code from a paired panel, or `pats invite`", "pairing_closed")
        self._remaining_attempts -= 1
        digits = "".join(code.replace("-", " ").split())
        if not secrets.compare_digest(digits.encode(), self._code.encode()):
            detail = f"tries left: {self._remaining_attempts}" if self._remaining_attempts else "pairing is now closed"
            raise PatsError(f"that is not the code; {detail}", "wrong_code")
        self._remaining_attempts = 0


def render_qr_codes(url: str) -> tuple[str, str]:
    """Return the QR code of `url` as terminal text and as an SVG data URI."""
    import segno  # imported on first use, since few runs need it

    code, lines = segno.make(url, micro=False), io.StringIO()
    code.terminal(lines, border=2, compact=True)
    return lines.getvalue(), code.svg_data_uri(border=2, light="white", omitsize=True)
