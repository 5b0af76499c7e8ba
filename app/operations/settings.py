"""The settings of a running league."""

from decimal import Decimal
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from app.installation.home import Home
from app.installation.settings import Section, WebAddress, folder_address
from app.installation.typed_path import typed_path
from app.rules.book import STANDARD, Rules
from app.system.errors import BadInput

Folder = Annotated[Path, AfterValidator(typed_path)]


def _none_if_off(value: object) -> object:
    return None if str(value).lower() == "off" else value


class OperationSettings(Section):
    season_days: Annotated[int, Field(ge=1, le=3660)] = STANDARD.days
    fee: Annotated[Decimal, Field(ge=0, le=Decimal("0.1"), decimal_places=6)] = STANDARD.fee
    heartbeat_url: WebAddress | None = None
    second_copy: Folder | None = None
    backup_folder: Folder | None = None
    backup_every_hours: Annotated[int, Field(ge=0, le=24 * 365)] = 24  # 0: no scheduled backups
    morning_hour: Annotated[int | None, Field(ge=0, le=23), BeforeValidator(_none_if_off)] = 7  # UTC
    publish_folder: Folder | None = None
    publish_url: Annotated[str, AfterValidator(folder_address)] | None = None
    publish_full_seasons: Annotated[int, Field(ge=1)] | None = None
    backups_kept: Annotated[int, Field(ge=1, le=10_000)] = 7

    @property
    def rules(self) -> Rules:
        return Rules(days=self.season_days, fee=self.fee.normalize())

    def backups_of(self, home: Home) -> Path:
        return self.backup_folder or home.path / "backups"

    def second_copy_of(self, home: Home) -> Path | None:
        if self.second_copy and self.second_copy.resolve().is_relative_to(home.path.resolve()):
            raise BadInput(f"LEAGUE_SECOND_COPY is inside the home, {home.path}. Choose a folder on another disk.")
        return self.second_copy
