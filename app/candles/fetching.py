"""Downloading the configured venue's history into a data folder."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path

from app.candles.library import Download
from app.installation.settings import Settings
from app.market.base import product_id
from app.system.clock import RealClock
from app.system.errors import BadInput
from app.venues.base import VenueError
from app.venues.configured import open_venue, stablecoin_hint

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


class Fetcher:
    def __init__(self, coins: Iterable[str] | None) -> None:
        """By default, the league's coins."""
        settings = Settings.load()
        self.coins = list(
            dict.fromkeys(product_id(name, "--coins") for name in (settings.coins if coins is None else coins))
        )
        self.venue = open_venue(settings)
        with _explained():
            self.now, listed = self.venue.time(), self.venue.products()
        if unknown := [coin for coin in self.coins if coin not in listed]:
            raise BadInput(f"--coins: {self.venue.name} doesn't list {unknown[0]}.{stablecoin_hint(settings)}")

    def fetch(
        self, folder: Path, interval: int, first: datetime, last: datetime, progress: Progress
    ) -> list[tuple[Download, int]]:
        """Each coin's download, with its count of new candles. Those that the folder holds are not fetched again."""
        downloads, pages = [Download(folder, coin, interval, first, last) for coin in self.coins], count(1)
        with _explained(), progress("Pages", sum(len(each.pages) for each in downloads)) as show:
            return [(each, each.run(self.venue, RealClock(), lambda: show(next(pages)))) for each in downloads]


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except VenueError as error:
        raise BadInput(
            f"{error}. Check the network, and run the same command again: it goes on from where it stopped."
        ) from None
