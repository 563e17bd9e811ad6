"""The paper's text handling as a tokenizer, and its three word embeddings."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from gensim.models import KeyedVectors, Word2Vec
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from fourtell.errors import InvalidInput
from fourtell.offline.training.pretrained import load_pretrained

SIZE = 100
SPECIALS = ["[PAD]", "[CLS]", "[SEP]", "[UNK]"]
_WINDOW, _MOST_WORDS = 5, 20_000


def learn_tokenizer(texts: Sequence[str]) -> Tokenizer:
    """Drops hashtags, stop words and punctuation. Links and mentions are already gone."""
    tokenizer = Tokenizer(models.WordLevel(unk_token="[UNK]"))
    dropped = rf"#\w+|\b(?:{'|'.join(sorted(ENGLISH_STOP_WORDS))})\b|[^\w\s]"
    tokenizer.normalizer = normalizers.Replace(Regex(dropped), " ")
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.train_from_iterator(
        texts, trainers.WordLevelTrainer(vocab_size=_MOST_WORDS, special_tokens=SPECIALS, show_progress=False)
    )
    tokenizer.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1", [("[CLS]", 1), ("[SEP]", 2)]
    )
    return tokenizer


def word2vec(sentences: list[list[int]], count: int, seed: int) -> np.ndarray:
    model = Word2Vec(sentences, vector_size=SIZE, window=_WINDOW, min_count=1, sg=1, epochs=20, seed=seed, workers=1)
    vectors = np.zeros((count, SIZE), np.float32)
    vectors[model.wv.index_to_key] = model.wv.vectors
    return vectors


def glove(sentences: list[list[int]], count: int, seed: int) -> np.ndarray:
    """Weighted least squares on the log of co-occurrence counts (Pennington, Socher and Manning, 2014)."""
    together: Counter[tuple[int, int]] = Counter()
    for words in sentences:
        for distance in range(1, _WINDOW + 1):
            for left, right in zip(words, words[distance:], strict=False):
                together[left, right] += 1 / distance  # type: ignore[assignment]
                together[right, left] += 1 / distance  # type: ignore[assignment]
    if not together:
        raise InvalidInput("GloVe needs texts of two words or more")
    pairs, counts = torch.tensor(list(together)), torch.tensor(list(together.values()))
    weights, targets = (counts / 10).clamp(max=1) ** 0.75, counts.log()
    # Word and context vectors, each with its bias as the last value.
    tables = (torch.rand((2, count, SIZE + 1), generator=torch.Generator().manual_seed(seed)) - 0.5) / 10
    optimiser = torch.optim.Adam([tables.requires_grad_()], 0.02)
    for _ in range(30):
        optimiser.zero_grad()
        for rows in torch.arange(len(pairs)).split(50_000):
            word, context = (torch.nn.functional.embedding(pairs[rows, side], tables[side]) for side in (0, 1))
            fitted = (word[:, :-1] * context[:, :-1]).sum(dim=1) + word[:, -1] + context[:, -1]
            (weights[rows] * (fitted - targets[rows]) ** 2).sum().backward()
        optimiser.step()
    return tables.detach().sum(dim=0)[:, :-1].numpy()


def from_file(words: list[str], path: Path) -> np.ndarray:
    """A GloVe text file: a word and its values on each line."""
    try:
        known = KeyedVectors.load_word2vec_format(path, no_header=True)
    except (OSError, ValueError, EOFError) as error:
        raise InvalidInput(f"cannot read {path} as word vectors: {error}") from None
    return np.array([known[word] if word in known else np.zeros(known.vector_size) for word in words], np.float32)


_embedded: dict[tuple[str, str], np.ndarray] = {}


def bert(words: list[str], name: str) -> np.ndarray:
    """Words that an earlier run in this process has embedded are not embedded again."""
    if new := sorted((word for word in words if (name, word) not in _embedded), key=len):
        tokenizer, model = load_pretrained(name)
        for start in range(0, len(new), 128):
            batch = tokenizer(
                new[start : start + 128], padding=True, truncation=True, max_length=8, return_tensors="pt"
            )
            with torch.no_grad():
                tokens, mask = model(**batch)[0], batch["attention_mask"][..., None]
            means = ((tokens * mask).sum(dim=1) / mask.sum(dim=1)).numpy()
            _embedded.update(zip(((name, word) for word in new[start : start + 128]), means, strict=True))
    vectors = np.array([_embedded[name, word] for word in words])
    vectors -= vectors.mean(axis=0)
    return vectors @ np.linalg.svd(vectors, full_matrices=False)[2][:SIZE].T
