import random
import string
from dataclasses import replace

import pytest

from fourtell.core import Caller, Item, NoDecisionLog
from fourtell.errors import InvalidInput
from fourtell.sarcasm.v1 import sarcasm_pb2
from fourtell.sentiment.v1 import sentiment_pb2
from fourtell.text.cost import EXPLAINING_TOKENS, MOST_TOKENS, TOKENS_PER_BATCH
from fourtell_cli.signals import local_model
from fourtell_sarcasm.core import SarcasmCore
from fourtell_sentiment.core import SentimentCore
from harness.samples import BAD_NEWS, DULL_NEWS, GOOD_NEWS

CASHTAGS = " ".join(f"$T{letter}" for letter in string.ascii_uppercase[:20])


class CountingInference:
    def __init__(self, inference):
        self.inference, self.tokens = inference, 0

    def run(self, inputs):
        self.tokens += inputs["attention_mask"].sum()
        return self.inference.run(inputs)


class Scorer:
    """A serving core that counts the tokens that its model reads."""

    def __init__(self, name):
        model = local_model(name)
        self.counter = CountingInference(model.inference)
        core_type, protos = (SentimentCore, sentiment_pb2) if name == "sentiment" else (SarcasmCore, sarcasm_pb2)
        self.core = core_type(replace(model, inference=self.counter), NoDecisionLog(), most_tokens=MOST_TOKENS)
        self.request = protos.ScoreRequest

    def __call__(self, *texts, **options):
        self.counter.tokens = 0
        return self.core.score([Item(self.request(text=text, **options), Caller()) for text in texts])


@pytest.fixture(scope="module", params=["sentiment", "sarcasm"])
def scorer(request):
    return Scorer(request.param)


def drawn(choices, count, separator=""):
    return "The shares of the company are up today " + separator.join(random.Random(0).choices(choices, k=count))


@pytest.mark.parametrize(
    "text",
    [
        GOOD_NEWS,
        " ".join(f"Sales of product {number} rose {number % 7}% in the quarter." for number in range(12)),
        drawn([chr(0x1F600 + number) for number in range(64)], 60),
        drawn(string.punctuation, 200),
        drawn([*string.ascii_lowercase, " the "], 400),
        drawn([f"${number * 1.37:.2f}" for number in range(99)], 50, " vs "),
    ],
    ids=["headline", "article", "emoji", "punctuation", "letters", "figures"],
)
def test_the_estimate_is_within_a_factor_of_two(scorer, text):
    scorer(text)
    assert 0.5 < scorer.core.cost(scorer.request(text=text)) * TOKENS_PER_BATCH / scorer.counter.tokens < 2


def test_a_run_of_one_emoji_is_answered_from_a_few_windows(scorer):
    (reply,) = scorer("Shares are up today " + "😂" * 4000)
    assert not reply.not_assessed and scorer.counter.tokens < 1000


def test_too_many_tokens_are_refused_alone_and_unread(scorer):
    before, refused, after = scorer(GOOD_NEWS, drawn(string.punctuation, 19_000), BAD_NEWS)
    assert isinstance(refused, InvalidInput) and refused.field == "text" and "8,000 tokens" in str(refused)
    assert before.decision_id and after.decision_id and scorer.counter.tokens < 100


def test_reading_again_for_each_company_counts():
    text = " ".join(f"{CASHTAGS} rose {number}%." for number in range(12))
    (refused,) = Scorer("sentiment")(text, find_entities=True)
    assert isinstance(refused, InvalidInput)


def test_a_long_sentence_is_explained_within_the_budget():
    scorer, words = Scorer("sentiment"), f"{DULL_NEWS} and ".lower().split() * 10
    (reply,) = scorer(" ".join([*words[:40], "it filed for bankruptcy", *words[:25]]), explain=True)
    assert reply.words[0].text == "bankruptcy"
    assert scorer.counter.tokens < 1.2 * EXPLAINING_TOKENS
