"""Finds two warning signs in posts about a token: promised returns, and complaints of being cheated.

These are patterns of words, so each finding can be shown in the post itself.
"""

import re
from collections.abc import Iterator

# The characters of a post: from the first, up to but not including the second.
Span = tuple[int, int]


def _any_of(*patterns: str) -> re.Pattern[str]:
    """Whole words in any case, where `~` stands for up to four words of the same clause."""
    joined = "|".join(patterns).replace("~", r"(?:[ ,]+[^\s,.!?;]{1,25}){0,4}?[ ,]+")
    return re.compile(rf"(?<![\w.])(?<! -)(?:{joined})(?!\w)", re.IGNORECASE)


_AMOUNT = r"[$€£]?\d[\d,.]{0,11}[km]?(?: ?(?:usd[tc]?|eth|btc|bnb|sol|dollars))?"
_RATE = r"(?:\d[\d,.]{0,9} ?(?:%|percent)|(?:one|two|three|four|five|six|eight|ten|twenty) per ?cent)"
_MULTIPLE = r"(?:\d{1,5}x|x\d{1,5}|doubled?|doubles|tripled?|triples|twice|(?:\d{1,3}|three|five|ten) times)"
_OFTEN = (
    r"(?:daily|weekly|monthly|hourly|every \w{1,5} (?:hours|days)"
    r"|(?:a|an|per|each|every(?: single)?|/) ?(?:day|week|month|hour|morning|24 ?h\w{0,4}|\w{3,6}day))"
)
_SOON = r"(?:in|within|after|every) (?:just |only |under )?\w{1,6} (?:minutes|hours?|days?|weeks?)"
_GAIN = (
    r"(?:returns?|profits?|income|gains?|payouts?|yields?|roi|ap[ry]|interest|earnings|money|rewards?|dividends?"
    r"|\d{1,5}x|x\d{1,5})"
)
_FUNDS = (
    r"(?:money|deposits?|investments?|capital|funds|stake|principal|savings|balance|coins?|tokens?|crypto|cash"
    r"|eth|btc|bnb|sol|usd[tc]|bitcoin)"
)
_SURE = r"(?:guarantee[ds]?|assured|risk[- ]?free|riskless|sure[- ]?fire|(?:is|are|100%) certain|without fail)"
_YOU_WILL = r"(?:you(?:'ll| will)|(?:holders|buyers|investors|everyone|members)(?: \w{1,8}){0,3} will)"

_PROMISE = _any_of(
    # A rate or a sum, again and again or very soon.
    rf"{_RATE}(?: (?:{_GAIN}|fixed|paid|back|net|compound\w{{2,3}}|on your \w{{1,12}})){{0,3}} ?(?:{_OFTEN}|{_SOON})",
    rf"(?:daily|weekly|monthly|hourly) {_GAIN}(?: of|:)?(?: up to)? {_RATE}",
    rf"(?:earns?|make|get|receive|collect|paid|pays?(?: you| out)?)(?: up to)? {_AMOUNT}(?: in \w{{3,7}})? ?{_OFTEN}",
    r"(?:\d{1,3}(?:,?\d{3}){1,2}(?:\.\d{1,4})?|[3-9]\d\d) ?% ap[ry]",
    r"(?:income|profits?|payouts?|earn|paid|pays)~(?:for life|forever|for the rest of your life|while you sleep)",
    rf"roi {_SOON}|pure profit",
    # Certainty.
    rf"{_SURE}~(?:{_GAIN}|{_RATE}|{_MULTIPLE}|moon|rich)|(?:{_GAIN}|{_RATE}|{_MULTIPLE}|pays?)~{_SURE}",
    rf"(?:fixed|locked[- ]in|steady)(?: {_RATE}| daily| weekly| monthly)? (?:returns?|profits?|payouts?|income|roi)",
    r"(?:i|we) (?:\w{1,10} )?guarantee~(?:lose|profit|make|earn|up|rich|returns?)|or (?:we refund"
    r"|your money back)|no matter what the market|rain or shine",
    rf"(?:i|we) promise~(?:{_GAIN}|{_RATE}|{_MULTIPLE}|rich|millionaires?)|will make you (?:rich|a millionaire)",
    rf"{_YOU_WILL} (?:\w{{1,10}} )?(?:{_MULTIPLE}|be (?:rich|a millionaire|millionaires)|(?:earn|make) {_AMOUNT})",
    # No risk.
    r"(?:zero|no|0%?|without(?: any)?) (?:risk|downside|losses|chance of los\w{1,4})|risk[- ]free(?! rate)",
    r"(?:can'?t|cannot|never|impossible to|no way to|no way you) (?:\w{1,10} )?lose(?! (?:hope|faith|sight|sleep))",
    r"loss(?:es)?~impossible|never had a losing|can'?t go wrong|only (?:ever )?go(?:es)? up|can (?:never|not) go down",
    rf"(?:your|the) {_FUNDS}~(?:100%|fully|completely|always) (?:safe|protected|insured)",
    # More back than was put in.
    rf"(?:{_MULTIPLE}|multiply) your {_FUNDS}|(?:your|every|each) {_FUNDS}~{_MULTIPLE}",
    rf"(?:send|deposit|invest|stake|lock|put in) {_AMOUNT}~(?:get|receive|withdraw|earn|collect|take (?:out|home)"
    rf"|walk away with|cash out)(?: back)? {_AMOUNT}|turns? (?:your )?{_AMOUNT} into {_AMOUNT}",
    rf"(?:get|receive|returned|sent|sends?|comes?)(?: it| you)?(?: back)? {_MULTIPLE}|{_FUNDS} back plus {_RATE}",
)
# In a sentence with one of these, the writer reports or warns against a promise, and does not make it.
_NOT_PROMISING = _any_of(
    r"(?:they|who|that|anyone|anybody|someone|devs?|team|site|project) (?:\w{1,8} )?(?:promis|claim|advertis)\w{1,3}",
    r"(?:any|every)(?:one|thing| project| token| coin| site) (?:\w{1,5} )?(?:offer|guarantee|pay)\w{0,3}",
    r"promising|promised|supposed to|so much for|too good to be true|no such thing|red flags?|beware|lying|a lie",
    r"(?:don'?t|do not|never) (?:fall for|believe|trust)|fell for|(?:yeah|oh),? (?:right|sure)",
)
# Just before a rate, these make it a cost or a movement of the price, and not a return.
_NOT_A_RETURN = _any_of(
    r"fees?|tax|inflation|burn\w{0,4}|supply|volume|unlock\w{0,3}|vest\w{0,3}|emissions?|swings?|volatility|up(?! to)",
    r"(?:drop|fall|fell|los|bleed|dump|pump|mov|down|dca|buy|soar|fluctuat|ris|rose|jump|gained|rall|crash"
    r"|tank)\w{0,4}",
    r"(?:collaps|increas|rais|plung|slid|sank|grew|negative)\w{0,3}",
)

_CANNOT = (
    r"(?:can'?t(?: i| we)?|cannot|can not|couldn'?t|unable to|not able to|no way to|impossible to|(?:nobody|no one) can"
    r"|(?:won'?t|doesn'?t|not) let\w{0,4} \w{1,6}|been trying to)"
)
_HELD = (
    r"(?:frozen|freezing|froze|blocked|disabled|paused|suspended|halted|stuck|pending|processing|stopped|rejected"
    r"|denied|declined|cancell?ed|failing|fails?|failed|reverts?|gr[ae]yed out|under (?:maintenance|review)|on hold)"
)
_PAYMENT = r"(?:withdraw(?:als?|ls?|s)?|payouts?|payments?|cash-?outs?|redemptions?|refunds?|rewards)"
_MINE = rf"(?:my|our) (?:\S{{1,8}} )?(?:{_FUNDS}|{_PAYMENT}|account|wallet)"
_TEAM = r"(?:devs?|developers?|team|admins?|founders?|owners?|ceo|support|site|website|telegram)"

_COMPLAINT = _any_of(
    # Money that cannot be taken out.
    rf"{_CANNOT} (?:even )?(?:withdraw|sell(?! now)|cash out|unstake|redeem|claim|(?:get|take|pull)~out|(?:get"
    rf"|access) {_MINE})",
    rf"(?:{_PAYMENT}|sells?|{_MINE})\W?~{_HELD}|{_HELD} (?:all |the )?(?:withdrawals|{_MINE})",
    rf"(?:{_MINE}|account|funds)~(?:trapped|hostage)|(?:my )?account (?:\w{{1,4}} )?locked|sell tax~(?:9\d|100)%",
    rf"(?:waiting|waited|sitting on|holding|where(?:'s| is| are)?|won'?t (?:give|return|release))~{_MINE}",
    r"withdraw\w{0,3}~(?:not|doesn'?t|isn'?t|never|hasn'?t) (?:work|arriv|process|came|gone|show)\w{0,3}",
    r"(?:fee|tax|another \S{1,7}|more)~(?:to|before(?: \w{1,4}){0,3}) (?:withdraw|release|unlock)",
    # Money that never came.
    r"(?:stopped|quit) paying|(?:never|not|haven'?t|hasn'?t|didn'?t) (?:been |got |gotten |get )paid|got nothing back",
    rf"(?:never|haven'?t|didn'?t|ha(?:ve|s) not|did not|(?:nobody|no one) has) (?:got|get|received?|saw|seen)"
    rf"~(?:{_PAYMENT}|{_FUNDS}|(?:it|anything) back|a cent|a penny)|still no (?:{_PAYMENT}|{_FUNDS})|(?:give"
    rf"|want)~{_MINE} back",
    # Accusations.
    r"scam(?:med|mers?|ming|coin)?|ponzi|pyramid scheme|fraud(?:sters?|ulent)?|honey ?pot|thieves|crooks|theft",
    r"rug(?:ged| ?pull(?:ed)?)|(?:a|total|slow|hard) rug|conned|swindled|robbed|ripped off|defrauded|fake project",
    # Money and people that are gone.
    rf"(?:stole|stolen|steal(?:ing)?|drained|emptied|ran (?:off|away) with)~(?:{_FUNDS}|wallet|liquidity"
    r"|treasury|everything)",
    rf"(?:{_MINE}|funds|liquidity|treasury|pool|lp) (?:\w{{1,6}} ){{0,2}}"
    r"(?:stolen|drained|gone|vanished|disappeared|pulled|yanked|removed|emptied|cleaned out|missing)",
    rf"(?:took|kept) (?:all )?{_MINE}|(?:pulled|removed) (?:all )?(?:the )?(?:liquidity|lp)|dumped~on us",
    rf"{_TEAM}~(?:vanished|disappeared|gone(?! \w)|ran off|ghost\w{{2,3}}|deleted|went (?:offline|dark|silent)"
    r"|stopped (?:answering|replying|responding)|(?:blocked|banned) me)",
    rf"lost (?:{_AMOUNT}|everything|all|{_MINE})~(?:to|because of) (?:these|this|them)|lost (?:everything"
    r"|my life savings)",
)
# Just before a complaint, these make it a worry, hearsay or general advice.
_NOT_COMPLAINING = re.compile(
    r"\b(?:if|unless|whether|in case|hope|worried|afraid|thought|beware of|watch out for|careful of|anti|unlike|other"
    r"|to (?:spot|avoid|recogni[sz]e|prevent)|call(?:s|ing|ed)?|say(?:ing)?|screaming|yelling|tired of|anyone who"
    r"|planned|scheduled)\b[^,;:]{0,40}$",
    re.IGNORECASE,
)
_DENIED = re.compile(
    r"(?:\b(?:not|no|never|nothing|nobody|no one|cannot|zero)|n't|\b(?:isnt|aint|cant|dont))(?: (?:a|an|the"
    r"|any|some|another|be|is|are|can|ever"
    r"|been|get|got|being|just|really|here|your|offer|promise|of|has|have)){0,3} $",
    re.IGNORECASE,
)
_DENIED_WITHIN = re.compile(
    rf"(?:\b(?:not|never|no longer)|n't) (?:been |ever )?(?:{_SURE}|{_HELD})|\bwill be {_HELD}", re.IGNORECASE
)
_QUESTION = re.compile(r"\W*(?:is|are|was|could|can|does|did|will|would|how do)\b[^?]*\?", re.IGNORECASE)
_SENTENCE = re.compile(r"(?:[^.!?\n]|\.(?=\w)){1,400}[.!?]?")
_PLAIN = str.maketrans("\u2019\u00a0", "' ")


def _matches(pattern: re.Pattern[str], post: str) -> Iterator[tuple[Span, str, str]]:
    """Each match that is neither denied nor asked about, with its sentence and the part of that before it."""
    for sentence in _SENTENCE.finditer(post := post.translate(_PLAIN)):
        if not _QUESTION.match(sentence[0]):
            for match in pattern.finditer(post, *sentence.span()):
                before = post[sentence.start() : match.start()]
                if not (_DENIED.search(before) or _DENIED_WITHIN.search(match[0])):
                    yield match.span(), sentence[0], before


def promised_returns(post: str) -> list[Span]:
    """The words with which the writer promises a return, or that there is no risk."""
    return [
        span
        for span, sentence, before in _matches(_PROMISE, post)
        if not (_NOT_PROMISING.search(sentence) or (post[span[0]].isdigit() and _NOT_A_RETURN.search(before[-25:])))
    ]


def complaints(post: str) -> list[Span]:
    """The words with which the writer says that money is blocked or gone, or that the token is a fraud."""
    return [span for span, _, before in _matches(_COMPLAINT, post) if not _NOT_COMPLAINING.search(before)]
