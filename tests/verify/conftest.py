import pytest

from tests.support.exports import eventful_game, replayed


@pytest.fixture(scope="session")
def honest(tmp_path_factory):
    """Never change it: take `own`."""
    return replayed(eventful_game(), tmp_path_factory.mktemp("honest"))


@pytest.fixture
def own(honest, tmp_path):
    return honest.copy(tmp_path / "own")
