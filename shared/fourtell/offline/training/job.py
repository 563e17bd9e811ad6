"""A training job: the tables, the output folder and the settings that a method is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from fourtell.errors import InvalidInput
from fourtell.offline.tables.table import Table

Options = TypeVar("Options", bound=BaseModel)


@dataclass(frozen=True)
class Job:
    tables: Sequence[Table]
    # An empty folder for the bundle's files. It takes the place of `--out` only if all goes well.
    folder: Path
    seed: int = 0
    # `--set NAME=VALUE`, for the method.
    settings: Mapping[str, str] = field(default_factory=dict)

    def options(self, model: type[Options]) -> Options:
        try:
            return model.model_validate(self.settings)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InvalidInput(
                f"--set {problem['loc'][0]}: {problem['msg']} (this method takes {', '.join(model.model_fields)})"
            ) from None
