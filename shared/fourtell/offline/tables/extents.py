"""The last row and column with a value in a workbook's XML, found without loading the cells."""

import re
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

# In a sheet's XML, the column and the row of a cell that is not empty.
_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d{1,10})"[^>]*(?<!/)>')
_BLOCK_BYTES, _TAG_BYTES = 2**22, 1000
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def xlsx_extent(xml: IO[bytes]) -> tuple[int, int]:
    last_row, letters, block = 0, {b""}, b""
    while more := xml.read(_BLOCK_BYTES):
        block = block[-_TAG_BYTES:] + more
        if found := _CELL.findall(block):
            columns, rows = zip(*found, strict=True)
            last_row, letters = max(last_row, *map(int, set(rows))), letters | set(columns)
    last_letters = max(letters, key=lambda each: (len(each), each))[:8]
    return last_row, sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(last_letters[::-1]))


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
