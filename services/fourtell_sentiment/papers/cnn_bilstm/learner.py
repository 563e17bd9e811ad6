"""The published adaptation: mini-batches update the attention weights and a Hoeffding tree, and nothing else."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from river.tree import HoeffdingTreeClassifier
from torch.nn.utils.rnn import pad_sequence

from fourtell_sentiment.adaptation.learner import Learner, Weights
from fourtell_sentiment.papers.cnn_bilstm.network import DEPTH, Top

_ATTENTION = ("top.attention_weight", "top.attention_bias", "top.attention_query")
_TREE = ("top.leaf_lower", "top.leaf_upper", "top.leaf_shares")
_BATCH, _PASSES, _LEARNING_RATE = 256, 3, 1e-3


def _boxes(nodes: Any, number: int, lower: np.ndarray, upper: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Each leaf's bounds and class shares, from river's table of nodes."""
    node = nodes.loc[number]
    if node.is_leaf:
        counts = np.array([node.stats.get(label, 0) + 1 for label in range(len(lower))])
        yield lower, upper, counts / counts.sum()
        return
    is_split = np.arange(len(lower)) == node.feature
    left, right = nodes.index[nodes.parent.isin([number])]
    yield from _boxes(nodes, left, lower, np.where(is_split, np.minimum(upper, node.threshold), upper))
    yield from _boxes(nodes, right, np.where(is_split, np.maximum(lower, node.threshold), lower), upper)


def _top(weights: Weights) -> Top:
    top = Top().eval().requires_grad_(False)
    top.load_state_dict({name.removeprefix("top."): torch.tensor(values) for name, values in weights.items()})
    return top


def _logits(top: Top, embeddings: Sequence[Any]) -> torch.Tensor:
    states = pad_sequence([each for each, _ in embeddings], batch_first=True)
    mask = pad_sequence([torch.ones(len(each)) for each, _ in embeddings], batch_first=True)
    return top.sentiment(top.hidden([torch.stack([each for _, each in embeddings]), top.summarise(states, mask)]))


class AttentionLearner(Learner):
    adapted = (*_ATTENTION, *_TREE)

    def reads(self, name: str) -> bool:
        return name.startswith("top.")

    def frozen_outputs(self, graph: onnx.GraphProto) -> list[str]:
        """The BiLSTM's states, and the convolutions' and the attention's joined values."""
        return [
            next(node.input[0] for node in graph.node if name in node.input)
            for name in (_ATTENTION[0], "top.dense.weight")
        ]

    def embed(self, texts: Sequence[Sequence[str]]) -> list[Any]:
        """Only a text's first window is read."""
        found = {
            text: (torch.tensor(states), torch.tensor(joined[: -states.shape[1]]))
            for text, (states, joined) in self.run_frozen([passages[:1] for passages in texts])
        }
        return [found[text] for text in range(len(texts))]

    def uncalibrated(self, weights: Weights, embeddings: Sequence[Any]) -> np.ndarray:
        top = _top(weights)
        batches = (embeddings[start : start + _BATCH] for start in range(0, len(embeddings), _BATCH))
        return np.concatenate([top.with_tree(_logits(top, batch).softmax(dim=1)).numpy() for batch in batches])

    def fit(self, weights: Weights, embeddings: Sequence[Any], labels: np.ndarray, rate: float) -> Weights:
        """The tree grows afresh over the rolling window, so the store's labels are all the state that it has."""
        top = _top(weights)
        tree = HoeffdingTreeClassifier(grace_period=32, delta=0.01, tau=0.15, max_depth=DEPTH, leaf_prediction="mc")
        attention = [top.get_parameter(name.removeprefix("top.")).requires_grad_(True) for name in _ATTENTION]
        optimiser = torch.optim.AdamW(attention, _LEARNING_RATE * rate)
        present, truth = map(torch.from_numpy, np.unique(labels, return_inverse=True))
        for done in range(1, _PASSES + 1):
            for start in range(0, len(embeddings), _BATCH):
                logits = _logits(top, embeddings[start : start + _BATCH])
                torch.nn.functional.cross_entropy(logits[:, present], truth[start : start + _BATCH]).backward()
                optimiser.step()
                optimiser.zero_grad()
                if done == _PASSES:
                    for point, label in zip(logits.softmax(dim=1).tolist(), labels[start:].tolist(), strict=False):
                        tree.learn_one(dict(enumerate(point)), label)
        grown = [values.numpy() for values in Top().buffers()]
        # A tree that has not split has no table, and nothing to add.
        nodes = tree.to_dataframe()
        for leaf, box in enumerate(() if nodes is None else _boxes(nodes, 0, np.full(3, -1.0), np.full(3, 2.0))):
            for values, part in zip(grown, box, strict=True):
                values[leaf] = part
        return weights | dict(zip(self.adapted, [*(each.detach().numpy() for each in attention), *grown], strict=True))
