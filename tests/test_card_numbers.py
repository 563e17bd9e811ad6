import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum import luhn

from fourtell.card_numbers import MASK, mask


@given(
    st.from_regex(r"[2-6][0-9]{11,17}", fullmatch=True),
    st.sampled_from(["", " ", "-", ".", " - "]),
    st.sampled_from(["", "card", "pan=", "12 "]),
    st.sampled_from(["", "x", " 12/29 123"]),
)
def test_a_card_number_is_masked_however_it_is_written(body, separator, before, after):
    number = body + luhn.calc_check_digit(body)
    written = separator.join(number[start : start + 4] for start in range(0, len(number), 4))
    assert MASK in (masked := mask(before + written + after))
    assert number[4:8] + number[8:12] not in "".join(filter(str.isdigit, masked))


@pytest.mark.parametrize("text", ["order 4111111111111112", "1709553600000", "2024-03-04 12:00:00", "$1,234,567.89"])
def test_other_numbers_stay(text):
    assert mask(text) == text
