"""Finds the sentences of an article that are not news: notices, end matter and links to other stories."""

import re
from collections.abc import Iterator, Sequence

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
    r"|has no positions? in|disclosure policy|\b(?:uses?|accept(?: all)?) cookies"
    r"|^(?:click|tap) here|^(?:sign up|subscribe|follow us|share this)\b|\bour (?:free |daily |weekly )*newsletter"
    r"|^(?:advertisement|sponsored|disclaimer|disclosure|risk warning)\b\s*(?::|$)|statements about the future"
    r"|can go down as well as up|not a recommendation|for education(?:al purposes)? only|in your inbox|privacy policy"
    r"|^for (?:more|further|additional) information|^(?:to )?learn more\b",
    re.IGNORECASE,
)
# A heading after which a press release or a page has no more news.
_END_MATTER = re.compile(
    r"(?:About (?:us\b|the [Cc]ompany|[A-Z])[^.!?]{0,50}\.?|ABOUT [A-Z][^.!?]{0,50}\.?"
    r"|(?i:(?:cautionary|forward[- ]looking|safe harbou?r|important (?:notice|information)|notes? to editors"
    r"|(?:(?:media|press|investors?|relations|and) )*(?:contacts?|enquiries|inquiries)\b)[^.!?]{0,60})|#{3}|- ?30 ?-)"
)
# What introduces links to other stories: a short heading, or a few words before a colon.
_LINKS = re.compile(
    r"(?=(?:\S+ ){0,5}\S+$)(?:related|recommended|trending|more|other|elsewhere|you m\w+|also"
    r"|.*\b(?:stories|articles|headlines|read|reading|viewed|popular|latest news))\b[^.]*"
    r"|\W*(?:related(?: \w+)?|read (?:more|next|also)|(?:also|must) read|see also|don.t miss|trending(?: now)?):.*",
    re.IGNORECASE,
)
# Notices that run on to the end of their paragraph.
_LONG_NOTICE = re.compile(
    r"forward[- ]looking|safe harbou?r|about the future|as well as up|"
    r"^(?:advertisement|sponsored|disclaimer|disclosure)",
    re.IGNORECASE,
)
ENDS_SENTENCE = re.compile(r"[.!][\"')\u201d]?$")


def boilerplate(lines: Sequence[Sequence[str]]) -> Iterator[bool]:
    """For each sentence of each line, as written: whether it is a notice, end matter or a link to another story."""
    has_ended = in_links = False
    for number, sentences in enumerate(lines):
        line = " ".join(sentences)
        has_ended |= number > 0 and bool(_END_MATTER.fullmatch(line))
        # Links are headlines, which have no full stop.
        in_links &= not ENDS_SENTENCE.search(line)
        skips_rest = has_ended or in_links
        for position, sentence in enumerate(sentences):
            if (number or position) and _LINKS.fullmatch(sentence):
                in_links = skips_rest = True
            is_notice = bool(_NOTICE.search(sentence))
            skips_rest |= is_notice and bool(_LONG_NOTICE.search(sentence))
            yield skips_rest or is_notice
