"""Follows an article's subject, to find the sentences that are about a company without naming it."""

import re
from collections.abc import Iterator, Sequence

from fourtell_sentiment.boilerplate import ENDS_SENTENCE

_ENTITY = re.compile(r"\{ [^{}]* \}(?:,? [A-Z][\w/]*)*")
_NAME = re.compile(r"(?<![\w'$-])(?:\$[A-Z]{1,5}\b|[A-Z][\w&-]*[a-z][\w&-]*(?: (?:& )?[A-Z][\w&-]*)*)")
_OPENING = re.compile(
    r"(?:[A-Z]{3,}[^-]{0,30} -+ )?\W*(?:(?:meanwhile|separately|elsewhere|however|but|and|also|(?:by|in) contrast"
    r"|(?:over )?at|(?:its |larger |smaller )*(?:rival|competitor|peer)|(?:shares|stock) (?:of|in)|on \w+day),? )*",
    re.IGNORECASE,
)
_AFTER_A_COMPANY = re.compile(
    r"(?:'s?|,? (?:Inc|Corp|Ltd|plc|shares|stock|said|says|reported|announced|posted|warned|by contrast|meanwhile))\b"
    r"|(?<!s) (?:lost|won|cut|raised|bought|agreed|plans|expects|employs|hired|filed|sued)\b"
)
_NOT_A_COMPANY = re.compile(
    r"(?:The|A|An|It|Its|We|Our|He|She|They|Their|That|This|In|Analysts?|Investors|Management|Executives|Shares|Chief"
    r"|CEO|CFO|Chair\w*|President|Finance|Mr|Ms|Mrs|Dr|Wall|Last|Class|[A-Z]\w+day|(?:Jan|Febr)uary|March|April|May"
    r"|June|July|August|(?:Sept|Nov|Dec)ember|October|Adjusted|Net|Gross|Total|Operating|Free|Non|Diluted|Fiscal"
    r"|Full|Second|Third|Fourth|Revenue|Sales|North America|Europe|Asia)\b"
)
_AFTER_A_PERSON = re.compile(r", (?:\S+ ){0,3}(?:chief|ceo|cfo|president|chair\w*|analyst|director|founder)\b", re.I)
# A name that ends a sentence in this way is what the next one goes on about.
_INTRODUCES = re.compile(rf"\b(?:is|was|to|by|from|favou?rs?) ({_NAME.pattern})\.$")
_REFERS_BACK = re.compile(r"\b(?:its?|we|our|the (?:company|group|firm|bank|board|stock|shares)|management)\b", re.I)


def _opening_company(sentence: str, known: set[str]) -> str:
    """The name that a sentence opens with. Its first word always has a capital, so more is needed to make it one."""
    start = _OPENING.match(sentence).end()  # type: ignore[union-attr]
    if not (name := _NAME.match(sentence, start)) or _NOT_A_COMPANY.match(name[0]):
        return ""
    if _AFTER_A_PERSON.match(sentence, name.end()):
        return ""
    is_inside = any(map(str.isalpha, sentence[:start]))
    is_name = is_inside or " " in name[0] or name[0] in known or _AFTER_A_COMPANY.match(sentence, name.end())
    return name[0] if is_name else ""


def on_subject(paragraphs: Sequence[Sequence[str]]) -> Iterator[bool]:
    """For each marked sentence of each paragraph, whether it is about the marked entity.

    One that names it is. One that does not, such as "The company cut its forecast", is about the company that was
    last the subject. Where an article has several companies, a new paragraph must refer back to keep its subject.
    """
    paragraphs = [[_ENTITY.sub("_", sentence.replace("_", " ")) for sentence in each] for each in paragraphs]
    sentences = [sentence for paragraph in paragraphs for sentence in paragraph]
    known = {name[0] for each in sentences if not each.istitle() for name in _NAME.finditer(each, 1)}
    others = {_opening_company(sentence, known) for sentence in sentences if ENDS_SENTENCE.search(sentence)} - {""}
    is_subject = False
    for paragraph in paragraphs:
        is_subject &= not others or bool(_REFERS_BACK.search(paragraph[0]))
        for sentence in paragraph:
            is_named = "_" in sentence
            if _opening_company(sentence, known) in others:
                is_subject = False
            elif is_named or not _REFERS_BACK.search(sentence):
                introduced = _INTRODUCES.search(sentence)
                has_turned = (introduced and not _NOT_A_COMPANY.match(introduced[1])) or others.intersection(
                    _NAME.findall(sentence)
                )
                is_subject = is_named or (is_subject and not has_turned)
            yield is_named or is_subject
