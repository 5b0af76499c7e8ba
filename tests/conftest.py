import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import tests.support.offline.sitecustomize  # noqa: F401
from app.installation.home import Home
from tests.support import postgres
from tests.support.commands import ROOT
from tests.support.needs import need

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("LEAGUE_TEST_DATA") or ROOT.parent / "shared").resolve()
for name in [name for name in os.environ if name.startswith("LEAGUE_")]:
    if not name.startswith("LEAGUE_TEST_"):
        del os.environ[name]


@pytest.fixture(scope="session", autouse=True)
def _apart_from_the_user(tmp_path_factory):
    """No test reads the user's settings or homes, and no default can reach the real venue."""
    folder = tmp_path_factory.mktemp("apart")
    os.environ.update(
        LEAGUE_ENV_FILE=str(folder / "none.env"),
        LEAGUE_VENUE_URL=f"http://127.0.0.1:{postgres.free_port()}",
        XDG_DATA_HOME=str(folder / "data"),
        TEST_OFFLINE_LOG=str(folder / "beyond-loopback"),
    )


@pytest.fixture(autouse=True)
def _offline(_apart_from_the_user):
    log = Path(os.environ["TEST_OFFLINE_LOG"])
    yield
    if log.exists():
        hosts = log.read_text().split()
        log.unlink()
        pytest.fail(f"the test tried to reach {sorted(set(hosts))}, beyond loopback")


@pytest.fixture(scope="session")
def shared():
    """The reference data: real candles and the worked season."""
    missing = "needs the reference data: set LEAGUE_TEST_DATA to the folder that holds market/"
    if not SHARED.exists() and not os.environ.get("LEAGUE_TEST_DATA"):
        pytest.skip(missing)  # even in CI: the data is not ours to ship, so a fresh clone has none
    need((SHARED / "market").is_dir(), missing)
    return SHARED


@pytest.fixture(scope="session")
def cluster():
    need(postgres.find_programs(), "needs Postgres: apt-get install postgresql")
    with postgres.Cluster() as running:
        yield running


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.full)])
def any_home(request, tmp_path):
    """Runs a test once on each database."""
    url = request.getfixturevalue("cluster").new_database() if request.param == "postgres" else None
    return Home(tmp_path / "home", url)
