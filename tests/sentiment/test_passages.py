import pytest

from fourtell_sentiment.features import SentimentHandling
from fourtell_sentiment.passages import passages_about
from fourtell_sentiment.training.transformer import HANDLING

NEWS = "Acme posted record revenue."
ARTICLE = """Rivals part ways

Acme lost its largest customer on Monday. The company cut its forecast, and its shares fell 12%.

Globex Foods won the contract. It will hire 200 people.

The wider market was little changed, and trading was thin ahead of the holiday, according to the exchange's own figures.

Acme employs 900 people. Most of them work at the plant
that the founder built."""


def read(text, *names, handling=HANDLING):
    return [passage.text for passage in passages_about(text, names, handling)]


@pytest.mark.parametrize(
    "boilerplate",
    [
        " This release contains forward-looking statements. Demand may collapse.",
        "\n\nSafe Harbor Statement\n\nThe company may lose customers.\n\nIt may be sued.",
        "\n\nAbout Acme\n\nAcme is a beloved, award-winning leader.",
        "\n\nMore stories\n- Globex plunges\n- Bank fails",
        "\nRead more: Globex plunges on fraud charges",
        "\n(Reporting by the markets desk)",
    ],
)
def test_boilerplate_is_left_out_however_short_the_text(boilerplate):
    assert read(NEWS + boilerplate) == [NEWS]


def test_news_goes_on_after_links():
    assert read(f"{NEWS}\nRelated stories\nBank fails\nIt raised its dividend.") == [NEWS, "It raised its dividend."]


def test_a_company_that_is_named_only_in_a_link_is_still_assessed():
    assert read(f"{NEWS}\nRelated stories\nGlobex plunges", "globex") == ["{ Globex } plunges"]


def test_the_subject_is_followed_across_sentences():
    assert read(ARTICLE, "globex foods") == ["{ Globex Foods } won the contract.", "It will hire 200 people."]
    assert read(ARTICLE, "acme") == [
        "{ Acme } lost its largest customer on Monday.",
        "The company cut its forecast, and its shares fell 12%.",
        "{ Acme } employs 900 people.",
        "Most of them work at the plant that the founder built.",
    ]


def test_a_bundle_that_states_no_handling_reads_only_the_sentences_that_name_the_entity():
    sentences = read(ARTICLE + " Nothing else happened." * 9, "acme", handling=SentimentHandling())
    assert sentences == ["{ acme } lost its largest customer on monday.", "{ acme } employs 900 people."]
