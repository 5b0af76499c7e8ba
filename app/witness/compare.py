"""Two witnesses' records, side by side: the only way to see that a league showed them different things."""

from dataclasses import dataclass
from pathlib import Path

from app.system.errors import BadInput
from app.system.text import excerpt
from app.witness.alarm import Alarm
from app.witness.audit import Audit, audited, check_link
from app.witness.folder import Folder
from app.witness.record import SeasonRecord
from league_verify.notes import Key


@dataclass(frozen=True)
class Agreement:
    season: int
    sizes: tuple[int, int]  # the entries that each holds
    checkpoints: int  # signed notes from either, found to be of one history
    unsettled: int  # notes that lie beyond the entries of both


def compare(first: Path, second: Path) -> list[Agreement]:
    """Writes nothing, and trusts neither folder. Raises `Alarm` unless all that they hold is one history."""
    (one, key), (other, other_key) = _opened(first), _opened(second)
    if first.samefile(second):
        raise BadInput(f"--compare: {first} and {second} are one folder. Give another witness's as the second.")
    if key != other_key:
        if one.url == other.url or key.name == other_key.name or key.public == other_key.public:
            shown = f"{key} and {other_key}"
            raise Alarm("new_key", excerpt(f"By these witnesses' word, one league has two keys: {shown}.", 700))
        raise BadInput(f"{first} and {second} are records of different leagues. See the key in each witness.json.")
    agreements = []
    longest: dict[int, Audit] = {}
    for season in sorted({*one.seasons(), *other.seasons()}):
        records = SeasonRecord(first, season, key), SeasonRecord(second, season, key)
        shorter, longer = sorted(records, key=lambda record: record.tree.size)
        try:
            longer.admit(shorter.signed.values())
        except Alarm as alarm:
            pairs = enumerate(zip(shorter.lines(), longer.lines(), strict=False))
            parting = next((f" They part at entry {seq}." for seq, (a, b) in pairs if a != b), "")
            raise Alarm(alarm.kind, f"{alarm}{parting}", alarm.evidence) from None
        longest[season] = audited(longer)
        if season - 1 in longest:
            check_link(longest.pop(season - 1), longest[season])
        settled = sum(size <= longer.tree.size for size in longer.signed)
        sizes = records[0].tree.size, records[1].tree.size
        agreements.append(Agreement(season, sizes, settled, len(longer.signed) - settled))
    if not any(all(each.sizes) for each in agreements):
        raise BadInput(f"{first} and {second} hold no season in common, so there is nothing to compare.")
    return agreements


def _opened(path: Path) -> tuple[Folder, Key]:
    folder = Folder(path)
    if folder.key is None:
        raise BadInput(f"--compare: {path} has no witness.json. Give the folder that `league watch` wrote.")
    return folder, folder.key
