import shutil
from dataclasses import dataclass

import pytest
from fastapi.testclient import TestClient

from app.evidence import cache
from app.installation.home import Home
from app.ledger import codec
from app.ledger.store import Store
from app.system.clock import HandClock
from app.web.application import create_app
from tests.support.site import Live, showcase


@dataclass(frozen=True)
class Moment:
    home: Home
    clock: HandClock

    def entries(self):
        with Store.open(self.home) as store:
            return [codec.decode(line) for line in store.lines(1, 0, store.published_size(1))]


@pytest.fixture(scope="session")
def moments(tmp_path_factory):
    """One league, copied at four moments of its life. Tests only read them."""
    folder = tmp_path_factory.mktemp("moments")
    live = Live(Home(folder / "live"), showcase(seasons=2))

    def copy(name):
        return Moment(Home(shutil.copytree(live.home.path, folder / name)), HandClock(live.clock.now()))

    found = {"empty": Moment(Home(folder / "empty"), HandClock(live.clock.now()))}
    found["announced"] = live.until(-1, 40) and copy("announced")
    found["playing"] = live.until(108, 5) and copy("playing")
    found["closed"] = live.to_the_close() and copy("closed")
    with Store.open(found["playing"].home) as store:
        cache.refresh(found["playing"].home, store)  # the closed season's evidence is left pending
    return found


@pytest.fixture(scope="session")
def clients(moments):
    opened = {name: TestClient(create_app(moment.home, moment.clock)) for name, moment in moments.items()}
    for client in opened.values():
        client.__enter__()
    yield opened
    for client in opened.values():
        client.__exit__(None, None, None)


@pytest.fixture
def playing(clients):
    yield clients["playing"]
    clients["playing"].cookies.clear()


@pytest.fixture
def closed(clients):
    return clients["closed"]
