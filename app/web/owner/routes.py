"""The owner's routes: plain forms, so the off switch needs no script."""

import hmac
from urllib.parse import parse_qsl

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from app.mirror.owner import wire
from app.mirror.owner.status import Status
from app.mirror.words import Refused, say
from app.system.errors import BadInput
from app.web.owner import api
from app.web.owner.guards import check_origin, form_key, is_private, small_body
from app.web.owner.relay import fills_download, relay
from app.web.owner.views import (
    COOKIE,
    RefusedForm,
    main_page,
    owner_page,
    rehearse_page,
    remember,
    require_acknowledged,
    sign_page,
    state_of,
)

_FORMS: dict[str, wire.Action] = {"kill": "kill", "rehearse": "rehearse", "approve": "approve"}
_KEPT = ("machine", "capital", "keep", "key_is_restricted", "accept_loss", "accept_no_evidence")

pages = APIRouter(prefix="/owner", include_in_schema=False)


async def _form(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await small_body(request) or b"").decode(errors="replace")))


def _check_sender(request: Request, form: dict[str, str]) -> None:
    if not is_private(request):
        raise Refused("plain_http")
    check_origin(request)
    if not form:
        raise Refused("bad_request")


@pages.get("")
async def page(request: Request) -> Response:
    return await main_page(request)


@pages.get("/sign")
async def confirmation(request: Request, capital: str = "") -> Response:
    return await sign_page(request, capital[:40])


@pages.get("/fills.csv")
async def fills(request: Request) -> Response:
    try:
        return await fills_download(request, request.cookies.get(COOKIE, ""))
    except Refused as refusal:
        return owner_page(request, "closed.html", refusal)


@pages.get("/pair")
async def invitation(request: Request, code: str = "") -> Response:
    """Only a button uses the code up, since scanners and chat programs open a link to preview it."""
    if not is_private(request):
        return owner_page(request, "closed.html", Refused("plain_http"))
    return owner_page(request, "pair.html", None, code=code[:100])


@pages.post("/pair")
async def pair(request: Request) -> Response:
    form, to_the_page = await _form(request), RedirectResponse("/owner", 303)
    try:
        _check_sender(request, form)
        asked = wire.Request(action="pair", token=form.get("code", ""), form_id=form.get("form_id", ""))
        return remember(request, to_the_page, await relay(request, asked, str))
    except Refused as refusal:
        is_paired_already = refusal.code == "bad_code" and (await state_of(request))[0]
        return to_the_page if is_paired_already else owner_page(request, "closed.html", refusal)


@pages.post("")
@pages.post("/sign")
async def act(request: Request) -> Response:
    """A form posts to an address that can be read too, so that its refusal can be switched to the other language."""
    token, form = request.cookies.get(COOKIE, ""), await _form(request)
    try:
        _check_sender(request, form)
        if not hmac.compare_digest(form.get("key", "").encode(), form_key(token).encode()):
            raise Refused("cross_site")
        if form.get("action") not in _FORMS:
            raise HTTPException(400, say("bad_request"))
        if form["action"] == "approve":
            await require_acknowledged(request, form)
        asked = wire.Request(
            action=_FORMS[form["action"]],
            token=token,
            pin=form.get("pin", ""),
            machine=form.get("machine", ""),
            hash=form.get("hash", ""),
            capital=form.get("capital", ""),
            key_is_restricted=form.get("key_is_restricted") == "yes",
            keep=form.get("keep") == "yes",
            form_id=form.get("form_id", ""),
        )
        await relay(request, asked, Status)
    except Refused as refusal:
        return await _refused(request, form, refusal)
    except BadInput:  # the mirror failed, perhaps part of the way through
        return await _refused(request, form, Refused("no_answer"))
    return RedirectResponse("/owner", 303)


async def _refused(request: Request, form: dict[str, str], refusal: Refused) -> Response:
    typed = {name: form[name][:100] for name in _KEPT if name in form and refusal.code != "cross_site"}
    refused = RefusedForm(form.get("action", "kill"), refusal, typed)
    if refused.action == "approve":
        return await sign_page(request, typed.get("capital", ""), refused)
    return await (rehearse_page if refused.action == "rehearse" else main_page)(request, refused)


router = APIRouter()
router.include_router(pages)
router.include_router(api.router)
