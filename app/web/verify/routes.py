import gzip
from functools import cache, lru_cache
from hashlib import sha256
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from app.ledger.store import Store
from app.web.language import N_
from app.web.log.index import log_index
from app.web.pages import render
from app.web.site import TheSite, absolute
from league_verify import single_file

router = APIRouter(include_in_schema=False)

_SAMPLES, _SAMPLE_ENTRIES = 4, 500


@cache
def _verifier() -> tuple[bytes, str]:
    source = single_file()
    return source, sha256(source).hexdigest()


@lru_cache(maxsize=64)
def download_bytes(store: Store, season: int, size: int) -> int:
    """About what the entries weigh as they are sent. From samples, so the work doesn't grow with them."""
    stride = max(size // _SAMPLES + 1, _SAMPLE_ENTRIES)
    starts = range((stride - _SAMPLE_ENTRIES) // 2, size, stride)
    lines = [line for start in starts for line in store.lines(season, start, min(start + _SAMPLE_ENTRIES, size))]
    sample = b"\n".join(lines)
    return len(gzip.compress(sample, compresslevel=5)) * size // len(lines)


@router.get("/verify")
def verify_page(site: TheSite, request: Request, season: Annotated[int | None, Query(ge=1)] = None) -> Response:
    index = log_index(site.store, ())
    chosen = next((each for each in reversed(index.seasons) if season in (None, each.season)), None)
    if chosen is None and season is not None:
        raise HTTPException(404, N_("There is no such season."))
    return render(
        request,
        "verify/verify.html",
        index=index,
        chosen=chosen,
        mode=chosen and chosen.mode,
        download=chosen and download_bytes(site.store, chosen.season, chosen.size),
        address=absolute(request, "/").removesuffix("/"),
        verifier_hash=_verifier()[1],
    )


@router.get("/verify/league_verify.py")
def verifier_file() -> Response:
    headers = {"Content-Disposition": 'attachment; filename="league_verify.py"'}
    return Response(_verifier()[0], media_type="text/x-python", headers=headers)
