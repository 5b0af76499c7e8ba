"""Days, gates, points, the champion and the standings, from the verifier's books."""

from decimal import Decimal
from fractions import Fraction

from league_verify.accounts import Day, Machine, Season
from league_verify.amounts import cents, money, share_down
from league_verify.announced import notice_for
from league_verify.encoding import Entry, time_text


def close_day(season: Season) -> Entry:
    """The fields of the `day_close` that is due."""
    changes = {
        machine.name: Fraction(machine.value) / Fraction(machine.day_start_value) if machine.day_start_value else 1
        for machine in season.machines
    }
    best, worst = max(changes.values()), min(changes.values())
    day = {
        "day": len(season.diary) + 1,
        "winners": [name for name, change in changes.items() if worst < change == best],
        "losers": [name for name, change in changes.items() if best > change == worst],
        "trades": season.today.trades,
        **season.today.events,
    }
    season.diary.append(day | {"line": _diary_line(day)})
    season.today = Day()
    for machine in season.machines:
        machine.day_start_value = machine.value
    return {"values": {machine.name: money(machine.value) for machine in season.machines}} | day


def _diary_line(day: Entry) -> str:
    def plural(word: str, count: int) -> str:
        return word if count == 1 else word + "s"

    titles = [
        f"{plural(word, len(names))} {', '.join(names)}" for word in ("winner", "loser") if (names := day[word + "s"])
    ]
    counts = [f"{day['trades']} {plural('trade', day['trades'])}"]
    counts += [
        f"{count} {plural(word, count)}" for word in ("birth", "death", "brake") if (count := len(day[word + "s"]))
    ]
    return f"Day {day['day']}: {'; '.join(titles) or 'no winner or loser'}; {', '.join(counts)}."


def gates_of(season: Season, machine: Machine) -> dict[str, bool]:
    rules = season.rules
    return {
        "profit": machine.value >= rules.stake + rules.gate_margin,
        "trades": machine.record.trades >= rules.gate_trades,
        "profit_factor": machine.record.has_profit_factor(rules.gate_profit_factor),
        "drawdown": machine.drawdown <= Fraction(rules.gate_drawdown),
        "beats_btc": machine.value >= season.benchmark_value + rules.gate_margin,
    }


def results_of(season: Season) -> list[Entry]:
    """By rank, then name. Until the season closes there are no points and no graduates."""
    closed, results = season.state == "closed", []
    for machine in sorted(season.machines, key=lambda machine: (-machine.value, machine.name)):
        ahead = sum(other.value > machine.value for other in season.machines)
        level = sum(other.value == machine.value for other in season.machines)
        shared = sum(season.rules.points[ahead : ahead + level]) if closed else 0
        gates = gates_of(season, machine)
        results.append(
            {
                "machine": machine.name,
                "value": money(machine.value),
                "rank": ahead + 1,
                "points": money(share_down(Decimal(shared), Decimal(level))),
                "gates": gates,
                "graduated": closed and all(gates.values()),
            }
        )
    return results


def champion_of(season: Season) -> str | None:
    graduates = [one for one in season.machines if season.state == "closed" and all(gates_of(season, one).values())]
    return min(graduates, key=lambda one: (-one.value, one.drawdown, one.name)).name if graduates else None


def standings_of(season: Season, size: int) -> Entry:
    opening, machines = season.opening, {machine.name: machine for machine in season.machines}
    decisions = sum(seal.decisions for seal in season.seals if seal.quoted)
    stamped = sum(seal.decisions for seal in season.seals if seal.quoted and seal.stamped)
    return {
        "season": opening.season,
        "mode": opening.mode,
        "start": time_text(opening.start),
        "end": time_text(opening.end),
        "closed": season.state == "closed",
        "stopped": season.state == "stopped",
        "size": size,
        "coverage": season.covered_hours / season.counted_hours if season.counted_hours else 1.0,
        "attested": stamped / decisions if decisions and opening.on_the_clock else None,
        "repeatable": None if opening.on_the_clock else not season.mishaps["late"],
        "written_off": season.written_off,
        "benchmark": cents(season.benchmark_value),
        "champion": champion_of(season),
        "machines": [_standing(machines[result["machine"]], result) for result in results_of(season)],
        "notice": notice_for(opening.mode),
    }


def _standing(machine: Machine, result: Entry) -> Entry:
    won, lost = machine.record.won, machine.record.lost
    return {
        "name": machine.name,
        "rank": result["rank"],
        "points": float(result["points"]),
        "value": cents(machine.value),
        "exact_value": result["value"],
        "fees": cents(machine.fees),
        "closed_trades": machine.record.trades,
        "profit_factor": float(round(Fraction(won) / Fraction(lost), 4)) if lost else None,
        "no_losses": bool(won and not lost),
        "max_drawdown": float(round(machine.drawdown, 5)),
        **{kind: machine.counts[kind] for kind in ("births", "deaths", "brakes", "faults")},
        "gates": result["gates"],
        "graduated": result["graduated"],
    }
