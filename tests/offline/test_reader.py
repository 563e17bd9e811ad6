import csv
import gzip
import json
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fourtell.errors import InvalidInput
from fourtell.offline.tables.reader import Columns, read_table

ALIASES = {"text": ("headline",), "amount": (), "time": ()}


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
        ("text\ncafé\n".encode("cp1252"), "save it as UTF-8"),
        ("text\n", "no rows"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        table = read(tmp_path, content)
        table.times("time"), table.numbers("amount")


def test_a_bad_row_keeps_its_place(tmp_path):
    table = read(tmp_path, "text,amount\na,1\nb,two\nc,3,extra\n4.11111E+15,4\n")
    assert table.numbers("amount").to_list() == [1, None, 3, 4]
    table.identifiers("text")
    assert sorted(table.problems) == [1, 2, 3]
    with pytest.raises(InvalidInput, match="row 3, amount: is not a finite number"):
        table.require_clean()


def test_map_takes_the_place_of_a_column_with_the_fields_name(tmp_path):
    table = read(tmp_path, "amount,gross\n1,2\n", columns=Columns({"amount": "Gross"}))
    assert table.numbers("amount").to_list() == [2]
