"""The paper's network, in two parts: a body that is fixed once trained, and a top that adapts."""

import torch
from torch import nn

from fourtell_sentiment.papers.cnn_bilstm.words import Vocabulary

DEPTH = 5
LEAVES = 2**DEPTH
_FILTERS, _WIDTHS, _STATE, _DENSE, _CLASSES = 200, (1, 2, 3, 4, 5), 128, 128, 3
_FAR = 1e4


class Body(nn.Module):
    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.lemma_rows = nn.Buffer(torch.from_numpy(vocabulary.lemma_rows))
        self.words = nn.Embedding.from_pretrained(torch.tensor(vocabulary.vectors), freeze=False, padding_idx=0)
        size = vocabulary.vectors.shape[1]
        self.convolutions = nn.ModuleList(nn.Conv1d(size, _FILTERS, width) for width in _WIDTHS)
        self.forwards, self.backwards = (nn.LSTM(size, _STATE, batch_first=True) for _ in range(2))

    def embed(self, ids: torch.Tensor) -> torch.Tensor:
        return self.words(self.lemma_rows[ids])

    def convolve(self, vectors: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        channels = vectors.transpose(1, 2)
        return torch.cat(
            [
                (layer(nn.functional.pad(channels, (0, width - 1))).relu() * mask[:, None]).amax(dim=2)
                for width, layer in zip(_WIDTHS, self.convolutions, strict=True)
            ],
            dim=1,
        )

    def recur(self, vectors: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """The backward pass starts at a text's last word, not in its padding."""
        mirror = (mask.sum(1, keepdim=True) - mask.cumsum(1)).long()[..., None]

        def reverse(values: torch.Tensor) -> torch.Tensor:
            return values.gather(1, mirror.expand(-1, -1, values.shape[2]))

        return torch.cat([self.forwards(vectors)[0], reverse(self.backwards(reverse(vectors))[0])], dim=2)


class Top(nn.Module):
    """Bare parameters keep their names in the exported graph, where an update finds them."""

    def __init__(self, convolved: bool = True, recurrent: bool = True, attentive: bool = True) -> None:
        super().__init__()
        self._attentive = float(attentive)
        self.attention_weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(2 * _STATE, 2 * _STATE)))
        self.attention_bias = nn.Parameter(torch.randn(2 * _STATE) * 0.01)
        self.attention_query = nn.Parameter(torch.randn(2 * _STATE, 1) * 0.05)
        self.dropout = nn.Dropout(0.5)
        self.dense = nn.Linear(convolved * _FILTERS * len(_WIDTHS) + recurrent * 2 * _STATE, _DENSE)
        self.sentiment = nn.Linear(_DENSE, _CLASSES)
        # The Hoeffding tree: each leaf is a box of probabilities. There is none until the first update.
        self.leaf_lower = nn.Buffer(torch.full((LEAVES, _CLASSES), 2.0))
        self.leaf_upper = nn.Buffer(torch.full((LEAVES, _CLASSES), 3.0))
        self.leaf_shares = nn.Buffer(torch.zeros(LEAVES, _CLASSES))

    def summarise(self, states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        scores = torch.tanh(states @ self.attention_weight + self.attention_bias) @ self.attention_query
        weights = (scores * self._attentive - _FAR * (1 - mask[..., None])).softmax(dim=1)
        return (weights * states).sum(dim=1)

    def hidden(self, parts: list[torch.Tensor]) -> torch.Tensor:
        return self.dense(self.dropout(torch.cat(parts, dim=1))).relu()

    def with_tree(self, probabilities: torch.Tensor) -> torch.Tensor:
        points = probabilities[:, None]
        inside = ((points > self.leaf_lower) & (points <= self.leaf_upper)).float().amin(dim=2)
        mixed = probabilities + inside @ self.leaf_shares
        return mixed / mixed.sum(dim=1, keepdim=True)


class Network(nn.Module):
    def __init__(
        self, vocabulary: Vocabulary, convolved: bool = True, recurrent: bool = True, attentive: bool = True
    ) -> None:
        super().__init__()
        self._convolved, self._recurrent = convolved, recurrent
        self.body, self.top = Body(vocabulary), Top(convolved, recurrent, attentive)
        # Volatility, and the logit of urgency.
        self.extra = nn.Linear(_DENSE, 2)

    def outputs(self, ids: torch.Tensor, attention_mask: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        vectors, mask = self.body.embed(ids), attention_mask.float()
        parts = [self.body.convolve(vectors, mask)] if self._convolved else []
        parts += [self.top.summarise(self.body.recur(vectors, mask), mask)] if self._recurrent else []
        hidden = self.top.hidden(parts)
        return self.top.sentiment(hidden), self.extra(hidden)

    def forward(self, ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.top.with_tree(self.outputs(ids, attention_mask)[0].softmax(dim=1))
