import pytest

from tests.whole.world import build_world


@pytest.fixture
def world(db):
    return build_world()
