"""The last row and column with a value in each kind of workbook, found without holding the sheet's whole area."""

import io
import re
import struct
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

# In a sheet's XML, the column and the row of a cell that is not empty.
_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d{1,10})"[^>]*(?<!/)>')
_BLOCK_BYTES, _TAG_BYTES = 2**22, 1000
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
# The types of the records in an .xlsb sheet that begin a row, and that hold a value ([MS-XLSB] 2.3).
_XLSB_ROW, _XLSB_CELLS = 0, range(2, 12)
# The types of the records in an .xls file ([MS-XLS] 2.3).
_XLS_START, _XLS_END, _XLS_PASSWORD, _XLS_RUN_OF_CELLS = 0x809, 0x0A, 0x2F, 0xBD
_XLS_CELLS = {0x06, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E, _XLS_RUN_OF_CELLS}


def xlsx_extent(xml: IO[bytes]) -> tuple[int, int]:
    last_row, letters, block = 0, {b""}, b""
    while more := xml.read(_BLOCK_BYTES):
        block = block[-_TAG_BYTES:] + more
        if found := _CELL.findall(block):
            columns, rows = zip(*found, strict=True)
            last_row, letters = max(last_row, *map(int, set(rows))), letters | set(columns)
    last_letters = max(letters, key=lambda each: (len(each), each))[:8]
    return last_row, sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(last_letters[::-1]))


def _varint(stream: IO[bytes]) -> int | None:
    """Seven bits to a byte, the lowest first, in four bytes at most. None at the end of the stream."""
    number = 0
    for shift in (0, 7, 14, 21):
        if not (byte := stream.read(1)):
            return None
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            break
    return number


def xlsb_extent(sheet: IO[bytes]) -> tuple[int, int]:
    """A record is a type, a length and a body. The body of a row's or a cell's record begins with its index."""
    records, row, last_row, last_column = io.BufferedReader(sheet), 0, 0, 0  # type: ignore[type-var]
    while (kind := _varint(records)) is not None:
        number = int.from_bytes(records.read(_varint(records) or 0)[:4], "little") + 1
        if kind == _XLSB_ROW:
            row = number
        elif kind in _XLSB_CELLS:
            last_row, last_column = max(last_row, row), max(last_column, number)
    return last_row, last_column


def xls_extents(stream: bytes) -> Iterator[tuple[int, int]]:
    """One for each sheet in the `Workbook` stream. The body of a cell's record begins with its row and its column."""
    end = depth = last_row = last_column = 0
    while end + 4 <= len(stream):
        kind, length = struct.unpack_from("<HH", stream, end)
        body, end = stream[end + 4 : end + 4 + length], end + 4 + length
        if kind == _XLS_PASSWORD:
            return
        if kind in _XLS_CELLS and len(body) >= 4:
            row, column = struct.unpack_from("<HH", body)
            if kind == _XLS_RUN_OF_CELLS:
                column = int.from_bytes(body[-2:], "little")
            last_row, last_column = max(last_row, row + 1), max(last_column, column + 1)
        # A chart within a sheet has a start and an end of its own.
        depth += (kind == _XLS_START) - (kind == _XLS_END)
        if kind == _XLS_END and depth == 0:
            yield last_row, last_column
            last_row = last_column = 0
    yield last_row, last_column


def ods_extents(xml: IO[bytes]) -> Iterator[tuple[int, int]]:
    """One for each sheet. The format writes a run of like rows, or of like cells, once with a count."""
    row = last_row = last_column = 0
    for _, element in ElementTree.iterparse(xml):
        if element.tag == f"{_TABLE}table-row":
            row, column = row + int(element.get(f"{_TABLE}number-rows-repeated", 1)), 0
            for cell in element:
                column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                if cell.get(_VALUE_TYPE):
                    last_row, last_column = row, max(last_column, column)
            element.clear()
        elif element.tag == f"{_TABLE}table":
            yield last_row, last_column
            row = last_row = last_column = 0
