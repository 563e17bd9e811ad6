"""The limits that keep a small file from taking a great deal of memory."""

from pathlib import Path

from fourtell.errors import TooLarge

LINE_BYTES, CELL_CHARACTERS, COLUMNS = 16 * 2**20, 4 * 2**20, 10_000
# What a gzipped file, and a workbook, may unpack to.
GZIP_BYTES, WORKBOOK_BYTES = 2 * 2**30, 2**30
_FREE_CELLS, _CELLS_PER_BYTE = 3_000_000, 10


def check_area(what: Path | str, rows: int, columns: int, content_bytes: int) -> None:
    """Every cell takes memory, so a table may not be far larger than what is written in it."""
    advice = "delete any stray cell far from the table"
    if columns > COLUMNS:
        raise TooLarge(f"{what} has {columns:,} columns, and the limit is {COLUMNS:,}: {advice}")
    if rows * columns > _FREE_CELLS + _CELLS_PER_BYTE * content_bytes:
        raise TooLarge(f"{what} spans {rows:,} rows by {columns:,} columns, nearly all of them empty: {advice}")
