import pytest
from hypothesis import given
from hypothesis import strategies as st

from fourtell.text.clean import clean
from fourtell_sentiment.features import SentimentHandling, marked, unmarked
from fourtell_sentiment.passages import passages_about
from harness.samples import BAD_NEWS, DULL_NEWS

COMPANIES = [
    {"ticker": "AAPL", "names": ["Apple Inc."]},
    {"ticker": "IT", "names": ["Gartner"]},
    {"ticker": "JPM", "names": ["JPMorgan Chase & Co., Inc."]},
    {"ticker": "T", "names": ["AT&T"]},
    {"ticker": "GLBX", "names": ["Globex Corporation"]},
]


@given(st.text("ab {}$.'", max_size=30), st.text("ab $.{", min_size=1, max_size=4))
def test_marking_loses_nothing_and_no_text_can_forge_a_mark(text, name):
    assert unmarked(marked(text, [name])) == marked(text)
    assert "{" not in marked(text)


@given(
    st.lists(
        st.sampled_from(["Acme Inc. rose 3.5%.", "Why?", "no stop", "\n\n", 'He said "no."', "U.S. stocks fell!"]),
        min_size=40,
        max_size=90,
    )
)
def test_sentences_hold_the_whole_text(parts):
    text = " ".join(parts)
    for handling in (SentimentHandling(), SentimentHandling(follows_articles=True)):
        read = "".join(passage.text for passage in passages_about(text, (), handling))
        assert read.replace(" ", "") == clean(text).replace(" ", "")


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
class TestScores:
    def test_one_headline_has_an_answer_for_each_company(self, calls):
        calls("SetWatchlist", companies=COMPANIES)
        text = "Apple gains as Globex slumps"
        toward = {entity: calls("Score", text=text, entity=entity) for entity in ("Apple", "AAPL", "$glbx", "Initech")}
        assert toward["Apple"]["score"] == toward["AAPL"]["score"] > 0.3 > -0.3 > toward["$glbx"]["score"]
        assert "score" not in toward["Initech"] and "does not mention" in toward["Initech"]["not_assessed"]
        found = calls("Score", text=text, find_entities=True)
        assert {each["ticker"]: each["label"] for each in found["entities"]} == {
            "AAPL": "SENTIMENT_POSITIVE",
            "GLBX": "SENTIMENT_NEGATIVE",
        }

    def test_a_ticker_is_not_the_word_that_it_spells(self, calls):
        assert "not_assessed" in calls("Score", text="Globex gains as all others slump", entity="ALL")
        assert "score" in calls("Score", text="Acme gains &#" + "1" * 5000, entity="ACME")

    def test_a_decision_replays_after_the_watchlist_has_changed(self, calls):
        calls("SetWatchlist", companies=COMPANIES)
        reply = calls("Score", text="Apple gains as Globex slumps", entity="GLBX", find_entities=True, explain=True)
        calls("SetWatchlist", clear=True)
        assert calls("Replay", decision_id=reply["decision_id"])["decisions"][0]["identical"]

    def test_bad_news_at_the_end_of_a_long_article_counts(self, calls):
        reply = calls("Score", text=f"{DULL_NEWS}. " * 60 + BAD_NEWS, explain=True)
        assert reply["label"] == "SENTIMENT_NEGATIVE" and len(reply["sentences"]) == 61
        assert reply["words"][0]["text"] in BAD_NEWS.lower().split()
