"""Each signal's sample file, saved as people save files."""

import csv
import io
from datetime import datetime

import polars as pl
import pytest
import xlsxwriter

from fourtell.errors import InvalidInput
from fourtell_cli.reading import table_for
from fourtell_cli.signals import SIGNALS, local_model
from harness.processes import SIGNAL_NAMES
from harness.samples import BAD_NEWS, DULL_NEWS, GOOD_NEWS, SARCASM, samples
from tests.support.commands import run, scored

TIMES = [datetime.fromisoformat(f"2024-03-{day} 09:30") for day in (13, 14, 15)]
SAMPLES = {
    "card": {
        "card_id": ["4539148803436467"] * 3,
        "amount": [40.5, 1310.25, 33.0],
        "time": TIMES,
        "merchant": ["Café; Bar", "Shop, Inc", "Shop"],
        "label": [0, 1, 0],
    },
    "ponzi": {"bytecode": [each["bytecode"] for each in samples("ponzi")], "label": [0, 1, 0]},
    "sentiment": {
        "text": [GOOD_NEWS, f'"{BAD_NEWS}";\nmore', DULL_NEWS],
        "time": TIMES,
        "label": ["positive", "negative", "neutral"],
    },
    "sarcasm": {"text": [DULL_NEWS, SARCASM, "Café prices are unchanged"], "label": [0, 1, 0]},
}


def grid(signal_name):
    columns = {"id": ["007", "=1+1", "c"]} | SAMPLES[signal_name]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def delimited(rows, path, separator=",", encoding="utf-8", cell=lambda value: value):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([map(cell, row) for row in rows])
    (path := path.with_suffix(".csv")).write_bytes(text.getvalue().encode(encoding))
    return path


def workbook(rows, path, sheets=1):
    with xlsxwriter.Workbook(
        path := path.with_suffix(".xlsx"), {"strings_to_formulas": False, "default_date_format": "dd/mm/yyyy hh:mm"}
    ) as book:
        book.add_worksheet("Notes").write(0, 0, "Exported for the risk desk")
        for sheet in (book.add_worksheet() for _ in range(sheets)):
            for number, row in enumerate([["March export"], [], *rows]):
                sheet.write_row(number, 1, row)
    return path


def german(value):
    return (
        f"{value:%d.%m.%Y %H:%M}"
        if isinstance(value, datetime)
        else str(value).replace(".", ",")
        if isinstance(value, float)
        else value
    )


def american(value):
    return (
        f"{value:%m/%d/%Y %I:%M %p}"
        if isinstance(value, datetime)
        else {0: "No", 1: "YES", "positive": "Bullish"}.get(value, value)
    )


WAYS = {
    "workbook": workbook,
    "semicolons": lambda rows, path: delimited(rows, path, ";", "utf-8-sig", german),
    "utf-16": lambda rows, path: delimited(rows, path, "\t", "utf-16"),
    "american": lambda rows, path: delimited(rows, path, cell=american),
    "untidy": lambda rows, path: delimited(
        [
            ["March export"],
            [],
            [f" {name.replace('_', ' ').title()} " for name in rows[0]],
            rows[1],
            [""] * 3,
            *rows[2:],
            [],
        ],
        path,
    ),
    "unsorted": lambda rows, path: delimited([rows[0], *rows[:0:-1]], path),
}


@pytest.mark.parametrize("signal_name", SIGNAL_NAMES)
def test_every_way_gives_the_clean_files_scores_and_labels(signal_name, tmp_path):
    model, offline = local_model(signal_name), SIGNALS[signal_name].file_input()

    def read(path):
        judged = offline.predict(table_for(signal_name, path, None), model, "all")
        return sorted(zip(judged.true_labels.tolist(), judged.probabilities.round(6).tolist(), strict=True))

    clean = delimited(grid(signal_name), tmp_path / "clean")
    results = scored(signal_name, clean)
    assert [row["id"] for row in results] == ["007", "=1+1", "c"] and not any("error" in row for row in results)
    for name, save in WAYS.items():
        path = save(grid(signal_name), tmp_path / name)
        assert scored(signal_name, path) == (results[::-1] if name == "unsorted" else results), name
        assert read(path) == read(clean), name


def test_a_workbooks_rounded_card_number_is_refused_in_its_own_row(tmp_path):
    rows = grid("card")
    rows[2][1] = 4539148803436467
    assert [
        "rounded" in row.get("error", {}).get("message", "") for row in scored("card", workbook(rows, tmp_path / "a"))
    ] == [False, True, False]


def test_a_row_that_begins_like_the_header_hides_no_row_and_a_long_id_stays_whole(tmp_path):
    (path := tmp_path / "a.csv").write_text("text\nGreat day\nHeadline | Acme up\nA fine day\n")
    assert len(scored("sarcasm", path)) == 3
    path.write_text("id,text\n4539148803436467,Great day\n")
    assert scored("sarcasm", path)[0]["id"] == "4539148803436467"


def test_a_workbook_that_is_ambiguous_or_broken_says_so(tmp_path):
    with pytest.raises(InvalidInput, match=r"several sheets.*Sheet2, Sheet3"):
        scored("card", path := workbook(grid("card"), tmp_path / "a", sheets=2))
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InvalidInput, match="is not a workbook"):
        scored("card", path)


def test_output_is_whole_or_absent_and_holds_no_formula_or_card_number(tmp_path):
    rows, out = grid("card"), tmp_path / "out.csv"
    rows[3][0] = "4539148803436467"
    run("score", "card", path := delimited(rows, tmp_path / "in"), "--out", out)
    assert pl.read_csv(out, infer_schema=False)["id"].to_list() == ["007", "'=1+1", "[card number]"]
    run("score", "card", path, "--out", tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet")["fraud_probability"].null_count() == 0
    before = out.read_bytes()
    for arguments in (("sarcasm", path, "--out", out), ("card", out, "--out", out)):
        with pytest.raises(InvalidInput):
            run("score", *arguments)
    assert out.read_bytes() == before and len(list(tmp_path.iterdir())) == 3
