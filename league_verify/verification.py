"""One verification, from a path or an address to a report."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal, localcontext
from pathlib import Path

from cryptography import x509

from league_verify.accounts import Season
from league_verify.amounts import EXACT
from league_verify.announced import check_diary, check_diary_text, check_standings, notice_for
from league_verify.blobs import Blobs
from league_verify.doubt.fair_prices import FairPrices, KeptOutside
from league_verify.doubt.league_log import LeagueLeaves
from league_verify.doubt.orders import Orders
from league_verify.doubt.policy import Policy, read_policy
from league_verify.doubt.reckoning import Reckoning
from league_verify.doubt.verdict import judge_doubt
from league_verify.doubt.witnessed import Cosigned, Trust, choose_trust
from league_verify.encoding import HOUR, Entry
from league_verify.faults import Fault, UsageError, shown
from league_verify.limits import Limits
from league_verify.log import Log, entry_in, opened
from league_verify.notes import Checkpoint, Key, NoteError, parse_key
from league_verify.opening import Opening, changed_rules, read_opening, require_known_format
from league_verify.play import Play
from league_verify.predictions.outside import add_outside_scores
from league_verify.predictions.scores import Scores
from league_verify.pricefiles import PriceFiles
from league_verify.prices import DEFAULT_TOLERANCE, LedgerPrices, Outside
from league_verify.remote import Site
from league_verify.report import Report
from league_verify.results import standings_of
from league_verify.sheets import Sheets
from league_verify.sources import Files, Source, open_files
from league_verify.stamps import Stamps, read_roots
from league_verify.witnesses import Witness, check_cosignatures
from league_verify.wording import describe


def verify(
    source: str | Path,
    *,
    key: str | None = None,
    season: int | None = None,
    witnesses: Sequence[str | Path] = (),
    roots: Sequence[str | Path] = (),
    prices: str | Path | Outside | None = None,
    tolerance: Decimal = DEFAULT_TOLERANCE,
    limits: Limits | None = None,
    policy: str | Path | None = None,
) -> Report:
    """Check one season, from an export's folder, an archive or a site's address.

    `key` is a verifier key to pin. `season` chooses among a site's, and is required of an export. `witnesses` are
    folders of `league watch`, `roots` are files of trusted time-stamp roots, and `prices` is an outside copy.
    `policy` is a file that names the witnesses whom the reader trusts.
    Whatever is wrong with the season is in the report. Only a wrong argument raises: `UsageError`.
    """
    limits = limits or Limits()
    if season is not None and season < 1:
        raise UsageError("Seasons are numbered from 1.")
    if not tolerance.is_finite() or not 0 <= tolerance < 1 or tolerance != round(tolerance, 12):
        raise UsageError("The tolerance is a share from 0 to below 1, of at most 12 places: 0.001 is 0.1%.")
    report = Report(str(source), notice=notice_for(None))
    check = _Verification(report, _pinned(key), season, [Witness(Path(path), limits) for path in witnesses])
    check.roots = [root for path in roots for root in read_roots(_option_file(Path(path)), path)]
    check.policy = None if policy is None else read_policy(Path(policy))
    outside = PriceFiles(Path(prices)) if isinstance(prices, str | Path) else prices
    try:
        with closing(open_source(source, season, limits)) as origin, localcontext(EXACT):
            check.run(origin, outside, tolerance)
    except Fault as fault:
        report.fault = fault
    except UsageError:
        raise
    except Exception as error:  # no input may end in a traceback, or pass because it broke the verifier
        report.fault = Fault("verifier", None, f"the verifier could not go on: {shown(repr(error))}")
    if report.fault and not report.prices:
        report.proved, report.standings, report.doubt, report.doubt_details = [], None, None, None
        report.predictions = None
        report.not_proved = ["Anything: do not rely on this season's results, as they were given to you."]
    return report


def open_source(source: str | Path, season: int | None, limits: Limits) -> Source:
    if isinstance(source, str) and source.lower().startswith(("http://", "https://")):
        return Site(source, season, limits)
    return open_files(Path(source), limits)


def _pinned(key: str | None) -> Key | None:
    try:
        return None if key is None else parse_key(key.strip())
    except NoteError as error:
        raise UsageError(f"The key to pin is unusable: {error}.") from None


def _option_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None


@dataclass
class _Played:
    """What is noted as the entries go by."""

    blobs: Blobs
    stamps: Stamps
    sheets: Sheets
    prices: LedgerPrices | None
    orders: Orders
    scores: Scores | None
    announced: tuple[Entry, int] | None = None  # the standings at the size that was announced, and the diary's days


class _Verification:
    def __init__(self, report: Report, pinned: Key | None, season: int | None, witnesses: list[Witness]) -> None:
        self.report, self.pinned, self.wanted_season, self.witnesses = report, pinned, season, witnesses
        self.roots: list[x509.Certificate] = []
        self.policy: Policy | None = None

    def run(self, source: Source, outside: Outside | None, tolerance: Decimal) -> None:
        report, log = self.report, Log(source)
        site = source if isinstance(source, Site) else None
        require_known_format(log.first_line)
        season = Season(opening := read_opening(entry_in(log.first_line.removesuffix(b"\n"), 0)))
        self._identify(opening, site)
        for witness in self.witnesses:
            witness.prepare(log, season)
        earlier = site and opened(site.first_note, opening.key, "the site's checkpoint")
        if earlier:
            log.roots_wanted[earlier.size] = None
        leaves = LeagueLeaves(source, opening, log) if opening.on_the_clock else None
        log.start(opening.key)
        report.size, report.checkpoint = log.latest.size, log.latest.note

        played = self._play(source, log, season, compared=outside is not None)
        if site and earlier:
            _check_site(site, earlier, log, opening)
        report.witnesses = [witness.check(log, season, source, site is not None) for witness in self.witnesses]
        rows, cosigned = source.rows("cosignatures", log.latest.size), Cosigned()
        report.cosignatures = check_cosignatures(rows, log.checkpoints, season, cosigned)
        self._check_announcements(source, season, played.announced, earlier.size if earlier else 0)
        played.sheets.finish()
        if isinstance(source, Files) and (strays := source.strays(played.blobs.checked)):
            report.not_proved.append(f"Anything in these unknown files: {shown(strays, 300)}.")
        report.standings, report.stamps = standings_of(season, log.latest.size), _stamp_summary(played.stamps, season)
        report.predictions = played.scores.table() if played.scores else None

        copy = KeptOutside(outside, opening) if outside else None
        if copy and played.prices:
            report.prices = played.prices.compare(opening.coins, copy, tolerance)
        if leaves:
            trust = self._trust(opening, cosigned, leaves.cosigned(season.state == "open"))
            self._weigh_doubt(season, played, trust, copy)
        describe(report, season)
        if report.prices and (outliers := report.prices["outliers"]):
            raise Fault("prices", outliers[0]["seq"], f"prices that differ from the outside copy: {len(outliers):,}")

    def _play(self, source: Source, log: Log, season: Season, *, compared: bool) -> _Played:
        opening, blobs, live = season.opening, Blobs(source), season.opening.on_the_clock
        played = _Played(
            blobs,
            Stamps(opening, blobs, self.roots),
            Sheets(source if isinstance(source, Files) and source.announces else None, opening.mode),
            LedgerPrices() if compared or live else None,
            Orders(opening),
            Scores(opening, keep_answers=compared and live) if opening.format > 1 else None,
        )
        note = played.orders.note if live else None
        play = Play(log, season, blobs, played.stamps, played.sheets, played.prices, played.scores, note)
        announced_size = source.document("standings").get("size") if isinstance(source, Site) else log.latest.size
        try:
            for size in play.steps():
                if size == announced_size:
                    played.announced = standings_of(season, size), len(season.diary)
        except Fault as fault:
            if fault.seq is not None:
                log.confirm(fault.seq)
            raise
        finally:
            played.stamps.open_tokens(log.vouched)  # a bad one is an earlier fault than any that stopped the play
        self.report.proved += [
            f"All {log.latest.size:,} entries are signed by that key, and its {len(log.checkpoints):,} checkpoints "
            "only ever add to each other.",
            "Played again from the prices and decisions alone, the rules give every other entry and leave none out: "
            "each value, fill, fee, refusal, brake, birth, death, day and result.",
        ]
        return played

    def _trust(self, opening: Opening, of_season: Cosigned, of_log: Cosigned) -> Trust:
        own = {str(witness.path): witness.receipts() for witness in self.witnesses}
        return choose_trust(self.policy, opening.key.named(opening.league), of_season, of_log, own)

    def _weigh_doubt(self, season: Season, played: _Played, trust: Trust, copy: KeptOutside | None) -> None:
        report, outside, orders, kept = self.report, copy.coins if copy else {}, played.orders, played.prices
        assert kept is not None
        reckoning = Reckoning(
            orders, trust.witnessed, outside, lambda coin: FairPrices({HOUR: kept.hourly(coin)}, season.opening)
        )
        verifies = not (report.prices and report.prices["outliers"])
        report.doubt, report.doubt_details = judge_doubt(
            orders, reckoning, trust, report.standings or {}, season.benchmark_value, verifies=verifies
        )
        if report.predictions and played.scores and copy:
            candles = {coin: prices.hourly for coin, prices in outside.items()}
            is_trusted = verifies and trust.policy == "reader"
            add_outside_scores(report.predictions, played.scores.sealed, candles, reckoning.in_time, is_trusted)

    def _identify(self, opening: Opening, site: Site | None) -> None:
        report, key = self.report, opening.key.named(opening.league)
        report.season, report.mode, report.venue = opening.season, opening.mode, opening.venue
        report.notice = notice_for(opening.mode)
        report.origin, report.key, report.changed_rules = opening.key.name, str(key), changed_rules(opening.rules)
        if site and (site.season, site.index["league"], site.index["key"]) != (opening.season, key.name, str(key)):
            raise Fault("key", 0, "the ledger is not of the league, key and season that the site lists")
        if self.wanted_season not in (None, opening.season):
            raise Fault("opening", 0, f"this is season {opening.season}, not season {self.wanted_season}")
        if pinned := self.pinned:
            league, _, number = pinned.name.rpartition("/")
            if pinned.public != key.public:
                raise Fault("key", 0, "the ledger is signed with another key than the one you pinned")
            if pinned.name != key.name and not (league == key.name and number.isdecimal()):
                raise Fault("key", 0, "the ledger is of another league than the one you pinned")
            report.key_pinned = True
        elif self.policy and key in self.policy.logs:
            report.key_pinned = True

    def _check_announcements(
        self, source: Source, season: Season, announced: tuple[Entry, int] | None, published_size: int
    ) -> None:
        if not source.announces:
            self.report.not_proved.append("That the league announced these standings: a witness keeps only the log.")
            return
        if announced is None:
            raise Fault("standings", None, "the site's standings are of a size that its signed ledger never had")
        standings, days = announced
        unknown = check_standings(source.document("standings"), standings)
        # A day can close between two replies, and the later one still come from a cache.
        diary = source.document("diary")
        unknown |= check_diary(diary, season.diary, max(days - isinstance(source, Site), 0))
        if len(diary["days"]) < days:
            self.report.not_proved.append(f"That the site's diary is up to date: it leaves out day {days}.")
        if isinstance(source, Files):
            check_diary_text(source, season.opening.season, season.opening.mode, season.diary)
            self.report.proved.append("The standings, the diary and the three sheets say what the ledger says.")
        else:
            self.report.proved.append(f"The site's diary and standings say what {standings['size']:,} entries say.")
        if standings["size"] < published_size:
            behind = f"they leave out {published_size - standings['size']:,} entries that it had already published"
            self.report.not_proved.append(f"That the site's standings are up to date: {behind}.")
        if unknown:
            self.report.not_proved.append(f"Anything in these unknown fields: {shown(sorted(unknown), 300)}.")


def _check_site(site: Site, earlier: Checkpoint, log: Log, opening: Opening) -> None:
    if log.roots_wanted[earlier.size] != earlier.root:
        raise Fault("fork", None, "the site's ledger does not extend the checkpoint that it gave a moment before")
    # An abandoned season's last entries are lost, so the site may have less of it than the link names.
    if (previous := opening.previous) and opening.previous_ending != "abandoned":
        number = int(previous.origin.rpartition("/")[2])
        served = opened(site.note_of(number), opening.key.named(previous.origin), f"season {number}'s checkpoint")
        if served.body != previous.body:
            raise Fault("fork", 0, f"this season follows another end of season {number} than the site serves")


def _stamp_summary(stamps: Stamps, season: Season) -> Entry:
    return {
        "roots": None if not stamps.opened else "reader" if stamps.readers_roots else "ledger",
        "stamps": stamps.count,
        "premature": stamps.premature,
        "seals": len(season.seals),
        "seals_attested": len(stamps.attested),
        "decisions": sum(seal.decisions for seal in season.seals),
        "decisions_attested": sum(seal.decisions for seal in stamps.attested),
    }
