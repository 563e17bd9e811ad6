import csv
import gzip
import json
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from fourtell.errors import InvalidInput, TooLarge
from fourtell.offline.tables import limits, workbooks
from fourtell.offline.tables.layouts import Conventions
from fourtell.offline.tables.moments import join_date_parts, written_times
from fourtell.offline.tables.money import read_amounts
from fourtell.offline.tables.reader import Columns, read_table

CASES = Path(__file__).with_name("cases")
ALIASES = {"text": ("headline",), "amount": (), "time": (), "date": (), "currency": (), "zone": ()}


def read(tmp_path, content, name="file.csv", columns=None):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(tmp_path / name, ALIASES, columns)


@given(
    st.lists(
        st.tuples(st.text(st.characters(codec="utf-8"), max_size=12), st.integers(-(10**9), 10**9)),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from([",", ";", "\t", "|", "jsonl", "parquet"]),
    st.booleans(),
)
def test_any_text_and_amount_come_back_from_any_format(tmp_path, rows, form, zipped):
    records = [{"Headline": f"<{text}>", "AMOUNT": cents / 100} for text, cents in rows]
    path = tmp_path / f"file.{form if len(form) > 1 else 'csv'}"
    if form == "parquet":
        pl.DataFrame(records).write_parquet(path)
    elif form == "jsonl":
        path.write_text("\n".join(map(json.dumps, records)))
    else:
        with path.open("w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file, delimiter=form).writerows(
                [["A title"], [], records[0], *(row.values() for row in records), []]
            )
    table = read(tmp_path, gzip.compress(path.read_bytes()), path.name + ".gz") if zipped else read_table(path, ALIASES)
    assert list(zip(table.text("text"), table.numbers("amount"), strict=True)) == [
        tuple(row.values()) for row in records
    ]
    assert not table.problems


@given(
    st.datetimes(datetime(2001, 1, 1), datetime(2060, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
    st.sampled_from(
        [
            "%Y-%m-%dT%H:%M:%SZ",
            "%Y/%m/%d %H:%M:%S",
            "%d.%m.%Y %H:%M:%S",
            "%m/%d/%y %I:%M:%S %p",
            "%d %b %Y %H:%M:%S +0000",
            "%B %d, %Y %H:%M:%S",
        ]
    ),
)
def test_dates_in_the_usual_spellings(tmp_path, moment, spelling):
    moments = [moment, datetime(2024, 3, 25, tzinfo=UTC)]
    table = read(tmp_path, "time\n" + "".join(f'"{each.strftime(spelling)}"\n' for each in moments))
    assert table.times("time").to_list() == [int(each.timestamp()) * 10**6 for each in moments]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [(["1.234,50", "2,5"], [1234.5, 2.5]), (["1,234.50", "(3)"], [1234.5, -3]), (["1 234", "NaN"], [1234, None])],
)
def test_numbers_in_the_usual_spellings(tmp_path, cells, numbers):
    assert (
        read(tmp_path, "text;amount\n" + "".join(f"a;{cell}\n" for cell in cells)).numbers("amount").to_list()
        == numbers
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("time\n03/04/2024\n", "day or the month first"),
        ('amount\n"1,234"\n', "decimal mark or a thousands mark"),
        ("amount,amount\n1,2\n", "two columns"),
        ('text\n"never closed\n', "quotation mark"),
        (b"text\n\x81\x8d\x90\n", "save it as UTF-8, or name its encoding"),
        ("text\n", "no rows"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        table = read(tmp_path, content)
        table.times("time"), table.numbers("amount")


def test_a_bad_row_keeps_its_place(tmp_path):
    table = read(tmp_path, "text,amount\na,1\nb,two\nc,3,extra\n4.11111E+15,4\n#N/A,5\n")
    assert table.numbers("amount").to_list() == [1, None, 3, 4, 5]
    table.identifiers("text")
    assert sorted(table.problems) == [1, 2, 3, 4]
    with pytest.raises(InvalidInput, match=r"row 3, amount: is not a finite number \(it is `two`\)"):
        table.require_clean()


def test_map_takes_the_place_of_a_column_with_the_fields_name(tmp_path):
    table = read(tmp_path, "amount,gross\n1,2\n", columns=Columns({"amount": "Gross"}))
    assert table.numbers("amount").to_list() == [2]


def said(**conventions):
    return Columns(conventions=Conventions(**conventions))


@given(st.text("abc ,éüñßø€£’–", min_size=1, max_size=12), st.sampled_from(["cp1252", "utf-8", "utf-8-sig", "utf-16"]))  # noqa: RUF001
def test_windows_text_and_unicode_come_back_as_written(tmp_path, text, encoding):
    table = read(tmp_path, f'text,amount\r\n"a {text} z",1\r\n'.encode(encoding))
    assert table.text("text").to_list() == [f"a {text} z"]


def test_another_code_page_can_be_named(tmp_path):
    table = read(tmp_path, ("text\n" + "Магазин").encode("cp1251"), columns=said(encoding="cp1251"))
    assert table.text("text").to_list() == ["Магазин"]
    assert "Windows-1252" in read(tmp_path, "text\nCafé\n".encode("cp1252")).notes.said[0]


@given(
    st.integers(-(10**9), 10**9),
    st.sampled_from([("$", "USD"), ("€", "EUR"), ("£", "GBP"), ("R$", "BRL"), ("CHF", "CHF"), ("zł", "PLN")]),
    st.sampled_from(
        [
            "{m}{s}{n}",
            "{s}{m}{n}",
            "{m}{s} {n}",
            "{m}{n} {s}",
            "{m}{n}\u00a0{s}",
            "{s}{n}{m}",
            "{o}{s}{n}{c}",
            "{o}{n} {s}{c}",
        ]
    ),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_an_amount_with_any_sign_gives_its_value_and_currency(tmp_path, cents, currency, spelling, marks):
    digits = f"{abs(cents) / 100:,.2f}".translate(str.maketrans(",.", marks))
    minus, opening, closing = "-()" if cents < 0 else ("", "", "")
    cell = spelling.format(m=minus, o=opening, c=closing, s=currency[0], n=digits)
    amounts, currencies = read_amounts(table := read(tmp_path, f'text,amount\na,"{cell}"\n'), "USD")
    assert (amounts[0], currencies[0], table.problems) == (cents / 100, currency[1], {})


@pytest.mark.parametrize(
    ("content", "conventions", "expected"),
    [
        ("amount_cents,currency\n4250,usd\n500,jpy\n1250,KWD\n", {}, [(42.5, "USD"), (500, "JPY"), (1.25, "KWD")]),
        ('amount\n"12,000"\n', {"decimal": "point"}, [(12_000, None)]),
        ('amount\n"12,000"\n', {"decimal": "comma"}, [(12, None)]),
        ("amount,currency\n4250,978\n", {"units": "minor"}, [(42.5, "EUR")]),
        ("Amount (EUR),currency\n5.5,JPY\n", {}, [(5.5, "EUR")]),
        ("amount\n$5\n$.50\n1e2\n", {}, [(5, "CAD"), (0.5, "CAD"), (100, None)]),
        ("amount\n$5 USD\nFr. 7\n", {}, [(5, "USD"), (7, "CHF")]),
        ("amount\n¥500\n7\n", {"currency": "jpy"}, [(500, "JPY"), (7, "JPY")]),
        ("amount,currency\n5,€\n$6,AUD\n", {}, [(5, "EUR"), (6, "AUD")]),
        ("amount\n-5\n-6\n-7\n2\n", {"debits": "negative"}, [(5, None), (6, None), (7, None), (-2, None)]),
        ("amount\n-5\n-6\n-7\n", {"debits": "positive"}, [(-5, None), (-6, None), (-7, None)]),
    ],
)
def test_units_signs_and_currencies(tmp_path, content, conventions, expected):
    table = read(tmp_path, content, columns=said(**conventions))
    assert list(zip(*read_amounts(table, "CAD"), strict=True)) == expected and not table.problems


@pytest.mark.parametrize(
    ("content", "conventions", "cause"),
    [
        ("amount\n¥500\n", {}, "JPY or CNY.*--read currency="),
        ("amount,currency\n€5,USD\n", {}, "sign of another currency.*€5"),
        ("amount\n5 DR\n", {}, "not a finite number.*5 DR"),
        ("amount\n5k\n", {}, "not a finite number"),
        ("amount\n42.50\n", {"units": "minor"}, "row 2, amount: is not a whole number"),
        ("amount\n-5\n-6\n-7\n2\n", {}, "signs look reversed.*--read debits=negative"),
        ("amount\n5\n6\n7\n", {"debits": "negative"}, "signs look reversed.*--read debits=positive"),
        ("amount\n4242 4242 4242 4242 x\n", {}, r"it is `\[card number\] x`"),
    ],
)
def test_an_amount_that_is_in_doubt_is_refused(tmp_path, content, conventions, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_amounts(table := read(tmp_path, content, columns=said(**conventions)), "USD")
        table.require_clean()


@pytest.mark.parametrize(
    ("content", "conventions"),
    [
        ("time\n46083.3854166667\n", {}),
        ("time;text\n46083,4270833333;a\n", {"zone": "Europe/Paris"}),
        ("date,time\n46083,0.385416667\n", {}),
        ("date,time\n20260302,091500\n", {}),
        ("date,time\n2026-03-02 00:00:00,9:15 AM\n", {}),
        ("Year,Month,Day,time\n2026,3,2,09:15\n", {}),
        ("year,month,day,hour,minute,text\n2026,3,2,9,15,a\n", {}),
        ("date,time,zone\n2 Mar 2026,01:15,America/Los_Angeles\n", {}),
        ("time,zone\n2026-03-02 18:15,JST\n", {}),
        ("time,zone\n2026-03-02T09:15Z,JST\n", {}),
        ("time,zone\n2026-03-02 09:15,JST\n", {"zone": "UTC"}),
        ("Time (ET),zone\n2026-03-02 04:15,JST\n", {}),
        ("time\n02/03/2026 09:15\n", {"dates": "day-first"}),
        ("time\n03/02/2026 09:15\n", {"dates": "month-first"}),
    ],
)
def test_one_moment_however_it_is_spread_over_columns(tmp_path, content, conventions):
    join_date_parts(table := read(tmp_path, content, columns=said(**conventions)))
    written = written_times(table, "time", table.text("zone") if "zone" in table else None, "date")
    assert table.times("time", written=written).to_list() == [datetime(2026, 3, 2, 9, 15, tzinfo=UTC).timestamp() * 1e6]


@pytest.mark.parametrize(
    ("last_rows", "kept"),
    [
        ("Total,,7.50,,", 2),
        (",Grand total:,$7.50,USD,", 2),
        ("Subtotal,,7.50\nTOTAL (2 rows),,7.50", 2),
        (",,7.50,,", 2),
        (",,7.51,,", 3),
        ("Total,2026-03-04,7.50,,", 3),
        ("Total,,7.50,USD,diesel", 3),
    ],
)
def test_totals_are_left_out_and_named_but_a_payment_to_total_is_not(tmp_path, last_rows, kept):
    table = read(tmp_path, f"text,time,amount,currency,memo\na,2026-03-02,5,USD,\nb,2026-03-03,2.5,USD,\n{last_rows}\n")
    assert len(table) == kept and not table.problems
    assert any("as a total: row 4" in note for note in table.notes.said) == (kept == 2)


def test_a_small_file_that_would_take_much_memory_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["text", "a"])
        sheet.write(1_048_575, 16_383, "stray")
    with pytest.raises(TooLarge, match="stray cell"):
        read_table(tmp_path / "far.xlsx", ALIASES)
    wide = ",".join(f"c{number}" for number in range(5000))
    for name, content, cause in (
        ("line.csv.gz", gzip.compress(b"text\n" + b"a" * 2 * limits.LINE_BYTES, 1), "line of over 16 MiB"),
        ("cell.csv", 'text\n"' + "a\n" * limits.CELL_CHARACTERS + '"', "a cell is longer"),
        ("wide.csv", "text" + "," * 20_000 + "\na\n", "20,001 columns"),
        ("sparse.csv", f"text,{wide}\n" + "a\n" * 10_000, "nearly all of them empty"),
        ("keys.jsonl", "".join(f'{{"k{number}": 1}}\n' for number in range(9000)), "nearly all of them empty"),
    ):
        with pytest.raises(TooLarge, match=cause):
            read(tmp_path, content, name)


def test_a_workbook_whose_far_cell_only_has_a_format_is_read(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "styled.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["text", "a"])
        sheet.write_blank(1_048_575, 16_383, None, book.add_format({"bold": True}))
    assert len(read_table(tmp_path / "styled.xlsx", ALIASES)) == 1


@pytest.mark.parametrize("empty_rows", [1, 1_000_000])
def test_an_open_document_sheets_area_is_known_before_it_is_loaded(tmp_path, monkeypatch, empty_rows):
    cell = '<table:table-cell office:value-type="string"><text:p>text</text:p></table:table-cell>'
    gap = f'<table:table-row table:number-rows-repeated="{empty_rows}"><table:table-cell/></table:table-row>'
    far = f'<table:table-cell table:number-columns-repeated="30"/>{cell}'
    rows = f"<table:table-row>{cell}</table:table-row>{gap}<table:table-row>{far}</table:table-row>"
    names = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path := tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml", f'<office:body {names}><table:table table:name="a">{rows}</table:table></office:body>'
        )
    if empty_rows == 1:
        assert len(read_table(path, ALIASES)) == 1
    else:
        monkeypatch.delattr(workbooks, "CalamineWorkbook")
        with pytest.raises(TooLarge, match="1,000,002 rows by 31 columns"):
            read_table(path, ALIASES)


def test_a_binary_sheets_area_is_known_before_it_is_loaded(tmp_path, monkeypatch):
    def record(kind, index, length):
        return bytes([kind, length]) + index.to_bytes(length, "little")

    assert read_table(CASES / "far-format.xls", ALIASES).text("text").to_list() == ["a"]
    row, blank, number = 0, 1, 5
    sheet = record(row, 999_999, 25) + record(number, 30, 16) + record(row, 1_048_575, 25) + record(blank, 16_383, 8)
    with zipfile.ZipFile(tmp_path / "far.xlsb", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.bin", sheet)
    monkeypatch.delattr(workbooks, "CalamineWorkbook")
    with pytest.raises(TooLarge, match="65,536 rows by 256 columns"):
        read_table(CASES / "far-value.xls", ALIASES)
    with pytest.raises(TooLarge, match="1,000,000 rows by 31 columns"):
        read_table(tmp_path / "far.xlsb", ALIASES)
    with pytest.raises(InvalidInput, match="not a workbook"):
        read(tmp_path, "<html><table></table></html>", "statement.xls")
