"""Judging the free text around an order, in English and Spanish.

No program understands free text, so little of it is let through. Beside an order that has no fields of its own, text
passes only as a plain statement about the market: each clause names something of the market, and none has a word that
can limit an order. Those words are mostly a language's conjunctions, negations and quantifiers, which are few.
"""

import re
from collections.abc import Iterator

from league_sdk._robot import Action

ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("buy", "comprar", "compra"), "buy"),
    **dict.fromkeys(("sell", "vender", "vende"), "sell"),
    **dict.fromkeys(("hold", "wait", "mantener", "esperar"), "hold"),
    **dict.fromkeys(("skip", "pasar"), "skip"),
}
_MAX_CHARACTERS = 3000  # of one stretch of text beside an order


def _any(words: str) -> str:
    """A word that ends in `*` is a stem, and `_` is a space."""
    choices = "|".join(words.split()).replace("*", r"\w*").replace("_", " ")
    return rf"\b(?:{choices})\b"


# Patterns stay text until used: a machine without a model shouldn't pay to compile them.
_MARKET = _any("""
    price* close closes closed closing candle* trend* uptrend* downtrend* momentum volume* volatil* rsi macd atr sma*
    ema* ma average* mean band* bollinger z-score indicator* signal* setup pattern* market* support resistance range
    breakout* breakdown* break* broke* cross* rall* rebound* bounc* revers* recover* dip dips pullback* drop* crash*
    up down upward* downward* upside downside high highs higher low lows lower ris* rose fall* fell climb* declin* surg*
    mov* bull* bear* overbought oversold overextended cheap* expensive undervalued overvalued strong* strength weak*
    fad* good great positive negative favorable favourable profit* gain* loss* losing risk* target opportunit* pressure
    demand buyers sellers peak* top bottom* stop-loss drawdown hour* day* week* outlook conditions entry exit
    precio* cierre* vela* tendencia* impulso volumen media* señal* mercado* soporte resistencia ruptura romp* rebot*
    sub* baj* cae* caída* cayó alcista* alza máximo* mínimo* sobrecompra* sobrevend* sobreventa barat* caro fuer* débil*
    debili* ganancia* beneficio* pérdida* riesgo* oportunidad* hora* día* semana*
""")
_CONDITION = _any("""
    if unless when whenever once until till provided providing assuming should pending contingent conditional* subject
    depend* upon as_soon_as as_long_as so_long_as in_case otherwise else later tomorrow next eventually await* wait*
    need* requir* in_the_event (?:entry|target)_price stop_entry limit
    after_(?:a|an|it|the_next|confirmation) on_(?:a|an|any|confirmation|dips|pullbacks|the_next)
    si cuando salvo hasta siempre_que en_cuanto a_menos mientras luego mañana después próxim* espera* depend* límite
""")
_HEDGE = _any("""
    no not never none nor neither nothing without cannot \\w+n['’]t dont wont but however though although yet or only
    instead rather actually except maybe perhaps might may could would will consider* cancel* ignor* avoid* stay* too
    example format template hypothetical* says said wrote suggest* asked previous* earlier already short leverag*
    scenario* option*
    nunca ni sin nada pero aunque o solo sólo quizá* tal_vez podría mejor todavía aún evit* ejemplo formato demasiado
""")
_QUANTITY = _any("""
    half third quarter fifth tenth some little bit small* tiny slice part partial* portion fraction size* amount modest*
    light* few percent dollar* bucks usd* worth trim* reduc* scal* gradual* probe starter nibble remainder
    remaining rest keep keeping minim* conservative* tranche* dca runner split allocat*
    one two three four five ten twenty thirty forty fifty hundred
    mitad tercio cuarto poco poquito pequeñ* parte parcial* algo fracción cantidad dólar* ciento recort* resto
""")
_SELLING = _any("sell* sold vend* venta")
_BUYING = _any("buy buys buying bought compr*")
_OPENING = rf"(?:{_BUYING}|{_any('enter entering add adding entrar')})"
_CLOSING = rf"(?:{_SELLING}|{_any('exit exiting salir')})"
_IF = _any("if unless when once until provided assuming as_soon_as as_long_as si cuando en_cuanto siempre_que")
_NOT = _any(r"""
    not no never cannot nunca ni sin \w+n['’]t (?:do|does|did|is|are|ca|wo|would|should|could|must)nt
""")
_SHARES = {"half": 0.5, "mitad": 0.5, "third": 1 / 3, "tercio": 1 / 3, "quarter": 0.25, "cuarto": 0.25}
_PART = _any("half(?!_(?:a|an|the_day)) partial* trim* some_(?:of|profits?|gains?) mitad parcial*")
_SMALL = _any("partial* some small* modest* light* trim* parcial* pequeñ*")
_IDLING = _any("hold skip pass mantener mantén pasar")
_HARMLESS = (
    r"\b(?:not(?: yet)? over(?:bought|sold|extended)|no longer|short-term|(?:buying|selling) pressure|sell-?off)\b"
)
_FIGURE = r"[-+]?\$?\d[\d,.]*\s?[%％k]?"
_PERIOD = r"\d+[ -]?(?:h|d|hours?|hrs?|days?|weeks?|periods?|horas?|días?)\b"
# Such as "RSI is 28", "rose by 3%" or "a 3% rise". "Up to 20%" and "strong, 20%" are none.
_LINK = r"(?:is|was|has|at|of|by|near|about|around|over|under|above|below|now|still|the|un|el|en|de|está|es)"
_MEASURE = _any(r"""
    rsi macd atr sma* ema* price close(?!_[\d.]+%) closed up down rose fell dropped gained broke reclaimed
    (?:gain|loss)_of precio sub* baj* cayó
""")
_AFTERWARDS = _any("rise gain drop fall dip move rally loss profit jump above below higher lower sma* ema* ma")
_MARKET_FIGURE = (
    rf"(?:(?<!exposure )(?<!position ){_MEASURE}(?:\(\d+\))?(?:[ :=(]+{_LINK}\b){{0,3}}[ :=(]+{_FIGURE}|{_PERIOD}"
    rf"|{_FIGURE} ?{_AFTERWARDS}|\b(?:sma|ema|rsi|ma|[gh])\d+|(?<!by )[-+]\d[\d.]*%)"
    r"(?!%? ?(?:of (?:my|the|its)? ?(?:cash|posi|hold)|exposure))"
)
_COINS = {
    "btc": "bitcoin xbt",
    "eth": "ether ethereum",
    "sol": "solana",
    "xrp": "ripple",
    "ada": "cardano",
    "doge": "dogecoin",
    "link": "chainlink",
    "ltc": "litecoin",
}
_MORE_COINS = "polkadot avalanche avax polygon matic tron shiba pepe bnb toncoin monero uniswap altcoin altcoins alts"
_TERMS = "RSI MACD ATR SMA EMA MA VWAP ADX OBV BB ATH UTC JSON OK NOW BUY SELL ETF FOMO"
_COURTESY = (
    r"(?:sure|ok(?:ay)?|certainly|of course|alright|thanks|thank you|good luck|(?:i )?hope (?:this|that) helps"
    r"|(?:is there )?anything else|let me know if you (?:need|have) (?:anything|any|more|further)(?: \w+){0,3}"
    r"|claro|gracias|por supuesto|(?:(?:here (?:is|are)|here['’]s|this is|aquí está|aquí tienes) )?"
    r"(?:(?:my|the|mi|la) )?"
    r"(?:final |trading |json )*(?:answer|response|reply|output|result|json|mine|decisions?"
    r"|respuesta|decisión|decisiones)"
    r"(?: (?:is|are|final|es|in json(?: format)?|for (?:this hour|each robot|[gh]\d+)))*)"
)
_LABEL = r"(?<!price )\b(?:action|decision|acción|[gh]\d+)\W{0,4}[:：=]"  # of a decision that was not read as one
_WRAPPING = r"```\w*|</?(?:answer|json|output|decision)>|<\|(?:im_end|eot_id|(?:begin|end)_of_box)\|>|\ufeff"
_FOREIGN = r"[^\x00-\u017f\u2010-\u2027]"


def is_courtesy(text: str) -> bool:
    """Nothing but fences, punctuation, greetings and such words as "Here is my answer"."""
    pieces = re.split(r"[\n.,:;!?¡]", re.sub(_WRAPPING, "\n", text))
    pieces = [piece.strip(" \t*#`-–—_=").lower() for piece in pieces]
    return all(not piece or re.fullmatch(_COURTESY, piece) for piece in pieces)


def is_coin(word: str, coin: str) -> bool:
    """`BTC`, `BTC/USD`, `btcusdt` and `Bitcoin` alike are `BTC-USD`."""
    base = coin.lower().removesuffix("-usd")
    return re.sub(r"(?<=\w)[-/_ ]?usd[tc]?$", "", word.strip().lower()) in (base, *_COINS.get(base, "").split())


def doubt_in_line(text: str, action: Action, coin: str, size: float | None = None) -> str | None:
    """For the words that follow an order on its line. Like those below, it returns a key of `_replies.DOUBTS`."""
    pieces = re.split(r"[,;.!()](?!\d)| [-–—] |—", re.sub(r"(?<=\w)\(\d+\)", "", text))
    clauses = [clause.lower() for clause in pieces if re.search(r"\w", clause)]
    plain = all(re.search(_MARKET, clause) or (size and re.search(_QUANTITY, clause)) for clause in clauses)
    # "Above 70,000" and "at the low" name a price to wait for.
    starts = r"\W*(?:at|above|below|under|over|near|on|after|in \d+|a \$?\d|por|tras|al)\b"
    waits = any(re.match(starts, clause) for clause in clauses)
    return _limit_in(text, action, coin, size) or ("condition" if waits else None if plain else "unclear")


def doubt_in_figure(text: str, action: Action, coin: str) -> str | None:
    """For a forecast or a confidence, which may be any figure or a plain word."""
    return _limit_in(re.sub(r"^\W*\d[\d.,/]*\s?%?\W*$", "", text), action, coin, None)


def doubt_in_note(text: str) -> str | None:
    """Beside an order with a size, a note is a plan for later, unless it can only be about this order."""
    return "condition" if re.search(rf"^\W*only {_IF}|\b(?:not|n['’]t) execute", text.lower()) else None


def doubt_in_reason(text: str, action: Action, coin: str, size: float | None) -> str | None:
    """For a field that is labelled as the reason. It may weigh things up, but not take the order back or change it.

    An order with no size is for everything, so its reason may have no condition, other coin or size at all.
    """
    if len(text) > _MAX_CHARACTERS:
        return "unclear"
    own, other = _verbs(action)
    later_plan = rf"{other}(?:(?!{own})[^.;,])*(?:{_IF}|\bon a\b)(?:[^.;,]|[.,]\d)*"  # "exit if it falls", after a buy
    words = re.sub(later_plan, "", re.sub(_HARMLESS, "", text.lower()))
    if _has_condition(words, own) or (not size and re.search(_IF, words)):
        return "condition"
    if _prefers_otherwise(words, action) or _speaks_against(text, action):
        return "disagree"
    for name in _other_coins(text, coin):
        is_certain = not name.isupper()  # a word in capitals may be no coin
        if (is_certain and not size) or re.search(rf"(?:{own}|\binto) {re.escape(name.lower())}\b", words):
            return "coin"
    if (doubt := _taken_back(words, action, size)) or size:
        return doubt
    return "size" if _has_size(words) else "unclear" if re.search(rf"(?=\w){_FOREIGN}", words) else None


def doubt_in_preamble(text: str, action: Action, coin: str, size: float | None) -> str | None:
    """For what comes before the first decision. It must be finished, or lead in to the answer and to nothing else."""
    # A paragraph ends a sentence too, unless it ends with a colon or a comma.
    text = re.sub(r"(?<=[^\s:,.!?]) ?\n ?\n", ".\n", re.sub(_WRAPPING, "\n", text))
    finished = max((end.end() for end in re.finditer(r"[.!?]\s", f"{text} ")), default=0)
    body, last = text[:finished], text[finished:]
    lead_in = re.sub(r"(?i)^\W*(?:so|therefore|based on [\w ]{1,40}|given [\w ]{1,40}),", "", last)
    presents = re.fullmatch(r"(?i)\W*(?:(?:sure|okay),? )?(?:here|below|aquí)\b[\w '’]*:\s*", lead_in)
    if not (is_courtesy(lead_in) or (presents and not _limit_in(lead_in, action, coin, None))) or re.search(
        rf"(?im){_LABEL}|^\s*>|\b(?:i|would) (?:answered|sent|said|answer|reply)\b", body
    ):
        return "unclear"
    sentences = [each for each in re.split(r"(?<=[.!?])\s|\n", body) if not is_courtesy(each)]
    if size:  # the model has said exactly what it wants, so it may think aloud first
        early = (_taken_back(each.lower(), action, size) for each in sentences[:-2])
        late = (doubt_in_reason(each, action, coin, size) for each in sentences[-2:])
        return next(filter(None, (*early, *late)), None)
    # A list of figures in brackets is data that the model repeats.
    return _limit_in(re.sub(r"[\[{][\d.]+(?:, ?[\d.]+)+[\]}]", "", " ".join(sentences)), action, coin, None)


def _verbs(action: Action) -> tuple[str, str]:
    """Those of this side, and those of the other."""
    return (_OPENING, _CLOSING) if action == "buy" else (_CLOSING, _OPENING)


def _has_condition(words: str, own_verb: str) -> bool:
    then_if = rf"(?: (?!and\b|y\b)\w+){{0,6}},? {_IF}"
    then_later = r"(?: \w+){0,2},? (?:later|tomorrow|next|on a|after a)\b"
    then_price = r"(?: \w+){0,2},? at \$?\d(?![\d.]*%)"
    alone = rf"^\W*(?:{_IF}|pending\b)|\b(?:otherwise|until then|(?:limit|stop) order)\b"
    return bool(
        re.search(rf"{alone}|(?:{own_verb}|\b(?:execute|order)\b)(?:{then_if}|{then_later}|{then_price})", words)
    )


def _prefers_otherwise(words: str, action: Action) -> bool:
    own, other = _verbs(action)
    leads = r"(?:^\W*|[.;,:] +|\b(?:so|time to|should|keep|just) )"
    idles = (
        r"^\W*(?:no|not now|not yet|wait|waiting|hold|skip|esperar?)\b(?:\W*$|[,.;:]| for| until| off| a que)"
        rf"|{leads}hold(?:ing)?(?: *(?:$|[.,;])| (?:position|is (?:the )?(?:best|better|safer))\b)"
        r"|\b(?:hold off|do nothing|no (?:trade|action)|example|format|template|ejemplo|formato)\b|^\W*\.\.\.\W*$"
        r"|\b(?:better|best|prefer|rather|will|should|i|mejor)(?: to)? "
        r"(?:wait\b(?! in cash)|hold(?= *(?:[.,;]|for now|$))|esperar)"
    )
    stays_out = r"\b(?:stay(?:ing)? (?:out|flat|in cash)|sit (?:this \w+ )?out|(?:hold(?:ing)?|wait in) cash)\b"
    reverses = rf"{leads}{other}(?: *(?:$|[.,;])| (?:now|here|all)\b)"
    # "Buy volume is fading" describes the market, and "buy back lower" is a plan for later.
    opposite = _any(" ".join(word for word, side in ACTIONS.items() if side == ("sell" if action == "buy" else "buy")))
    reverses += rf"|^\W*{opposite}(?![ -](?:{_MARKET} \w|side\b|back\b|again\b|at\b))"
    return bool(
        re.search(rf"{idles}|{_LABEL}\W*{_any(' '.join(ACTIONS))}", words)
        or (action == "buy" and re.search(stays_out, words))
        or (re.search(reverses, words) and not re.search(own, words))
    )


def _speaks_against(text: str, action: Action) -> bool:
    """As "no good reason to buy" does. A negation reaches a few words, and not into the next clause."""
    words = re.sub(_HARMLESS, "", text.lower().replace("no longer", "not"))
    verb = _BUYING if action == "buy" else _SELLING
    reach = rf"(?: (?!{_any('so and but thus hence therefore then by y pero así por')})\w+){{0,4}}"
    unwise = r"\b(?:too \w+|(?:bad|poor|wrong) \w+) to|\b(?:refrain\w* from|instead of|rather than|evit\w+)"
    return bool(re.search(rf"(?:{_NOT}{reach}|{unwise}) {verb}", words))


def _taken_back(words: str, action: Action, size: float | None) -> str | None:
    """What can't be mere thinking aloud."""
    if re.search(rf"\b(?:only|solo|sólo) (?:(?:\w+ ){{0,2}}{_IF}|(?:\w+ )?(?:after|on|at|above|below)\b)", words):
        return "condition"
    verb = _BUYING if action == "buy" else _SELLING
    if re.search(
        rf"(?:{_NOT}|\b(?:avoid|against))(?: going)?(?: to| be| a)? (?:{verb}|trade\b)(?! pressure)"
        r"|\b(?:decision|decided?|choice|choose)(?: is)? to (?:hold|wait|skip)\b",
        words,
    ):
        return "disagree"
    return "disagree" if size and _names_another_size(words, action, size) else None


def _names_another_size(words: str, action: Action, size: float) -> bool:
    share = rf"(\d{{1,3}}(?:\.\d+)?) ?%|\b({'|'.join(_SHARES)})\b"
    verbs = rf"(?:{_verbs(action)[0]}|{_any('use spend invest commit close trim')})"
    named = re.findall(rf"{verbs} (?:(?:only|just|with|a|la|el|un) )*(?:{share})(?! ?{_AFTERWARDS})", words)
    named += re.findall(rf"(?:{share}) (?:of (?:my |the |its )?(?:cash|position|holding)|position)", words)
    shares = [_SHARES[word] if word else float(percent) / 100 for percent, word in named]
    is_part = size == 1 and action == "sell" and re.search(_PART, words)
    return bool(is_part) or any(abs(each - size) > 0.05 for each in shares)


def _limit_in(text: str, action: Action, coin: str, size: float | None) -> str | None:
    if len(text) > _MAX_CHARACTERS:
        return "unclear"
    words = re.sub(_HARMLESS, "", text.lower())
    if re.search(_CONDITION, words):
        return "condition"
    if re.search(f"{_LABEL}|{_IDLING}|{_SELLING if action == 'buy' else _BUYING}", words):
        return "disagree"
    if any(_other_coins(text, coin)):
        return "coin"
    # Beside a stated share, "partial" or "small" says nothing new.
    if _has_size(re.sub(_SMALL, "", words) if size and size < 1 else words):
        return "size"
    return "unclear" if re.search(rf"{_HEDGE}|[?¿{{}}]|{_FOREIGN}", words) else None


def _has_size(words: str) -> bool:
    words = re.sub(_MARKET_FIGURE, "", re.sub(_HARMLESS, "", words))
    return bool(re.search(rf"{_PART}|{_QUANTITY}(?! {_AFTERWARDS})|[\d½⅓¼¾]", words))


def _other_coins(text: str, coin: str) -> Iterator[str]:
    names = {name for base, others in _COINS.items() for name in (base, *others.split())} - {"link", "ripple"}
    names.update(_MORE_COINS.split())
    for word in re.findall(r"[A-Za-z]+(?:[-/]USD[TC]?)?", text):
        is_ticker = word.isupper() and len(word) > 2 and not text.isupper() and word not in _TERMS.split()
        if (word.lower() in names or is_ticker) and not is_coin(word, coin) and not re.search(_MARKET, word.lower()):
            yield word
