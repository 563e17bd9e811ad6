"""How far the words around a name or a ticker show that it means a company."""

import re
from collections.abc import Sequence
from enum import IntEnum

from fourtell_sentiment.entities import lexicon
from fourtell_sentiment.entities.lexicon import word_set
from fourtell_sentiment.entities.tokens import Token

LEGAL_FORMS = word_set(
    "ab ag aktiengesellschaft as asa bhd bv co company corp corporation cv de gmbh inc incorporated kgaa limited llc "
    "lp ltd nv oy oyj pbc plc public sa sab se spa tbk the"
)
# After a name, these leave little doubt.
_COMPANY_WORDS = word_set(
    "inc corp corporation co ltd limited plc llc holdings shares stock ceo cfo shareholders ipo eps"
)
# These follow a country or an industry as often as a company, so they only back up the grammar.
_RESULTS_WORDS = word_set(
    "earnings profit profits revenue revenues results dividend guidance quarterly q1 q2 q3 q4 1q 2q 3q 4q stake "
    "downgraded upgraded buyback"
)
# What a company beats, cuts or prices.
_REPORTED_WORDS = _RESULTS_WORDS | word_set("estimates expectations forecast forecasts outlook ipo")
_BEFORE_A_STOCK = word_set("is will can why buy sell own")
_BUSINESS_WORDS = word_set(
    "sales boss chief chairman founder executive executives board investors staff workers employees stores unit deal "
    "bid merger takeover customers supplier forecast outlook beat miss"
)
_COMPANY_WORDS_BEFORE = word_set("upgrades downgrades retailer maker giant chipmaker insurer lender acquires acquire")
_AFTER_A_NAME = _COMPANY_WORDS | _RESULTS_WORDS | _BUSINESS_WORDS | LEGAL_FORMS | {"group"}
_DETERMINERS = word_set("the a an this that its their his her our your my no any every")
_MARKET_WORDS = word_set(
    "rise fall jump drop surge plunge soar slump rally tumble climb slide gain sink dip beat miss up down "
    "call put earning earnings price target upgrade downgrade bullish bearish"
)
# Stock indexes share these companies' names.
INDEX_NAMES = word_set("dow nasdaq")
_CLAUSE_BREAK = re.compile(r"[.!?:;|\n\"(\[]| -+ | '")


class Support(IntEnum):
    """From the least to the most."""

    # The words read as something else: "the gap", "Price Target", "Harrison Ford".
    NONE = 0
    # They have their capitals, and nothing speaks against them.
    CAPITAL = 1
    # They are used as a name: capitalised in mid-sentence, or the subject of a verb.
    GRAMMAR = 2
    # A word beside them belongs to companies: "Gap Inc", "Target shares".
    COMPANY_WORD = 3


class Context:
    """One line of a text. Spans are positions in `tokens`, with the end left out."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self.tokens = tokens
        ordinary = [
            token.is_capitalised
            for token in tokens[1:]
            if len(token.key) > 3 and token.key not in lexicon.FUNCTION_WORDS and lexicon.is_common_word(token.key)
        ]
        # In Title Case and in capitals, a capital says nothing.
        self.case_is_evidence = sum(ordinary) <= 0.75 * len(ordinary)
        self.all_capitals = all(token.text == token.text.upper() for token in tokens) and len(tokens) > 2

    def before(self, start: int) -> Token | None:
        """The word before a span, if only a space parts them."""
        return self.tokens[start - 1] if start and self.tokens[start].gap == " " else None

    def after(self, end: int) -> Token | None:
        return self.tokens[end] if end < len(self.tokens) and self.tokens[end].gap == " " else None

    def _key_after(self, end: int) -> str:
        """Reaches over the comma of "Gap, Inc."."""
        if end < len(self.tokens) and self.tokens[end].gap == ", " and self.tokens[end].key in ("inc", "ltd"):
            return self.tokens[end].key
        return following.key if (following := self.after(end)) else ""

    def _starts_clause(self, start: int) -> bool:
        return not start or bool(_CLAUSE_BREAK.search(self.tokens[start].gap))

    def support_for_name(self, start: int, end: int) -> Support:
        before, following = self.before(start), self._key_after(end)
        if self._continues_a_name(start):
            return Support.NONE
        if following in _COMPANY_WORDS or self._follows_company_words(start):
            return Support.COMPANY_WORD
        if end - start == 1 and before and before.key in _DETERMINERS:
            return Support.NONE
        modified = not self.case_is_evidence and before and not _leaves_room_for_a_name(before)
        if not modified and (following in _RESULTS_WORDS or self._reports_results(start, end)):
            return Support.COMPANY_WORD
        if before and before.key in _BEFORE_A_STOCK and (not following or following in lexicon.FUNCTION_WORDS):
            return Support.GRAMMAR
        return Support.GRAMMAR if not modified and self._is_used_as_name(start, end) else Support.CAPITAL

    def _reports_results(self, start: int, end: int) -> bool:
        """Whether a span is the subject of a clause such as "beats estimates" or "cuts its forecast"."""
        is_subject = self._starts_clause(start) and lexicon.is_verb(self._key_after(end))
        return is_subject and any(token.key in _REPORTED_WORDS for token in self.tokens[end + 1 : end + 3])

    def _follows_company_words(self, start: int) -> bool:
        keys = [token.key for token in self.tokens[max(0, start - 2) : start]]
        return bool(self.before(start)) and (
            keys[-1] in _COMPANY_WORDS_BEFORE or keys in (["shares", "of"], ["ceo", "of"], ["stake", "in"])
        )

    def _continues_a_name(self, start: int) -> bool:
        """Whether the word before is the start of a longer name, such as a person's first name."""
        before = self.before(start)
        if not before or before.possessive or not before.text.istitle() or len(before.key) < 2:
            return False
        if self.case_is_evidence and not self._starts_clause(start - 1):
            return True
        return not lexicon.is_common_word(before.key) and (self.case_is_evidence or lexicon.is_proper_noun(before.key))

    def follows_first_name(self, start: int) -> bool:
        """Whether a proper noun stands just before, as in "Steve Wynn" and "China Eastern"."""
        before = self.before(start)
        if not before or before.possessive or not before.text.istitle() or not self.case_is_evidence:
            return False
        is_plain_start = self._starts_clause(start - 1) and before.key in lexicon.FUNCTION_WORDS
        return lexicon.is_proper_noun(before.key) and not is_plain_start

    def name_goes_on(self, end: int) -> bool:
        """Whether the word after a span is, by its capital, more of the same name."""
        following = self.after(end)
        if not following or not self.case_is_evidence or self.tokens[end - 1].possessive:
            return False
        return following.text.istitle() and following.key not in _AFTER_A_NAME

    def _is_used_as_name(self, start: int, end: int) -> bool:
        key = self._key_after(end)
        if self.tokens[end - 1].possessive or key in _BUSINESS_WORDS:
            return True
        if self.case_is_evidence:
            if self.name_goes_on(end) and end - start == 1:
                return False
            if end - start > 1 or not self._starts_clause(start):
                return True
        return lexicon.is_verb(key) or (key == "to" and self._starts_clause(start))

    def support_for_ticker(self, start: int, end: int) -> Support:
        """For a word in capitals, which may as well be an acronym or shouting."""
        before, following = self.before(start), self.after(end)
        key = following.key if following else ""
        neighbours = [word for word in (before, following) if word and word.key not in _AFTER_A_NAME]
        if self.all_capitals or any(word.text.isupper() and lexicon.is_common_word(word.key) for word in neighbours):
            return Support.NONE
        if key in _COMPANY_WORDS or self._follows_company_words(start):
            return Support.COMPANY_WORD
        if key in _RESULTS_WORDS or lexicon.lemma(key) in _MARKET_WORDS:
            return Support.GRAMMAR
        return Support.CAPITAL

    def is_bracketed(self, start: int, end: int) -> bool:
        """Whether a span stands alone in brackets after a name: "Acme (ACME)"."""
        closed = end == len(self.tokens) or self.tokens[end].gap.startswith(")")
        return closed and start > 0 and self.tokens[start].gap.endswith("(") and self.tokens[start - 1].is_capitalised


def _leaves_room_for_a_name(before: Token) -> bool:
    """After "Why" or "Hurts" a name may begin. After "Price" or "to", "Target" is more likely the common word."""
    return before.key != "to" and (before.key in lexicon.FUNCTION_WORDS or lexicon.is_verb(before.key))
