import pytest

from patsd.player.queries import warn_skipped


@pytest.fixture(autouse=True)
def reset_skip_warnings():
    warn_skipped.cache_clear()
