from contextlib import closing

import pytest

from tests.store.library_state import LibraryState


@pytest.fixture
def state(tmp_path):
    with closing(LibraryState(tmp_path)) as state:
        yield state
