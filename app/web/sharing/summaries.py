"""What a picture, a badge or the widget says, in the current reader's language and in the pages' own words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from fractions import Fraction

from app.reports.day_results import day_results
from app.reports.labels import demo_labels
from app.reports.season_view import SeasonView
from app.rules.days import change
from app.rules.records import Mode
from app.web.caveats import caveats_of
from app.web.formats import utc_date, when
from app.web.language import gettext
from app.web.public import Public
from app.web.stall import stall


@dataclass(frozen=True)
class Row:
    name: str
    value: Decimal
    change: Fraction
    rank: int | None = None  # None for plain Bitcoin, and for cash
    tied: bool = False
    colour: int | None = None
    champion: bool = False
    is_cash: bool = False
    caveats: tuple[str, ...] = ()

    @property
    def place(self) -> str:
        return f"{'=' * self.tied}{self.rank or ''}"


@dataclass(frozen=True)
class Summary:
    mode: Mode
    labels: tuple[str, ...]  # what the demo staged
    kicker: str
    headline: str
    rows: tuple[Row, ...] = ()
    dated: str = ""  # always with the year: other sites keep a picture for as long as they like
    stale: bool = False
    standing: str = ""  # a machine's own

    @property
    def warning(self) -> str:
        prices = {
            "live": gettext("Real prices"),
            "trial": gettext("Trial"),
            "replay": gettext("Replay"),
            "synthetic": gettext("Synthetic prices"),
        }
        return f"{gettext('Practice money')} · {prices[self.mode]}"


def of_league(public: Public) -> Summary:
    """The latest season's, once there is one."""
    if view := public.latest():
        return of_standings(public, view)
    upcoming = public.head.upcoming
    waiting = Summary(upcoming.mode if upcoming else "live", (), "", gettext("No season has been played yet."))
    if stalled := stall(None, upcoming, public.site.clock.now()):
        return replace(waiting, dated=_stale_since(stalled.since), stale=True)
    if upcoming:
        opening = gettext("Season %(number)s opens on %(time)s.")
        return replace(waiting, dated=opening % {"number": upcoming.season, "time": _time(upcoming.start)})
    return waiting


def of_standings(public: Public, view: SeasonView) -> Summary:
    table, season = view.standings, view.season
    ranks, stake = [row.rank for row in table.machines], season.rules.stake
    rows = []
    for row in table.machines:
        value, colour = season.machines[row.name].value, view.machines[row.name].colour
        tied, champion = ranks.count(row.rank) > 1, row.name == table.champion
        caveats = tuple(caveats_of(view, row.name))
        rows.append(Row(row.name, value, change(stake, value), row.rank, tied, colour, champion, caveats=caveats))
    headline = _headline(public, view, [row.name for row in rows if row.rank == 1])
    bitcoin = Row(gettext("Plain Bitcoin"), season.benchmark_value, change(stake, season.benchmark_value))
    beaten_by = {
        bitcoin: sum(row.gates.beats_btc for row in table.machines),
        Row(gettext("Cash"), stake, Fraction(0), is_cash=True): sum(row.gates.profit for row in table.machines),
    }
    for yardstick in sorted(beaten_by, key=lambda each: each.value):  # the lower first, or its place would move
        rows.insert(beaten_by[yardstick], yardstick)
    return _of_the_present(public, view, _progress(public, view), headline, rows)


def of_machine(public: Public, view: SeasonView, name: str) -> Summary:
    """Its own row, and then plain Bitcoin's."""
    table = of_standings(public, view)
    own = next(row for row in table.rows if row.rank and row.name == name)
    bitcoin = next(row for row in table.rows if not row.rank and not row.is_cash)
    standing = gettext("Rank %(rank)s of %(all)s") % {"rank": own.rank, "all": len(view.machines)}
    standing = gettext("%(rank)s, tied") % {"rank": standing} if own.tied else standing
    standing = f"{gettext('Champion')} · {standing}" if own.champion else standing
    return replace(table, headline=name, rows=(own, bitcoin), standing=" · ".join([standing, *own.caveats]))


def of_day(public: Public, view: SeasonView, day: int) -> Summary:
    """A day that has closed takes nothing from later hours."""
    results, rows = day_results(view, day), []
    changes = [result.change for result in results]
    for each in results:
        rank, tied = changes.index(each.change) + 1, changes.count(each.change) > 1
        rows.append(Row(each.name, each.value, each.change, rank, tied, view.machines[each.name].colour))
    if day > len(view.days):
        text = gettext("Day %(day)s so far") if public.is_playing(view) else gettext("Day %(day)s, unfinished")
        return _of_the_present(public, view, gettext("Diary"), text % {"day": day}, rows)
    winners = view.days[day - 1].winners
    if len(winners) == 1:
        headline = gettext("%(name)s won the day") % {"name": winners[0]}
    elif winners:
        headline = gettext("%(count)s machines shared the day's win") % {"count": len(winners)}
    else:
        headline = gettext("No winner or loser: all moved alike.")
    dated = f"{_time(view.day_start(day))} – {_time(view.day_start(day + 1))}"
    return _of_season(view, gettext("Day %(day)s") % {"day": day}, headline, rows, dated)


def _of_season(view: SeasonView, part: str, headline: str, rows: Sequence[Row], dated: str) -> Summary:
    kicker = f"{gettext('Season %(number)s') % {'number': view.number}} · {part}"
    labels = tuple(map(gettext, demo_labels(view.opening)))
    return Summary(view.opening.mode, labels, kicker, headline, tuple(rows), dated)


def _of_the_present(public: Public, view: SeasonView, part: str, headline: str, rows: Sequence[Row]) -> Summary:
    stalled = stall(public.latest(), public.head.upcoming, public.site.clock.now())
    if stalled and stalled.season == view.number:
        return replace(_of_season(view, part, headline, rows, _stale_since(stalled.since)), stale=True)
    if view.standings.closed:
        dated = " – ".join(utc_date(time, "yMMMd") for time in (view.season.start, view.season.end))
    else:
        dated = gettext("As of %(time)s") % {"time": _time(view.season.read_at or view.season.start)}
    return _of_season(view, part, headline, rows, dated)


def _progress(public: Public, view: SeasonView) -> str:
    if view.standings.closed:
        return gettext("Final")
    playing = public.is_playing(view)
    text = gettext("Day %(day)s of %(days)s") if playing else gettext("Stopped on day %(day)s of %(days)s")
    return text % {"day": view.day, "days": view.season.rules.days}


def _headline(public: Public, view: SeasonView, first: list[str]) -> str:
    table, state, playing = view.standings, public.state(view), public.is_playing(view)
    if table.champion:
        return gettext("%(name)s is the champion") % {"name": table.champion}
    if state != "running":
        ends = {"stopped": gettext("Ended early"), "abandoned": gettext("Abandoned"), "closed": gettext("No champion")}
        return ends[state]
    if len(first) == 1:
        return (gettext("%(name)s leads") if playing else gettext("%(name)s was leading")) % {"name": first[0]}
    if len(first) == len(table.machines):
        return gettext("All level")
    if playing:
        return gettext("%(count)s machines share the lead") % {"count": len(first)}
    return gettext("The lead was shared")


def _stale_since(time: datetime) -> str:
    return gettext("Stale since %(time)s") % {"time": _time(time)}


def _time(time: datetime) -> str:
    return when(time, "year").striptags()
