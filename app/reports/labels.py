"""What every report says about itself."""

from collections.abc import Mapping

from app.rules.records import Mode

NOTICE = (
    "This is a simulation with practice money and real prices. It is not financial advice, "
    "and past results do not guarantee future ones."
)
SYNTHETIC_NOTICE = (
    "This is a simulation with practice money and synthetic prices. It is not financial advice, "
    "and past results do not guarantee future ones."
)
MODE_LABELS: Mapping[Mode, str] = {
    "live": "Live season",
    "trial": "Trial on live prices: it adds no points and authorises no money",
    "replay": "Replay on stored candles: it adds no points and authorises no money",
    "synthetic": "Synthetic prices: a demonstration that adds no points and authorises no money",
}


def notice(mode: Mode) -> str:
    return SYNTHETIC_NOTICE if mode == "synthetic" else NOTICE
