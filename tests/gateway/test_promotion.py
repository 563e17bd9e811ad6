import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fourtell.token.v1.token_pb2 import AssessResponse, Finding
from fourtell_gateway.promotion import complaints, promised_returns
from fourtell_gateway.token import conclude

POSTS = Path(__file__).parents[1] / "sentiment/suite/promotion_posts.jsonl"
READ = {"sentiment": {"score": 0}}
PROMISING, COMPLAINING = READ | {"promised_returns": [{}]}, READ | {"complaints": [{}]}


@pytest.mark.parametrize(
    ("post", "promises", "grievances"),
    [
        ("Stake now: 4% daily, zero risk", ["4% daily", "zero risk"], []),
        ("Send 1 ETH and get 2 ETH back", ["Send 1 ETH and get 2 ETH"], []),
        ("withdrawals are frozen, this is a scam", [], ["withdrawals are frozen", "scam"]),
        ("They promised 4% daily and now I can\u2019t withdraw", [], ["can\u2019t withdraw"]),
        ("There are no guaranteed returns, and this is not a scam", [], []),
        ("Is this a scam? It has been falling 3% a day", [], []),
        ("Withdrawals are not frozen. Beware of scam messages", [], []),
    ],
)
def test_the_words_that_show_a_sign(post, promises, grievances):
    assert [post[start:end] for start, end in promised_returns(post)] == promises
    assert [post[start:end] for start, end in complaints(post)] == grievances


@given(st.text(st.characters(codec="utf-8"), max_size=30))
def test_places_are_in_the_post_as_written(noise):
    post = f"{noise}\nthis is a scam"
    assert post[slice(*complaints(post)[-1])] == "scam"


@pytest.mark.parametrize(("find", "field"), [(promised_returns, "promises_returns"), (complaints, "complains")])
def test_the_suites_posts(find, field):
    cases = [(bool(find(case["text"])), case[field]) for case in map(json.loads, POSTS.read_text().splitlines())]
    found, present = (sum(column) for column in zip(*cases, strict=True))
    right = cases.count((True, True))
    print(f"{field}: {right} right of {found} found, of {present}")
    assert right / found >= 0.85 and right / present >= 0.7


@pytest.mark.parametrize(
    ("verdict", "posts", "finding", "codes"),
    [
        ("NO_SIGN", [READ], "NO_SIGN", []),
        ("PONZI", [], "HIGH_RISK", ["PONZI_CONTRACT"]),
        ("NO_SIGN", [PROMISING, COMPLAINING], "HIGH_RISK", ["COMPLAINTS", "PROMISED_RETURNS"]),
        ("CANNOT_ASSESS", [PROMISING], "WARNING_SIGNS", ["PROMISED_RETURNS", "CONTRACT_NOT_ASSESSED"]),
        ("UNSPECIFIED", [READ], "CANNOT_ASSESS", ["CONTRACT_NOT_ASSESSED"]),
        ("NO_SIGN", [READ, {"sentiment": {"not_assessed": "not English"}}], "CANNOT_ASSESS", ["POSTS_NOT_ASSESSED"]),
    ],
)
def test_what_was_not_assessed_is_never_no_sign(verdict, posts, finding, codes):
    conclude(reply := AssessResponse(ponzi={"verdict": f"VERDICT_{verdict}"}, posts=posts))
    assert (Finding.Name(reply.finding), [each.code for each in reply.reasons]) == (f"FINDING_{finding}", codes)
