"""Excel and OpenDocument workbooks, as rows of text."""

import re
import zipfile
from collections.abc import Iterator
from datetime import date, time
from pathlib import Path
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from fourtell.errors import InvalidInput, TooLarge
from fourtell.offline.tables import limits
from fourtell.offline.tables.extents import ods_extents, xlsx_extent

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# A spreadsheet keeps 15 digits of a number.
_ROUNDED_FROM = 1e15


def _text(cell: object) -> str:
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        # In this spelling, a column of identifiers refuses it.
        return f"{cell:.14E}" if abs(cell) >= _ROUNDED_FROM else f"{cell:.15g}"
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)


def _checked_size(path: Path) -> int:
    """The size of the workbook's content. A sheet takes memory for its whole area, so that is checked first.

    The binary formats, .xls and .xlsb, can only be checked once a sheet is loaded.
    """
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > limits.WORKBOOK_BYTES:
            raise TooLarge(f"{path} unpacks to over {limits.WORKBOOK_BYTES >> 30} GiB: save it as CSV")
        for name in archive.namelist():
            if name == "content.xml" or re.fullmatch(r"(?i)xl/.*sheets/[^/]+\.xml", name):
                with archive.open(name) as xml:
                    for rows, columns in ods_extents(xml) if name == "content.xml" else [xlsx_extent(xml)]:
                        limits.check_area(f"{path} has a sheet that", rows, columns, size)
    return size


def sheets_of(path: Path) -> Iterator[tuple[str, list[list[str]]]]:
    """Each visible sheet's name, and its rows from the first."""
    try:
        size = _checked_size(path)
        with CalamineWorkbook.from_path(path) as workbook:
            for name in (each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible):
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                last_row, last_column = sheet.end or (0, 0)
                limits.check_area(f"{path} has a sheet that", last_row + 1, last_column + 1, size)
                yield name, [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    except (CalamineError, zipfile.BadZipFile, ParseError, ValueError) as error:
        raise InvalidInput(f"cannot read the workbook {path}: {error}") from None
