"""Does the arithmetic that a small model cannot: finds a figure and what it is compared with, and says which is larger.

"EPS $1.20 vs $1.35 expected" becomes "EPS $1.20 (lower than expected) vs $1.35 expected". Whether lower is good or
bad is left to the model.
"""

import math
import re
from dataclasses import dataclass, replace

_SCALES = {"k": 1e3, "thousand": 1e3, "lakh": 1e5, "cr": 1e7, "crore": 1e7, "crores": 1e7}
_SCALES |= dict.fromkeys(("m", "mm", "mn", "mln", "mil", "million"), 1e6)
_SCALES |= dict.fromkeys(("b", "bn", "bln", "billion"), 1e9) | dict.fromkeys(("t", "tn", "trn", "trillion"), 1e12)
_SCALES |= dict.fromkeys(("c", "cent", "cents", "p", "pence", "bp", "bps", "basis points"), 0.01)
_CURRENCY = r"(?:[a-z]{0,2}[$€£¥₹]|(?:eur|usd|gbp|sek|nok|dkk|chf|jpy|cny|inr|rs\.?))"
_FIGURE = re.compile(
    rf"(?<![\w.,/:$])(?P<sign>(?<!%)[-+])?(?P<currency>{_CURRENCY} ?)?(?P<inner_sign>[-(])?"
    r"(?P<number>\d{1,3}(?:, ?\d{3})+(?:\.\d+)?(?!\d)|\d{1,15}(?:\.\d{1,20})?|\.\d{1,20})(?:(?<=\d)(?(inner_sign)\)?))"
    rf"(?: ?(?P<scale>{'|'.join(sorted(_SCALES, key=len, reverse=True))})\b"
    r"|(?P<percent> ?%| (?:percent|per cent|pct)\b)|x\b)?"
    r"(?!\w|[./:]\d|-(?:year|month|week|day|quarter|k\b|q\b))",
    re.IGNORECASE,
)
_MONTHS = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:\.|t\.?|uary|ruary|ch|il|e|y|ust|tember|ober|ember)?"
_YEAR_OR_ITEM = re.compile(r"\(?(?:19|20)\d\d\)?|\(\d\)")
_NAME_OR_DATE_BEFORE = re.compile(rf"\b(?:{_MONTHS}|phase|fiscal|fy|week|s&p|ftse|chapter|tier|covid)[ -]$")
_PERIOD_AFTER = re.compile(rf" (?:{_MONTHS}|years?|months?|weeks?|quarters?)\b(?<! may)")

_EXPECTED = (
    r"\b(?:expect\w*|exp|estimat\w*|ests?|consensus|cons|forecasts?|fcst|street|projected|predicted|anticipated"
    r"|poll\w*|survey|look(?:ed|ing) for|hop(?:ed|ing) for|model+ed|pencil+ed)\b"
)
_EARLIER = r"\b(?:prior|prev|previous\w*|earlier|last|ago|before|was|old)\b"
_WORDS = r"(?:[ .:,]+[^ .:,;]+){{0,{}}}[ .:,]*$"
# Cues that a figure is a reference, among the last words before it or the first after it.
_AGAINST = re.compile(
    r"\b(?:vs?|versus|compare[ds]?|against|instead of)\b" + _WORDS.format(7) + r"|\bfrom\b" + _WORDS.format(4)
)
_BESIDE = re.compile(rf"^ ?\( ?(?:[\w/ ]{{4,12}}: )?$|[,;(|] ?(?:[a-z]+ )?{_EARLIER}" + _WORDS.format(2))
_EXPECTED_BEFORE = re.compile(rf"{_EXPECTED}(?! to )'?" + _WORDS.format(5))
_EXPECTED_NEXT = re.compile(rf" \(?{_EXPECTED}(?![.:]? (?:of |for |at |is |was )?\S{{0,3}}\d)")
_EXPECTED_SOON = re.compile(rf"(?: [a-z'&]+){{0,4}}?{_EXPECTED_NEXT.pattern}")
_ACTUAL = re.compile(r"\b(?:actual|came in|got|delivered|printed|reported|posted)\b")
# Cues in a figure's own clause that it is an earlier one.
_THEN = re.compile(
    r"\b(?:(?:last|previous|prior|preceding)[ -](?:year|quarter|month)"
    r"|(?:year|quarter|months?)[ -](?:ago|earlier|before)|same (?:period|quarter)|having been|had been)\b"
)
_FORECAST = re.compile(r"\b(?:consensus|(?:analysts|economists|street) (?:\w+ )?(?:expect|forecast|want)\w*)\b")
_YEAR = re.compile(r"\b(?:fy ?(?:20)?|20)(\d\d)\b")
_CLAUSE_END = re.compile(r"[,;(]|\. | (?:and|but|while|where|whereas) ")
_DIFFERENCE = re.compile(r"(?: \w+)? (?:more|less|fewer|higher|lower|above|below|increase|decrease)\b")
_STEP = re.compile(r"\b(?:by|up|down|rose|fell|grew|(?:in|de)creased?|improved|declined)(?: of)? $")
_RANGE = re.compile(r" ?(?:-|to) ?")
_LOSS = re.compile(r"\b(?:loss|losses|lost|deficit)\b")
_PROFIT = re.compile(r"\b(?:profit|income|earnings|earned|surplus|gain)\b")
_FALL_BEFORE = re.compile(
    r"\b(?:fell|falls?|down|drops?|dropped|declined?|declines|decreased?|slid|slipped|shrank|shrinks|contracted"
    r"|contraction|sank|negative|minus)(?: by| of)? $"
)
_FALL_AFTER = re.compile(r" (?:fall|drop|decline|decrease|contraction)\b")
_NEW_SENTENCE = re.compile(r"(?<!\bvs)(?<!\bv)(?<!\best)(?<!\bexp)(?<!\bprev)(?<!\badj)(?<!\b[a-z]\.[a-z])\. |;")
_HINT = re.compile(r" \((?:(?:higher|lower)(?: than expected)?|as expected|unchanged)\)")

# In characters: how far apart two figures may be, and how much text around one says what it is.
_FARTHEST, _NEARBY = 110, 60
# Figures that differ by more than this factor measure different things.
_LARGEST_RATIO = 200


@dataclass(frozen=True)
class _Figure:
    start: int
    end: int
    number: float
    # None where the text gives no scale, as for the first figure of "5.2 against 4.1 million".
    scale: float | None
    # "percent", "money", or "" for a bare number.
    kind: str
    currency: str

    def is_comparable(self, other: "_Figure") -> bool:
        return self.kind == other.kind or (not (self.kind and other.kind) and None in (self.scale, other.scale))


def _figures(text: str) -> list[_Figure]:
    """The amounts in lower-cased text. Years and dates are left out, and a range is its midpoint."""
    figures: list[_Figure] = []
    for match in _FIGURE.finditer(text):
        start, end = match.span()
        before = text[max(0, start - _NEARBY) : start]
        is_bare = match[0].strip("()") == match["number"]
        if is_bare and (
            _YEAR_OR_ITEM.fullmatch(match[0]) or _NAME_OR_DATE_BEFORE.search(before) or _PERIOD_AFTER.match(text, end)
        ):
            continue
        currency = (match["currency"] or "").strip()
        if currency and figures and before.endswith(("(", "( ")) and currency != figures[-1].currency:
            # The same amount in another currency.
            continue
        is_negative = "-" in (match["sign"], match["inner_sign"]) or bool(match["inner_sign"] and match["currency"])
        is_negative |= bool(_FALL_BEFORE.search(before) or _FALL_AFTER.match(text, end))
        is_percent = match["percent"] or (match["scale"] or "").startswith(("bp", "basis"))
        is_money = match["currency"] or _SCALES.get(match["scale"]) == 0.01
        figure = _Figure(
            start + (match["inner_sign"] == "(" and not match["currency"]),
            end,
            float(re.sub("[, ]", "", match["number"])) * (-1 if is_negative else 1),
            _SCALES.get(match["scale"]),
            "percent" if is_percent else "money" if is_money else "",
            currency,
        )
        if figures and _is_range(text, figures, figure):
            low = figures.pop()
            scale = figure.scale or low.scale
            middle = sum(_values(low, figure)) / 2 / (scale or 1)
            figure = _Figure(low.start, end, middle, scale, low.kind or figure.kind, low.currency)
        figures.append(figure)
    return figures


def _is_range(text: str, earlier: list[_Figure], high: _Figure) -> bool:
    """ "$2.4 to $2.5" is a range and "from $2.4 to $2.5" is a change, unless it follows what it changed to."""
    low = earlier[-1]
    if not (_RANGE.fullmatch(text, low.end, high.start) and low.is_comparable(high)):
        return False
    if text.endswith("from ", 0, low.start):
        return len(earlier) > 1 and earlier[-2].is_comparable(low) and low.start - earlier[-2].end < _NEARBY / 3
    first, second = _values(low, high)
    # "Rose $2 to $54" is a step and a level.
    return 0 <= first < second <= 2 * first + 2 * (high.kind == "percent")


def _values(first: _Figure, second: _Figure) -> tuple[float, float]:
    """Both in the same unit. A figure with no scale takes the other's, if that brings them nearer."""

    def value(figure: _Figure, other: _Figure) -> float:
        if figure.scale or not (other.scale and figure.number and other.number):
            return figure.number * (figure.scale or 1)
        choices = (figure.number, figure.number * other.scale)
        return min(choices, key=lambda choice: abs(math.log(abs(choice / (other.number * (other.scale or 1))))))

    return value(first, second), value(second, first)


def _hint(actual: _Figure, reference: _Figure, is_expected: bool, losses: tuple[bool, bool]) -> str:
    """`losses` says which of the two the text calls a loss. A loss of 3 is "higher" than one of 2."""
    if losses == (True, False):
        # A loss against a profit needs no arithmetic.
        return ""
    if losses[1]:
        actual = replace(actual, number=abs(actual.number)) if losses[0] else actual
        reference = replace(reference, number=abs(reference.number) * (1 if losses[0] else -1))
    value, other = _values(actual, reference)
    if value and other and not 1 / _LARGEST_RATIO < abs(value / other) < _LARGEST_RATIO:
        return ""
    if math.isclose(value, other):
        return " (as expected)" if is_expected else " (unchanged)"
    return f" ({'higher' if value > other else 'lower'}{' than expected' if is_expected else ''})"


def _is_loss(words: str, otherwise: bool) -> bool:
    """By the last word of loss or profit among these."""
    loss, profit = (max((match.end() for match in kind.finditer(words)), default=0) for kind in (_LOSS, _PROFIT))
    return loss > profit if loss or profit else otherwise


def _is_change(lead: str, gap: str) -> bool:
    """Whether two figures are "from A to B", by the words before each."""
    return gap.strip() in ("->", "→") or (lead.endswith("from ") and bool(re.fullmatch(r"[^;.]* to ", gap)))


def _reference_by_clause(first: str, second: str) -> int | None:
    """Which of two figures, 0 or 1, its own clause dates earlier or calls a forecast, if just one."""
    years = [_YEAR.findall(clause) for clause in (first, second)]
    if all(years) and years[0][0] != years[1][0]:
        return int(years[1][0] < years[0][0])
    cues = [bool(_THEN.search(clause)) for clause in (first, second)]
    cues[0] |= bool(_FORECAST.search(first))
    return cues.index(True) if sum(cues) == 1 else None


def _comparison(text: str, first: _Figure, second: _Figure, lead: str, gap: str) -> tuple[_Figure, str] | None:
    """The actual figure of a pair, and its hint. `lead` and `gap` are the words before each."""
    tail = text[second.end : second.end + _NEARBY]
    is_first_loss = _is_loss(lead, False) or text.startswith(" loss", first.end)
    is_second_loss = _is_loss(gap + " ".join(tail.split(" ")[:2]), is_first_loss)

    def on_first(is_expected: bool) -> tuple[_Figure, str]:
        return first, _hint(first, second, is_expected, (is_first_loss, is_second_loss))

    def on_second(is_expected: bool) -> tuple[_Figure, str]:
        return second, _hint(second, first, is_expected, (is_second_loss, is_first_loss))

    if _is_change(lead, gap):
        return on_second(False)
    # "Rose by $2 million from $50 million" gives a step, and "$2 million more" a difference. Neither is a level.
    if (first.kind != "percent" and _STEP.search(lead) and "from" in gap) or _DIFFERENCE.match(tail):
        return None
    in_one_sentence = not _NEW_SENTENCE.search(gap.strip(";"))
    is_against = bool(_AGAINST.search(gap)) and in_one_sentence
    if not is_against and _ACTUAL.search(gap) and (_EXPECTED_BEFORE.search(lead) or _EXPECTED_SOON.match(gap)):
        return on_second(True)
    is_expected = bool(_EXPECTED_BEFORE.search(gap) or (_EXPECTED_SOON if is_against else _EXPECTED_NEXT).match(tail))
    if is_against or is_expected:
        return on_first(is_expected)
    before, after = _CLAUSE_END.split(lead)[-1], _CLAUSE_END.split(gap)
    own_clause = f"{before} {after[0]}" if len(after) > 1 else before
    reference = _reference_by_clause(own_clause, f"{after[-1]} {_CLAUSE_END.split(tail)[0]}")
    value, other = _values(first, second)
    if reference is not None and first.kind == second.kind and abs(value) / 5 < abs(other) < abs(value) * 5:
        return on_first(False) if reference else on_second(bool(_FORECAST.search(own_clause)))
    return on_first(False) if _BESIDE.search(gap) and in_one_sentence else None


def with_comparisons(text: str) -> str:
    """Cleaned text, with a hint after each figure that it compares with an earlier or an expected one."""
    if len(lowered := text.lower()) != len(text):
        return text
    figures = _figures(lowered)
    # The words before each figure, back to the figure before it.
    leads = [
        lowered[max(figure.start - _FARTHEST, figures[at - 1].end if at else 0) : figure.start]
        for at, figure in enumerate(figures)
    ]
    hints: dict[int, str] = {}
    references = set()
    for at, second in enumerate(figures):
        partners = (
            earlier
            for earlier in reversed(range(max(0, at - 3), at))
            if earlier not in references and figures[earlier].is_comparable(second)
        )
        if (earlier := next(partners, None)) is None or second.start - figures[earlier].end > _FARTHEST:
            continue
        if at + 1 < len(figures) and _is_change(leads[at], leads[at + 1]) and not leads[earlier].endswith("to "):
            continue
        if at - 1 in references and (cue := _EXPECTED_SOON.match(leads[at])):
            # In "vs $1.20 est., revenue $4.1B", the cue belongs to the figure before it.
            leads[at] = leads[at][cue.end() :]
        if found := _comparison(lowered, figures[earlier], second, leads[earlier], leads[at]):
            actual, hint = found
            references.add(earlier if actual is second else at)
            hints[actual.end] = hints.get(actual.end, "") + hint
    ends = sorted(hints)
    return "".join(
        text[start:end] + hints.get(end, "") for start, end in zip([0, *ends], [*ends, len(text) + 1], strict=True)
    )


def without_comparisons(text: str) -> str:
    return _HINT.sub("", text)
