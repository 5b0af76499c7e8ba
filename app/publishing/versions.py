"""Which pages can still change. Most of a season's never do, and are written once."""

import re
from bisect import bisect_left

from app.publishing.addresses import Address
from app.reports.season_view import SeasonView
from app.web.predictions.hour import HOURS_TO_ANSWER
from app.web.trades.routes import TRADES_A_PAGE

FINAL = "final"

_DAY = re.compile(r"/seasons/\d+/(?:diary|machines/[^/]+/days)/(\d+)(?:\D.*)?")
_HOUR = re.compile(r"/seasons/\d+/hours/(\d+)")
_RECEIPT = re.compile(r"/seasons/\d+/trades/(\d+)")


def own_version(address: Address, view: SeasonView) -> str | None:
    """None for a page that changes with its season."""
    path, query = address.path, dict(address.query)
    if day := _DAY.fullmatch(path):
        return FINAL if int(day[1]) < view.day else None
    if hour := _HOUR.fullmatch(path):
        return _hour_version(view, int(hour[1]))
    if receipt := _RECEIPT.fullmatch(path):
        return _trades_version(view, [view.trade_of_fill[int(receipt[1])]])
    if "before" in query:
        seqs = view.machines[query["machine"]].trades if "machine" in query else view.trade_seqs
        stop = bisect_left(seqs, int(query["before"]))
        return _trades_version(view, list(seqs[max(stop - TRADES_A_PAGE, 0) : stop]))
    return None


def _hour_version(view: SeasonView, number: int) -> str | None:
    """An hour links to the next, and in a replay also to the next with a fill. Its predictions are scored later."""
    waits_for = HOURS_TO_ANSWER if view.opening.takes_predictions else 1
    if number + waits_for > len(view.hours):
        return None
    has_later_fill = next(reversed(view.trade_of_fill), -1) >= view.hours[number]
    return FINAL if view.season.is_live or has_later_fill else "no later fill"


def _trades_version(view: SeasonView, seqs: list[int]) -> str:
    trades = [view.trades[seq] for seq in seqs]
    return FINAL if all(trade.closed_at for trade in trades) else str(sum(len(trade.fills) for trade in trades))
