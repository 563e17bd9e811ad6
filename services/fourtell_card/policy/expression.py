"""Translates a rule's CEL so that it matches values however they were spelled.

Plain CEL finds 'Bad Shop' unequal to 'bad shop', and 551792 unequal to "551792", so such a rule would never
hold. Here every text is compared in lower case, and each use of an attribute becomes a variable of its own,
which is read as a number, a text or a flag according to what it is compared with.
"""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import cel
import re2

from fourtell_card.inputs.attributes import number_of

# Fields of the payment that a rule reads as text.
TEXT_FIELDS = ("merchant", "category", "currency")

_TOKEN = re.compile(
    r"""(?P<text>[rR](?:'''.*?'''|\"\"\".*?\"\"\"|'[^']*'|"[^"]*")"""
    r"""|'''(?:\\.|.)*?'''|\"\"\"(?:\\.|.)*?\"\"\"|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""
    r"|(?P<number>0[xX][0-9a-fA-F]+[uU]?|\d*\.?\d+(?:[eE][+-]?\d+)?[uU]?)"
    r"|(?P<flag>(?:true|false)\b)|(?P<name>[A-Za-z_]\w*)|(?P<comment>//[^\n]*)|(?P<sign>[=!<>]=|&&|\|\||\S)",
    re.DOTALL,
)
_EQUALITY = ("==", "!=", "in")
_ORDER_AND_ARITHMETIC = ("<", "<=", ">", ">=", "+", "-", "*", "/", "%")
_TEXT_FUNCTIONS = ("contains", "startsWith", "endsWith", "size", "matches")
_LOOPS = ("all", "exists", "exists_one", "existsOne", "map", "filter")
# RE2 takes time in proportion to the pattern's instructions and the text's length.
_MOST_PATTERN_INSTRUCTIONS = 2000


class Kind(Enum):
    TEXT = "text"
    NUMBER = "number"
    FLAG = "flag"
    # Nothing in the rule shows what the value should be.
    ANY = "any"


def folded(text: str) -> str:
    """Lower case, with single spaces. The ends are kept, since `startsWith('bad ')` means its space."""
    return re.sub(r"\s+", " ", text.casefold())


def _spelled(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _as_text(value: Any) -> str:
    return folded(_spelled(value)).strip()


def _as_number(value: Any) -> Any:
    """A text that spells no number stays a text, on which an ordering fails."""
    number = number_of(value)
    return value if number is None else number


def _as_flag(value: Any) -> Any:
    number = _as_number(value)
    return bool(number) if number in (0, 1) else number


_READERS: dict[Kind, Callable[[Any], Any]] = {
    Kind.TEXT: _as_text,
    Kind.NUMBER: _as_number,
    Kind.FLAG: _as_flag,
    Kind.ANY: lambda value: _as_text(value) if isinstance(value, str) else value,
}


@dataclass(frozen=True)
class Variable:
    """A value that the translated rule reads."""

    # A feature, a field or an attribute.
    source: str
    is_attribute: bool = False
    kind: Kind = Kind.NUMBER
    # Applied to a value that is known.
    read: Callable[[Any], Any] | None = None
    # What it is when the value is missing. None leaves it undefined, and a condition on it does not hold.
    default: Any = None


@dataclass
class _Token:
    """A piece of the rule. A literal, and anything that reads the payment, has a kind."""

    source: str
    kind: Kind | None = None
    is_literal: bool = False
    # The attribute that it stands for.
    attribute: str | None = None

    @property
    def value(self) -> Any:
        return cel.evaluate(self.source)


_NOTHING = _Token("")


@dataclass
class Expression:
    source: str = ""
    variables: dict[str, Variable] = field(default_factory=dict)
    # Attributes that the rule may look up by a computed name, in the map `attributes`.
    looked_up: list[str] = field(default_factory=list)
    loop_variables: list[str] = field(default_factory=list)
    # Why the rule may not be set. A rule that is already in force runs regardless.
    problems: list[str] = field(default_factory=list)


def translate(when: str, numbers: Collection[str]) -> Expression:
    """`when` must be valid CEL. `numbers` are the names of the features."""
    return _Translator(when, numbers).run()


class _Translator:
    def __init__(self, when: str, numbers: Collection[str]) -> None:
        self._found = Expression()
        self._tokens = [
            _Token(match[0], Kind(match.lastgroup), is_literal=True)
            if match.lastgroup in ("text", "number", "flag")
            else _Token(match[0])
            for match in _TOKEN.finditer(when)
            if match.lastgroup != "comment"
        ]
        self._numbers = numbers

    def run(self) -> Expression:
        for step in (self._find_reference, self._replace_test, self._find_loop, self._spell_numbers_as_text):
            position = 0
            while position < len(self._tokens):
                step(position)
                position += 1
        self._found.source = " ".join(map(self._translated, range(len(self._tokens))))
        return self._found

    def _at(self, position: int) -> _Token:
        return self._tokens[position] if 0 <= position < len(self._tokens) else _NOTHING

    def _reads(self, position: int, *sources: str) -> bool:
        return all(self._at(position + step).source == source for step, source in enumerate(sources))

    def _is_text(self, position: int) -> bool:
        return self._at(position).is_literal and self._at(position).kind is Kind.TEXT

    def _variable(self, variable: Variable) -> str:
        name = f"_{len(self._found.variables)}"
        self._found.variables[name] = variable
        return name

    def _find_reference(self, position: int) -> None:
        """Makes one token of `attributes.name` or `attributes['name']`, and gives names their kinds."""
        token = self._tokens[position]
        if self._reads(position - 1, "."):
            return
        if self._reads(position, "attributes", ".") and not self._reads(position + 3, "("):
            self._tokens[position : position + 3] = [_Token("", Kind.ANY, attribute=self._at(position + 2).source)]
        elif (
            self._reads(position, "attributes", "[") and self._is_text(position + 2) and self._reads(position + 3, "]")
        ):
            self._tokens[position : position + 4] = [_Token("", Kind.ANY, attribute=self._at(position + 2).value)]
        elif token.source in TEXT_FIELDS:
            token.kind = Kind.TEXT
        elif token.source in self._numbers:
            token.kind = Kind.NUMBER

    def _replace_test(self, position: int) -> None:
        """Tests for presence and for patterns are made outside CEL, which would compile a pattern at every call."""
        token = self._tokens[position]
        if self._reads(position, "has", "(") and (name := self._at(position + 2).attribute) is not None:
            self._replace_presence(position, 4, name)
        elif self._is_text(position) and self._reads(position + 1, "in", "attributes"):
            self._replace_presence(position, 3, token.value)
        elif token.source == "attributes":
            self._found.looked_up = [each.value for at, each in enumerate(self._tokens) if self._is_text(at)]
            if not self._reads(position + 1, "[") and not self._reads(position - 1, "in"):
                self._found.problems.append("must name each attribute that it reads, as in attributes.country")
        elif (
            (token.attribute is not None or token.source in TEXT_FIELDS)
            and self._reads(position + 1, ".", "matches", "(")
            and self._is_text(position + 4)
            and self._reads(position + 5, ")")
        ):
            self._replace_pattern(position)
        elif token.source == "matches":
            self._found.problems.append("must give `matches` a field and a fixed pattern: merchant.matches('^a')")

    def _replace_presence(self, position: int, length: int, attribute: str) -> None:
        name = self._variable(Variable(attribute, True, Kind.FLAG, lambda _: True, default=False))
        self._tokens[position : position + length] = [_Token(name)]

    def _replace_pattern(self, position: int) -> None:
        subject, options = self._tokens[position], re2.Options()
        # An attribute is matched as it was sent, so that a pattern can look for capitals.
        options.case_sensitive, options.log_errors = subject.attribute is not None, False
        try:
            pattern = re2.compile(self._at(position + 4).value, options)
        except re2.error as error:
            self._found.problems.append(f"has a pattern that is not RE2: {error.args[0].decode(errors='replace')}")
            return
        if pattern.programsize > _MOST_PATTERN_INSTRUCTIONS:
            self._found.problems.append("has a pattern that is too large to run on every payment")
        variable = Variable(
            subject.attribute or subject.source,
            subject.attribute is not None,
            Kind.FLAG,
            lambda value: pattern.search(_spelled(value)) is not None,
        )
        self._tokens[position : position + 6] = [_Token(self._variable(variable))]

    def _find_loop(self, position: int) -> None:
        """In `[1, 2].exists(n, ...)`, `n` has the kind of the list's items."""
        if self._reads(position - 1, ".") and self._at(position).source in _LOOPS:
            self._found.loop_variables.append(name := self._at(position + 2).source)
            kind = self._at(position - 3).kind if self._reads(position - 2, "]") else None
            for token in self._tokens[position:]:
                token.kind = kind if token.source == name else token.kind

    def _compared_with(self, position: int, signs: Collection[str]) -> list[_Token]:
        """The simple operands across one of `signs`, on either side: single values, or the items of a list."""
        start = end = position
        while self._reads(start - 1, "(") and self._reads(end + 1, ")") and not self._at(start - 2).source.isalpha():
            start, end = start - 1, end + 1
        if self._reads(start - 1, ".") or self._reads(end + 1, "."):
            return []
        found = [self._at(start - 2)] if self._at(start - 1).source in signs else []
        if self._at(end + 1).source in signs:
            after = end + 2 + (self._at(end + 2).source in ("(", "-"))
            if self._at(after).source in ("[", "{"):
                closing = next(at for at in range(after, len(self._tokens)) if self._at(at).source in ("]", "}"))
                found += [self._at(at) for at in range(after, closing) if not self._reads(at - 1, ":")]
            elif not self._reads(after + 1, "."):
                found.append(self._at(after))
        return [token for token in found if token.kind]

    def _kind_wanted(self, position: int) -> Kind:
        before, after = self._at(position - 1).source, self._at(position + 1).source
        is_argument = before == "(" and self._at(position - 2).source.isalpha()
        if after == "." or (is_argument and self._at(position - 2).source in _TEXT_FUNCTIONS):
            return Kind.TEXT
        equal_to = {token.kind for token in self._compared_with(position, _EQUALITY)}
        kinds = equal_to | {token.kind for token in self._compared_with(position, _ORDER_AND_ARITHMETIC)}
        if Kind.TEXT in kinds or Kind.ANY in equal_to:
            return Kind.TEXT
        if Kind.NUMBER in kinds or {before, after} & {*_ORDER_AND_ARITHMETIC} - {"+"}:
            return Kind.NUMBER
        stands_alone = before in ("", "(", "!", "&&", "||") and after in ("", ")", "&&", "||", "?") and not is_argument
        return Kind.FLAG if Kind.FLAG in kinds or stands_alone else Kind.ANY

    def _spell_numbers_as_text(self, position: int) -> None:
        """Makes `category == 5411` compare two texts, and refuses `amount == '5'`."""
        token = self._tokens[position]
        if token.is_literal or token.kind is None:
            return
        kind = token.kind if token.attribute is None else self._kind_wanted(position)
        for other in self._compared_with(position, _EQUALITY):
            if other.kind in (kind, Kind.ANY):
                continue
            if kind is Kind.TEXT and other.is_literal and (other.kind is Kind.NUMBER or token.attribute is not None):
                other.source, other.kind = json.dumps(_spelled(other.value)), Kind.TEXT
            elif token.attribute is None and other.attribute is None:
                self._found.problems.append(f"compares {token.source} with {other.source}, which it can never equal")

    def _translated(self, position: int) -> str:
        token = self._tokens[position]
        if token.attribute is not None:
            kind = self._kind_wanted(position)
            return self._variable(Variable(token.attribute, True, kind, _READERS[kind]))
        if self._is_text(position):
            # A pattern that is left to CEL keeps its letter case: \D is not \d.
            is_pattern = self._reads(position - 2, "matches", "(")
            return token.source if is_pattern else json.dumps(folded(token.value), ensure_ascii=False)
        if token.kind and not token.is_literal and token.source not in self._found.loop_variables:
            read = _as_text if token.kind is Kind.TEXT else None
            self._found.variables[token.source] = Variable(token.source, kind=token.kind, read=read)
        return token.source
