"""The settings that name the field."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from app.installation.settings import Listed, Section


class FieldSettings(Section):
    field: Annotated[tuple[str, ...], Listed] = ()
    field_url: str | None = None
    field_key: Annotated[str | None, Field(repr=False)] = None
    field_prompt: Path | None = None
    field_every: Annotated[int | None, Field(ge=1, le=168)] = None
