"""The details of faults, refusals and failed calls, which the ledger holds in English, in the reader's language."""

import re

from markupsafe import Markup

from app.web.language import N_, gettext

DETAILS = (
    N_("its command can't be run"),
    N_("its command can't be run: {}"),
    N_("this server can't run it"),
    N_("its packages are being installed again"),
    N_("no answer by the deadline"),
    N_("not ready by the deadline"),
    N_("answered after the deadline"),
    N_("it was ended by signal {}"),
    N_("it exited with code {}"),
    N_("it closed its standard output"),
    N_("`{}` was due, and another type came"),
    N_("over {} asks in one hour"),
    N_("over {} MB on standard error in one hour"),
    N_("a line is over the limit of {} MB"),
    N_("a line is not a JSON object: {}"),
    N_("`time` is not this hour's, {}"),
    N_("`decisions` is not a list"),
    N_("{} decisions is over the limit of {} an hour"),
    N_("it started over {} threads"),
    N_("it used over {} s of processor time in one hour"),
    N_("its scratch folder nests over {} deep"),
    N_("its scratch folder holds over {} files"),
    N_("its scratch folder holds over {} MB"),
    N_("part of its scratch folder can't be measured"),
    N_("a decision must be a JSON object"),
    N_("`robot` must be a robot's id, such as g1"),
    N_("`action` must be buy, sell, hold or skip"),
    N_("`reason` is required, as text"),
    N_("`breed` must name a coin, such as ETH-USD"),
    N_("`fraction` must be above 0 and at most 1, in up to {} places"),
    N_("`forecast` must be a number from 0 to 1"),
    N_("its model is not set up on this server"),
    N_("its server was busy with other models until the deadline"),
    N_("today's budget of dollars is spent"),
    N_("today's budget of tokens is spent"),
    N_("today's budget of calls is spent"),
    N_("the league is stopping"),
    N_("the league failed to call the model"),
    N_("the model did not answer in time"),
    N_("the model used up `max_tokens` before it answered"),
    N_("the model's reply was empty"),
    N_("the model refused to answer"),
    N_("the provider can't be reached"),
    N_("the provider's reply can't be read"),
    N_("the provider failed part of the way through"),
    N_("the connection to the provider was lost"),
    N_("too little of the hour is left to call the model"),
    N_("the reply was cut off"),
    N_("the model searched the web or used a tool"),
    N_("the server cut the prompt to fit its context"),
    N_("the ask has more tokens than the server takes (HTTP {})"),
    N_("the provider refused the key (HTTP {})"),
    N_("the provider refused the key or the request (HTTP {})"),
    N_("the provider's account is out of credit (HTTP {})"),
    N_("the provider has no such model or address (HTTP {})"),
    N_("the provider is limiting the rate of calls (HTTP {})"),
    N_("the provider failed (HTTP {})"),
    N_("the provider rejected the request (HTTP {})"),
)
_PATTERNS = {text: re.compile("(.*?)".join(map(re.escape, text.split("{}"))), re.DOTALL) for text in DETAILS}


def detail(english: str) -> Markup:
    """One that no release of the league is known to write is shown as it is, and marked as English."""
    for text, pattern in _PATTERNS.items():
        if match := pattern.fullmatch(english):
            return Markup('<code class="said">{}</code>').format(gettext(text).format(*match.groups()))
    return Markup('<code class="said" lang="en">{}</code>').format(english)
