"""The plain words that lead a machine's evidence. The texts are also the site's message ids."""

from typing import Literal

from app.evidence.grade import THRESHOLDS, Grade, Grounds, Warned
from app.evidence.record import Performance, SeasonFacts
from app.evidence.statistics.claims import Label
from app.rules.records import LIVE_MODES, Mode

Finding = Literal["no_trades", "too_early", "too_gappy", "no_profit", "could_be_luck", "narrow", "weak", "strong"]

SENTENCES: dict[Finding, str] = {
    "no_trades": "%(name)s has not traded, so there is nothing to judge.",
    "too_early": "%(name)s stands at %(profit)s, but that is too few days to tell skill from luck.",
    "too_gappy": "%(name)s stands at %(profit)s, but the season has too many gaps to tell skill from luck.",
    "no_profit": "%(name)s stands at %(profit)s after costs, so there is no profit to explain.",
    "could_be_luck": "%(name)s stands at %(profit)s, which luck alone could well explain.",
    "narrow": "%(name)s stands at %(profit)s, but on too few good trades to tell skill from luck.",
    "weak": "%(name)s stands at %(profit)s, with signs of skill that fall short of strong evidence.",
    "strong": "%(name)s stands at %(profit)s, which luck alone would rarely explain.",
}
ON_KNOWN_PRICES: dict[Finding, str] = {
    "weak": "%(name)s stands at %(profit)s, somewhat more than luck gives, but on prices known beforehand that "
    "can't show skill.",
    "strong": "%(name)s stands at %(profit)s, far more than luck gives, but on prices known beforehand that "
    "can't show skill.",
}
WARNINGS: dict[Warned, str] = {
    "few_independent_trades": "Fewer than 60 independent trades: those opened in one hour on one coin count as one.",
    "low_equal_weight_profit_factor": "With every trade given the same size, its profit factor is under 1.3.",
    "no_profit_without_best_three": "Without its three best trades it has no profit.",
}
UNGRADED: dict[Finding, str] = {
    "no_trades": "No trades to judge",
    "too_early": "Too few days to tell",
    "too_gappy": "Too many gaps to tell",
}
KNOWN_PRICES = "These prices were known beforehand, so this can't show skill."
SYNTHETIC, NO_MODEL = "on synthetic prices", "replay with no model; its author may know these prices"


def sentence(found: Finding, mode: Mode) -> str:
    return (SENTENCES if mode in LIVE_MODES else SENTENCES | ON_KNOWN_PRICES)[found]


def result_label(mode: Mode, label: Label, model_calls: int) -> str:
    """A model's cutoff says nothing of synthetic prices, or of a machine that called no model."""
    if mode == "synthetic":
        return SYNTHETIC
    return NO_MODEL if label == "cutoff unknown" and not model_calls else label


def finding(facts: SeasonFacts, performance: Performance, grounds: Grounds, grade: Grade) -> Finding:
    if grade != "none":
        return grade
    if not performance.moves:
        return "no_trades"
    if reason := facts.thin():
        return "too_gappy" if reason.code == "gaps" else "too_early"
    if not grounds.profit:
        return "no_profit"
    narrow = grounds.independent_trades < THRESHOLDS.weak_trades or "no_profit_without_best_three" in grounds.warnings
    return "narrow" if narrow else "could_be_luck"


def signed_dollars(amount: str) -> str:
    return f"-${amount[1:]}" if amount.startswith("-") else f"+${amount}" if amount.strip("0.") else f"${amount}"
