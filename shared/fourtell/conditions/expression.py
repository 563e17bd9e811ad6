"""Translates a condition's CEL so that it matches values however they were spelled.

Plain CEL finds 'Bad Shop' unequal to 'bad shop', and 551792 unequal to "551792", so such a condition would
never hold. Here every text is compared in lower case, and each use of an attribute becomes a variable of
its own, which is read as a number, a text or a flag according to what it is compared with.
"""

import json
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import cel
import re2

from fourtell.conditions.values import as_text, number_of, spelled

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


class Kind(Enum):
    TEXT = "text"
    NUMBER = "number"
    FLAG = "flag"
    # Nothing in the condition shows what the value should be.
    ANY = "any"


def folded(text: str) -> str:
    """As `as_text`, but the ends are kept, since `startsWith('bad ')` means its space."""
    return re.sub(r"\s+", " ", unicodedata.normalize("NFC", text.casefold()))


def _as_number(value: Any) -> Any:
    """A text that spells no number stays a text, on which an ordering fails."""
    number = number_of(value)
    return value if number is None else number


def _as_flag(value: Any) -> Any:
    number = _as_number(value)
    return bool(number) if number in (0, 1) else number


_READERS: dict[Kind, Callable[[Any], Any]] = {
    Kind.TEXT: as_text,
    Kind.NUMBER: _as_number,
    Kind.FLAG: _as_flag,
    Kind.ANY: lambda value: as_text(value) if isinstance(value, str) else value,
}


@dataclass(frozen=True)
class Vocabulary:
    """The names that a condition may read."""

    numbers: Collection[str] = ()
    texts: Collection[str] = ()
    # Each holds values of any type under the user's own names, as in `attributes.country`.
    maps: Collection[str] = ("attributes",)
    # Whether `FIELD in lists.NAME` may be asked, and the fields about which nothing else may be.
    has_lists: bool = False
    only_in_lists: Collection[str] = ()
    # The highest value of each number that has one.
    limits: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Variable:
    """A value that the translated condition reads."""

    # A number, a text, or a member of a map, such as `attributes.country`.
    source: str
    kind: Kind = Kind.NUMBER
    # Applied to a value that is known.
    read: Callable[[Any], Any] | None = None
    # What it is when the value is missing. None leaves it undefined, and a condition on it does not hold.
    default: Any = None
    # With a list's name, it is whether the value is in that list.
    in_list: str = ""


@dataclass
class _Token:
    """A piece of the condition. A literal, and anything that reads a value, has a kind."""

    source: str
    kind: Kind | None = None
    is_literal: bool = False
    # The member of a map that it stands for, such as `attributes.country`.
    attribute: str | None = None

    @property
    def value(self) -> Any:
        return cel.evaluate(self.source)


_NOTHING = _Token("")


@dataclass
class Expression:
    source: str = ""
    variables: dict[str, Variable] = field(default_factory=dict)
    # Attributes that it may look up by a computed name, in the map `attributes`.
    looked_up: list[str] = field(default_factory=list)
    loop_variables: list[str] = field(default_factory=list)
    list_tests: set[tuple[str, str]] = field(default_factory=set)
    # Each token is a step, for each item of a loop, and so is each instruction of a pattern.
    steps: int = 0
    # Why the condition may not be set. One that is already in force runs regardless.
    problems: list[str] = field(default_factory=list)


def translate(when: str, vocabulary: Vocabulary) -> Expression:
    """`when` must be valid CEL."""
    return _Translator(when, vocabulary).run()


class _Translator:
    def __init__(self, when: str, vocabulary: Vocabulary) -> None:
        self._found = Expression()
        self._tokens = [
            _Token(match[0], Kind(match.lastgroup), is_literal=True)
            if match.lastgroup in ("text", "number", "flag")
            else _Token(match[0])
            for match in _TOKEN.finditer(when)
            if match.lastgroup != "comment"
        ]
        self._vocabulary = vocabulary

    def run(self) -> Expression:
        for step in (
            self._find_reference,
            self._replace_test,
            self._find_loop,
            self._spell_numbers_as_text,
            self._check_limit,
        ):
            position = 0
            while position < len(self._tokens):
                step(position)
                position += 1
        self._found.source = " ".join(map(self._translated, range(len(self._tokens))))
        items = 1 + sum(token.source == "," for token in self._tokens) if self._found.loop_variables else 1
        self._found.steps += items * len(self._tokens)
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
        is_map, member = token.source in self._vocabulary.maps, self._at(position + 2)
        if is_map and self._reads(position + 1, ".") and not self._reads(position + 3, "("):
            self._tokens[position : position + 3] = [_Token("", Kind.ANY, attribute=f"{token.source}.{member.source}")]
        elif (
            is_map and self._reads(position + 1, "[") and self._is_text(position + 2) and self._reads(position + 3, "]")
        ):
            self._tokens[position : position + 4] = [_Token("", Kind.ANY, attribute=f"{token.source}.{member.value}")]
        elif token.source in self._vocabulary.texts:
            token.kind = Kind.TEXT
        elif token.source in self._vocabulary.numbers:
            token.kind = Kind.NUMBER

    def _replace_test(self, position: int) -> None:
        """Presence, lists and patterns are tested outside CEL, which would compile a pattern at every call."""
        token, maps = self._tokens[position], self._vocabulary.maps
        if self._vocabulary.has_lists and self._reads(position + 1, "in", "lists", "."):
            self._replace_list_test(position)
        elif token.source in self._vocabulary.only_in_lists:
            self._found.problems.append(f"may only test {token.source} against a list: {token.source} in lists.NAME")
        elif self._reads(position, "has", "(") and (name := self._at(position + 2).attribute) is not None:
            self._replace_presence(position, 4, name)
        elif self._is_text(position) and self._reads(position + 1, "in") and self._at(position + 2).source in maps:
            self._replace_presence(position, 3, f"{self._at(position + 2).source}.{token.value}")
        elif token.source == "attributes":
            self._found.looked_up = [each.value for at, each in enumerate(self._tokens) if self._is_text(at)]
            if not self._reads(position + 1, "[") and not self._reads(position - 1, "in"):
                self._found.problems.append("must name each attribute that it reads, as in attributes.country")
        elif (
            (token.attribute is not None or token.source in self._vocabulary.texts)
            and self._reads(position + 1, ".", "matches", "(")
            and self._is_text(position + 4)
            and self._reads(position + 5, ")")
        ):
            self._replace_pattern(position)
        elif token.source == "matches":
            self._found.problems.append("must give `matches` a field and a fixed pattern: merchant.matches('^a')")

    def _replace_presence(self, position: int, length: int, attribute: str) -> None:
        name = self._variable(Variable(attribute, Kind.FLAG, lambda _: True, default=False))
        self._tokens[position : position + length] = [_Token(name)]

    def _replace_list_test(self, position: int) -> None:
        subject, name = self._tokens[position], self._at(position + 4).source
        if not (subject.attribute or subject.source in (*self._vocabulary.texts, *self._vocabulary.only_in_lists)):
            self._found.problems.append(f"can only test an id, a text field or an attribute against lists.{name}")
            return
        self._found.list_tests.add(test := (subject.attribute or subject.source, name))
        self._tokens[position : position + 5] = [_Token(self._variable(Variable(test[0], Kind.FLAG, in_list=name)))]

    def _replace_pattern(self, position: int) -> None:
        subject, options = self._tokens[position], re2.Options()
        # An attribute is matched as it was sent, so that a pattern can look for capitals.
        options.case_sensitive, options.log_errors = subject.attribute is not None, False
        try:
            pattern = re2.compile(self._at(position + 4).value, options)
        except re2.error as error:
            self._found.problems.append(f"has a pattern that is not RE2: {error.args[0].decode(errors='replace')}")
            return
        self._found.steps += pattern.programsize
        variable = Variable(
            subject.attribute or subject.source,
            Kind.FLAG,
            lambda value: pattern.search(spelled(value)) is not None,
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
                other.source, other.kind = json.dumps(spelled(other.value)), Kind.TEXT
            elif token.attribute is None and other.attribute is None:
                self._found.problems.append(f"compares {token.source} with {other.source}, which it can never equal")

    def _check_limit(self, position: int) -> None:
        name, sign, other = (self._at(position + step) for step in range(3))
        limit = self._vocabulary.limits.get(name.source)
        if limit is None or not other.is_literal or other.kind is not Kind.NUMBER:
            return
        if (sign.source == ">" and other.value >= limit) or (sign.source in (">=", "==") and other.value > limit):
            self._found.problems.append(f"compares {name.source} with {other.source}, but that stops at {limit:g}")

    def _translated(self, position: int) -> str:
        token = self._tokens[position]
        if token.attribute is not None:
            kind = self._kind_wanted(position)
            return self._variable(Variable(token.attribute, kind, _READERS[kind]))
        if self._is_text(position):
            # A pattern that is left to CEL keeps its letter case: \D is not \d.
            is_pattern = self._reads(position - 2, "matches", "(")
            return token.source if is_pattern else json.dumps(folded(token.value), ensure_ascii=False)
        if token.kind and not token.is_literal and token.source not in self._found.loop_variables:
            read = as_text if token.kind is Kind.TEXT else None
            self._found.variables[token.source] = Variable(token.source, kind=token.kind, read=read)
        return token.source
