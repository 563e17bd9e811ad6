"""Writes composed.jsonl.gz: sentences put together from the phrases in phrases.yaml, labelled by rule.

They teach what a small model cannot pick up from a few examples: that a direction is good or bad according to what
moved, how figures are compared, and which clause a company belongs to. Run it as `python compose.py`.
"""

import gzip
import json
import random
import re
from collections.abc import Callable
from pathlib import Path

import yaml

HERE = Path(__file__).parent
PHRASES: dict[str, list[str]] = {
    name: [phrase.strip() for phrase in phrases.split(";;")]
    for name, phrases in yaml.safe_load((HERE / "phrases.yaml").read_text()).items()
}
LABELS = {-1: "negative", 0: "neutral", 1: "positive"}
TONES = {-1: "bad", 0: "dull", 1: "good"}
# A text, its sentiment from -1 to 1, and the entity that the sentiment is toward.
Row = tuple[str, int, str]

rng = random.Random(0)


def say(pattern: str, **given: str) -> str:
    """Expands `<name>` to a given value or one of that name's phrases, and `[a|b]` to one of its choices."""

    def phrase(match: re.Match[str]) -> str:
        if match[1] == "n":
            return str(rng.randint(2, 48))
        return given[match[1]] if match[1] in given else rng.choice(PHRASES[match[1]])

    while True:
        expanded = re.sub(r"\[([^][]*)\]", lambda match: rng.choice(match[1].split("|")), pattern)
        if (expanded := re.sub(r"<(\w+)>", phrase, expanded)) == pattern:
            return " ".join(pattern.split()).replace(" ,", ",").replace(" .", ".")
        pattern = expanded


def measure() -> tuple[str, int, str]:
    """Something that can rise or fall, whether a rise is good, and whose it is."""
    worth, kind = rng.choice((1, -1)), rng.choice(("company", "company", "economy"))
    return say(f"<{kind}_{TONES[worth]}>"), worth, say(f"<{kind}_owner>")


def movement() -> Row:
    (what, worth, whose), direction = measure(), rng.choice((1, -1))
    return say("<rise>" if direction > 0 else "<fall>", what=what, whose=whose), worth * direction, ""


def comparison() -> Row:
    worth, unit = rng.choice((1, 1, -1)), rng.choice(("share", "money", "money", "percent", "count"))
    direction = rng.choices((1, -1, 0), (6, 6, 1))[0]
    digits, reference = {"share": (2, rng.uniform(0.3, 9)), "count": (0, rng.uniform(40, 900))}.get(
        unit, (1, rng.uniform(3, 60))
    )
    actual = reference * (1 + direction * rng.uniform(0.04, 0.4))
    form, what = say(f"<{unit}_form>"), say(f"<{unit}_{TONES[worth]}>")
    figures = {name: form.replace("#", f"{value:.{digits}f}") for name, value in (("a", actual), ("b", reference))}
    return say("[<against_forecast>|<against_before>]", what=what, **figures), worth * direction, ""


def event() -> Row:
    tone = rng.choice((-1, 0, 1))
    return say(f"<company> <{TONES[tone]}_news>"), tone, ""


def negation() -> Row:
    tone = rng.choice((-1, 1))
    parts = {"act": say(f"<{TONES[tone]}_act>"), "thing": say(f"<{TONES[tone]}_thing>")}
    return (say("<denied>", **parts), -tone, "") if rng.random() < 0.6 else (say("<affirmed>", **parts), tone, "")


def contrast() -> Row:
    """The outlook, or the clause that the sentence leans on, outweighs the past quarter."""
    tone, past = rng.choice((-1, 1)), rng.choice((-1, -1, -1, 1))
    parts = {"past": say(f"<{TONES[tone * past]}_quarter>"), "future": say(f"<{TONES[tone]}_outlook>")}
    return say("<although>" if past < 0 else "<company> <past>[ and|,] <future>", **parts), tone, ""


def rating() -> Row:
    tone = rng.choice((-1, -1, 0, 1, 1))
    low = rng.randint(8, 300)
    grades = sorted(rng.sample(range(3), 2))
    scale = say("<scales>").split("/")
    old, new = (grades if tone > 0 else grades[::-1]) if tone else (1, 1)
    targets = [f"${low}", f"${round(low * rng.uniform(1.1, 1.5))}"][:: tone or 1]
    parts = {"old": scale[old], "new": scale[new], "was": targets[0], "now": targets[1]}
    return say(f"<{TONES[tone]}_rating>", **parts), tone, ""


def two_companies() -> Row:
    first, second = say("<company>"), say("<company>")
    if rng.random() < 0.35:
        text, tones = say("<wins_over>", winner=first, loser=second), [1, -1]
    else:
        tones = rng.choices((-1, 0, 1), (3, 1, 3), k=2)
        one, other = (say(f"<{TONES[tone]}_news>") for tone in tones)
        text = say(f"{first} {one}<and> {second} {other}")
    asked = rng.randrange(2)
    return text, tones[asked], (first, second)[asked]


def notice() -> Row:
    tone = rng.choice((-1, 0, 0, 1, 1))
    return say(f"<{TONES[tone]}_notice>"), tone, ""


def post() -> Row:
    side, fate = rng.choice((1, -1)), rng.choice((1, -1, -1))
    said = say("<winning>" if fate > 0 else "<losing>", side=say(f"<{TONES[side]}_side>"))
    return say(f"<ticker> {said} <laugh>"), side * fate, ""


def remark() -> Row:
    tone, is_sarcastic = rng.choice((1, -1)), rng.random() < 0.65
    said = say("<praise>" if (tone > 0) != is_sarcastic else "<blame>")
    return say("<remarked>", fact=say(f"<{TONES[tone]}_fact>"), remark=said), tone, ""


COUNTS: dict[Callable[[], Row], int] = {
    movement: 2800,
    comparison: 1800,
    event: 1100,
    negation: 1300,
    contrast: 600,
    rating: 600,
    two_companies: 1400,
    notice: 1400,
    post: 800,
    remark: 2400,
}

if __name__ == "__main__":
    lines = []
    for compose, count in COUNTS.items():
        for text, tone, entity in dict.fromkeys(compose() for _ in range(count)):
            row = {"text": text[0].upper() + text[1:] + rng.choice(("", ".")), "label": LABELS[tone], "split": "train"}
            # As one block they are all trained on. They are too easy to calibrate on.
            lines.append(json.dumps(row | {"entity": entity or None, "block": "composed"}, ensure_ascii=False) + "\n")
    (HERE / "composed.jsonl.gz").write_bytes(gzip.compress("".join(lines).encode(), mtime=0))
