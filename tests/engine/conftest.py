import pytest

from tests.engine.listeners import create_settled_curator
from tests.harness.synthetic_library import build_synthetic_library


@pytest.fixture(scope="session")
def library():
    return build_synthetic_library(3000, seed=2)


@pytest.fixture(scope="module")
def curator(library):
    """Shared within a module, so each test uses its own `context`."""
    return create_settled_curator(library)


@pytest.fixture
def context(request):
    return request.node.name
