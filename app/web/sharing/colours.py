"""The style sheets' colours, for what is drawn without them."""

from app.web.formats import tone
from app.web.sharing.summaries import Row

NIGHT, NIGHT_2, WHITE, MUTED, ACCENT = "#0d1b2e", "#223a5c", "#ffffff", "#b3c1d6", "#c8f03c"
LABEL, ON_LABEL, STALE, BITCOIN = "#ffd34d", "#241a00", "#b82433", "#f7931a"
MACHINES = ("#2f7cf6", "#e5489b", "#0fa793", "#9a63f0", "#74a812", "#e04a3f", "#22b4e0", "#a17c5b")
_TONES = {"up": "#6fe6a6", "down": "#ffa3aa", "level": WHITE}


def key(row: Row) -> str:
    if row.is_cash:
        return MUTED
    return BITCOIN if row.colour is None else MACHINES[row.colour % len(MACHINES)]


def of_change(row: Row) -> str:
    return _TONES[tone(row.change)]
