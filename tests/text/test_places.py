import pytest
from hypothesis import given
from hypothesis import strategies as st

from fourtell.core import Caller, Item, NoDecisionLog
from fourtell.sarcasm.v1 import sarcasm_pb2
from fourtell.sentiment.v1 import sentiment_pb2
from fourtell.text.clean import clean
from fourtell.text.places import places_of
from fourtell_cli.signals import local_model
from fourtell_sarcasm.core import SarcasmCore
from fourtell_sentiment.core import SentimentCore
from harness.samples import DULL_NEWS

TOKENS = ["Up", "up", "🚀", "@you", "https://a.example/b", "AT&amp;T", "\uff27reat", "so📉bad", "5%", "\n"]


@given(st.lists(st.sampled_from(TOKENS), max_size=30))
def test_each_word_is_placed_in_what_it_was_read_from(tokens):
    words = clean(text := " ".join(tokens), keep_case=True).split()
    places = places_of(words, text)
    assert places == sorted(places)
    assert all(word.lower() in clean(text[start:end]).split() for word, (start, end) in zip(words, places, strict=True))


@pytest.mark.parametrize(
    ("name", "core", "messages"), [("sentiment", SentimentCore, sentiment_pb2), ("sarcasm", SarcasmCore, sarcasm_pb2)]
)
@pytest.mark.parametrize(
    "before", ["", "@you 😀 https://a.example ", "Card 4111 1111 1111 1111: ", f"{DULL_NEWS}. " * 9]
)
def test_explained_words_are_placed_in_the_callers_text(name, core, messages, before):
    request = messages.ScoreRequest(text=f"{before}Oh GREAT, profits collapsed again", explain=True)
    (reply,) = core(local_model(name), NoDecisionLog()).score([Item(request, Caller("default"))])
    ours = [word for word in reply.words if word.text in ("oh", "great,", "profits", "collapsed", "again")]
    assert ours and all(request.text[word.start : word.end].lower() == word.text for word in ours)
