import pytest
from hypothesis import given
from hypothesis import strategies as st

from fourtell.sentiment.v1.index_pb2 import Company
from fourtell.text.clean import clean
from fourtell_sentiment.entities import Watchlist
from fourtell_sentiment.features import mention_pattern

# In the forms that the SEC and Nasdaq list them in.
LISTINGS = """
ACME Acme Corp. - Common Stock
ACMEP Acme Corp. - Depositary Shares, each for one thousandth of a share of 6.5% Series B Perpetual Preferred Stock
AAPL Apple Inc.
AI C3.Ai, Inc.
BRK-A Berkshire Hathaway Inc
BRK-B Berkshire Hathaway Inc
CATY Cathay General Bancorp
F Ford Motor Co
GAP Gap Inc
GLBX Globex, Inc. - Class A Common Stock
GOOG Alphabet Inc.
GOOGL Alphabet Inc.
GS Goldman Sachs Group Inc
IT Gartner Inc
JPM Jpmorgan Chase & Co
JPM-PC Jpmorgan Chase & Co
LOW Lowes Companies Inc
NDAQ Nasdaq, Inc.
NHS Neuberger Berman High Yield Strategies Fund Inc.
NOW Servicenow, Inc.
NSRGY Nestle Sa/Adr
NVDA Nvidia Corp
NYT New York Times Co
POWL Powell Industries Inc
RCKT Rocket Pharmaceuticals, Inc.
SPOT Spotify Technology S.A.
T At&T Inc.
TGT Target Corp
WDDD Worlds Inc
WFC Wells Fargo & Company/Mn
WMT Walmart Inc.
"""
WATCHLIST = Watchlist(
    Company(ticker=ticker, names=[name])
    for ticker, name in (line.split(" ", 1) for line in LISTINGS.strip().split("\n"))
)


@pytest.mark.parametrize(
    ("text", "tickers"),
    [
        ("$aapl and $BRK.B rise by $5, or US$bn", "AAPL BRK.B"),
        ("$TSLA-led rally lifts $BRK-B.The end", "TSLA BRK.B"),
        ("$RELIANCE.NS and $7203.T rally", "RELIANCE.NS 7203.T"),
        ("Initech (NASDAQ: INTK), Telus (TSX: T) and Hooli (HOOL.O) merge", "INTK T.TO HOOL"),
        ("Apple and JP Morgan rise, says @apple https://x.example/apple-rises", "AAPL JPM"),
        ("Apple's sales beat AT&amp;T's", "AAPL T"),
        ("GLBX names a chief as Gartner cuts forecasts", "GLBX IT"),
        ("Acme beats estimates", "ACME"),
        ("Berkshire Hathaway buys Google shares", "BRK.A BRK.B GOOG GOOGL"),
        ("Lowe's, Nestlé and Wells Fargo report", "LOW NSRGY WFC"),
        ("Spotify falls as Rocket Pharma gains", "SPOT RCKT"),
        ("i think nvidia is done", "NVDA"),
        ("Target raises its forecast", "TGT"),
        ("Shoppers desert Gap in the spring", "GAP"),
        ("Why Target Stock Fell Today", "TGT"),
        ("Holiday Winners: Walmart and Target", "WMT TGT"),
        ("NOW stock jumps", "NOW"),
        ("Target Cuts Forecast As Shoppers Pull Back", "TGT"),
        ("Is Gap a Buy After Earnings?", "GAP"),
        ("apple stock is tanking", "AAPL"),
        ("C3.ai soars", "AI"),
        ("Nasdaq CEO sees more listings", "NDAQ"),
        ("Powell Industries wins an order", "POWL"),
        ("New York Times adds subscribers", "NYT"),
        ("Trading update for the quarter - Acme Corp", "ACME"),
    ],
)
def test_companies_are_found(text, tickers):
    assert list(WATCHLIST.find(text)) == tickers.split()


@pytest.mark.parametrize(
    "text",
    [
        "Analyst Raises Price Target After Results",
        "US Trade Gap Widens To A Record",
        "Hackers Plan To Target Sales Systems",
        "SELL NOW before it is too late",
        "SELL NOW OR REGRET IT",
        "Order Room Service Now And Save",
        "an apple a day, says the IT desk at Pineapple",
        "$İ and $\u0667\u0667\u0667.T, (S\u0130X: X)",
        "Big Apple rents soar",
        "Powell says rates will stay high",
        "Harrison Ford returns to the screen",
        "Fires spread across the Gap as winds rise",
        "Cathay Pacific cuts flights",
        "NHS profits from AI stocks",
        "World's largest ship sets sail",
        "Stocks close higher as the Nasdaq rallies",
        "Oil slumps after a warning - The New York Times",
    ],
)
def test_words_that_only_look_like_companies_are_passed_over(text):
    assert WATCHLIST.find(text) == {}


def test_a_certain_mention_vouches_for_a_doubtful_one():
    assert WATCHLIST.find("Target: a bargain?") == {}
    assert WATCHLIST.find("Target: a bargain?\n\nShares of Target fell.") == {"TGT": ["target"]}


def test_a_name_given_in_lower_case_is_found_in_any():
    assert list(Watchlist([Company(ticker="BTC", names=["bitcoin", "the coin"])]).find("my bitcoin fell")) == ["BTC"]


def test_relevance_follows_a_companys_place_and_role():
    text = "Goldman Sachs upgrades Nvidia as Apple orders more\n\nThe chips also go to Ford. Spotify is a client."
    relevance = {ticker: mention.relevance for ticker, mention in WATCHLIST.mentions(text).items()}
    assert relevance == {"GS": 0.1, "NVDA": 1.0, "AAPL": 0.7, "F": 0.2, "SPOT": 0.2}
    assert WATCHLIST.mentions("Watching $A $B $C $D $E $F")["A"].relevance == 0.5


@pytest.mark.parametrize(
    ("entity", "text", "spelling"),
    [
        ("BRK.B", "$BRK-B climbs", "$brk-b"),
        ("TGT", "Target: a bargain?", "target"),
        ("Hooli Inc", "Hooli falls", "hooli"),
    ],
)
def test_an_entity_that_the_caller_names_is_known_by_its_other_spellings(entity, text, spelling):
    assert spelling in WATCHLIST.spellings(entity, text)


PIECES = [
    "Apple",
    "$aapl",
    "Lowe\u2019s",
    "AT&amp;T",
    "(NYSE: BRK.B)",
    "JP Morgan",
    "Nestlé",
    "shares",
    *"  ,\n-'$().\0İ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_can_be_searched(text):
    for mention in WATCHLIST.mentions(text).values():
        assert 0 < mention.relevance <= 1 and all(spelling in clean(text) for spelling in mention.spellings)


@given(st.lists(st.sampled_from(PIECES[:8]), max_size=6).map(" ".join))
def test_the_model_can_mark_every_mention(text):
    for spellings in WATCHLIST.find(text).values():
        assert mention_pattern(*spellings).search(clean(text))
