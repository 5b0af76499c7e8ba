"""The doubt in plain words, from the report's `doubt` and `doubt_details`."""

from collections.abc import Iterator
from decimal import Decimal

from league_verify.encoding import Entry
from league_verify.faults import shown

_AMOUNTS_SHOWN, _IGNORED_SHOWN = 5, 5
_OBSTACLES = {
    "verifies": "the season does not verify",
    "policy": "no quorum of witnesses that you chose rules out a second history",
    "prices": "no outside copy of the prices covers the season",
    "coverage": "the season's coverage is too low",
    "end": "the witnesses never saw the season's last decisions",
    "candles": "the copy lacks the candle of some of its orders",
    "value": "without that much, it does not beat both its stake and the benchmark",
    "profit_factor": "without that much, its profit factor is too low",
    "drawdown": "without that much, and at the copy's prices, its drawdown is too large",
}
_CAUSE_WORDS = {
    "price": "a price better than the copy's",
    "unwitnessed": "an order that no quorum saw before its price",
    "expired": "orders that expired, or that a price made too small",
}


def champion_sentence(doubt: Entry, details: Entry, champion: str) -> str:
    dollars = next(one["doubt"] for one in doubt["machines"] if one["name"] == champion)
    obstacles, profit = next(
        (one["obstacles"], one["profit"]) for one in details["machines"] if one["name"] == champion
    )
    if not obstacles:
        return f"{champion} graduates beyond doubt: it passes the gates without the ${dollars} that is in doubt."
    reasons = "; ".join(_OBSTACLES[name] for name in obstacles)
    doubted = f"all of its ${profit} profit" if Decimal(dollars) >= Decimal(profit) > 0 else f"at least ${dollars}"
    return f"{champion} is NOT beyond doubt: {doubted} is in doubt, and {reasons}."


def doubt_grounds(doubt: Entry, details: Entry) -> list[str]:
    names = ", ".join(shown(name, 80) for name in details["witnesses"])
    held = f"{doubt['seals_in_time']:,} of {doubt['seals']:,} seals were witnessed before their prices"
    witnesses = {
        "reader": f"Your witnesses: {names}. {held}.",
        "weak": f"Your witnesses: {names}. {held}. The policy is weak: two of its quorums can have no witness in "
        "common, so the operator could show each another history.",
        "league": f"Any one of the witnesses that the operator chose: {names}. {held}.",
        "none": "No witness, so every order counts as if it was written with hindsight.",
    }
    prices = "Your copy of the prices." if doubt["prices"] == "reader" else "The ledger's own prices, unchecked."
    return [witnesses[doubt["policy"]], f"{prices} At fair prices, the benchmark is ${doubt['benchmark']}."]


def largest_amounts(details: Entry, champion: str | None) -> list[str]:
    """The champion's, if there is one."""
    machines = [one for one in details["machines"] if champion in (None, one["name"])]
    amounts = [(Decimal(one["amount"]), machine["name"], one) for machine in machines for one in machine["amounts"]]
    return [
        f"${dollars:.2f} at entry {one['seq']}, {name} {one['robot']}: {_CAUSE_WORDS[one['cause']]}"
        for dollars, name, one in sorted(amounts, key=lambda amount: -amount[0])[:_AMOUNTS_SHOWN]
        if dollars >= Decimal("0.01")
    ]


def ignored_cosignatures(details: Entry) -> list[str]:
    ignored: list[str] = details["ignored"]
    more = len(ignored) - _IGNORED_SHOWN
    return ignored[:_IGNORED_SHOWN] + [f"And {more:,} more, which --json lists."] * (more > 0)


def remedies(doubt: Entry, details: Entry, copy_given: bool) -> Iterator[str]:
    machines = details["machines"]
    if doubt["policy"] in ("league", "none"):
        yield "Name witnesses that you trust, with --policy FILE, or give your own witness's folder with --witness."
    elif doubt["policy"] == "weak":
        yield "Use a quorum that needs most of its witnesses, such as 2 of 3."
    elif details["origin"] == "season" and not doubt["seals_in_time"]:
        yield "If your witnesses cosign the league's log, add a line to the policy: `log`, and the key printed above."
    elif doubt["seals_in_time"] < doubt["seals"]:
        yield "Ask the operator for any missing cosignatures. Nothing can settle an hour that no witness saw in time."
    if (lacks := details["copy_lacks"]) and copy_given:
        yield f"Your copy was not used. Add {lacks['coin']}'s hourly candle that opens at {lacks['hour']}."
    elif lacks:
        yield "Give an outside copy of the prices, with --prices DIR or, in `league verify`, --venue."
    elif hourly := sum(one["priced_by_the_hour"] for one in machines):
        yield f"Add finer candles, such as BTC-USD-5m.csv: {hourly:,} fills were given their hour's worst price."
    if not lacks and any("candles" in one["obstacles"] for one in machines):
        yield "Fill the holes in your copy's hourly candles, up to the last sale."
    if doubt["policy"] == "reader" and any("end" in one["obstacles"] for one in machines):
        yield "Verify the site or a new export: a witness may have cosigned the season's end since this was written."
    if any(Decimal(one["causes"]["expired"]) for one in machines):
        yield "Nothing can settle an expired order: only the operator knows whether there really was no quote."
