from datetime import UTC, datetime

import pytest

from app.mirror.files import Files
from app.mirror.owner.access import Access
from app.system.clock import RealClock
from tests.support.mirrors import Scenario, fake_account


@pytest.fixture(scope="session")
def venue():
    with fake_account() as running:
        yield running


@pytest.fixture
def scenario(home, venue):
    return Scenario(home, venue)


@pytest.fixture
def live(scenario):
    """Signed for $1,000, so the scale is 2."""
    return scenario.rehearse().sign()


@pytest.fixture
def access(home):
    return Access(Files.of(home), RealClock())


@pytest.fixture
def holding(live):
    """Live and holding Bitcoin, as a mirror that has just died would leave it."""
    live.copy("buy", 100)
    live.clock.advance_to(datetime.now(UTC))
    live.venue.clock = RealClock()
    return live
