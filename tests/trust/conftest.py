import pytest

from tests.support.watched import Watched


@pytest.fixture
def league(tmp_path):
    with Watched(tmp_path) as watched:
        yield watched
