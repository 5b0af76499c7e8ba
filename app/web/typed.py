"""Typed JSON replies. The ledger's own records describe and encode themselves, so the API can't drift from them."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Annotated, Any

import msgspec
from fastapi import FastAPI, Query, Response

from app.rules.money import plain
from app.web.caching import IMMUTABLE

MAX_PAGE = 1000
Cursor = Annotated[int, Query(ge=0, le=2**53 - 1, description="The `next` of the page before: an entry's `seq`.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]

_ENCODER = msgspec.json.Encoder(decimal_format=plain)
_PREFIX = "league."  # apart from the schemas that FastAPI makes
_schemas: dict[str, Any] = {}


def gives(shape: Any) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    template = f"#/components/schemas/{_PREFIX}{{name}}"
    (schema,), parts = msgspec.json.schema_components([shape], ref_template=template)
    for name, part in parts.items():
        known = _schemas.setdefault(_PREFIX + name, part)
        assert known == part, f"two shapes are called {name}"
    return {200: {"content": {"application/json": {"schema": schema}}}}


def reply(value: object, *, final: bool = False) -> Response:
    """`final` is for what can never change. Bytes are taken to be JSON already."""
    body = value if isinstance(value, bytes) else _ENCODER.encode(value)
    return Response(body, media_type="application/json", headers={"Cache-Control": IMMUTABLE} if final else None)


def page_of(seqs: Sequence[int], cursor: int, limit: int) -> tuple[Sequence[int], int | None]:
    """Those from `cursor` on, and the cursor of the next page if there is one yet."""
    start = bisect_left(seqs, cursor)
    return seqs[start : start + limit], seqs[start + limit] if start + limit < len(seqs) else None


def install(app: FastAPI) -> None:
    stock = app.openapi

    def openapi() -> dict[str, Any]:
        document = stock()
        document.setdefault("components", {}).setdefault("schemas", {}).update(_schemas)
        return document

    app.openapi = openapi  # type: ignore[method-assign]
