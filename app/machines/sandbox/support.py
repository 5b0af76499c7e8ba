"""Whether this host can isolate a machine."""

import sys
from dataclasses import dataclass
from functools import cache

SANDBOXED = "landlock+seccomp"
NONE = "none"
_REMEDY = (
    "Use 64-bit Linux 5.13 or newer, on x86 or Arm, with `landlock` among its security modules (boot option lsm=)."
)


@dataclass(frozen=True)
class Isolation:
    name: str  # as an entrant records it
    detail: str
    remedy: str | None = None

    @property
    def available(self) -> bool:
        return self.name != NONE


@cache
def isolation() -> Isolation:
    if sys.platform != "linux" or sys.maxsize < 2**32:
        return Isolation(NONE, "the sandbox needs 64-bit Linux", _REMEDY)

    import landlockpy
    import seccompy

    try:
        version = landlockpy.abi_version()
        if not version:
            return Isolation(NONE, "the kernel has no Landlock, or it is switched off", _REMEDY)
        if not seccompy.supported():
            return Isolation(NONE, "the kernel has no seccomp filters", _REMEDY)
        return Isolation(SANDBOXED, f"Landlock ABI {version}, seccomp on {seccompy.arch()}, and resource limits")
    except OSError as error:
        return Isolation(NONE, f"Landlock or seccomp can't be used ({error})", _REMEDY)
