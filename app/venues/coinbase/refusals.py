"""Reading ccxt's errors. Their class says little: a 500, a closed market and a bad key can all share one."""

import json
import re
from typing import Any

from app.system.text import excerpt
from app.venues.account import UNAVAILABLE, Rejected
from app.venues.replies import SENSELESS

_EXPLICIT = ("INVALID_ARGUMENT", "PERMISSION_DENIED", "FAILED_PRECONDITION")
_NOT_FOR_THIS_ACCOUNT = re.compile("account is not available|INVALID_PRODUCT_ID|INELIGIBLE_PAIR|GEOFENCING")
_LIKE_A_KEY = re.compile(r"\S{40,}")


def status_of(error: Exception) -> int | None:
    """ccxt raises while it handles the HTTP error, and keeps the status nowhere else. None stands for 200 too."""
    return getattr(getattr(error.__context__, "response", None), "status_code", None)


def reason_of(error: Exception) -> str:
    """The venue's own sentence, if it gave one, made safe to show."""
    reply = _reply(error)
    told = inner if isinstance(inner := reply.get("error_response"), dict) else reply
    sentence = told.get("error_details") or told.get("message")
    return excerpt(_LIKE_A_KEY.sub("…", sentence)).strip() if isinstance(sentence, str) else ""


def is_about_the_key(error: Exception) -> bool:
    """PERMISSION_DENIED also answers an order in a market that is partly closed, so it counts only for a scope."""
    import ccxt

    if isinstance(error, ccxt.PermissionDenied) and status_of(error) != 401:
        return "scope" in reason_of(error).lower()
    return isinstance(error, ccxt.AuthenticationError) or status_of(error) == 401


def refusal_of(error: Exception) -> Rejected | None:
    """Only an explicit no to this one order."""
    reply, status = _reply(error), status_of(error)
    if is_about_the_key(error):
        return None
    if status in (None, 400, 403, 412) and reply.get("error") in _EXPLICIT:
        return rejected([reply["error"]], reason_of(error))
    if status is None and reply.get("success") is False and isinstance(told := reply.get("error_response"), dict):
        fields = ("error", "new_order_failure_reason", "preview_failure_reason")
        return rejected([told.get(field) for field in fields], reason_of(error))
    return None


def rejected(codes: list[Any], reason: str = "") -> Rejected | None:
    """None unless one of the codes names a cause."""
    named = [code for code in map(str, codes) if re.fullmatch("[A-Z_]{1,80}", code) and "UNKNOWN" not in code]
    if not named:
        return None
    why = max(named, key=lambda code: "DUPLICATE" in code)
    unavailable = "DUPLICATE" not in why and _NOT_FOR_THIS_ACCOUNT.search(" ".join([reason, *named]))
    return Rejected(UNAVAILABLE if unavailable else why, reason or why)


def _reply(error: Exception) -> dict[str, Any]:
    try:
        reply = json.loads(str(error).partition(" ")[2])
    except SENSELESS:
        return {}
    return reply if isinstance(reply, dict) else {}
