"""The owner's views, for a terminal."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import TYPE_CHECKING

import msgspec

from app.installation.home import Home
from app.ledger.store import Store
from app.mirror.doubt.words import doubt_sentences
from app.mirror.events import BookName
from app.mirror.owner.money import Movement
from app.mirror.owner.status import AccountCheck, BookStatus, Review, Status, Terms
from app.mirror.words import say
from app.reports.labels import NOTICE
from app.rules.money import ZERO, cents, plain
from app.system.clock import iso
from app.venues.account import Wallet

if TYPE_CHECKING:
    from app.evidence.reports.report import MachineEvidence

_HEADINGS = {"rehearsal": "Rehearsal (no money)", "live": "The account", "check": "The check's round trip (real money)"}


def _dollars(amount: Decimal) -> str:
    rounded = cents(amount)
    return f"-${-rounded:,}" if rounded < 0 else f"${rounded:,}"


def _with_reason(text: str, reason: str) -> str:
    return f'{text} The venue says: "{reason}"' if reason else text


def status_text(status: Status) -> str:
    state = "halted (a rehearsal)" if status.pretend and status.state == "halted" else status.state
    lines = [f"State: {state}{f', since {iso(status.since)}' if status.since else ''}. {say(status.cause)}"]
    if status.demo_pin:
        lines.insert(0, "This is the demo: no key, no money, no venue.")
    if status.pretend:
        lines.append(say("pretend"))
    lines += _money_lines(status)
    if status.machine:
        lines.append(f"Machine: {status.machine} ({status.hash})")
    if title := status.champion:
        hours = f"{min(status.rehearsed_hours, status.rehearsal_hours)} of {status.rehearsal_hours}"
        lines.append(f"Champion: {title.pick.machine}, of season {title.season}; rehearsed for {hours} hours.")
    else:
        lines.append(say("no_champion_yet"))
    if status.sales_owed or status.open_orders:
        lines.append(f"Real sales owed: {status.sales_owed}. Real orders open: {status.open_orders}.")
    if not status.running:
        lines.append("The mirror's process is not running; `league run` starts it.")
    lines += [*map(say, status.warnings), *status.problems]
    books = (book_text(name, book) for name, book in status.books.items())
    return "\n\n".join(["\n".join(lines), *books, NOTICE if status.demo_pin else say("notice")])


def _money_lines(status: Status) -> Iterator[str]:
    def told(movements: Iterable[Movement]) -> Iterator[str]:
        return (_with_reason(each.text("en", plain, _dollars), each.reason) for each in movements)

    if status.renewed:
        yield say("renewed")
    yield from told(status.pretend_money)
    if ended := status.ended:
        why = f" {say(ended.cause)}" * (ended.cause != status.cause)
        yield f"Copying {ended.machine} with real money ended at {iso(ended.at)}.{why}"
    yield from told(status.money)
    if status.had_nothing_to_sell:
        yield say("money_nothing")
    if status.left_earlier:
        yield f"Left to you, in all: {' '.join(told(status.left_earlier))}"


def book_text(name: BookName, book: BookStatus) -> str:
    report, worth = book.report, f"Value {_dollars(book.value)} on a capital of {_dollars(book.capital)}. "
    lines = [f"{worth * (name != 'check')}Result: {_dollars(book.result)}."]
    lines += [f"Cash: {_dollars(book.cash)}."] * (name != "check")
    lines += (
        f"Holds {plain(book.holdings[coin])} {coin}, worth {_dollars(worth)}." for coin, worth in book.worth.items()
    )
    if book.kept_worth:
        lines.append(f"Coins that you kept were worth {_dollars(book.kept_worth)} then, which the result counts.")
    if book.signature_report and book.all_time_result is not None:
        lines[0] = f"This signature: {lines[0]} Fees: {_dollars(book.signature_report.fees)}."
        lines.append(f"All time: a result of {_dollars(book.all_time_result)}, and the figures below.")
    lines.append(
        f"Fills: {report.fills}, for {_dollars(report.traded)}. "
        f"Fees: {_dollars(report.fees)}, against {_dollars(report.paper_fees)} on paper."
    )
    if report.median_delay_seconds is not None:
        lines.append(
            f"Delay: median {report.median_delay_seconds:.0f} s, longest {report.longest_delay_seconds:.0f} s. "
            f"Slippage: {_dollars(report.slippage)}."
        )
    causes = ", ".join(f"{count} {cause.replace('_', ' ')}" for cause, count in report.dropped.items())
    lines.append(f"Orders dropped: {causes or 'none'}.")
    lines += (_with_reason(f"{iso(note.at)} {note.coin}: {say(note.what)}", note.reason) for note in report.notes[:5])
    return "\n  ".join([_HEADINGS[name] + (f": {book.machine}" if book.machine else ""), *lines])


def _wallet_text(wallet: Wallet) -> str:
    verdict = {True: "may trade", False: "may NOT trade", None: "was not told whether it may trade"}[wallet.can_trade]
    name = wallet.currency + " (in use)" * wallet.in_use
    text = f"Available in {name}: {_dollars(wallet.available)}. The account {verdict} the -{wallet.currency} products."
    return _with_reason(text, wallet.reason)


def account_text(account: AccountCheck) -> str:
    wallets = "".join(f"{_wallet_text(wallet)}\n" for wallet in account.wallets)
    return (
        f"The key at {account.venue} may view and trade, and may not transfer.\n"
        "The venue doesn't say whether it is restricted to this server's address: make sure of that yourself.\n"
        f"{wallets}"
        f"Fee: {account.fee:.2%} of each fill, against {account.paper_fee:.2%} on paper."
    ) + (f"\n{say('no_quote')}" if account.round_trip_dollars is None else "")


def _profit(profit: Decimal, review: Review) -> str:
    return f"{_dollars(profit)} ({profit / review.stake:+.1%})"


def _basis(review: Review) -> str:
    return f"on ${review.stake:,.0f} over {review.days} days"


def caution_text(caution: str, review: Review) -> str:
    if caution != "accept_loss" or review.profit_at_account_fee is None:
        return say(caution)
    return f"{say(caution)} Its result there is {_profit(review.profit_at_account_fee, review)} {_basis(review)}."


def obstacle_text(obstacle: str, terms: Terms) -> str:
    is_short = obstacle == "low_balance" and terms.available is not None
    return f"The account has {_dollars(terms.available or ZERO)} available. " * is_short + say(obstacle)


def review_text(review: Review, status: Status) -> str:
    gates = (f"{gate} {'passed' if ok else 'FAILED'}" for gate, ok in msgspec.structs.asdict(review.gates).items())
    real = "Your account's fee is not known."
    if review.profit_at_account_fee is not None:
        real = f"At your account's {review.account_fee:.2%}: {_profit(review.profit_at_account_fee, review)}."
    rehearsal = status.books.get("rehearsal")
    doubt = []
    if review.doubt:
        doubt = [*doubt_sentences(review.doubt, "en", "{:,}".format, _dollars, "{:.1%}".format), review.doubt.problem]
    return "\n".join(
        [
            f"Champion of season {review.season}: {review.champion.machine} ({review.champion.hash})",
            f"Gates: {', '.join(gates)}.",
            f"Profit {_basis(review)}, at the paper fee of {review.paper_fee:.2%}: {_profit(review.profit, review)}.",
            real,
            f"Isolation: {review.isolation}.",
            f"Coverage: {review.coverage:.1%}. Orders that expired for want of a quote: {review.expired_orders}.",
            "Verifier: the season verifies. It does not prove:" if review.verified else "Verifier: the season FAILS.",
            *(f"  {finding}" for finding in review.findings),
            *(f"{'  ' * bool(place)}{sentence}" for place, sentence in enumerate(doubt) if sentence),
            f"Rehearsed for {status.rehearsed_hours} hours.",
            *([book_text("rehearsal", rehearsal)] if rehearsal else []),
        ]
    )


def terms_text(terms: Terms) -> list[str]:
    lines = [
        f"Warning: the capital is large for {coin}, which has {_dollars(depth)} on offer within {terms.collar:.0%} of "
        "its price. A buy may fill only in part, and a sale may fetch much less."
        for coin, depth in terms.thin_books.items()
    ]
    if terms.unread_books:
        lines.append(f"Warning: these order books could not be read: {', '.join(terms.unread_books)}.")
    if terms.cash != terms.capital:
        lines.append(f"It goes on with the {_dollars(terms.cash)} that the last signature left.")
    return lines + [f"Warning: {say('no_alerts')}"] * (not terms.has_alerts)


def evidence_of(home: Home, review: Review) -> "MachineEvidence":
    from app.evidence.season import season_evidence

    with Store.open(home) as store:
        found = season_evidence(store, review.season, home, verify=True).of(review.champion.machine)
    assert found is not None
    return found


def evidence_text(found: "MachineEvidence") -> str:
    from app.evidence.reports.wording import WARNINGS

    return "\n".join(
        [
            f"Evidence of skill: {found.grade}. {found.sentence}",
            *(f"  Warning: {WARNINGS[warning]}" for warning in found.warnings),
            *(f"  {question.text} {question.answer}" for question in found.questions),
            say("notice"),
        ]
    )
