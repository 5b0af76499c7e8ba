"""Typed settings. Each part of the league declares its own `Section`, so a process reads only what it needs."""

import re
from contextlib import suppress
from typing import Annotated, Literal, Self, get_origin
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from app.installation import environment
from app.system.errors import BadInput


def _split(value: object) -> object:
    return [part for part in re.split(r"[,;\s]+", value) if part] if isinstance(value, str) else value


def web_address(value: str) -> str:
    with suppress(ValueError):  # its words may quote a password
        parts = urlsplit(value)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not re.search(r"\s", value):
            return value.rstrip("/")
    raise ValueError("it must be an address that starts with http:// or https://")


def without_credentials(address: str) -> str:
    return re.sub(r"(?<=://)[^/?#]*@", "", address)


def folder_address(value: str) -> str:
    """One that a file's name can be added to, and that anyone may read."""
    parts = urlsplit(value := web_address(value))
    if "@" in parts.netloc:
        raise ValueError("it goes on public pages, so it can't hold a user name or a password")
    if re.search("[?#]", value) or parts.path.lower().endswith((".html", ".htm")):
        raise ValueError("it must be a folder's address, with no ?, # or .html")
    return value


WebAddress = Annotated[str, AfterValidator(web_address)]
Listed = BeforeValidator(_split)
"""For a setting that holds several values, separated by commas or spaces."""


class Section(BaseSettings):
    """A field `venue_url` is the setting `LEAGUE_VENUE_URL`."""

    model_config = SettingsConfigDict(extra="ignore", frozen=True)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # `load` supplies the values, because the stock reader can't take a file as Windows saves it.
        return (init_settings,)

    @classmethod
    def load(cls) -> Self:
        given = environment.everything()
        names = {field: environment.PREFIX + field.upper() for field in cls.model_fields}
        try:
            values = {field: given[name] for field, name in names.items() if name in given}
            chosen = (field for field in values if get_origin(cls.model_fields[field].annotation) is Literal)
            return cls.model_validate(values | {field: values[field].lower() for field in chosen})
        except ValidationError as error:
            problems = (
                ": ".join(
                    [*(names[str(field)] for field in issue["loc"][:1]), issue["msg"].removeprefix("Value error, ")]
                )
                for issue in error.errors(include_input=False)
            )
            raise BadInput(
                f"{'; '.join(problems)}. Correct it in {environment.env_file()} or the environment."
            ) from None


Stablecoin = Literal["USDT", "USDC", "FDUSD", "PYUSD", "RLUSD", "USD1", "USDG", "DAI"]


class Settings(Section):
    """What every live league needs."""

    name: Annotated[str, Field(max_length=60)] | None = None
    venue: Annotated[str, AfterValidator(str.lower)] = "coinbase"
    stablecoin: Annotated[Stablecoin | None, BeforeValidator(lambda text: text and text.upper())] = (
        None  # its markets stand for USD's
    )
    venue_url: WebAddress | None = None
    coins: Annotated[tuple[str, ...], Listed] = ("BTC", "ETH", "SOL", "XRP", "ADA", "DOGE", "LINK", "LTC")
    rate_limit: Annotated[int, Field(ge=0)] = 1200  # requests a minute from one address; 0: no limit
    public_url: WebAddress | None = None
    contact: Annotated[str, Field(max_length=300)] | None = None
    language: Literal["en", "es"] = "en"
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
