"""Excel and OpenDocument workbooks, as rows of text."""

import io
import re
import zipfile
from collections.abc import Iterator
from datetime import date, time
from pathlib import Path
from xml.etree.ElementTree import ParseError

import olefile
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from fourtell.errors import InvalidInput, TooLarge
from fourtell.offline.tables import limits
from fourtell.offline.tables.extents import ods_extents, xls_extents, xlsb_extent, xlsx_extent

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# A spreadsheet keeps 15 digits of a number.
_ROUNDED_FROM = 1e15


def _text(cell: object) -> str:
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        # In this spelling, a column of identifiers refuses it.
        return f"{cell:.14E}" if abs(cell) >= _ROUNDED_FROM else f"{cell:.15g}"
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)


def _zipped_extents(archive: zipfile.ZipFile) -> Iterator[tuple[int, int]]:
    for name in archive.namelist():
        with archive.open(name) as part:
            if name == "content.xml":
                yield from ods_extents(part)
            elif sheet := re.fullmatch(r"xl/.*sheets/[^/]+\.(xml|bin)", name.lower()):
                yield xlsx_extent(part) if sheet[1] == "xml" else xlsb_extent(part)


def _check_size(path: Path) -> None:
    """A loaded sheet takes memory for its whole area, so that is checked first."""
    if olefile.isOleFile(str(path)):
        # From memory, where a damaged header cannot ask for a read of many gigabytes.
        with olefile.OleFileIO(io.BytesIO(path.read_bytes())) as container:
            # Excel 5 called the stream Book.
            streams = [container.openstream(name).read() for name in ("Workbook", "Book") if container.exists(name)]
        size, extents = path.stat().st_size, [extent for stream in streams for extent in xls_extents(stream)]
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if (size := sum(member.file_size for member in archive.infolist())) > limits.WORKBOOK_BYTES:
                raise TooLarge(f"{path} unpacks to over {limits.WORKBOOK_BYTES >> 30} GiB: save it as CSV")
            extents = list(_zipped_extents(archive))
    else:
        raise InvalidInput(f"{path} is not a workbook, or is cut short: open it in a spreadsheet, and save it as CSV")
    for rows, columns in extents:
        limits.check_area(f"{path} has a sheet that", rows, columns, size)


def sheets_of(path: Path) -> Iterator[tuple[str, list[list[str]]]]:
    """Each visible sheet's name, and its rows from the first."""
    try:
        _check_size(path)
        with CalamineWorkbook.from_path(path) as workbook:
            for name in (each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible):
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                yield name, [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    except (CalamineError, zipfile.BadZipFile, ParseError, OverflowError, ValueError) as error:
        raise InvalidInput(f"cannot read the workbook {path}: {error}") from None
