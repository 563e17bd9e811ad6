"""Excel and OpenDocument workbooks, as rows of text."""

import zipfile
from collections.abc import Iterator
from datetime import date, time
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from fourtell.errors import InvalidInput, TooLarge

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_MAX_UNPACKED = 2**30
# A spreadsheet keeps 15 digits of a number.
_ROUNDED_FROM = 1e15


def _text(cell: object) -> str:
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        # In this spelling, a column of identifiers refuses it.
        return f"{cell:.14E}" if abs(cell) >= _ROUNDED_FROM else f"{cell:.15g}"
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)


def sheets_of(path: Path) -> Iterator[tuple[str, list[list[str]]]]:
    """Each visible sheet's name, and its rows from the first."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED:
                    raise TooLarge(f"{path} unpacks to over 1 GiB: save it as CSV")
        with CalamineWorkbook.from_path(path) as workbook:
            for sheet in workbook.sheets_metadata:
                if sheet.visible == SheetVisibleEnum.Visible:
                    rows = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                        skip_empty_area=False
                    )
                    yield sheet.name, [list(map(_text, row)) for row in rows]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InvalidInput(f"cannot read the workbook {path}: {error}") from None
