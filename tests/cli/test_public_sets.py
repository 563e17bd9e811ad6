"""Made-up rows in each set's published layout."""

import json

import pytest

from fourtell.errors import InvalidInput
from fourtell_cli.public_sets import READERS
from tests.support.commands import run

_REPLY = '{"label": "%s", "response": "Sure.", "context": ["Well?"]}\n'
SETS = {
    "tfns": (
        {"sent_train.csv": 'text,label\n"Up,\nup",1\nFlat,2\n', "sent_valid.csv": "text,label\nDown,0\n"},
        ["positive", "neutral", "negative"],
    ),
    "sentfin": (
        {"SEntFiN.csv": "S No.,Title,Decisions,Words\n1,A or B,\"{'A': 'positive', \"\"B's\"\": 'negative'}\",4\n"},
        ["positive", "negative"],
    ),
    "finentity": (
        {"data/FinEntity.json": '[{"content": "A up", "annotations": [{"value": "A", "tag": "Positive"}]}]'},
        ["positive"],
    ),
    "phrasebank": ({"Sentences_50Agree.txt": "Mail a@b.fi f\u00f6r more .@neutral\r\n".encode("latin-1")}, ["neutral"]),
    "mustard": (
        {"sarcasm_data.json": '{"1": {"utterance": "Sure.", "context": [], "show": "FRIENDS", "sarcasm": true}}'},
        [1],
    ),
    "news_headlines": ({"Sarcasm_Headlines_Dataset.json": '{"headline": "man wins", "is_sarcastic": 0}\n'}, [0]),
    "isarcasmeval": (
        {
            "train.En.csv": ",tweet,sarcastic,rephrase\n0,Sure,1,No\n1,,0,\n",
            "task_A_En_test.csv": "text,sarcastic\nYes,0\n",
        },
        [1, 0],
    ),
    "tweeteval_irony": (
        {
            f"{part}_{kind}.txt": text
            for part in ("train", "val", "test")
            for kind, text in (("text", "Fun #Not\n"), ("labels", "1\n"))
        },
        [1] * 3,
    ),
    **{
        f"figlang_{site}": (
            {f"task_{site}_training.jsonl": _REPLY % "SARCASM", f"task_{site}_testing.jsonl": _REPLY % "NOT_SARCASM"},
            [1, 0],
        )
        for site in ("twitter", "reddit")
    },
}


@pytest.mark.parametrize("name", READERS)
def test_a_set_as_its_authors_publish_it(name, tmp_path):
    with pytest.raises(InvalidInput, match="must hold one file called"):
        run("convert", name, tmp_path)
    files, labels = SETS[name]
    for path, content in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    rows = [json.loads(line) for line in run("convert", name, tmp_path).stdout.splitlines()]
    assert [row["label"] for row in rows] == labels
    assert all(row["split"] in ("train", "validation", "test") and "#" not in row["text"] for row in rows)
