"""What a reader must know beside a machine's rank, or doing nothing would read as winning."""

from app.reports.season_view import SeasonView
from app.reports.standings import has_traded
from app.web.formats import percent
from app.web.language import gettext

_WORTH_SAYING = 0.05


def caveats_of(view: SeasonView, name: str) -> list[str]:
    """The weightiest first."""
    use, caveats = view.machines[name].model_use, []
    if use.failed_hours:
        caveats.append(gettext("No answer in %(share)s of hours") % {"share": _share(use.failed_share)})
    if not has_traded(view.season.machines[name]):
        caveats.append(gettext("Never traded"))
    if (use.unreadable_share or 0) >= _WORTH_SAYING:
        caveats.append(gettext("%(share)s of replies unreadable") % {"share": _share(use.unreadable_share)})
    return caveats


def _share(share: float | None) -> str:
    return percent(share, 0 if share == 1 else 2 if (share or 0) < 0.001 else 1)
