"""Having the league's log cosigned. Each witness has a thread of its own, so none can delay an hour or another."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Self

from app.installation.liveness import WitnessReport
from app.ledger.high_water import WouldFork
from app.ledger.league import League
from app.ledger.league_log import LeagueLog, Paused
from app.rules.book import STANDARD
from app.rules.entries import Seal
from app.rules.season import Season
from app.system.clock import iso, whole_hour
from app.system.retries import doubling
from app.witness.client import TIMEOUT_SECONDS, Ahead, NotCosigned, WitnessClient
from league_verify.doubt.policy import Policy
from league_verify.doubt.witnessed import Receipt, Witnessed
from league_verify.notes import Key

REQUESTS_A_DAY = 720
"""More than the pauses below allow, even to a witness that never answers."""
FIRST_ANSWER_SECONDS = 5
_LONGEST_PAUSE_SECONDS, _LATE_PAUSE_SECONDS = 60, 600

log = logging.getLogger(__name__)


class WitnessSender:
    def __init__(
        self,
        league: League,
        policy: Policy | None,
        now: Callable[[], datetime],
        alert: Callable[[str, str], None],
        *,
        timeout: float = TIMEOUT_SECONDS,
        first_pause: float = 1,
    ) -> None:
        """`alert` takes the name of a title, and a body."""
        assert league.high_water is not None
        self._league, self._record, self._log = league, league.high_water, LeagueLog(league.store)
        self._policy, self._now, self._alert, self._first_pause = policy, now, alert, first_pause
        listed = policy.witnesses if policy else ()
        self._threads = [_WitnessThread(WitnessClient(witness, self._log, timeout), self) for witness in listed]
        self._paused: str | None = None
        self._season: int | None = None
        self._entries_judged = self._leaves_judged = self._seals = self._unwitnessed = 0
        self._last_was_missed = False

    def __enter__(self) -> Self:
        """Ask the witnesses before a season is signed: they may know that the home was put back from an image."""
        if self._record.witness_ahead() not in {str(sender.client.witness.key) for sender in self._threads}:
            self._record.note_witness_ahead(None)
        self._catch_up()
        self.send()
        self.wait(FIRST_ANSWER_SECONDS)
        try:
            self._stop_if_behind()
        except WouldFork:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for sender in self._threads:
            sender.close()

    def send(self) -> None:
        """Returns at once."""
        for sender in self._threads:
            sender.wake()

    def wait(self, seconds: float) -> None:
        """Until each witness has been tried with the latest checkpoint."""
        deadline = time.monotonic() + seconds
        for sender in self._threads:
            sender.tried.wait(deadline - time.monotonic())

    def on_tick(self, playing: Season | None) -> None:
        """Raises `WouldFork` if a witness is ahead of the database, once the hour that is under way has its fills."""
        if playing is None or playing.phase == "reading":
            self._stop_if_behind()
            try:
                self._catch_up()
                self._judge_seals()
            except Exception:
                log.exception("Reporting on the witnesses failed. The league goes on.")

    def report(self) -> WitnessReport | None:
        if not self._threads:
            return None
        problems = {each.client.witness.name: each.problem for each in self._threads if each.problem}
        return WitnessReport(len(self._threads), problems, self._seals, self._unwitnessed, self._paused)

    def _catch_up(self) -> None:
        try:
            self._log.catch_up(self._league.signer, self._record)
        except Paused as paused:
            if self._paused is None and self._threads and not self._record.witness_ahead():
                self._alert("unwitnessed", str(paused))
            self._paused = str(paused)

    def _stop_if_behind(self) -> None:
        if key := self._record.witness_ahead():
            raise WouldFork(
                f"The witness {key.partition('+')[0]} holds more of the league's log than this database does, so the "
                "database may have gone back in time. Nothing will be signed until `league restore` has caught it "
                "up. If you are sure that the witness is wrong, take it out of LEAGUE_WITNESS_POLICY."
            )

    def _judge_seals(self) -> None:
        """Between hours, when every seal so far has had its deadline."""
        store, quorum = self._league.store, self._policy and self._policy.quorum
        season, size = store.published_head()
        if not quorum or season is None or (season, size) == (self._season, self._entries_judged):
            return
        is_first_look = self._season is None
        if season != self._season:
            self._season, self._entries_judged, self._seals, self._unwitnessed = season, 0, 0, 0
            self._leaves_judged = next(iter(self._log.sizes_of(season)), self._log.size() + 1) - 1
        witnessed, delay = Witnessed(quorum, self._new_receipts()), STANDARD.fills_from_seconds
        seals = list(store.entries_of(Seal, season, self._entries_judged, size))
        missed = [seal for seal in seals if witnessed.at(seal.seq) >= seal.hour.timestamp() + delay]
        self._entries_judged = size
        self._seals, self._unwitnessed = self._seals + len(seals), self._unwitnessed + len(missed)
        # One alert for each spell. At a start, what came before the last seal is old news.
        is_missing = bool(missed) and (missed[-1] == seals[-1] or not is_first_look)
        if seals and is_missing != self._last_was_missed:
            self._last_was_missed = is_missing
            troubles = (f"{each.client.witness.name} {each.problem}." for each in self._threads if each.problem)
            hour = iso((missed if is_missing else seals)[-1].hour)
            self._alert("unwitnessed" if is_missing else "witnessed", "\n".join([hour, *troubles]))

    def _new_receipts(self) -> dict[Key, list[Receipt]]:
        entries = {leaf.size: leaf.checkpoint.size for leaf in self._log.leaves(self._leaves_judged)}
        keys = {str(sender.client.witness.key): sender.client.witness.key for sender in self._threads}
        receipts: dict[Key, list[Receipt]] = {key: [] for key in keys.values()}
        first, self._leaves_judged = self._leaves_judged, self._leaves_judged + len(entries)
        for each in self._log.cosignatures(first, self._leaves_judged):
            if each.witness in keys:
                receipts[keys[each.witness]].append((entries[each.size], int(each.time.timestamp())))
        return receipts

    def have_cosigned(self, client: WitnessClient, done: int) -> int:
        """In a sender's thread: the latest checkpoint, unless it is of size `done`. Gives its size."""
        checkpoint = None if self._paused or self._record.witness_ahead() else self._log.checkpoint()
        if checkpoint is None or checkpoint.size == done:
            return done
        try:
            self._log.add_cosignatures([client.cosign(checkpoint, self._now())])
        except Ahead as ahead:
            # After a restore, the last entries may be waiting for a checkpoint that was already signed once.
            store = self._league.store
            is_unsigned = any(store.size(last) > store.published_size(last) for last in store.seasons()[-1:])
            if ahead.size > self._log.size() + is_unsigned:
                self._record.note_witness_ahead(str(client.witness.key))
                self._alert("witness_ahead", f"{client.witness.name} {ahead}.")
            raise
        return checkpoint.size

    def pauses(self) -> Iterator[float]:
        """Short ones until the hour's prices, while a cosignature still makes the seal count."""
        for pause in doubling(self._first_pause, _LONGEST_PAUSE_SECONDS):
            now = self._now()
            is_urgent = now < whole_hour(now) + timedelta(seconds=STANDARD.fills_from_seconds)
            yield pause if is_urgent else _LATE_PAUSE_SECONDS


class _WitnessThread:
    def __init__(self, client: WitnessClient, witnesses: WitnessSender) -> None:
        self.client, self._witnesses = client, witnesses
        self.problem: str | None = None
        self.tried = threading.Event()
        self._changed = threading.Condition()
        self._woken = self._closed = False
        threading.Thread(target=self._serve, name=f"witness {client.witness.name}", daemon=True).start()

    def wake(self) -> None:
        with self._changed:
            self._woken = True
            self.tried.clear()
            self._changed.notify()

    def close(self) -> None:
        self._closed = True
        self.wake()

    def _serve(self) -> None:
        done, pauses = 0, self._witnesses.pauses()
        while True:
            with self._changed:
                if self._changed.wait_for(lambda: self._woken, next(pauses) if self.problem else None):
                    self._woken, pauses = False, self._witnesses.pauses()
            if self._closed:
                return self.client.close()
            try:
                done, self.problem = self._witnesses.have_cosigned(self.client, done), None
            except Exception as error:
                problem = str(error) if isinstance(error, NotCosigned) else f"could not be sent a checkpoint: {error}"
                if problem != self.problem:
                    log.warning("The witness %s %s.", self.client.witness.name, problem)
                self.problem = problem
            with self._changed:
                if not self._woken:
                    self.tried.set()
