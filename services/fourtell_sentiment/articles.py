"""Rules for whole articles: which sentences are boilerplate, and which company a sentence is about."""

import re
from collections.abc import Iterator, Sequence

# A text of up to this many characters is a headline or a post, whose sentences only make sense together.
LONGEST_POST = 280

# Legal notices, publishers' notes and contact details, wherever they stand.
_NOTICE = re.compile(
    r"forward[- ]looking (?:statement|information|language)|safe harbou?r (?:statement|provision|under|for)"
    r"|securities litigation reform act|(?:results|outcomes?|events)\b.{0,60} (?:to|could|may|might) (?:differ|vary) "
    r"|undue reliance|no (?:obligation|duty) to (?:publicly )?(?:update|revise)|disclaims? any"
    r"|risks and uncertainties(?:,? (?:include|including|that|described))|(?:see|under|heading|in the) .?risk factors"
    r"|(?:not|nor|nothing)\b.{0,60}\b(?:investment|financial|trading) advice|informational purposes only"
    r"|past performance (?:is|does)|(?:not|nor)\b.{0,30}\b(?:offer to sell|solicitation of an offer)"
    r"|all rights reserved|©|\bcopyright (?:\(c\) )?20\d\d|^\(?(?:additional )?reporting by|\bediting by"
    r"|(?:author|writer|contributor)\b.{0,40}\b(?:no positions?|owns? shares|holds? (?:no )?(?:shares|positions?))"
    r"|has no positions? in|disclosure policy|\b(?:uses?|accept(?: all)?) cookies|^advertisement\W*$"
    r"|^(?:click|tap) here|^(?:sign up|subscribe|follow us|share this)\b|\bour (?:free |daily |weekly )*newsletter"
    r"|^for (?:more|further|additional) information|^(?:to )?learn more\b",
    re.IGNORECASE,
)
# A heading after which a press release or a page has no more news.
_END_MATTER = re.compile(
    r"(?:About (?:us\b|the [Cc]ompany|[A-Z])[^.!?]{0,50}\.?|ABOUT [A-Z][^.!?]{0,50}\.?"
    r"|(?i:(?:cautionary|forward[- ]looking|safe harbou?r|important (?:notice|information)|notes? to editors"
    r"|(?:(?:media|press|investors?|relations|and) )*(?:contacts?|enquiries|inquiries)\b)[^.!?]{0,60})|#{3}|- ?30 ?-)"
)
# What introduces links to other stories.
_LINKS = re.compile(
    r"\W*(?:(?:related|recommended|trending|popular|top|more|other)"
    r"(?: (?:stories|articles|news|coverage|links|reading|content|now|headlines|for you))?"
    r"|read (?:more|next|also)|(?:also|must|most|further) (?:read|reading|popular)|see also"
    r"|more (?:from|on|in) [^:.]{1,30}|you (?:may|might) (?:also )?like|don.t miss"
    r"|what to read next|in other news)\s*(?::|$)",
    re.IGNORECASE,
)
# These run on to the end of their paragraph.
_LEGAL_PARAGRAPH = re.compile(
    r"forward[- ]looking|safe harbou?r|^(?:disclaimer|disclosure|risk warning)\b", re.IGNORECASE
)
_ENDS_SENTENCE = re.compile(r"[.!][\"')\u201d]?$")


def boilerplate(lines: Sequence[Sequence[str]]) -> Iterator[bool]:
    """For each sentence of each line, as written: whether it is a notice, end matter or a link to another story."""
    has_ended = in_links = False
    for number, sentences in enumerate(lines):
        line = " ".join(sentences)
        has_ended |= number > 0 and bool(_END_MATTER.fullmatch(line))
        in_links &= not _ENDS_SENTENCE.search(line) or line.startswith(("-", "*", "•"))
        skips_rest = has_ended or in_links
        for position, sentence in enumerate(sentences):
            is_first = number == position == 0
            if links := not is_first and _LINKS.match(sentence):
                in_links = skips_rest = True
            is_notice = bool(_NOTICE.search(sentence))
            skips_rest |= bool(_LEGAL_PARAGRAPH.search(sentence)) and (is_notice or not is_first)
            yield skips_rest or is_notice or bool(links)


_NAME = re.compile(r"(?<![\w'$-])(?:\$[A-Z]{1,5}\b|[A-Z][\w&-]*[a-z][\w&-]*(?: (?:& )?[A-Z][\w&-]*)*)")
_OPENING = re.compile(
    r"\W*(?:(?:meanwhile|separately|elsewhere|however|but|and|also|(?:by|in) contrast|at|for|over at|unlike"
    r"|(?:its |larger |smaller )*(?:rival|competitor|peer)|(?:shares|stock) (?:of|in)|on \w+day),? )*",
    re.IGNORECASE,
)
_AFTER_A_COMPANY = re.compile(
    r"(?:'s?|,? (?:Inc|Corp|Ltd|plc|shares|stock|said|says|reported|announced|posted|warned|by contrast|meanwhile))\b"
)
_NOT_A_COMPANY = re.compile(
    r"(?:The|A|An|It|Its|We|Our|He|She|They|Their|That|This|In|Analysts?|Investors|Management|Executives|Shares|Chief"
    r"|CEO|CFO|Chair\w*|President|Finance|Mr|Ms|Mrs|Dr|Wall|Last|Class|[A-Z]\w+day)\b"
)


def _opens_with_company(sentence: str, known: set[str]) -> bool:
    """A sentence's first word always has a capital, so it takes more than that to make it a name."""
    start = _OPENING.match(sentence).end()  # type: ignore[union-attr]
    if not (name := _NAME.match(sentence, start)) or _NOT_A_COMPANY.match(name[0]):
        return False
    is_inside = any(map(str.isalpha, sentence[:start]))
    return is_inside or " " in name[0] or name[0] in known or bool(_AFTER_A_COMPANY.match(sentence, name.end()))


def on_subject(sentences: Sequence[str]) -> Iterator[bool]:
    """For each marked sentence, whether it is about the marked entity.

    One that names it is. One that does not, such as "The company cut its forecast", is about the latest company that
    opened a sentence.
    """
    prose = [sentence for sentence in sentences if _ENDS_SENTENCE.search(sentence)]
    known = {name[0].split()[0] for sentence in prose for name in _NAME.finditer(sentence, 1)}
    is_subject = False
    for sentence in sentences:
        is_named = "{" in sentence
        if _opens_with_company(sentence, known):
            is_subject = False
        elif is_named:
            is_subject = True
        yield is_named or is_subject
