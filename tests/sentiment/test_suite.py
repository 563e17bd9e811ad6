"""The starter on the behaviour suite. `pytest -s` prints the table that is in docs/results/sentiment.md."""

from pathlib import Path

import polars as pl
import pytest

from tests.support.commands import scored

CASES = pl.read_ndjson(Path(__file__).with_name("suite") / "cases.jsonl", infer_schema_length=None)
SIGNS = {"negative": -1, "neutral": 0, "positive": 1}
# A company's name and its cashtag. The first sounds like good news, and the second like bad.
OTHER_NAMES = [("Triumph Growth Partners", "$WIN"), ("Blackwater Falls", "$LOSS")]


def signs(cases, folder):
    cases.select("text", "entity").write_ndjson(folder / "cases.jsonl")
    labels = [reply.get("label", "") for reply in scored("sentiment", folder / "cases.jsonl")]
    return pl.Series([SIGNS.get(label.removeprefix("SENTIMENT_").lower()) for label in labels])


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    wanted = pl.col("label").replace_strict(SIGNS)
    return CASES.with_columns(sign=signs(CASES, tmp_path_factory.mktemp("suite"))).with_columns(
        passed=pl.col("sign").eq_missing(wanted), opposite=(pl.col("sign") * wanted).eq_missing(-1)
    )


@pytest.mark.slow
def test_most_cases_of_every_group_pass_and_few_have_the_opposite_sign(cases):
    groups = cases.group_by("group").agg(pl.len(), pl.mean("passed"), pl.sum("opposite")).sort("group")
    print(*groups.rows(), (len(cases), cases["passed"].mean(), cases["opposite"].sum()), sep="\n")
    assert cases["passed"].mean() >= 0.85 and groups["passed"].min() >= 0.7
    assert cases["opposite"].mean() <= 0.04


def test_another_name_for_the_company_gives_the_same_answer(cases, tmp_path):
    named = cases.filter(pl.col("company").is_not_null(), pl.col("group") != "articles")
    rows = []
    for number, case in enumerate(named.iter_rows(named=True)):
        name = OTHER_NAMES[number % 2][case["company"].startswith("$")]
        rows.append({"text": case["text"].replace(case["company"], name), "entity": case["entity"] and name})
    is_same = signs(pl.DataFrame(rows, infer_schema_length=None), tmp_path).eq_missing(named["sign"])
    is_hidden = named["entity"].is_not_null() | named["company"].str.starts_with("$")
    print(f"same: {is_same.filter(is_hidden).sum()} of {is_hidden.sum()} hidden, {is_same.sum()} of {len(named)}")
    assert is_same.filter(is_hidden).all() and is_same.mean() >= 0.96
