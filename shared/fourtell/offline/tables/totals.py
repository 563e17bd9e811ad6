"""Finds the rows of totals that reports and spreadsheets put among their records."""

import math
import re

import polars as pl

from fourtell.offline.tables import cells

_CAPTION = (
    r"(?i)^\s*(grand |sub-?|net )?(totals?|sum|summe|gesamt(summe)?|totaal|totale)"
    r"( amount)?( \(?(\d+ \w+|[A-Z]{3})\)?)?:?\s*$"
)
# A number with at most a currency around it, or a currency alone.
_FIGURE = re.compile(r"\W*([A-Z]{1,3})?[\W\d]*([A-Z]{3})?")
_FEWEST_SUMMED = 2


def totals_rows(frame: pl.DataFrame, separator: str) -> list[int]:
    texts = frame.select(pl.selectors.string())
    if not texts.width or frame.height < 2:
        return []
    captioned = texts.select(pl.any_horizontal(pl.all().str.contains(_CAPTION))).to_series().arg_true()
    rows = [row for row in captioned if _is_caption_and_figures(frame.row(row))]
    last = frame.height - 1
    return [*rows, last] if last not in rows and _last_row_sums_the_others(texts, separator) else rows


def _filled(row: tuple[object, ...]) -> list[str]:
    return [text for cell in row if cell is not None and (text := str(cell).strip())]


def _is_caption_and_figures(row: tuple[object, ...]) -> bool:
    """A record may have the word in it too, as a payment to Total has, but it has a date or other words beside."""
    filled = _filled(row)
    others = [cell for cell in filled if not re.match(_CAPTION, cell)]
    has_date = any(re.search(r"\d[-/.]\d+[-/.]\d\d?(\D|$)|\d[-/.]\d+[-/.]\d{4}|\d:\d", cell) for cell in others)
    are_figures = all(map(_FIGURE.fullmatch, others)) and any(re.search(r"\d", cell) for cell in others)
    return len(filled) < len(row) and are_figures and not has_date


def _last_row_sums_the_others(texts: pl.DataFrame, separator: str) -> bool:
    filled = [column for column in texts if (column[-1] or "").strip()]
    if not filled or 2 * len(filled) > texts.width or texts.height <= _FEWEST_SUMMED:
        return False
    for column in filled:
        try:
            numbers = cells.numbers(column.str.replace_all(r"\p{Sc}", ""), separator)
        except cells.Ambiguous:
            return False
        if not numbers[-1] or not math.isclose(numbers[:-1].sum(), numbers[-1], abs_tol=0.005):
            return False
    return True
