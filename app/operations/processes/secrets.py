"""Which settings each process is given. Each gets its own secrets, and no other's."""

import os
import re
from collections.abc import Mapping, Set
from contextlib import suppress
from typing import Literal

from app.installation import environment
from app.installation.home import DATABASE_SETTING, Home
from app.machines.models.models_file import key_settings, models_file
from app.system.errors import BadInput
from app.system.files import decode_text

Process = Literal["referee", "site", "mirror", "backup", "publisher"]

_LOOKS_SECRET = re.compile(r"(^|_)(API)?(KEY|SECRET|TOKEN|PASSWORD|PIN|CREDENTIALS)S?($|_)", re.IGNORECASE)
_FIELD = "LEAGUE_FIELD"
_KEY_SETTING = re.compile(r"""key_setting\W+(\w+)""")
_HOLDERS: dict[str, tuple[Process, ...]] = {
    "LEAGUE_MIRROR_": ("mirror",),
    "LEAGUE_ALERT_": ("referee", "mirror", "backup"),
    "LEAGUE_PUBLIC_ALERT_": ("referee",),
    "LEAGUE_HEARTBEAT_": ("referee",),
    "LEAGUE_DB_": (),
}


def environment_for(process: Process, home: Home) -> dict[str, str]:
    model_keys = _model_keys()
    # A `.env` may hold other programs' settings too.
    from_file = {
        name: value
        for name, value in environment.from_file().items()
        if name.startswith(environment.PREFIX) or name in (*model_keys, environment.PROXIES_SETTING)
    }
    given = from_file | {name: value for name, value in os.environ.items() if value.strip() or name not in from_file}
    kept = {name: value for name, value in given.items() if _may_have(process, name, model_keys)}
    kept.pop(DATABASE_SETTING, None)
    if home.database_url:
        kept[DATABASE_SETTING] = home.database_url
    # A file that isn't there, but in the same folder: `models.toml` is looked for beside it.
    settings_file = environment.env_file().absolute()
    return kept | {"LEAGUE_ENV_FILE": str(settings_file.with_name(f"{settings_file.name}.withheld"))}


def with_added_models(running: Mapping[str, str], fresh: Mapping[str, str]) -> dict[str, str]:
    """The settings that the referee runs with, and what is new in the field. Nothing that a season uses is changed."""
    keys = _model_keys()
    added = {name: value for name, value in fresh.items() if name in keys or name.startswith(_FIELD)}
    before, now = (set(re.findall(r"[^,;\s]+", each.get(_FIELD, ""))) for each in (running, fresh))
    if before:  # its prompt, pace and server are those of the models in play
        added = {name: value for name, value in added.items() if name in keys}
    has_same_server = fresh.get(f"{_FIELD}_URL") == running.get(f"{_FIELD}_URL")
    return {**added, **running, **({_FIELD: fresh[_FIELD]} if now > before and has_same_server else {})}


def _model_keys() -> Set[str]:
    """A mistake in `models.toml` keeps no process from starting, and once it is mended the referee has its keys."""
    with suppress(BadInput):
        return key_settings()
    with suppress(OSError):
        return {"LEAGUE_FIELD_KEY", *_KEY_SETTING.findall(decode_text(models_file().read_bytes()))}
    return {"LEAGUE_FIELD_KEY"}


def _may_have(process: Process, name: str, model_keys: Set[str]) -> bool:
    for prefix, holders in _HOLDERS.items():
        if name.startswith(prefix):
            return process in holders
    return process == "referee" if name in model_keys else not _LOOKS_SECRET.search(name)
