"""The features that users declare, as they are written in a file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, ValidationError, model_validator

from fourtell.card_numbers import mask
from fourtell.conditions.condition import Condition, InvalidCondition
from fourtell.conditions.values import ATTRIBUTE, attribute_key
from fourtell.errors import InvalidInput
from fourtell.feature_store.features import FOREVER, Aggregate, Feature, duration
from fourtell.feature_store.sources import Source
from fourtell.yaml_files import read_yaml

_NAME = r"^[a-z][a-z0-9_]{0,63}$"
# Each costs every live call a little.
_MOST_FEATURES = 100
_WORDS_OF_CONDITIONS = ("attributes", "entities", "lists", "true", "false", "null", "in", "size", "has", "matches")


def _checked_duration(written: str) -> str:
    if written:
        duration(written)
    return written


class Declaration(BaseModel, extra="forbid", frozen=True):
    name: str = Field(pattern=_NAME)
    entity: str = Field(pattern=_NAME)
    aggregate: Literal["count", "sum", "mean", "distinct", "first_seen", "last_seen"]
    of: str = Field("", max_length=80)
    window: Annotated[str, AfterValidator(_checked_duration)] = ""
    where: str = Field("", max_length=1000)
    flag: str = ""

    @model_validator(mode="after")
    def _has_what_its_aggregate_needs(self) -> Self:
        if self.aggregate in ("sum", "mean", "distinct") and not self.of:
            raise ValueError(f"{self.aggregate} needs `of`")
        if self.aggregate == "last_seen" and self.of:
            raise ValueError("last_seen takes no `of`")
        if self.aggregate == "first_seen" and self.window:
            raise ValueError("first_seen takes no window")
        if self.flag and self.aggregate not in ("count", "sum", "mean"):
            raise ValueError("only count, sum and mean take a flag")
        return self

    @property
    def feature(self) -> Feature:
        window = duration(self.window) if self.window else FOREVER
        return Feature(self.name, self.entity, Aggregate(self.aggregate), self.of, window, self.where, self.flag)


class DeclarationFile(BaseModel, extra="forbid"):
    # Omitted, the first signal.
    signal: str = ""
    features: list[Declaration] = Field(max_length=_MOST_FEATURES)


def read_declarations(path: Path) -> DeclarationFile:
    try:
        return DeclarationFile.model_validate(read_yaml(path))
    except ValidationError as error:
        problem = error.errors()[0]
        place = ", ".join(f"number {part + 1}" if isinstance(part, int) else part for part in problem["loc"])
        raise InvalidInput(f"{path}: {place or 'the file'}: {problem['msg'].removeprefix('Value error, ')}") from None


def _problem_with(source: Source, declared: Declaration) -> str | None:
    attribute = declared.of.removeprefix(ATTRIBUTE)
    if declared.of.startswith(ATTRIBUTE):
        if attribute != attribute_key(attribute):
            return f"must write the attribute {attribute} as {attribute_key(attribute)}"
    elif declared.aggregate in ("count", "sum", "mean") and declared.of not in ("", *source.number_fields):
        return f"needs a number in `of`: {', '.join(source.number_fields)} or attributes.NAME"
    if declared.flag not in ("", *source.flags):
        return f"names the flag {declared.flag}, and the flags are: {', '.join(source.flags) or 'none'}"
    if mask(declared.where) != declared.where:
        return "may not hold a card number"
    try:
        if declared.where:
            Condition(declared.where, source.vocabulary).check()
    except InvalidCondition as error:
        return f"has a `where` that {error}"
    return None


def check_declarations(source: Source, declarations: Sequence[Declaration]) -> None:
    taken = {*source.derived, *source.number_fields, *source.text_fields, *_WORDS_OF_CONDITIONS}
    taken |= {feature.name for feature in source.features}
    for declared in declarations:
        if declared.name in taken:
            raise InvalidInput(f"the name {declared.name} is taken")
        if problem := _problem_with(source, declared):
            raise InvalidInput(f"the feature {declared.name} {problem}")
        taken.add(declared.name)
