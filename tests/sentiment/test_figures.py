import pytest
from hypothesis import given
from hypothesis import strategies as st

from fourtell_sentiment.figures import with_comparisons, without_comparisons


@pytest.mark.parametrize(
    "hinted",
    [
        "EPS $1.20 (lower than expected) vs $1.35 expected",
        "EPS $1.35 (higher than expected) vs. $1.20 est., revenue $4.1B (lower than expected) vs. $4.3B est.",
        "ACME 3Q ADJ EPS 52C (as expected), EST. $0.52",
        "US CPI YoY 3.4% (higher than expected) (lower) (exp 3.1%, prev 3.6%)",
        "Analysts had expected $1.35 a share; the company delivered $1.20 (lower than expected).",
        "Revenue was $980 million (lower) versus $1.1 billion a year ago",
        "Revenue of $300 million (higher) in Q1 2024 compared with $250 million in Q1 2023",
        "Net sales were EUR 5.2 (lower) (6.1) million",
        "The margin went from 8.3% to 6.4% (lower)",
        "Raises guidance to $3.10 to $3.20 (higher) from $2.90 to $3.00",
        "Sees revenue of $2.4B-$2.5B (lower than expected) vs consensus $2.6B",
        "Loss per share $(0.30) (higher than expected) vs $(0.12) expected",
        "EPS -$0.05 (higher than expected) vs -$0.20 consensus",
        "EPS $0.10 (higher than expected) against an expected loss of $0.05",
        "GDP fell 0.3% (lower than expected) versus a 0.2% rise expected by economists",
        "Profit was EUR 49 million (lower) (USD 68 million), against EUR 60 million",
        "Compared with $5 million a year ago, revenue was $4 million (lower).",
        "Revenue was $4 million (lower). A year earlier it was $5 million.",
        "FY23 sales were $355m and FY24 sales were $310m (lower)",
        "Revenue £120m (lower) (2022: £140m)",
        "Consensus was $1.35. EPS was $1.20 (lower than expected).",
        # Nothing to compare.
        "A loss of $3 million, compared with a profit of $5 million",
        "It sold 3,100 homes, 1,100 fewer than in the previous year",
        "Inspections declined 10% from 2016 to 2018",
        "It bought 40% of the firm for $12 million on March 3",
        "Revenue increased $6.5 million from $89.5 million",
    ],
)
def test_the_larger_figure_is_named(hinted):
    assert with_comparisons(without_comparisons(hinted)) == hinted


@given(st.integers(1, 9999), st.integers(1, 9999), st.sampled_from(["${}", "{}%", "EUR {} million", "{} units"]))
def test_swapping_two_figures_turns_the_hint_over(first, second, form):
    hinted = with_comparisons(f"Sales were {form.format(first / 100 + 50)} against {form.format(second / 100 + 50)}")
    assert ("(higher)" if first > second else "(lower)" if first < second else "(unchanged)") in hinted


@given(st.lists(st.sampled_from([*"0.,-($%) İ", "19", " vs ", " to ", "from ", " est", "m", "loss ", "9" * 400])))
def test_hints_are_all_that_is_added(parts):
    text = "".join(parts)
    assert without_comparisons(with_comparisons(text)) == text
