"""Drift in a machine's reasons: do its latest words still sound like its first? An alert prompts a look, no more."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from app.evidence.figures import Figure, Reason, because, figure, known, missing, short_of
from app.evidence.record import Performance, SeasonFacts
from app.evidence.statistics import stats

WINDOW = 30
SAMPLE_HOURS = 6
TOP_WORDS = 20
BUCKETS = 256
ALERT_SHARE = 0.6
RECENT_HOURS = 30 * 24
TEMPLATE_SHARE = 0.1
"""With no more distinct wordings than this share of the samples, the reasons are fixed texts with numbers filled in."""

Words = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Window:
    """Thirty sampled reasons, and how the machine behaved while it gave them."""

    effective_rank: Figure
    trades_a_day: Figure
    hours_in_losing_trades: Figure  # their mean length
    refused_share: Figure  # of its orders


@dataclass(frozen=True, slots=True)
class Drift:
    reasons: int  # sampled
    overlap: Figure  # of the first window's commonest words with the latest's
    early_overlap: Figure  # and with the second's
    centroid_distance: Figure
    alert: bool | None = None
    recent_alert: bool | None = None  # at any time in the last 30 days
    first: Window | None = None
    latest: Window | None = None


def words(text: str) -> Words:
    return tuple(re.findall(r"[^\W\d_]+", unicodedata.normalize("NFC", text).lower()))


def commonest(reasons: Sequence[Words]) -> set[str]:
    counts = Counter(word for reason in reasons for word in reason)
    return set(sorted(counts, key=lambda word: (-counts[word], word))[:TOP_WORDS])


def jaccard(first: Set[str], second: Set[str]) -> float | None:
    return len(first & second) / len(first | second) if first or second else None


def embed(reasons: Sequence[Words]) -> stats.Floats:
    counts = np.zeros((len(reasons), BUCKETS))
    for row, reason in zip(counts, reasons, strict=True):
        np.add.at(row, [sha256(word.encode()).digest()[0] for word in reason], 1)
        row /= np.linalg.norm(row) or 1
    return counts


def effective_rank(singular_values: stats.Numbers) -> float | None:
    values = stats.floats(singular_values)
    values = values[values > 1e-9]
    return float(np.exp(-np.sum(values / values.sum() * np.log(values / values.sum())))) if len(values) else None


def _distance(first: stats.Floats, second: stats.Floats) -> float | None:
    scale = np.linalg.norm(first) * np.linalg.norm(second)
    return max(0.0, float(1 - first @ second / scale)) if scale else None


def _window(facts: SeasonFacts, performance: Performance, hours: Sequence[int], embedded: stats.Floats) -> Window:
    span = range(hours[0], min(hours[-1] + SAMPLE_HOURS, facts.hours))
    trades = [trade for trade in performance.trades if facts.hour_of(trade.fills[-1].hour) in span]
    losing = [
        facts.hour_of(trade.fills[-1].hour) - facts.hour_of(trade.opening.hour)
        for trade in trades
        if (trade.result or 0) < 0
    ]
    orders = sum(said.hour in span and said.decision.action in ("buy", "sell") for said in performance.said)
    refused = sum(hour in span for hour in performance.refused_orders)
    spread = np.linalg.svd(embedded - embedded.mean(axis=0), compute_uv=False)
    return Window(
        effective_rank=figure(effective_rank(spread), "all_equal"),
        trades_a_day=known(24 * len(trades) / len(span)),
        hours_in_losing_trades=figure(float(np.mean(losing)) if losing else None, "no_losses"),
        refused_share=known(refused / orders) if orders else missing(because("none_here")),
    )


def _unmeasured(count: int, reason: Reason) -> Drift:
    return Drift(count, missing(reason), missing(reason), missing(reason))


def drift(facts: SeasonFacts, performance: Performance) -> Drift:
    samples: dict[int, tuple[int, str]] = {}
    for said in performance.said:
        samples.setdefault(said.hour // SAMPLE_HOURS, (said.hour, said.decision.reason))
    hours, reasons = [hour for hour, _ in samples.values()], [words(text) for _, text in samples.values()]
    count = len(reasons)
    if thin := short_of("reasons", count, 3 * WINDOW):
        return _unmeasured(count, thin)
    if len(set(reasons)) <= TEMPLATE_SHARE * count:
        return _unmeasured(count, because("templated"))
    opening_words = commonest(reasons[:WINDOW])
    early = jaccard(opening_words, commonest(reasons[WINDOW : 2 * WINDOW]))
    if not opening_words or early is None:
        return _unmeasured(count, because("no_words"))

    ends = [end for end in range(3 * WINDOW, count) if hours[end] > facts.hours - RECENT_HOURS] + [count]
    overlaps = [jaccard(opening_words, commonest(reasons[end - WINDOW : end])) or 0.0 for end in ends]
    first, latest = embed(reasons[:WINDOW]), embed(reasons[-WINDOW:])
    return Drift(
        reasons=count,
        overlap=known(overlaps[-1]),
        early_overlap=known(early),
        centroid_distance=figure(_distance(first.mean(axis=0), latest.mean(axis=0)), "no_words"),
        alert=overlaps[-1] < ALERT_SHARE * early,
        recent_alert=min(overlaps) < ALERT_SHARE * early,
        first=_window(facts, performance, hours[:WINDOW], first),
        latest=_window(facts, performance, hours[-WINDOW:], latest),
    )
