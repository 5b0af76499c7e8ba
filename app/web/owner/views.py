"""The owner's pages. After any tap, the first screen says what became of it and where the money is."""

import re
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from fastapi import Request, Response
from markupsafe import Markup, escape
from starlette.concurrency import run_in_threadpool

from app.evidence import cache
from app.mirror.doubt.words import doubt_sentences
from app.mirror.owner import wire
from app.mirror.owner.money import Movement
from app.mirror.owner.status import Review, Status
from app.mirror.words import Refused, keeping_coins, say, state_word
from app.rules.book import STANDARD
from app.system.errors import BadInput
from app.web import formats
from app.web.evidence.view import panel_of
from app.web.language import reader_of
from app.web.owner.caveats import translated_caveat
from app.web.owner.guards import STATUSES, form_key
from app.web.owner.relay import relay
from app.web.pages import render
from app.web.site import site_of

COOKIE = "owner"
_COOKIE_SECONDS = 400 * 86_400  # the longest that browsers allow; each visit renews it


@dataclass(frozen=True)
class RefusedForm:
    action: str
    refusal: Refused
    typed: dict[str, str] = field(default_factory=dict)  # never the PIN


def owner_page(request: Request, template: str, refusal: Refused | None, **context: Any) -> Response:
    language = reader_of(request).language

    def told(movement: Movement) -> str:
        return movement.text(language, partial(formats.number, places=None), formats.money)

    def said(key: str) -> Markup:
        text = keeping_coins(say(key, language)) if keeps else say(key, language)
        return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))

    status: Status | None = context.get("status")
    keeps = bool((refused := context.get("refused")) and refused.typed.get("keep"))
    is_demo = bool(status and status.demo_pin)
    response = render(
        request,
        f"owner/{template}",
        status_code=STATUSES.get(refusal.code, 409) if refusal else 200,
        refusal=refusal,
        say=said,
        keeps=keeps,
        told=told,
        doubt_sentences=partial(
            doubt_sentences, language=language, number=formats.number, money=formats.money, percent=formats.percent
        ),
        state_word=state_word,
        caveat=translated_caveat,
        rules=STANDARD,  # no champion of other rules can be signed for
        key=form_key(request.cookies.get(COOKIE, "")),
        form_id=secrets.token_hex(16),
        mode="synthetic" if is_demo else None,
        money_notice=None if is_demo else say("notice", language),
        **context,
    )
    response.headers["X-Robots-Tag"] = "noindex"
    return response


def remember(request: Request, response: Response, token: str) -> Response:
    # Lax, not Strict: a link in an alert must open onto the off switch. No GET changes anything.
    secure = request.scope["scheme"] == "https"
    response.set_cookie(COOKIE, token, _COOKIE_SECONDS, path="/owner", secure=secure, httponly=True, samesite="lax")
    return response


async def state_of(request: Request) -> tuple[Status | None, Refused | None]:
    """The status, or why there is none."""
    try:
        return await relay(request, wire.Request(action="status", token=request.cookies.get(COOKIE, "")), Status), None
    except Refused as closed:
        return None, closed
    except BadInput:  # the mirror failed, and its log says why
        return None, Refused("no_answer")


async def _review(request: Request, capital: str = "") -> dict[str, Any]:
    asked = wire.Request(action="review", token=request.cookies.get(COOKIE, ""), capital=capital)
    review = await relay(request, asked, Review)
    # From the file alone: the page that holds the off switch must not wait for the site's database.
    worked_out = await run_in_threadpool(cache.read, site_of(request).home, review.season)
    evidence = panel_of(worked_out, review.season, review.champion.machine)
    cautions = review.cautions(evidence.machine.grade if evidence.machine else None)
    return {"review": review, "evidence": evidence, "cautions": cautions}


async def require_acknowledged(request: Request, form: dict[str, str]) -> None:
    """Before the PIN is tried. The fee, and so a warning, may have changed since the page was made."""
    if any(form.get(caution) != "yes" for caution in (await _review(request))["cautions"]):
        raise Refused("not_accepted")


async def main_page(request: Request, refused: RefusedForm | None = None) -> Response:
    """`refused` is the off switch's. The other forms are refused on pages of their own, away from its PIN box."""
    (status, closed), review = await state_of(request), dict.fromkeys(("review", "evidence"))
    if status and status.champion and status.state != "live":
        with suppress(Refused):
            review = await _review(request)
    refusal = refused.refusal if refused else closed
    response = owner_page(request, "page.html", refusal, status=status, closed=closed, refused=refused, **review)
    token = request.cookies.get(COOKIE)
    return remember(request, response, token) if token and status and not status.demo_pin else response


async def sign_page(request: Request, capital: str, refused: RefusedForm | None = None) -> Response:
    """The confirmation, which names the machine and the sum."""
    (status, closed), review = await state_of(request), dict.fromkeys(("review", "evidence"))
    if status and status.state != "live":
        try:
            review = await _review(request, capital or "0")
        except Refused as refusal:
            refused = refused or RefusedForm("approve", refusal)
    context = {"status": status, "closed": closed, "refused": refused, "capital": capital} | review
    return owner_page(request, "sign.html", refused.refusal if refused else closed, **context)


async def rehearse_page(request: Request, refused: RefusedForm) -> Response:
    status, closed = await state_of(request)
    return owner_page(request, "rehearse.html", refused.refusal, status=status, closed=closed, refused=refused)
