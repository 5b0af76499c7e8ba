"""A machine's requirements file. Only pins are taken from it: an address or an option could make pip run anything."""

import re

from app.system.errors import BadInput
from app.system.files import decode_text

MAX_PINS = 300
_MAX_BYTES = 1 << 20
_HASH = re.compile(r"\s--hash[= ](sha(?:256|384|512):[0-9a-fA-F]+)")
_PIN = re.compile(
    r"(?P<name>[A-Za-z0-9][\w.-]*)\s*(?P<extras>\[[\w.,\s-]*\])?\s*==\s*(?P<version>v?\d[\w.!+-]*)"
    r"\s*(?:;\s*(?P<marker>[\w\s.'\"<>=!~()*,-]+))?",
    re.ASCII,
)


def normal_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def parse_requirements(data: bytes, where: str) -> tuple[str, ...]:
    """Sorted lines for pip, each with its markers and hashes."""
    if len(data) > _MAX_BYTES:
        raise BadInput(f"{where} is over 1 MB, so it is not a requirements file.")
    pins, line = set(), ""
    for number, part in enumerate((decode_text(data) + "\n").split("\n"), 1):
        line += " " + part.partition("#")[0].strip()
        if line.endswith("\\"):
            line = line[:-1]
            continue
        hashes, text, line = _HASH.findall(line), " ".join(_HASH.sub("", line).split()), ""
        if not text:
            continue
        pin = _PIN.fullmatch(text) if len(text) <= 500 and " -" not in text else None
        if pin is None:
            raise BadInput(
                f"{where}, line {number}: {text[:60]!r} is not a pinned package. Write each as numpy==2.3.1; "
                "ranges, addresses, paths and pip's options are not accepted."
            )
        marker = f" ; {pin['marker']}" if pin["marker"] else ""
        checks = "".join(f" --hash={digest}" for digest in hashes)
        pins.add(f"{normal_name(pin['name'])}{pin['extras'] or ''}=={pin['version']}{marker}{checks}")
    if len(pins) > MAX_PINS:
        raise BadInput(f"{where}: {len(pins)} packages is over the limit of {MAX_PINS}.")
    return tuple(sorted(pins))
