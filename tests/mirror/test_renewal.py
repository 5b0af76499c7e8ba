"""What becomes of a signature: at a season's end, after coins were kept, and across an upgrade."""

from decimal import Decimal
from types import SimpleNamespace

import pytest

from app.cli.main import main
from app.mirror.owner import text
from app.mirror.owner.text import status_text
from app.mirror.service import Service
from app.mirror.words import say
from app.rules.book import DAY
from tests.support.mirrors import BTC, PIN, refused
from tests.support.releases import LAST_OF_FORMAT_1, Release


def test_a_champion_that_lost_at_the_accounts_fee_goes_back_to_rehearsal(live):
    live.copy("buy", 100)
    live.crown("ace", traded=20_000)
    live.tick(times=2)
    assert (live.state.mode, live.state.cause, live.book.is_flat) == ("rehearsal", "not_renewed", True)
    assert f"Mirror: Rehearsal. {say('copying_ended')} {say('not_renewed')} (ace)" in live.alerts
    live.restart()
    live.copy("buy", 100)
    assert [side for side, _ in live.sent()] == ["BUY", "SELL"]
    assert "ace with real money ended" in (said := status_text(live.ask("status"))) and "Sold 0.00395177 BTC" in said
    live.sign().copy("buy", 100)
    assert live.state.mode == "live" and live.sent()[-1][0] == "BUY"


def test_nothing_is_bought_for_a_loser_while_the_last_seasons_sales_are_owed(live):
    live.copy("buy", 100)
    live.venue.open_seconds = 100
    live.crown("ace", traded=20_000)
    live.copy("buy", 100)
    live.tick(101, times=3)
    assert live.state.cause == "not_renewed" and [side for side, _ in live.sent()] == ["BUY", "SELL"]


def test_every_renewal_is_announced_once(live):
    assert not live.ask("status").renewed
    for count in (1, 2):
        live.copy("buy", 100)
        live.crown("ace", traded=10_000)
        live.tick(times=2)
        live.restart()
        live.tick()
        assert live.alerts.count(f"Mirror: Live. {say('renewed')} (ace)") == count
    status = live.ask("status")
    assert (status.state, status.renewed, status.money) == ("live", True, ())


def test_with_no_champion_the_end_of_copying_and_its_sales_are_told(live):
    live.copy("buy", 100)
    live.crown(None)
    live.tick(times=2)
    said = status_text(live.ask("status"))
    assert "State: off" in said and "real money ended" in said and "Sold 0.00395177 BTC for $195.18" in said


def test_keeping_coins_is_no_loss_and_the_brakes_then_watch_what_is_left(live):
    live.copy("buy", 300)
    live.ask("kill", keep=True)
    live.tick()
    book = live.ask("status").books["live"]
    assert (round(book.cash), round(book.value), round(book.result)) == (400, 400, -14)
    live.clock.sleep(DAY.total_seconds())
    live.sign().copy("buy", 500)
    assert live.state.mode == "live" and 0 <= live.book.cash < 5
    live.venue.prices[BTC] *= Decimal("0.9")  # 5% of the capital, and 12% of what is in play
    live.tick(15)
    assert live.state.cause == "daily_loss"


def test_with_all_its_cash_in_kept_coins_a_signature_needs_another_capital(live):
    live.copy("buy", 500)
    live.ask("kill", keep=True)
    live.tick()
    assert live.ask("review", capital="1000").terms.obstacle == "too_little_left"
    with refused("too_little_left"):
        live.sign()
    assert live.sign(capital=900).book.cash == 900


@pytest.fixture
def approve(scenario, monkeypatch, capsys):
    """A champion that loses at the owner's fee, and has no evidence."""
    scenario.rehearse().crown("ace", traded=30_000)
    evidence = SimpleNamespace(grade="none", sentence="", warnings=(), questions=())
    monkeypatch.setattr(text, "evidence_of", lambda *_: evidence)

    def run(answers, *flags):
        monkeypatch.setattr("app.cli.mirror._answer", lambda prompt, secret=False: answers.pop(0))
        with pytest.raises(SystemExit) as ended:
            main(["mirror", "approve", "--home", str(scenario.home.path), "--key-is-restricted", *flags])
        assert answers == []
        return ended.value.code, capsys.readouterr().err

    with Service(scenario.mirror).listening(scenario.world.files.socket):
        yield run


@pytest.mark.parametrize(
    ("answers", "flags"), [(["yes", "yes", PIN], []), ([PIN], ["--accept-loss", "--accept-no-evidence"])]
)
def test_the_terminal_has_each_warning_acknowledged_before_the_pin(scenario, approve, answers, flags):
    for refusing in (["1,000.50", "no"], ["1,000.50", "yes", ""]):
        assert approve(refusing)[0] == 2 and scenario.state.mode == "rehearsal"
    code, said = approve(["1.000,50", *answers], *flags)
    assert code == 0 and scenario.book.capital == Decimal("1000.5")
    assert "-$80.00 (-16.0%) on $500 over 90 days" in said and say("accept_no_evidence") in said


def test_the_terminal_refuses_more_than_the_account_holds_before_the_pin(approve):
    code, said = approve(["10001"])
    assert code == 2 and "The account has $10,000.00 available." in said


KEPT_AND_SIGNED_AGAIN = """
import sys
from pathlib import Path
from types import SimpleNamespace
from tests.support.mirrors import Bench, fake_account

with fake_account() as venue:
    scenario = Bench(SimpleNamespace(path=Path(sys.argv[1])), venue).rehearse().sign()
    scenario.copy("buy", 200)
    scenario.ask("kill", keep=True)
    scenario.tick()
    scenario.sign().copy("buy", 400)
    print(scenario.book.cash, scenario.book.day_open, venue.balances["BTC"], scenario.state.copying.size)
"""


@pytest.mark.full
def test_a_signature_of_the_last_release_goes_on_with_the_cash_that_it_had(scenario, tmp_path, monkeypatch):
    done = Release(tmp_path / "release", LAST_OF_FORMAT_1).python("-c", KEPT_AND_SIGNED_AGAIN, tmp_path / "old")
    assert done.returncode == 0, done.stderr
    cash, day_open, bitcoin, size = map(Decimal, done.stdout.split())
    scenario.rehearse().ledger.seasons[-1].size = int(size)
    scenario.world.files.journal.write_bytes((tmp_path / "old/mirror/journal.jsonl").read_bytes())
    scenario.venue.balances["BTC"] = bitcoin
    scenario.restart()
    monkeypatch.setattr(scenario.world.account, "identity", lambda: scenario.book.account)  # it names the fake's port
    scenario.tick(15, times=2)
    assert (scenario.state.mode, scenario.book.cash, scenario.book.day_open) == ("live", cash, day_open)
    assert [each.quantity for each in scenario.ask("status").left_to_owner] == [Decimal("0.00790355")]
    scenario.copy("sell", 1)
    assert scenario.book.is_flat and scenario.venue.balances["BTC"] < Decimal("0.007904")
    scenario.crown("ace")
    scenario.tick()
    assert scenario.ask("status").renewed
