import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum import luhn

from fourtell.card_numbers import MASK, mask


@given(
    st.from_regex(
        r"4[0-9]{11}|(4[0-9]|5[1-5]|2[3-6]|65|62)[0-9]{13}|3[47][0-9]{12}|36[0-9]{11}|(4[0-9]|62)[0-9]{16}",
        fullmatch=True,
    ),
    st.sampled_from(["", " ", "-", ".", " - "]),
    st.sampled_from(["", "card", "pan=", "12 "]),
    st.sampled_from(["", "x", " 12/29 123"]),
)
def test_a_card_number_is_masked_however_it_is_written(body, separator, before, after):
    number = body + luhn.calc_check_digit(body)
    written = separator.join(number[start : start + 4] for start in range(0, len(number), 4))
    assert MASK in (masked := mask(before + written + after))
    assert number[4:8] + number[8:12] not in "".join(filter(str.isdigit, masked))


@pytest.mark.parametrize(
    "text",
    [
        "41111111111111111229",
        "000004111111111111111",
        ";4111111111111111=29121011234567890?",
        "%B4111111111111111^DOE/JANE^29121011234567890?",
    ],
)
def test_what_is_joined_to_a_card_number_is_masked_with_it(text):
    assert not any(map(str.isdigit, mask(text))) and "DOE" not in mask(text)


def test_few_of_a_processors_ids_are_taken_for_card_numbers(data):
    charges = pl.read_csv(data / "card/psp_export/charges.csv.gz", infer_schema=False)
    assert all(mask(merchant) == merchant for merchant in charges["merchant_id"].unique())
    assert sum(mask(charge) != charge for charge in charges["id"]) < 0.03 * len(charges)


@pytest.mark.parametrize(
    "text",
    [
        *("order 4111111111111112", "1709553600000", "2024-03-04 12:00:00", "$1,234,567.89"),
        *("ORD-20270102-000002", "444500000000003", " ".join(map(str, range(100, 140)))),
    ],
)
def test_other_numbers_stay(text):
    assert mask(text) == text
