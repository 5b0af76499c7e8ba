"""Write this release's folder, once, as it is released:  python -m tests.promises.freeze

The prices are generated, and the key in it was made for this folder alone.
"""

import json
import shutil
import tempfile
import zipfile
from itertools import count
from pathlib import Path

from app import __version__
from app.installation.home import Home
from app.ledger.store import Store
from app.machines.enrolment.roster import Roster
from app.mirror.files import Files
from app.reports.export import export_folder
from app.rules.book import HOUR
from app.rules.records import Entrant, Model
from app.system.clock import HandClock
from league_verify import verify
from tests.support.authority import LocalAuthority
from tests.support.fake_account import FakeAccount
from tests.support.mirror_faults import FaultRun
from tests.support.predictions import peeker
from tests.support.published import publish
from tests.support.seasons import START, Scripted, generated_game

PLAYED_UNTIL = START + 58 * HOUR + HOUR / 12
GUEST = Entrant(name="guest", hash="1" * 64, model=Model(provider="openai", name="scripted"))


def game():
    """A closed season of two days, and a second that is stopped between a seal and its fills."""
    played = generated_game(1, days=2, seasons=3)
    played.scripts = {name: played.scripts[name] for name in ("erratic", "turncoat")}
    played.scripts["predictor"] = peeker(played.market, 0.7)
    return played


def play(played, home, until, clock, **world):
    """With a guest in each season, from the third hour to the tenth and from the fiftieth on."""

    def roster():
        hour = (clock.now() - START) // HOUR
        return Roster((GUEST,) if 3 <= hour < 10 or hour >= 50 else (), ())

    scripts = played.scripts | {GUEST.name: peeker(played.market, 0.6)}
    guests = {"machines": lambda league, season, clock: Scripted(scripts, clock), "next_roster": roster}
    played.live(home, until, clock, **world | guests)


def freeze(out, work):
    home, played, clock = Home(work / "home"), game(), HandClock(START - HOUR / 2)
    with LocalAuthority(work / "authority", clock=clock) as authority:
        play(played, home, PLAYED_UNTIL, clock, **authority.world(played, clock))
    with Store.open(home) as store:
        export_folder(store, 2, out / "export")
        sizes = {number: store.size(number) for number in store.seasons()}
    publish(home, work / "site", clock)
    with zipfile.ZipFile(out / "published.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in [work / "site/published.json", *sorted(work.glob("site/log/*/*"))]:  # the log, without the pages
            archive.write(path, path.relative_to(work / "site"))
    shutil.copy(home.archives / "season-1.zip", out)
    with zipfile.ZipFile(out / "home.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("league.sqlite3", "high-water", "keys/live.pem"):
            archive.write(home.path / name, name)

    for seed in count(1):  # until a run ends with coins, so that the journal has some to account for
        with FakeAccount(played.market, HandClock(START)) as venue:
            run = FaultRun(mirror := Home(work / f"mirror-{seed}"), venue, seed=seed)
            run.play()
        if run.scenario.book.holdings():
            break
    shutil.copy(Files.of(mirror).journal, out)
    book = run.scenario.book
    held = {coin: str(quantity) for coin, quantity in book.holdings().items()}
    expected = {"sizes": sizes, "journal": {"mode": run.scenario.state.mode, "cash": str(book.cash), "holdings": held}}
    expected["predictions"] = verify(out / "season-1.zip").predictions
    (out / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    folder = Path(__file__).parent / __version__
    folder.mkdir()
    with tempfile.TemporaryDirectory() as temporary:
        freeze(folder, Path(temporary))
