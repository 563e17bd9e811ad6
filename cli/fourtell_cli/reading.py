"""Reads the files that a command is given, as its options say."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from fourtell.errors import InvalidInput
from fourtell_cli.options import Disputes, Dropped, Mapped, Rates, ReadAs, pairs
from fourtell_cli.signals import SIGNALS

if TYPE_CHECKING:
    from fourtell.inference.bundle import Manifest
    from fourtell.offline.tables.reader import Columns
    from fourtell.offline.tables.table import Table


@dataclass(frozen=True)
class FileOptions:
    """`--map`, `--drop`, `--read`, `--disputes` and `--rates`, as they were typed."""

    mapped: Mapped = None
    dropped: Dropped = None
    read_as: ReadAs = None
    disputes: Disputes = None
    rates: Rates = None

    @property
    def side_files(self) -> dict[str, Path]:
        return {name: path for name, path in (("disputes", self.disputes), ("rates", self.rates)) if path}

    def columns(self, side_file: str = "") -> "Columns":
        """Of the main files, or of a side file, whose fields are mapped as in `--map disputes.reason=Why`."""
        from fourtell.offline.tables.layouts import Conventions
        from fourtell.offline.tables.reader import Columns

        mapped = {}
        for name, header in pairs("--map", self.mapped).items():
            prefix, _, field = name.partition(".")
            owner = prefix if prefix in self.side_files else ""
            if owner == side_file:
                mapped[field if owner else name] = header
        conventions = Conventions.from_options(pairs("--read", self.read_as))
        if side_file:
            return Columns(mapped, (), conventions.model_copy(update={"layout": None}))
        return Columns(mapped, self.dropped or (), conventions)


@dataclass(frozen=True)
class ColumnOptions:
    """`--map` and `--read`, for a file that is not a model's input."""

    mapped: Mapped = None
    read_as: ReadAs = None

    def columns(self) -> "Columns":
        return FileOptions(self.mapped, read_as=self.read_as).columns()


def tables_for(
    signal_name: str, paths: Sequence[Path], options: FileOptions, manifest: "Manifest | None" = None
) -> list["Table"]:
    """A file that has the columns of the model's training file is read as that one was."""
    from fourtell.offline.tables.layouts import SAVED_LAYOUT, Layout
    from fourtell.offline.tables.reader import read_table

    file_input = SIGNALS[signal_name].file_input()
    saved = manifest.settings.get(SAVED_LAYOUT) if manifest else None
    layouts = [Layout.model_validate(saved), *file_input.layouts] if saved else file_input.layouts
    tables = [
        read_table(path, file_input.aliases, options.columns(), layouts, file_input.own_records) for path in paths
    ]
    for table in tables:
        file_input.complete(table)
    for name, path in options.side_files.items():
        if name not in file_input.side_files:
            raise InvalidInput(f"--{name}: {signal_name} has no use for it")
        file_input.side_files[name](tables, path, options.columns(name))
    return tables


def table_for(
    signal_name: str, path: Path, options: FileOptions | None = None, manifest: "Manifest | None" = None
) -> "Table":
    return tables_for(signal_name, [path], options or FileOptions(), manifest)[0]
