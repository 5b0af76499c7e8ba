"""The rule that all three play: each account is all in while its short average is above its long one."""

FEE = 0.006
STAKES = (200, 100, 100, 100)
WARM_UP_HOURS = 200


def hours(machine: int, desk: int) -> tuple[int, int]:
    """The two averages of one account."""
    account = (4 * machine + desk - 1) % 20
    return 12 + account, 72 + 6 * account


def busy_hours(machine: int, desk: int) -> tuple[int, int]:
    """Averages of 7 to 26 hours against four times those, which cross twice as often."""
    short = 7 + (4 * machine + desk - 1) % 20
    return short, 4 * short
