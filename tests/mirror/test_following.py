"""The checked ledger and the verifier against a real ledger, and the journal's own bytes."""

import sqlite3
import sys
from contextlib import closing
from decimal import Decimal

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec.structs import replace

from app.ledger import codec
from app.ledger.checkpoints import Signer
from app.ledger.database import Unavailable
from app.mirror import events, public
from app.mirror.checked_ledger import CheckedLedger
from app.mirror.journal import Journal
from app.mirror.owner.verification import StoreVerifier
from app.mirror.owner.wire import Request
from app.mirror.state import Copying
from app.mirror.view import Forged
from app.rules import fills
from app.rules.book import Rules
from app.rules.entries import Fill
from app.system.clock import HandClock
from app.system.errors import BadInput
from tests.support.mirror_league import arena
from tests.support.seasons import BTC, START, run_until


def rehearsing(world):
    world.play()
    owner = world.service.owner
    owner.handle(Request(action="rehearse", token=owner.access.console_token(), machine="ace"))
    return world


def append_fills(world, change=lambda entry: entry):
    """The next hour's fills, put in the store behind the referee's back and not signed."""
    world.order("ace", "buy")
    run_until(world.referee, world.clock, world.next_hour)
    season, store = world.referee.season, world.league.store
    world.clock.sleep(600)
    quote = replace(world.market.quote(season.hour, BTC, season.rules), source="book")
    step = fills.fill(season, {BTC: quote}, world.clock.now())
    store.append(1, season.size, [codec.encode(change(entry)) for entry in step.entries])
    return store


def test_a_fill_is_copied_only_once_it_is_under_a_checkpoint(any_home):
    with arena(any_home) as world:
        append_fills(rehearsing(world))
        world.mirror.tick()
        assert world.mirror.state.books["rehearsal"].is_flat
        world.league.log(1).publish()
        world.mirror.tick()
        assert round(world.mirror.state.books["rehearsal"].cash) == 300
        assert [(c.state, c.machine, c.champion) for c in public.history(world.league.store)] == [
            ("rehearsal", "ace", False)
        ]


def test_a_checkpoint_of_another_key_halts(home):
    with arena(home) as world:
        store = append_fills(rehearsing(world))
        size = store.size(1)
        store.add_checkpoint(
            1, Signer(Ed25519PrivateKey.generate()).sign(world.league.origin(1), size, store.root(1, size))
        )
        world.mirror.tick()
        assert world.mirror.state.cause == "ledger" and world.mirror.state.books["rehearsal"].cash == 500


def test_an_entry_changed_under_its_checkpoint_halts(home):
    with arena(home) as world:
        rehearsing(world).order("ace", "buy")
        world.play(mirror=False)
        with closing(sqlite3.connect(home.sqlite_file)) as database, database:
            database.execute("DROP TRIGGER entries_no_update")
            database.execute("UPDATE entries SET body = CAST(replace(body, 'as told', 'as TOLD') AS BLOB)")
        world.mirror.tick()
        assert world.mirror.state.cause == "ledger" and world.mirror.state.books["rehearsal"].cash == 500


def test_another_league_another_past_and_a_shorter_one_are_refused(home):
    with arena(home) as world:
        rehearsing(world).play()
        store, state = world.league.store, world.mirror.state

        def read(key=state.key, copying=state.copying):
            return CheckedLedger(lambda: store).read(key, copying)

        assert read(world.league.signer.verifier_key(world.league.id)).playing.size == store.size(1)
        with pytest.raises(Forged, match="not signed"):
            read(Signer(Ed25519PrivateKey.generate()).verifier_key(world.league.id))
        with pytest.raises(Forged, match="no longer holds"):
            read(copying=replace(state.copying, root="00" * 32))
        with pytest.raises(Unavailable, match="behind"):
            read(copying=Copying(season=1, size=999, stake=Decimal(1), machine_value=Decimal(1), end=START))


def test_a_season_that_its_own_key_signed_against_the_rules_fails_verification(home):
    with arena(home, Rules(days=1)) as world:
        world.play()
        ledger, verifier = CheckedLedger(lambda: world.league.store), StoreVerifier(lambda: world.league.store)
        assert verifier.verify(ledger.read(None, None).playing).verified
        append_fills(
            world, lambda entry: replace(entry, quantity=entry.quantity * 2) if isinstance(entry, Fill) else entry
        )
        world.league.log(1).publish()
        verification = verifier.verify(ledger.read(None, None).playing)
        assert not verification.verified and "quantity" in verification.findings[0]


def test_the_journals_bytes_and_what_it_makes_of_damage(tmp_path):
    path, clock = tmp_path / "journal", HandClock(START)
    journal = Journal(path, clock)
    journal.record(events.FeeRead(fee=Decimal("0.012")))
    first = path.read_bytes()
    assert first.decode().strip() in sys.modules[Journal.__module__].__doc__
    assert path.stat().st_mode & 0o077 == 0
    journal.record(events.FeeRead(fee=Decimal("0.009")))
    whole = path.read_bytes()

    path.write_bytes(whole[:-1])
    reopened = Journal(path, clock)
    assert reopened.state.fee == Decimal("0.012")
    reopened.record(events.FeeRead(fee=Decimal("0.009")))
    assert path.read_bytes() == whole

    for damaged in (whole.replace(b"0.012", b"0.001"), whole.removeprefix(first)):
        path.write_bytes(damaged)
        with pytest.raises(BadInput, match="line 1, is damaged"):
            Journal(path, clock)
    with pytest.raises(SystemExit, match="cut or replaced"):
        reopened.record(events.Reconciled())
