"""The whole method as torch modules, so that it exports to one graph of standard operators."""

from typing import Any

import numpy as np
import torch
from torch import nn

from fourtell_sarcasm.papers.cu_gwo_ensemble.words import SPECIALS

_POSITIONS = 26


class _Constants(nn.Module):
    """A module of fixed arrays, which become constants of the exported graph."""

    def add_constants(self, **arrays: Any) -> None:
        for name, values in arrays.items():
            tensor = torch.as_tensor(np.asarray(values))
            self.register_buffer(name, tensor.float() if tensor.is_floating_point() else tensor)

    def __getattr__(self, name: str) -> Any:
        """Tells the type checker that a constant may be of any type."""
        return super().__getattr__(name)


class TextFeatures(_Constants):
    """A text's mean word vector, and the numbers of its first words."""

    def __init__(self, vectors: np.ndarray, padding: str) -> None:
        super().__init__()
        self.add_constants(vectors=vectors)
        self._zeros_first = padding == "zero"

    def forward(self, ids: torch.Tensor, mask: torch.Tensor, types: torch.Tensor) -> torch.Tensor:
        in_text = mask * (1 - types)
        known = (in_text * (ids >= len(SPECIALS))).float()[..., None]
        mean = (self.vectors[ids] * known).sum(dim=1) / known.sum(dim=1).clamp(min=1)
        # The words lie between [CLS] and [SEP].
        length = (in_text.sum(dim=1, keepdim=True) - 2).clamp(max=_POSITIONS)
        place = torch.arange(_POSITIONS)[None] - (_POSITIONS - length) * int(self._zeros_first)
        filled = ((place >= 0) & (place < length)).long()
        return torch.cat([mean, (ids.gather(1, (place + 1) * filled) * filled).float()], dim=1)


class Standardise(_Constants):
    def __init__(self, features: np.ndarray) -> None:
        super().__init__()
        spread = features.std(axis=0)
        self.add_constants(mean=features.mean(axis=0), spread=spread + (spread < 1e-9))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return (features - self.mean) / self.spread


class Members(_Constants):
    """A fitted scikit-learn forest, RBF SVM and one-layer network: three outputs from 0 to 1."""

    def __init__(self, columns: np.ndarray, forest: Any, svm: Any, network: Any) -> None:
        super().__init__()
        trees = [member.tree_ for member in forest.estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])

        def joined(side: str) -> np.ndarray:
            """A leaf leads to itself, so every tree can take the same number of steps."""
            steps = (
                np.where(getattr(tree, side) < 0, np.arange(tree.node_count), getattr(tree, side)) for tree in trees
            )
            return np.concatenate([step + root for step, root in zip(steps, roots, strict=True)])

        exact = np.concatenate([tree.threshold for tree in trees])
        rounded = exact.astype(np.float32)
        self._depth, self._gamma = max(tree.max_depth for tree in trees), float(svm.gamma)
        self.add_constants(columns=columns, roots=roots, left=joined("children_left"), right=joined("children_right"))
        self.add_constants(split_features=np.concatenate([tree.feature.clip(0) for tree in trees]))
        self.add_constants(thresholds=np.where(rounded > exact, np.nextafter(rounded, -np.inf), rounded))
        self.add_constants(shares=np.concatenate([tree.value[:, 0, 1] for tree in trees]))
        self.add_constants(support=svm.support_vectors_, dual_coefficients=svm.dual_coef_[0], intercept=svm.intercept_)
        self.add_constants(
            hidden_weights=network.coefs_[0],
            hidden_bias=network.intercepts_[0],
            out_weights=network.coefs_[1],
            out_bias=network.intercepts_[1],
        )

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        chosen = features[:, self.columns]
        nodes = self.roots[None] + torch.zeros_like(chosen[:, :1]).long()
        for _ in range(self._depth):
            nodes = torch.where(
                chosen.gather(1, self.split_features[nodes]) <= self.thresholds[nodes],
                self.left[nodes],
                self.right[nodes],
            )
        squared = (chosen**2).sum(dim=1, keepdim=True) - 2 * chosen @ self.support.T + (self.support**2).sum(dim=1)
        margin = ((-self._gamma * squared).exp() * self.dual_coefficients).sum(dim=1) + self.intercept
        logit = ((chosen @ self.hidden_weights + self.hidden_bias).relu() @ self.out_weights + self.out_bias)[:, 0]
        return torch.stack([self.shares[nodes].mean(dim=1), margin.sigmoid(), logit.sigmoid()], dim=1)


class Cnn(nn.Module):
    """Combines the three members' outputs into a logit."""

    def __init__(self) -> None:
        super().__init__()
        layers = [
            nn.Conv1d(1, 8, 2, padding=1),
            nn.ReLU(),
            nn.Conv1d(8, 8, 2),
            nn.ReLU(),
            nn.Conv1d(8, 8, 2),
            nn.Tanh(),
        ]
        self.body = nn.Sequential(nn.Unflatten(1, (1, 3)), *layers, nn.MaxPool1d(2), nn.Flatten())
        self.last = nn.Linear(8, 1)

    def hidden(self, outputs: torch.Tensor) -> torch.Tensor:
        return self.body(4 * outputs - 2)

    def forward(self, outputs: torch.Tensor) -> torch.Tensor:
        return self.last(self.hidden(outputs))[:, 0]


class Ensemble(nn.Module):
    """Every stage in turn, from token ids to the two probabilities."""

    def __init__(self, features: TextFeatures, *steps: nn.Module) -> None:
        super().__init__()
        self.features, self.steps = features, nn.Sequential(*steps)

    def forward(self, *tensors: torch.Tensor) -> torch.Tensor:
        sarcastic = self.steps(self.features(*tensors)).sigmoid()
        return torch.stack([1 - sarcastic, sarcastic], dim=1)
