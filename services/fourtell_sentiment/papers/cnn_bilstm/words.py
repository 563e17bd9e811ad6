"""The paper's text preparation, and its Word2Vec and FastText vectors."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import simplemma
from gensim.models import FastText, Word2Vec
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from fourtell.text.encoder import TOKENIZER

_PAD, _UNKNOWN = "[PAD]", "[UNK]"
_CONTRACTIONS = {"won't": "will not", "can't": "can not", "n't": " not", "'re": " are", "'ve": " have"}
_CONTRACTIONS |= {"'ll": " will", "'m": " am", "'d": " would", "it's": "it is", "that's": "that is"}
_SIZE, _MOST_WORDS = 300, 30_000


@dataclass(frozen=True)
class Vocabulary:
    # For each token of the tokenizer, the row of its lemma.
    lemma_rows: np.ndarray
    # [lemma, Word2Vec and then FastText]
    vectors: np.ndarray


def _tokenizer(tokens: Sequence[str]) -> Tokenizer:
    tokenizer = Tokenizer(models.WordLevel({token: number for number, token in enumerate(tokens)}, _UNKNOWN))
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Replace(Regex(rf"{short}\b"), long) for short, long in _CONTRACTIONS.items()]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer


def learn_words(texts: Sequence[str], folder: Path, seed: int) -> Vocabulary:
    """Writes the tokenizer. Lemmas are looked up inside the graph, so serving needs no lemmatiser."""
    splitter = _tokenizer([_UNKNOWN])
    split = [
        [word for word, _ in splitter.pre_tokenizer.pre_tokenize_str(splitter.normalizer.normalize_str(text))]
        for text in texts
    ]
    words = [word for word, _ in Counter(word for text in split for word in text).most_common(_MOST_WORDS)]
    lemma_of = {word: simplemma.lemmatize(word, lang="en").lower() for word in words}
    corpus = [[lemma_of.get(word, word) for word in text] for text in split]
    shared = {"vector_size": _SIZE, "min_count": 1, "sg": 1, "workers": 1, "seed": seed}
    shared["hashfxn"] = lambda word: zlib.crc32(word.encode())  # type: ignore[assignment]
    trained = (Word2Vec(corpus, **shared).wv, FastText(corpus, bucket=100_000, **shared).wv)
    lemmas = {lemma: row for row, lemma in enumerate(dict.fromkeys(lemma_of.values()), 2)}
    vectors = np.concatenate([vectors[list(lemmas)] for vectors in trained], axis=1)
    # On a small corpus every vector points much the same way.
    vectors = (vectors - vectors.mean(axis=0)) / (vectors.std() + 1e-9) * 0.3
    _tokenizer([_PAD, _UNKNOWN, *words]).save(str(folder / TOKENIZER), pretty=False)
    return Vocabulary(
        np.array([0, 1, *(lemmas[lemma_of[word]] for word in words)]),
        np.concatenate([np.zeros((2, 2 * _SIZE)), vectors]).astype(np.float32),
    )
