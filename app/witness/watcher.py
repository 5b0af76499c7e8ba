"""One visit after another to a league's site."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from app.system.clock import Clock, iso, whole_second
from app.system.errors import BadInput, CheckFailed
from app.witness.alarm import Alarm, NoUsableAnswer
from app.witness.audit import Audit, Seal, audited, check_link
from app.witness.blob_fetcher import BlobFetcher
from app.witness.cosignature_sender import CosignatureSender
from app.witness.cosigner import Cosigner
from app.witness.folder import Folder, RaisedAlarm, Visit
from app.witness.follow import follow
from app.witness.league_record import LeagueRecord
from app.witness.lines import read_lines
from app.witness.record import SeasonRecord
from app.witness.remote import Overview, Remote
from league_verify.notes import Key

CLOCK_TOLERANCE = timedelta(seconds=30)
"""How far this computer's clock may be ahead of the venue's."""
QUIET_AFTER = timedelta(minutes=80)
CHORE_TIME = timedelta(seconds=20)
"""Each visit's share for blobs and for seasons that fail, so that neither costs a seal."""


class AlarmStands(CheckFailed):
    """An alarm whose evidence is on disk."""

    def __init__(self, raised: RaisedAlarm, folder: Folder) -> None:
        super().__init__(
            f"ALARM at {iso(raised.at)}. {raised.message} The evidence is in {folder.path / raised.evidence}. "
            "This witness has stopped: publish its whole folder. To go on regardless, remove alarm.json from it."
        )
        self.raised = raised


@dataclass(frozen=True)
class SeasonSummary:
    season: int
    size: int
    ending: str | None
    seals: int
    witnessed: int  # seals that were held before their fills could start
    missing_blobs: int


class Watcher:
    def __init__(
        self,
        folder: Folder,
        remote: Remote,
        clock: Clock,
        say: Callable[[str], None],
        *,
        key: Key | None = None,
        cosigner: Cosigner | None = None,
    ) -> None:
        self._folder, self._remote, self._clock, self._say = folder, remote, clock, say
        self._given_key = key
        if key and folder.key and not _same_league(key, folder.key):
            raise BadInput(f"--key: {folder.path} has pinned another key, {folder.key}. Choose another --dir.")
        self._seasons: dict[int, Audit] = {}
        self._said: dict[str, str] = {}
        self._cosignature_sender = CosignatureSender(cosigner, remote, self._say_once) if cosigner else None
        self._blobs = BlobFetcher(remote, clock, self._say_once)
        self.league = LeagueRecord(folder.path, folder.key) if folder.key else None
        self._visits = 0
        self._silent: tuple[datetime, str] | None = None
        self.has_more = False  # blobs are left for the next visit, for lack of time

    def visit(self) -> None:
        """Raises `NoUsableAnswer`, after which it may be called again, or `AlarmStands`."""
        if raised := self._folder.raised():
            raise AlarmStands(raised, self._folder)
        try:
            self._visit()
        except Alarm as alarm:
            raise AlarmStands(self._folder.keep(alarm, self._now()), self._folder) from None
        except NoUsableAnswer as no_answer:
            self._silent = self._silent or (self._now(), str(no_answer))
            raise
        finally:
            self._folder.download.unlink(missing_ok=True)
        if self._silent:
            since, cause = self._silent
            self._say(f"The site answers again. There is a gap from {iso(since)}.")
            if self._folder.key:
                self._folder.note_gap(since, self._now(), f"The site {cause}.")
            self._silent = None
            self._said.pop("silence", None)

    def run(self, every_seconds: float) -> None:
        """Until an alarm, or until the clock is stopped."""
        while True:
            try:
                self.visit()
            except NoUsableAnswer as no_answer:
                self._say_once("silence", f"The site {no_answer}. Trying again every {every_seconds:g} s.")
            self._clock.sleep(every_seconds)

    def summary(self) -> list[SeasonSummary]:
        return [
            SeasonSummary(
                number, each.record.tree.size, each.ending, len(each.seals), _witnessed(each), len(each.blobs)
            )
            for number, each in sorted(self._seasons.items())
        ]

    def _visit(self) -> None:
        self.has_more = False
        if self._folder.key and not self._seasons:
            for number in self._folder.seasons():
                self._season(number)
        asked_at = self._now()
        overview = self._remote.overview()
        self._pin(overview)
        self._check_clock(overview, asked_at)
        trouble = self._catch_up_all(overview, asked_at)
        for number in [number for number, audit in self._seasons.items() if audit.opening and number > 1]:
            check_link(self._season(number - 1), self._seasons[number])
        if trouble:
            raise trouble
        self._note_visit(overview, asked_at)
        self._follow_league_log()
        self._cosign_and_fetch_blobs()

    def _catch_up_all(self, overview: Overview, asked_at: datetime) -> NoUsableAnswer | None:
        """Gives the last failure, since one withheld season must not blind the witness to the next."""
        listed, trouble = list(overview.sizes), None
        # Seasons that are over can be rewritten too, so each has its turn.
        turn, self._visits = listed[self._visits % len(listed)] if listed else None, self._visits + 1
        for number in listed:
            try:
                held = self._season(number).record.tree.size
                if number in (listed[-1], turn) or self._visits == 1 or overview.sizes[number] > held:
                    self._catch_up(self._season(number))
            except NoUsableAnswer as no_answer:
                if self._clock.now() - asked_at > CHORE_TIME:
                    raise
                trouble = no_answer
        return trouble

    def _cosign_and_fetch_blobs(self) -> None:
        until = self._clock.now() + CHORE_TIME
        for number, audit in sorted(self._seasons.items(), reverse=True):
            if self._cosignature_sender:
                self._cosignature_sender.cosign(audit.record, self._now())
            self.has_more |= self._blobs.fetch(audit, until)
            if (link := audit.opening and audit.opening.previous) and link.ending == "abandoned":
                self._say_once(f"link {number}", f"The league says that it abandoned season {link.season}.")

    def _follow_league_log(self) -> None:
        assert self.league is not None
        try:
            self.league.follow(self._remote)
        except NoUsableAnswer as no_answer:
            self._say_once("league's log", f"The site {no_answer}. The seasons are still being followed.")
        self.league.check_leaves(lambda number: self._seasons[number].record if number in self._seasons else None)

    def _season(self, number: int) -> Audit:
        if number not in self._seasons:
            assert self._folder.key is not None
            record = SeasonRecord(self._folder.path, number, self._folder.key)
            record.mend()
            self._seasons[number] = audited(record)
            self._check_timing(self._seasons[number], 0)
        return self._seasons[number]

    def _pin(self, overview: Overview) -> None:
        folder, shown, url = self._folder, overview.key, self._remote.url
        if shown is None:
            raise NoUsableAnswer("has announced no season yet" if folder.key is None else "no longer shows any season")
        if folder.key is None:
            if self._given_key and not _same_league(self._given_key, shown):
                raise CheckFailed(f"{url} shows the key {shown}, which is not the one given with --key.")
            folder.pin(url, shown)
            self.league = LeagueRecord(folder.path, shown)
            first_use = " It was taken on trust: compare it with the one that the league announced."
            self._say(f"Pinned the key {shown}.{'' if self._given_key else first_use}")
        elif shown == folder.key:
            if url != folder.url:
                folder.pin(url, shown)
        elif url != folder.url:
            raise BadInput(f"{folder.path} is the record of another league than {url}'s. Choose another --dir.")
        else:
            message = f"The site now shows another league or key, {shown}, in place of {folder.key}."
            raise Alarm("new_key", message, {"shown.json": overview.body})

    def _check_clock(self, overview: Overview, asked_at: datetime) -> None:
        # Only a warning: a league that ran late on purpose would give a late date too.
        if overview.date and not asked_at - CLOCK_TOLERANCE <= overview.date <= self._now() + CLOCK_TOLERANCE:
            self._say_once("clock", "This computer's clock and the site's disagree. If yours is ahead, set it now.")

    def _catch_up(self, audit: Audit) -> None:
        record = audit.record
        latest = self._remote.checkpoint(record.season, record.key)
        received = whole_second(self._clock.now() + timedelta(microseconds=999_999))
        record.admit([latest])
        if latest.size < record.tree.size:
            self._say_once(
                f"stale {record.season}",
                f"Season {record.season}: the site shows {latest.size} entries, fewer than before. They agree with "
                "this record, so it may be a stale cache.",
            )
            return
        record.see(latest, received)
        if latest.size == record.tree.size:
            return
        seals = len(audit.seals)
        follow(record, latest, self._remote, self._folder.download, self._say)
        for line in read_lines(self._folder.download):
            audit.read(line)
        self._check_timing(audit, max(seals - 1, 0))
        self._say(f"Season {record.season}: {latest.size} entries held.{self._news(audit, audit.seals[seals:])}")

    def _news(self, audit: Audit, seals: list[Seal]) -> str:
        if audit.ending:
            return f" The season is {audit.ending}."
        if not seals or not audit.is_live:
            return ""
        in_time = self._now() < seals[-1].due
        missed = len(seals) - in_time
        return (f" The seal of {iso(seals[-1].hour)} came before its price." if in_time else "") + (
            f" Seals that were not seen before their price: {missed}." if missed else ""
        )

    def _check_timing(self, audit: Audit, first: int) -> None:
        """An honest referee publishes a seal before it asks for a price, even after a crash."""
        record = audit.record
        if not (audit.is_live and record.latest):
            return
        for seal in audit.seals[first:]:
            visit = self._folder.last_without(record.season, seal.seq)
            if visit and seal.priced_at and visit.at - CLOCK_TOLERANCE > seal.priced_at:
                raise Alarm(
                    "late_seal",
                    f"The seal of {iso(seal.hour)}, entry {seal.seq} of season {record.season}, came after the price. "
                    f"That hour was quoted at {iso(seal.priced_at)}, and at {iso(visit.at)}, by this computer's "
                    "clock, the site had still not published the seal.",
                    {"shown.checkpoint": record.latest.note},
                )

    def _note_visit(self, overview: Overview, asked_at: datetime) -> None:
        """Only an answer that is as new as everything else known shows what was not yet published."""
        season, size = max(overview.sizes.items(), default=(0, 0))
        known = ((number, max(each.record.signed)) for number, each in self._seasons.items() if each.record.signed)
        if self._remote.cached or (season, size) != max(known, default=(0, 0)):
            return
        if season and size != self._seasons[season].record.tree.size:
            return
        self._folder.visited(Visit(season, size, asked_at))
        audit = self._seasons.get(season)
        if audit and audit.is_live and not audit.ending and audit.hour and asked_at - audit.hour > QUIET_AFTER:
            self._say_once("quiet", f"The league has published nothing since the hour of {iso(audit.hour)}.")

    def _now(self) -> datetime:
        return whole_second(self._clock.now())

    def _say_once(self, topic: str, message: str) -> None:
        if self._said.get(topic) != message:
            self._said[topic] = message
            self._say(message)


def _same_league(given: Key, key: Key) -> bool:
    """A key may be given under the league's id, or under any of its origins."""
    league, _, season = given.name.rpartition("/")
    return given.public == key.public and (given.name == key.name or (league == key.name and season.isdigit()))


def _witnessed(audit: Audit) -> int:
    if not audit.is_live:
        return 0
    received, sizes = audit.record.received, sorted(audit.record.received)
    first = ((seal, bisect_right(sizes, seal.seq)) for seal in audit.seals)
    return sum(index < len(sizes) and received[sizes[index]] < seal.due for seal, index in first)
