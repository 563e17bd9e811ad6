import emoji
import onnx
import onnxruntime
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fourtell.offline.text.examples import Example, split_examples
from fourtell.text.classifier import TextClassifier
from fourtell.text.clean import clean
from fourtell.text.encoder import WIDTHS, Encoder
from fourtell.text.screen import why_not_readable
from fourtell_cli.signals import bundle_for, local_model
from harness.samples import BAD_NEWS, DULL_NEWS, GOOD_NEWS, SARCASM
from tests.support.commands import report, run, scored
from tests.support.texts import labelled_texts


@pytest.fixture(scope="module")
def encoder():
    return Encoder(bundle_for("sarcasm").path)


def test_text_as_people_write_it():
    written = "@trader \uff27REAT &amp; che\u200bap \u2019cause $TSLA 🚀 https://example.com/a?b=1"
    assert clean(written) == "great & cheap 'cause $tsla rocket"


@given(st.lists(st.sampled_from(sorted(emoji.EMOJI_DATA)) | st.sampled_from("\u200d\ufe0f\u20e31# aé"), max_size=8))
def test_emoji_are_found_as_in_the_whole_text(parts):
    text = "".join(parts)
    named = emoji.replace_emoji(text, lambda _, data: f" {data['en'].strip(':').replace('_', ' ')} ")
    assert clean(text) == clean(named)


@given(st.text(st.characters(codec="utf-8")))
def test_any_text_is_screened_and_encoded(encoder, text):
    cleaned = clean(text)
    if why_not_readable(cleaned) is None:
        assert all(len(window.ids) <= WIDTHS[-1] for window in encoder.windows([cleaned], [cleaned]))


@given(st.integers(1, 700), st.integers(0, 100))
def test_a_long_text_is_read_whole_at_a_few_widths(encoder, words, side_words):
    windows = encoder.windows(["one " * words], ["two " * side_words])
    one = encoder.windows(["one"], [""])[0].ids[1]
    assert sum(window.ids.count(one) for window in windows) == words
    assert {tensors["input_ids"].shape[1] for _, tensors in encoder.batches(windows)} <= set(WIDTHS)


@pytest.mark.parametrize(
    "text",
    [
        "Las acciones cayeron tras el anuncio de pérdidas",
        "株価が急落した",
        "Акции упали",
        "https://example.com",
        "42 %",
    ],
)
def test_what_is_not_english_words_is_not_assessed(text):
    assert why_not_readable(clean(text))


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Die Aktie von Siemens bricht nach Gewinnwarnung ein", "German"),
        ("Renault abaisse ses prévisions pour 2025", "French"),
        ("Akcje Orlenu mocno spadają", "Polish"),
    ],
)
def test_the_reason_names_the_language(text, language):
    assert why_not_readable(text) == f"the text is not in English; it looks {language}"


@pytest.mark.parametrize("text", [GOOD_NEWS, SARCASM, "$AAPL Q3 EPS beat", "yeah right", "Nestlé up 3%", "😂"])
def test_clipped_english_is_assessed(text):
    assert why_not_readable(clean(text)) is None


@pytest.mark.parametrize("signal_name", ["sentiment", "sarcasm"])
def test_a_score_does_not_depend_on_its_batch_mates(signal_name):
    model = local_model(signal_name)
    classifier = TextClassifier(Encoder(model.bundle.path), model.probabilities)
    texts = [classifier.windows([text]) for text in (SARCASM, BAD_NEWS * 20, GOOD_NEWS, DULL_NEWS, SARCASM)]
    for windows, together in zip(texts, classifier.probabilities(texts), strict=True):
        assert together == pytest.approx(classifier.probabilities([windows])[0], abs=1e-4)


def test_a_file_of_texts(tmp_path):
    rows = ["Headline;Ticker", "Acme gains as Globex slumps;Acme", "Acme gains as Globex slumps;Globex", ";Acme", "42;"]
    (tmp_path / "news.csv").write_text("\n".join(rows))
    acme, globex, empty, wordless = scored("sentiment", tmp_path / "news.csv")
    assert acme["score"] > 0 > globex["score"]
    assert 0 < acme["sarcasm_probability"] < 1
    assert (empty["error"]["field"], wordless["not_assessed"]) == ("text", "the text has no words")


def test_no_held_out_text_is_trained_on():
    train = [Example(f"text {number}", number % 2, "a", split="train") for number in range(200)]
    reported = [Example(f"Text {number}!", number % 2, "a", split="validation") for number in range(20)]
    splits = split_examples(train + reported, ["no", "yes"])
    assert splits.test == reported
    assert sorted(int(example.text[5:]) for example in splits.train + splits.validation) == list(range(20, 200))


def test_the_words_that_moved_a_score(tmp_path):
    def explained(text, explain=True):
        pl.DataFrame({"text": [text], "explain": explain}).write_csv(tmp_path / "text.csv")
        return scored("sarcasm", tmp_path / "text.csv")[0]

    whole = explained(SARCASM)
    effects = [word["effect"] for word in whole["words"]]
    assert effects == sorted(effects, key=abs, reverse=True)
    without = explained(" ".join(word for word in clean(SARCASM).split() if word != whole["words"][0]["text"]), False)
    assert effects[0] == pytest.approx(whole["sarcasm_probability"] - without["sarcasm_probability"], abs=1e-4)
    assert not without["words"]
    long = explained(f"{DULL_NEWS}. " * 22 + f"{SARCASM} " * 7)
    assert {word["text"] for word in long["words"]} & set(clean(SARCASM).split())


@pytest.mark.slow
def test_a_student_learns_a_word_that_only_its_teacher_was_taught(tmp_path):
    plain = labelled_texts("sentiment")
    slang = plain.with_columns(
        pl.col("text").str.replace("profits soar", "frens wagmi").str.replace("losses deepen", "frens ngmi")
    )
    for name, table in {"plain": plain, "slang": slang, "unlabelled": slang.drop("label")}.items():
        table.write_csv(tmp_path / f"{name}.csv")
    small = ["--set=layers=2", "--set=learning_rate=0.001"]
    run("train", "sentiment", tmp_path / "slang.csv", *small, "--set=int8=false", "--out", tmp_path / "teacher")
    lesson = [
        f"--set=teacher={tmp_path}/teacher",
        f"--set=unlabelled={tmp_path}/unlabelled.csv",
        "--set=epochs=0",
        "--set=teacher_epochs=3",
    ]
    run("train", "sentiment", tmp_path / "plain.csv", *small, *lesson, "--out", tmp_path / "student")
    assert report("evaluate", "sentiment", tmp_path / "slang.csv", "--model", tmp_path / "student")["accuracy"] > 0.9
    assert "model-labelled" in (tmp_path / "student/MODEL_CARD.md").read_text()


@pytest.mark.parametrize("signal_name", ["sentiment", "sarcasm"])
def test_padding_is_never_multiplied_and_changes_no_score(signal_name):
    model = local_model(signal_name)
    graph, encoder = onnx.load(model.bundle.graph), Encoder(model.bundle.path)
    products = [node.output[0] for node in graph.graph.node if node.op_type == "MatMulInteger"]
    graph.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, products))
    windows = encoder.windows([SARCASM, GOOD_NEWS, DULL_NEWS], ["", "acme", ""])
    scores, *rows = onnxruntime.InferenceSession(graph.SerializeToString()).run(None, encoder.tensors(windows, 128))
    assert {len(each) for each in rows} == {sum(len(window.ids) for window in windows)}
    assert scores == pytest.approx(model.inference.run(encoder.tensors(windows, 32)), abs=1e-4)
