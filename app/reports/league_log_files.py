"""The league's log, as the files that a season's export carries."""

from collections.abc import Iterable, Iterator

from app.ledger import codec
from app.ledger.cosignatures import Cosignature
from app.ledger.league_log import Leaf, LeagueLog
from app.ledger.store import Store

LEAVES, CHECKPOINT, COSIGNATURES = "league-log.jsonl", "league-checkpoint", "league-cosignatures.jsonl"
LATER_LEAVES = 500
"""How far past a season's last leaf an export goes, for a witness that was away when the season ended."""


def log_files(store: Store, season: int, entries: int) -> Iterator[tuple[str, Iterable[bytes]]]:
    """Every leaf, and the cosignatures that vouch for so many `entries`. Nothing if the log has none of them."""
    log = LeagueLog(store)
    sizes = log.sizes_of(season)
    if not sizes:
        return
    leaves = log.leaves(0, sizes[-1] + LATER_LEAVES)
    # The season may have grown since its entries were read.
    last = max((size for size in sizes if leaves[size - 1].checkpoint.size <= entries), default=0)
    cosigned = log.cosignatures(sizes[0] - 1, last)
    if last == sizes[-1]:
        cosigned += _of_those_away_at_the_end(log, cosigned, last, len(leaves))
    if checkpoint := log.checkpoint(max([last, *(each.size for each in cosigned)])):
        yield LEAVES, map(row, leaves[: checkpoint.size])
        yield CHECKPOINT, [checkpoint.note]
        yield COSIGNATURES, map(row, cosigned)


def row(item: Leaf | Cosignature) -> bytes:
    return codec.encode(item) + b"\n"


def _of_those_away_at_the_end(log: LeagueLog, cosigned: list[Cosignature], last: int, until: int) -> list[Cosignature]:
    """Each one's first cosignature in a later season."""
    first: dict[str, Cosignature] = {}
    present = {each.witness for each in cosigned if each.size == last}
    for each in log.cosignatures(last, until):
        if each.witness not in present:
            first.setdefault(each.witness, each)
    return list(first.values())
