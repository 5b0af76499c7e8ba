"""What the evidence templates are given."""

from dataclasses import dataclass
from itertools import groupby

from app.evidence import cache, published
from app.evidence.figures import REASONS, SINGULAR
from app.evidence.luck import Cell, LuckTable
from app.evidence.reports import tables, wording
from app.evidence.reports.report import Evidence, MachineEvidence
from app.evidence.season import as_it_stands
from app.evidence.statistics.ranks import Point, Scatter
from app.evidence.statistics.twins import MatchedNull
from app.rules.records import LIVE_MODES
from app.web.site import Site


@dataclass(frozen=True)
class Bar:
    """In hundredths of the picture's width and height."""

    x: float
    width: float
    height: float


@dataclass(frozen=True)
class Panel:
    """For `evidence/summary.html` and `evidence/machine.html`. `machine` is None until the season is worked out."""

    number: int
    name: str
    season: Evidence | None
    machine: MachineEvidence | None

    reasons = REASONS
    singular = SINGULAR
    sentence = staticmethod(wording.sentence)
    warnings = wording.WARNINGS
    ungraded = wording.UNGRADED
    known_prices = wording.KNOWN_PRICES

    @property
    def was_live(self) -> bool:
        return self.season is not None and self.season.mode in LIVE_MODES

    @property
    def rates(self) -> published.ErrorRates:
        return published.error_rates()

    @property
    def sections(self) -> list[tables.Section]:
        return tables.sections(self.season, self.machine) if self.season and self.machine else []

    @property
    def bars(self) -> list[Bar]:
        return _bars(self.machine.matched_null) if self.machine else []


def worked_out(site: Site, season: int) -> Evidence | None:
    evidence = cache.read(site.home, season)
    return as_it_stands(site.store, evidence) if evidence else None


def panel(site: Site, season: int, name: str) -> Panel:
    return panel_of(worked_out(site, season), season, name)


def panel_of(evidence: Evidence | None, season: int, name: str) -> Panel:
    return Panel(season, name, evidence, evidence.of(name) if evidence else None)


def _bars(null: MatchedNull) -> list[Bar]:
    counts = null.histogram.counts if null.histogram else ()
    return [
        Bar(
            round(100 * (place + 0.06) / len(counts), 2),
            round(88 / len(counts), 2),
            round(1 + 91 * count / max(counts), 1),
        )
        for place, count in enumerate(counts)
        if count
    ]


def plotted(scatter: Scatter) -> list[tuple[Point, float, float]]:
    """Each point, with its place in hundredths from the left and from the top."""

    def places(values: list[float]) -> list[float]:
        low, span = min(values), max(values) - min(values)
        return [round(5 + 90 * (value - low) / span, 1) if span else 50 for value in values]

    across, down = places([point.x for point in scatter.points]), places([-point.y for point in scatter.points])
    return list(zip(scatter.points, across, down, strict=True))


@dataclass(frozen=True)
class LuckPanel:
    """For `evidence/luck.html`."""

    table: LuckTable
    rates: published.ErrorRates

    @property
    def rows(self) -> list[tuple[int, list[Cell]]]:
        return [(trades, list(cells)) for trades, cells in groupby(self.table.cells, lambda cell: cell.trades)]

    @property
    def break_even(self) -> Cell:
        """With just enough trades for the gate."""
        return next(cell for cell in self.table.cells if (cell.trades, cell.edge) == (60, self.table.setup.cost))


def luck_panel() -> LuckPanel:
    return LuckPanel(published.luck_table(), published.error_rates())
