"""Exports decisions to one Parquet or CSV file, through parts on disk from which a stopped export resumes."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from fourtell.db.schema import store_id
from fourtell.decisions.flattening import flatten
from fourtell.decisions.page_tokens import Position, read_token, write_token
from fourtell.decisions.search import DecisionSearch, Filters
from fourtell.errors import Conflict, InvalidInput
from fourtell.file_locks import file_lock
from fourtell.files import FORMULA_STARTS, staged_file
from fourtell.memory import trim_memory
from fourtell.progress import note, progress
from fourtell.signal import SignalContext

_CHUNK_ROWS = 2000
# A part's size in memory, which bounds both what an export holds and what a stopped one loses.
PART_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Exported:
    decisions: int
    # Continues with the decisions that follow, in an export or in `ListDecisions`.
    resume_token: str


class _Parts:
    """A folder of Parquet files. Each is written whole, and holds the position that it reaches in its metadata."""

    def __init__(self, folder: Path, query: object) -> None:
        self._folder, self._query = folder, query
        self.paths, self.position = sorted(folder.glob("*.parquet")), None
        if self.paths:
            try:
                self.position = read_token(pl.read_parquet_metadata(self.paths[-1])["position"], query)
                note(f"Resuming after the {self.rows():,} decisions that were exported before.")
            except InvalidInput:
                note("An unfinished export to this file had other options, so this one starts again.")
                while self.paths:
                    self.paths.pop().unlink()

    def add(self, frames: list[pl.DataFrame], position: Position) -> None:
        path = self._folder / f"{len(self.paths):08}.parquet"
        with staged_file(path) as file:
            metadata = {"position": write_token(position, self._query)}
            pl.concat(frames, how="diagonal").write_parquet(file, compression="lz4", metadata=metadata)
        self.paths.append(path)

    def rows(self) -> int:
        return sum(pl.scan_parquet(path, glob=False).select(pl.len()).collect().item() for path in self.paths)

    def schema(self) -> dict[str, Any]:
        """Parts differ in their features, since models change and an unknown feature is not stored."""
        return {name: kind for path in self.paths for name, kind in pl.read_parquet_schema(path).items()}


@contextmanager
def _folder_of_parts(out: Path) -> Iterator[Path]:
    """It is removed only if the block succeeds."""
    folder = out.absolute().with_name(f".{out.name}.parts")
    folder.mkdir(mode=0o700, exist_ok=True)
    try:
        lock = file_lock(folder / "lock", wait_seconds=0)
    except TimeoutError:
        raise Conflict(f"another export is writing {out}") from None
    with lock:
        yield folder
        shutil.rmtree(folder)


def _write(parts: _Parts, out: Path) -> None:
    scan = partial(pl.scan_parquet, schema=parts.schema(), missing_columns="insert", glob=False, low_memory=True)
    with staged_file(out) as file:
        if out.suffix.lower() == ".parquet":
            scan(parts.paths).sink_parquet(file, row_group_size=20_000)
            return
        no_formulas = cs.string().str.replace(f"^([{re.escape(''.join(FORMULA_STARTS))}])", "'$1")
        # A part at a time, since polars would read further ahead than it can write.
        for number, path in enumerate(parts.paths):
            rows = scan(path).with_columns(no_formulas).collect()
            rows.write_csv(file, include_header=number == 0, datetime_format="%Y-%m-%dT%H:%M:%S%.6fZ")


def export_decisions(context: SignalContext, filters: Filters, out: Path, after_token: str = "") -> Exported:
    if out.suffix.lower() not in (".parquet", ".csv"):
        raise InvalidInput("the name must end in .parquet or .csv", field="--out")
    if out.exists():
        raise Conflict(f"{out} exists, and was left as it is")
    if not out.absolute().parent.is_dir():
        raise InvalidInput(f"there is no folder {out.parent}", field="--out")
    search = DecisionSearch(context, filters)
    after = read_token(after_token, search.identity, "--after")
    with _folder_of_parts(out) as folder:
        parts = _Parts(folder, (search.identity, after, store_id(context.database)))
        frames = [flatten(context, [])]
        # Otherwise a third of the time goes on collections that walk the libraries' objects.
        trim_memory()
        for chunk in progress(search.chunks(parts.position or after, _CHUNK_ROWS), "Exporting"):
            if chunk.matches:
                frames.append(flatten(context, chunk.matches))
            if chunk.is_last or sum(frame.estimated_size() for frame in frames) >= PART_BYTES:
                parts.add(frames, chunk.position)
                del frames[1:]
        _write(parts, out)
        return Exported(parts.rows(), write_token(chunk.position, search.identity))
