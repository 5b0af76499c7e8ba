"""The champion's doubt in plain words, for the owner's page and for a terminal."""
# ruff: noqa: E501

import re
from collections.abc import Callable
from decimal import Decimal

from app.mirror.doubt.record import ChampionDoubt
from app.system.translation import Catalogue

_CATALOGUE = Catalogue(__file__)
WORDS = {
    "working": "The doubt is being worked out from the venue's own candles. The first time, that takes a few minutes.",
    "failed": "The doubt could not be worked out, so nothing rules out that the operator made this result. Look again in five minutes.",
    "beyond": "The champion is beyond doubt: it passes the gates without the {dollars} ({share}) that the operator could have added, on {stake} over {days} days.",
    "not_beyond": "The champion is NOT beyond doubt. On {stake} over {days} days, the operator could have added {dollars} ({share}) to its result, or more.",
    # Why it is not
    "graduated": "It did not graduate.",
    "verifies": "Some of the ledger's prices are not those that the venue has on record.",
    "policy": "No quorum of witnesses that you chose rules out a second history.",
    "prices": "The venue's candles do not cover the season. The last one closes an hour after its end.",
    "coverage": "Too many of the season's hours were lost.",
    "end": "The witnesses never saw the season's last decisions.",
    "candles": "The venue has no candle for some of its orders.",
    "value": "Without that sum, it does not beat both its stake and holding Bitcoin.",
    "profit_factor": "Without that sum, its wins do not outweigh its losses by enough.",
    "drawdown": "Without that sum, and at the venue's prices, it fell too far from its peak.",
    # What it rests on
    "by_reader": "Your witnesses are {witnesses}. They saw {seen} of {seals} seals in time.",
    "by_weak": "Your witnesses are {witnesses}. They saw {seen} of {seals} seals in time, but your policy is weak: the operator could show each quorum another history.",
    "by_league": "The operator chose the witnesses: {witnesses}. They saw {seen} of {seals} seals in time. Name your own in LEAGUE_MIRROR_WITNESS_POLICY.",
    "by_none": "There is no witness, so every order counts as if it was written with hindsight.",
    "no_log_line": "Your policy may lack the `log` line that `league register` prints.",
    "venues_prices": "The prices are the venue's own candles, from {venue}.",
    "ledgers_prices": "The ledger's own prices stand in.",
    "by_the_hour": "Fills that got their hour's worst price, for want of a finer candle: {by_the_hour}.",
}


def doubt_sentences(
    doubt: ChampionDoubt,
    language: str,
    number: Callable[[int], str],
    money: Callable[[Decimal], str],
    percent: Callable[[Decimal], str],
) -> list[str]:
    """The verdict first, then its reasons, then what it rests on. With no witness, the verdict opens with that."""
    figures = {
        "dollars": money(doubt.dollars),
        "share": percent(doubt.dollars / doubt.stake),
        "stake": re.sub(r"[.,]00\b", "", money(doubt.stake)),
        "days": number(doubt.days),
        "witnesses": ", ".join(doubt.witnesses),
        "seen": number(doubt.seals_in_time),
        "seals": number(doubt.seals),
        "venue": doubt.venue,
        "by_the_hour": number(doubt.priced_by_the_hour),
    }
    said = {key: _CATALOGUE.gettext(language, WORDS[key]).format(**figures) for key in _keys(doubt)}
    no_witness = said.pop("by_none", None)
    verdict, *reasons = said.values()
    return [f"{no_witness} {verdict}" if no_witness else verdict, *reasons]


def _keys(doubt: ChampionDoubt) -> list[str]:
    if doubt.state != "done":
        return [doubt.state]
    keys = ["beyond" if doubt.beyond_doubt else "not_beyond", *doubt.obstacles, f"by_{doubt.policy}"]
    if doubt.policy in ("reader", "weak") and doubt.origin == "season" and not doubt.seals_in_time:
        keys.append("no_log_line")
    if doubt.venue is None:
        return [*keys, "ledgers_prices"]
    return [*keys, "venues_prices", *["by_the_hour"] * bool(doubt.priced_by_the_hour)]
