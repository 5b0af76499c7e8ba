"""Bringing a season's record up to a newer checkpoint, or finding out why that can't be done."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from app.witness.alarm import Alarm, NoUsableAnswer, both
from app.witness.lines import read_lines
from app.witness.record import SeasonRecord
from app.witness.remote import MAX_SEASON_BYTES, Remote
from league_verify.notes import Checkpoint
from league_verify.tree import Tree, is_consistent


def follow(
    record: SeasonRecord, latest: Checkpoint, remote: Remote, download: Path, say: Callable[[str], None]
) -> None:
    """On return the record reaches `latest`, and `download` holds the entries that were added."""
    held, season = record.latest, record.season
    proved: bool | None = None  # None: there is no proof to judge
    if held:
        with suppress(NoUsableAnswer):
            proof = remote.consistency(season, held.size, latest.size)
            proved = is_consistent(held.size, held.root, latest.size, latest.root, proof)
    room = MAX_SEASON_BYTES - (record.ledger.stat().st_size if held else 0)
    try:
        root = _download(remote.entries(season, record.tree.size, latest.size, room), record.tree.copy(), download)
    except NoUsableAnswer:
        if proved is not False:
            raise
        root = None
    if root != latest.root:
        raise _explain(record, latest, remote, download)
    if proved is False:
        say(f"Season {season}: the site's consistency proof was wrong, but its entries show that nothing was changed.")
    record.extend(download, latest, remote.checkpoints(season, record.key, record.tree.size, latest.size))


def _download(lines: Iterable[bytes], tree: Tree, path: Path) -> bytes:
    with path.open("wb") as file:
        for line in lines:
            tree.append(line)
            file.write(line + b"\n")
    return tree.root()


def _explain(record: SeasonRecord, latest: Checkpoint, remote: Remote, download: Path) -> Alarm | NoUsableAnswer:
    """The site's whole ledger tells a rewritten past from a bad download, or a checkpoint that nothing backs."""
    season, held = record.season, record.latest
    evidence = both(held, latest) if held else {"shown.checkpoint": latest.note}
    root = None
    with suppress(NoUsableAnswer):
        root = _download(remote.entries(season, 0, latest.size, MAX_SEASON_BYTES), Tree(), download)
    if root == latest.root:
        for seq, (was, now) in enumerate(zip(record.lines(), read_lines(download), strict=False)):
            if was != now:
                changed = {"held.entry": was, "shown.entry": now}
                message = f"The league rewrote the past of season {season}, from entry {seq} on, and signed it."
                return Alarm("rewrite", message, {**evidence, **changed, "shown.ledger.jsonl": download})
        return NoUsableAnswer(f"garbled the entries of season {season}")
    return Alarm(
        "unbacked",
        f"The league signed a checkpoint of {latest.size} entries in season {season}, and its site does not give "
        "entries that lead to it.",
        {**evidence, "shown.entries.jsonl": download},
    )
