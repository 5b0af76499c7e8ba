"""A live league on a fast clock, wired to its witnesses as `league run` wires it."""

from contextlib import ExitStack, closing

from app.ledger.league import League
from app.ledger.league_log import LeagueLog
from app.ledger.store import Store
from app.recovery.second_copy import SecondCopy
from app.referee.live import LiveLeague
from app.rules.book import HOUR
from app.system.clock import HandClock
from app.witness.sender import WitnessSender
from league_verify.doubt.policy import read_policy
from tests.support.log_site import steady_game
from tests.support.watched import at
from tests.support.witnesses import SpecWitness, write_policy


class CosignedLeague(ExitStack):
    """Two of its three witnesses make a quorum, and the last signs with ML-DSA-44."""

    def __init__(self, home, game=None, clock=None):
        super().__init__()
        self.home, self.game, self.alerts = home, game or steady_game(seasons=3), []
        self.clock = clock or HandClock(self.game.start - HOUR / 2)
        self.second_copy, self.timeout = home.path.parent / "second-copy", 60
        with League.open(home, "live") as league:
            self.key = league.signer.verifier_key(league.id)
        self.witnesses = [
            self.enter_context(SpecWitness(f"{name}.example", self.clock, ml_dsa=name == "cy"))
            for name in ("ana", "ben", "cy")
        ]
        for witness in self.witnesses:
            witness.register(self.key)
        self.policy = write_policy(home.path.parent / "policy", self.witnesses, 2, self.key)
        self._process = self.enter_context(ExitStack())
        self.live = None

    def start(self, first_pause=3600):
        """By default no witness is tried twice, so that a test decides who saw what."""
        self.stop()
        self.league = self._process.enter_context(League.open(self.home, "live"))
        copy = self.copy = self._process.enter_context(
            closing(SecondCopy(self.league, self.second_copy, patience_seconds=60))
        )
        self.sending = WitnessSender(
            self.league,
            read_policy(self.policy),
            self.clock.now,
            lambda *alert: self.alerts.append(alert),
            timeout=self.timeout,
            first_pause=first_pause,
        )
        self._process.enter_context(self.sending)
        hooks = {"before_signing": lambda season: copy.update(), "after_signing": self.sending.send}
        self.live = self._process.enter_context(closing(LiveLeague(self.league, self.game.world(self.clock, **hooks))))

    def stop(self):
        self._process.close()
        self.live = None

    def play(self, hours, minutes=30, patience=300):
        """The clock stands still while the witnesses answer, unless `patience` is 0."""
        if self.live is None:
            self.start()
        while True:
            due = self.live.tick()
            self.sending.wait(patience)
            self.sending.on_tick(self.live.season)
            if due > at(hours, minutes):
                return
            self.clock.advance_to(due)


def log_of(home):
    with Store.open(home) as store:
        log = LeagueLog(store)
        return log.checkpoint(), log.leaves(), log.cosignatures(0, 10**6)


def assert_every_checkpoint_is_a_leaf(home):
    with Store.open(home) as store:
        signed = [each.body.decode() for season in store.seasons() for each in store.checkpoints(season)]
    assert [leaf.body for leaf in log_of(home)[1]] == signed
