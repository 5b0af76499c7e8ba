"""Writing a search into a machine's `agent.toml`: its count of trials, and the values that it chose.

`<home>/lab/trials/<key>` lists the variants that have been counted for a folder, so that none is counted twice.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

import tomlkit

from app.lab.jobs import digest
from app.lab.runner import writing
from app.lab.search.variants import Values
from app.machines.enrolment.manifest import FILE_NAME
from app.system.files import append_lines, decode_text, write_durably


def count_trials(lab_folder: Path, machine: Path, code: str, variants: Iterable[Values], at_least: int = 0) -> int:
    """Adds the new ones to its `trials`, and gives the sum. Edited code makes every variant new."""
    record, keys = lab_folder / "trials" / digest(str(machine.resolve())), {digest(code, each) for each in variants}
    with writing():
        new = keys - set(record.read_text().split() if record.exists() else ())
        manifest = _read(machine)
        trials = max(int(manifest.get("trials", 0)) + len(new), len(keys), at_least)
        if trials != manifest.get("trials"):
            manifest["trials"] = trials
            _write(machine, manifest)
        append_lines(record, (key.encode() for key in sorted(new)))
    return trials


def save_values(machine: Path, values: Mapping[str, object]) -> None:
    with writing():
        manifest = _read(machine)
        manifest.setdefault("parameters", tomlkit.table()).update(values)
        _write(machine, manifest)


def _read(machine: Path) -> tomlkit.TOMLDocument:
    """Its comments and its layout are kept."""
    return tomlkit.parse(decode_text((machine / FILE_NAME).read_bytes()))


def _write(machine: Path, manifest: tomlkit.TOMLDocument) -> None:
    write_durably(machine / FILE_NAME, tomlkit.dumps(manifest).encode())
