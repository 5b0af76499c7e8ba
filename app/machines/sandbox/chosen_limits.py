"""The limits as the operator set them."""

from app.installation import environment
from app.machines.sandbox.limits import Limits


def load_limits() -> Limits:
    if not any(name.startswith("LEAGUE_MACHINE_") for name in environment.everything()):
        return Limits()  # without loading pydantic, which would slow every replay

    from app.machines.sandbox.settings import MachineSettings

    return Limits(**{name.removeprefix("machine_"): value for name, value in MachineSettings.load()})
