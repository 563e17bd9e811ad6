"""Stacked models, whose top level learns from the out-of-fold outputs of their base learners."""

from collections.abc import Callable
from functools import cache
from typing import Generic, Protocol, TypeVar

import numpy as np

from fourtell.progress import progress
from fourtell_ponzi.training.examples import Examples


class BaseLearners(Protocol):
    def outputs(self, examples: Examples) -> np.ndarray:
        """A column for each learner."""


class TopLearner(Protocol):
    def probabilities(self, outputs: np.ndarray, examples: Examples) -> np.ndarray: ...


Base = TypeVar("Base", bound=BaseLearners)
Top = TypeVar("Top", bound=TopLearner)


class Stacking(Generic[Base, Top]):
    def __init__(
        self, examples: Examples, fit_base: Callable[[Examples], Base], fit_top: Callable[[np.ndarray, Examples], Top]
    ) -> None:
        examples.require_both_labels()
        self.examples = examples
        self._fit_top = fit_top
        self._folds: list[int] = np.unique(examples.folds).tolist()
        # The base without folds 1 and 2 serves both the test of fold 1 and that of fold 2.
        self._base = cache(lambda without: fit_base(self._outside(without)))

    def _outside(self, folds: frozenset[int]) -> Examples:
        return self.examples[self.examples.assessable & ~np.isin(self.examples.folds, list(folds))]

    def unseen_outputs(self, *held_out: int) -> tuple[np.ndarray, Examples]:
        """Outputs for the rows outside these folds, each from a base without its own fold, and those rows."""
        without = frozenset(held_out)
        rows = self._outside(without)
        folds = np.unique(rows.folds).tolist()
        unseen = [self._base(without | {fold}).outputs(rows[rows.folds == fold]) for fold in folds]
        return np.concatenate(unseen), rows[np.argsort(rows.folds, kind="stable")]

    def fit(self, *held_out: int) -> tuple[Base, Top]:
        """A model of which no part has seen these folds."""
        return self._base(frozenset(held_out)), self._fit_top(*self.unseen_outputs(*held_out))

    def score_fold(self, fold: int, others: Examples | None = None) -> np.ndarray:
        """Probabilities for that fold's rows, or for `others`, with NaN for those that cannot be assessed."""
        rows = others or self.examples[self.examples.folds == fold]
        base, top = self.fit(fold)
        return np.where(rows.assessable, top.probabilities(base.outputs(rows), rows), np.nan)

    def out_of_fold(self) -> np.ndarray:
        scores = np.empty(len(self.examples.labels))
        for fold in progress(self._folds, "Training without each fold"):
            scores[self.examples.folds == fold] = self.score_fold(fold)
        return scores
