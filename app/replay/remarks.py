"""What a person is told around a replay: its likely cost before, and its faults and spending after."""

import textwrap
from collections.abc import Callable

from app.installation.home import Home
from app.ledger.league import League
from app.ledger.store import Store
from app.machines.launch import log_path, log_tail
from app.machines.models import costs, journal
from app.replay.recipe import Replay
from app.replay.saved_answers import files_of
from app.reports.labels import SCRIPTED_LABEL, demo_labels
from app.reports.readability import unreadable_share
from app.rules.entries import Answer, Fault
from app.rules.money import cents
from app.rules.season import Season
from app.system.clock import iso

Tell = Callable[[str], None]


def tell_saved(home: Home, recipe: Replay, tell: Tell) -> None:
    if saved := sum(map(journal.count, files_of(home, recipe).values())):
        tell(f"Resuming: {saved:,} answers were saved by an unfinished replay, and won't be paid for again.")


def tell_faults(league: League, season: Season, tell: Tell) -> None:
    """Each failing machine's first fault, and its own last words."""
    number, untold = season.opening.season, {name for name, machine in season.machines.items() if machine.faults}
    for fault in league.store.entries_of(Fault, number) if untold else ():
        if fault.machine in untold:
            untold.remove(fault.machine)
            count, log = season.machines[fault.machine].faults, log_path(league.home, number, fault.machine)
            times = "once," if count == 1 else f"{count} times, first"
            tell(f"warning: {fault.machine} failed {times} at {iso(fault.hour)} ({fault.cause}): {fault.detail}.")
            if tail := log_tail(log, 12):
                tell(f"The end of its log, {log}:\n{textwrap.indent(tail, '  | ')}")


def tell_spending(store: Store, season: Season, tell: Tell) -> None:
    if not any(machine.model_calls for machine in season.machines.values()):
        return
    if SCRIPTED_LABEL in demo_labels(season.opening):  # it costs nothing, and rambles on purpose
        return
    for name, spent in costs.spending(store, season.opening.season).items():
        profit = season.machines[name].value - season.rules.stake
        cost = f"cost {'at least ' if spent.unpriced else ''}${spent.dollars:,.4f}"
        cost = "cost unknown" if spent.unpriced and not spent.dollars else cost
        after = "" if spent.unpriced else f", or {cents(profit - spent.dollars):+} after that cost"
        tell(f"{name}: {spent.calls:,} asks, {spent.tokens:,} tokens, {cost}. Profit {cents(profit):+}{after}.")
        answers = (entry for entry in store.entries_with_calls(season.opening.season) if entry.machine == name)
        if share := unreadable_share((entry for entry in answers if isinstance(entry, Answer)), season.opening.format):
            tell(f"warning: {share:.0%} of {name}'s replies could not be read, even when it was asked again.")
        for error, count in spent.errors.most_common(3):
            tell(f"warning: {count:,} of {name}'s asks got no answer: {error}.")
