"""A season's doubt, as the report's `doubt` and `doubt_details`."""

from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction

from league_verify.doubt.orders import Deal, Orders
from league_verify.doubt.reckoning import Amount, Reckoning, total_of
from league_verify.doubt.witnessed import Trust
from league_verify.encoding import Entry, time_text

_CAUSES = ("price", "unwitnessed", "expired")


def judge_doubt(
    orders: Orders, reckoning: Reckoning, trust: Trust, standings: Entry, benchmark: Decimal, *, verifies: bool
) -> tuple[Entry, Entry]:
    """`benchmark` is the ledger's, exactly."""
    fair_benchmark, summary, details = reckoning.benchmark(benchmark), [], []
    of_season = list(_obstacles_to_all(orders, reckoning, trust, standings, verifies))
    for machine in standings["machines"]:
        amounts, value = reckoning.amounts(machine["name"]), Decimal(machine["exact_value"])
        obstacles = ["graduated"]
        if machine["graduated"]:
            obstacles = [*of_season, *reckoning.failed_tests(amounts, value, fair_benchmark)]
        doubt = _rounded(max(total_of(amounts), Fraction(0)), 2)
        summary.append({"name": machine["name"], "doubt": doubt, "beyond_doubt": not obstacles})
        profit = str(Decimal(machine["value"]) - round(orders.opening.rules.stake, 2))
        details.append(
            {"name": machine["name"], "profit": profit, "obstacles": obstacles, **_breakdown(amounts, reckoning)}
        )
    doubt_field = {
        "policy": trust.policy,
        "prices": "league" if reckoning.lacking else "reader",
        "seals": len(orders.seals),
        "seals_in_time": len(reckoning.in_time),
        "benchmark": _rounded(fair_benchmark, 2),
        "machines": summary,
    }
    return doubt_field, {
        "witnesses": trust.witnesses,
        "origin": trust.origin,
        "ignored": trust.ignored,
        "copy_lacks": reckoning.lacking and {"coin": reckoning.lacking[0], "hour": time_text(reckoning.lacking[1])},
        "machines": details,
    }


def _obstacles_to_all(
    orders: Orders, reckoning: Reckoning, trust: Trust, standings: Entry, verifies: bool
) -> Iterator[str]:
    for name, holds in (
        ("verifies", verifies),
        ("policy", trust.policy == "reader"),
        ("prices", reckoning.lacking is None),
        ("coverage", standings["coverage"] >= float(orders.opening.rules.mirror_coverage)),
        ("end", reckoning.end_is_witnessed),
    ):
        if not holds:
            yield name


def _breakdown(amounts: list[Amount], reckoning: Reckoning) -> Entry:
    priced = [one.order for one in amounts if one.cause == "price" and isinstance(one.order, Deal)]
    return {
        "causes": {cause: _rounded(total_of([one for one in amounts if one.cause == cause]), 2) for cause in _CAUSES},
        "priced_by_the_hour": sum(not reckoning.prices[deal.coin].is_fine(deal.due) for deal in priced),
        "amounts": [
            {"seq": one.order.seq, "robot": one.order.robot, "cause": one.cause, "amount": _rounded(one.dollars, 6)}
            for one in amounts
        ],
    }


def _rounded(amount: Fraction, places: int) -> str:
    return f"{Decimal(round(amount * 10**places)).scaleb(-places):f}"
