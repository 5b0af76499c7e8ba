"""What a study found: data for the JSON file, and sections for the page and the terminal."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from app import __version__
from app.evidence.figures import Figure, Reason
from app.evidence.statistics.claims import Label
from app.lab.charts import Chart
from app.lab.jobs import Subject, digest
from app.lab.periods import Window
from app.reports.labels import MODE_LABELS, NOTICE
from app.reports.pretty import pretty_json
from app.system.clock import iso
from app.system.files import write_durably

FORMAT = 1
CHANGE, SMALL_CHANGE, SHARE, NUMBER = "{:+.2%}", "{:+.3%}", "{:.1%}", "{:.2f}"

_Item = TypeVar("_Item")
_Key = TypeVar("_Key")


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Section:
    title: str
    label: Label
    finding: str
    charts: Sequence[Chart] = ()
    tables: Sequence[Table] = ()
    quotes: Sequence[tuple[str, str]] = ()  # captions and texts, a machine's or a model's among them

    @property
    def shown_label(self) -> str:
        """True both of a model with no declared cutoff, and of a machine with no model, which share a label."""
        return "these prices may have been seen" if self.label == "cutoff unknown" else self.label


@dataclass
class Report:
    study: str
    title: str
    method: str
    settings: dict[str, object]
    results: dict[str, object]
    sections: list[Section]
    modes: Sequence[str] = (MODE_LABELS["replay"],)
    notice: str = NOTICE
    warnings: list[str] = field(default_factory=list)

    @property
    def document(self) -> dict[str, object]:
        about = {"format": FORMAT, "study": self.study, "release": __version__, "modes": self.modes}
        return about | {"notice": self.notice, "settings": self.settings, "warnings": self.warnings} | self.results

    def html(self) -> str:
        loader = ChoiceLoader([PackageLoader("app", "lab"), PackageLoader("app", "charts")])
        pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        return pages.get_template("report.html").render(report=self, release=__version__)

    def write(self, lab_folder: Path, out: Path | None) -> tuple[Path, Path]:
        """In the lab's folder the name holds a hash of the settings, so that one study never replaces another."""
        stem = out / self.study if out else lab_folder / "reports" / f"{self.study}-{digest(self.settings)[:10]}"
        data, page = stem.with_suffix(".json"), stem.with_suffix(".html")
        write_durably(data, pretty_json(self.document))
        write_durably(page, self.html().encode())
        return data, page


def settings_of(
    subjects: Sequence[Subject], windows: Sequence[Window], seed: int, /, **more: object
) -> dict[str, object]:
    return {
        "start": iso(windows[0].start),
        "days": windows[0].rules.days,
        "coins": list(dict.fromkeys(coin for window in windows for coin in window.coins)),
        "seed": seed,
        **more,
        "candles": digest(*(window.digest for window in windows)),
        "machines": [
            {"name": each.name, "hash": each.hash, "model": each.model, "isolation": each.isolation}
            for each in (subject.entrant for subject in subjects)
        ],
    }


def grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


_SINGULAR = {
    "answers": "answer",
    "hours without a fault": "hour without a fault",
    "machines": "machine",
    "runs": "run",
    "states": "state",
    "windows": "window",
}


def too_few(what: str, have: int, need: int, verdict: str = "not enough data") -> Reason | None:
    text = f"{verdict} (have {have} {_SINGULAR.get(what, what) if have == 1 else what}, need {need})"
    return Reason("not_enough_data", what, text, have, need) if have < need else None


def written(figure: Figure, style: str) -> str:
    if figure.value is None:
        return figure.reason.text if figure.reason else ""
    interval = "" if figure.low is None else f" [{style.format(figure.low)}, {style.format(figure.high)}]"
    return style.format(figure.value) + interval
