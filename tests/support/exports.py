"""Exports for the verifier: honest ones, and what an operator who holds the key can make of them."""

import io
import json
import shutil
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

from app.installation.home import Home
from app.ledger.checkpoints import Signer
from app.ledger.store import Store
from app.reports import export as season_export
from app.reports.export import export_folder
from app.rules.book import Rules
from league_verify import verify
from league_verify.tree import Tree
from tests.support.seasons import generated_game


def eventful_game(days=2, seed=1):
    """Breeding is easy and the brakes are tight, so that two days hold nearly every kind of entry."""
    tight = Decimal("0.04")
    rules = Rules(days=days, breed_trades=2, cooling_hours=6, cooling_loss=tight, death_loss=tight)
    return replace(generated_game(seed, days), rules=rules)


def export(home, season=1, name="export"):
    out = home.path.parent / f"{home.path.name}-{name}-{season}"
    with Store.open(home) as store:
        export_folder(store, season, out)
    return out


def replayed(game, folder, mode="replay"):
    home = Home(folder / "home")
    game.replay(home, mode)
    return Export(export(home), home.key_file("practice"))


def rows_of(path):
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]


def write_rows(path, rows):
    path.write_bytes(b"".join(encoded(row) + b"\n" for row in rows))


def encoded(entry):
    return json.dumps(entry, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def fault_of(source, **options):
    """The rule and the entry of a verification that must fail."""
    report = verify(source, **options)
    assert not report.ok
    assert report.to_json()["ok"] is False and report.to_text().startswith("FAILED")
    assert report.fault.rule != "verifier", report.fault
    return report.fault.rule, report.fault.seq


def verified(source, **options):
    report = verify(source, **options)
    assert report.ok, report.fault
    return report


@dataclass
class Export:
    path: Path
    key_file: Path

    def copy(self, to):
        return Export(Path(shutil.copytree(self.path, to)), self.key_file)

    @property
    def lines(self):
        return (self.path / "ledger.jsonl").read_bytes().split(b"\n")[:-1]

    @property
    def entries(self):
        return rows_of(self.path / "ledger.jsonl")

    def first(self, kind):
        return next(entry for entry in self.entries if entry["kind"] == kind)

    def sign(self, lines, sizes=None):
        """Replace the ledger, under good checkpoints of the real key. The other files stay as they are."""
        signer, tree, rows = Signer.load_or_make(self.key_file), Tree(), []
        origin = (self.path / "checkpoint").read_text().split("\n")[0]
        for line in lines:
            tree.append(line)
            if tree.size in (sizes or [len(lines)]):
                rows.append({"size": tree.size, "note": signer.sign(origin, tree.size, tree.root()).note.decode()})
        (self.path / "ledger.jsonl").write_bytes(b"".join(line + b"\n" for line in lines))
        (self.path / "checkpoint").write_bytes(rows[-1]["note"].encode())
        write_rows(self.path / "checkpoints.jsonl", rows)
        return self.path


def season_files(store, number):
    return {name: b"".join(pieces) for name, pieces in season_export.Export(store, number).files()}


def archive_bytes(store, number):
    season_export.Export(store, number).write_zip(buffer := io.BytesIO())
    return buffer.getvalue()
