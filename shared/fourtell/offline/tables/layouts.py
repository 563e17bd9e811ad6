"""Layouts: how one kind of file names its columns and writes its values. They are data, in YAML or in a bundle."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, StringConstraints, ValidationError

from fourtell.errors import InvalidInput
from fourtell.offline.tables import zones
from fourtell.offline.tables.headers import column_key

# The key in a manifest's settings that holds the layout of the model's training file.
SAVED_LAYOUT = "layout"
NO_LAYOUT = "none"


def _known_zone(name: str) -> str:
    if not zones.is_zone(name):
        raise ValueError("must be a zone with one meaning, such as Europe/Paris or +01:00")
    return name


def _text_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError("must be an encoding's name, such as cp1251 or shift_jis") from None
    return name


class Conventions(BaseModel, extra="forbid", frozen=True):
    """What a file does not say about itself. `--read NAME=VALUE` sets them."""

    # The name of the layout to use, or `none`, in place of the one that the headers suggest.
    layout: str | None = None
    encoding: Annotated[str, AfterValidator(_text_encoding)] | None = None
    # The zone of times that name none.
    zone: Annotated[str, AfterValidator(_known_zone)] | None = None
    # For a column of dates such as 03/04/2026 that could be read either way.
    dates: Literal["day-first", "month-first"] | None = None
    # For a column of numbers such as 1,234 that could be read either way.
    decimal: Literal["point", "comma"] | None = None
    # The currency of amounts that name none.
    currency: Annotated[str, StringConstraints(pattern="^[A-Za-z]{3}$", to_upper=True)] | None = None
    units: Literal["major", "minor"] | None = None
    # The sign that a purchase has.
    debits: Literal["positive", "negative"] | None = None

    @classmethod
    def from_options(cls, written: Mapping[str, str]) -> "Conventions":
        if unknown := written.keys() - cls.model_fields.keys():
            raise InvalidInput(f"--read: there is no {min(unknown)}; the names are {', '.join(cls.model_fields)}")
        try:
            return cls.model_validate(written)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InvalidInput(f"--read {problem['loc'][0]}: {problem['msg'].removeprefix('Value error, ')}") from None

    def overridden_by(self, other: "Conventions") -> "Conventions":
        return self.model_copy(update=other.model_dump(exclude_none=True))


class RowRule(BaseModel):
    """Which rows are records of the kind that is wanted. The patterns ignore letter case."""

    column: str
    keep: str = ""
    skip: str = ""


class Layout(BaseModel):
    name: str = NO_LAYOUT
    title: str = ""
    # A file has this layout if it has all the headers of any one of these lists.
    signatures: list[list[str]] = []
    # Each field's column. `A+B` joins two columns, and `A|B` takes B wherever A is absent or empty.
    columns: dict[str, str] = {}
    # Patterns for whole headers, whatever their letter case, that must not become fields or attributes.
    ignore: list[str] = []
    # For a field, each of its values with a pattern for the cells that mean it. Any other cell is taken as empty.
    meanings: dict[str, dict[str, str]] = {}
    # For a column, the word that it has in place of an empty cell.
    missing: dict[str, str] = {}
    rows: list[RowRule] = []
    conventions: Conventions = Conventions()
    # The currencies whose minor unit differs here from ISO 4217's, as a number of decimal places.
    decimals: dict[str, int] = {}

    def fits(self, headers: Iterable[str]) -> bool:
        keys = set(map(column_key, headers))
        return any(keys >= set(map(column_key, signature)) for signature in self.signatures)
