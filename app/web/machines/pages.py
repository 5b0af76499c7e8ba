"""A machine's page, its days hour by hour, and its conversations."""

from collections import Counter
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Response

from app.charts.layout import Chart, Line, drawdowns
from app.reports.graduation import checks
from app.reports.machine_hours import MachineHour, latest_hours, machine_hours, read_conversation
from app.reports.season_view import MachineIndex, SeasonView, within
from app.rules.entries import WITH_CALLS, Fill, Gap, WriteOff
from app.web import charts
from app.web.evidence.view import panel
from app.web.language import N_, gettext, reader_of, speaking_to
from app.web.machines.api import machine_detail, robot_states
from app.web.machines.price_charts import day_chart, season_chart
from app.web.public import DayNumber, SeasonNumber, Seq, ThePublic, begun_day, machine_of

router = APIRouter(prefix="/seasons/{season}", include_in_schema=False)

_HOURS_SHOWN, _TRADES_SHOWN, _TALKS_SHOWN = 3, 8, 3


@router.get("/machines/{name}")
def machine_page(public: ThePublic, season: SeasonNumber, name: str, coin: str | None = None) -> Response:
    view, store = public.season(season), public.site.store
    index, detail = machine_of(view, name), machine_detail(view, name)
    if coin is not None and coin not in view.prices:
        raise HTTPException(404, N_("That coin is not on this season's list."))
    trades = [view.trades[seq] for seq in index.trades]
    traded = Counter(trade.opening.coin for trade in trades)
    coin, stake = coin or view.season.rules.guardian_coin, float(view.season.rules.stake)
    with speaking_to(reader_of(public.request)):
        value, fall = _value_charts(view, index, stake)
        prices = season_chart(view, coin, [fill for trade in trades for fill in trade.fills])
    return public.page(
        "machines/machine.html",
        view,
        machine=detail,
        evidence=panel(public.site, season, name),
        use=index.model_use,
        checks=checks(view, detail.standing),
        robots=robot_states(view, name),
        value_chart=value,
        fall_chart=fall,
        price_chart=prices,
        coin=coin,
        traded=traded,
        trades=trades[: -_TRADES_SHOWN - 1 : -1],
        hours=latest_hours(store, view, name, _HOURS_SHOWN),
        talks=machine_hours(store.entries_at(season, index.talks[-_TALKS_SHOWN:])),
    )


@router.get("/machines/{name}/days/{day}")
def machine_day(public: ThePublic, season: SeasonNumber, name: str, day: DayNumber) -> Response:
    view = public.season(season)
    seqs = within(machine_of(view, name).seqs, begun_day(view, day))
    entries = public.site.store.entries_at(season, seqs)
    hours: list[MachineHour | Gap] = [*machine_hours(entries), *view.day_gaps(day)]
    hours.sort(key=lambda each: each.hour, reverse=True)
    fills = [entry for entry in entries if isinstance(entry, Fill | WriteOff)]
    traded = {fill.coin for fill in fills}
    with speaking_to(reader_of(public.request)):
        prices = {coin: day_chart(view, coin, fills, day) for coin in view.opening.coins if coin in traded}
    return public.page("machines/day.html", view, name=name, day=day, hours=hours, price_charts=prices)


@router.get("/conversations/{seq}/{place}")
def conversation_page(
    public: ThePublic, season: SeasonNumber, seq: Seq, place: Annotated[int, Path(ge=0, le=10**6)]
) -> Response:
    """Found through its entry, so that none is shown before its hour is sealed."""
    view, store = public.season(season), public.site.store
    entry = next(store.entries(season, seq, seq + 1)) if seq < view.size else None
    if not isinstance(entry, WITH_CALLS) or place >= len(entry.calls):
        raise HTTPException(404, N_("There is no such conversation."))
    call = entry.calls[place]
    return public.page("machines/conversation.html", view, entry=entry, call=call, talk=read_conversation(store, call))


def _value_charts(view: SeasonView, index: MachineIndex, stake: float) -> list[Chart | None]:
    own = Line(index.entrant.name, f"c{index.colour % 8}", index.curve)
    benchmark = Line(gettext("Plain Bitcoin"), "btc", view.benchmark)
    fall = Line(gettext("Drawdown"), "fall", drawdowns(index.curve, stake))
    return [
        charts.chart(view.curve_hours, [own, benchmark], level=stake),
        charts.chart(view.curve_hours, [fall], level=0, label=charts.share, rows=2),
    ]
