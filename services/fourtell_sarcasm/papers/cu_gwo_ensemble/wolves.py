"""Grey wolf optimisation, with and without the clan update of elephant herding. All minimise over [0, 1]^n."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Fitness = Callable[[np.ndarray], float]


@dataclass(frozen=True)
class Optimum:
    position: np.ndarray
    fitness: float


@dataclass(frozen=True)
class Clans:
    count: int = 5
    # How strongly a member is drawn to its clan's best find, and to its clan's centre.
    alpha: float = 0.5
    beta: float = 0.5
    # The random step's size at the start. It shrinks to nothing.
    step: float = 0.05


def grey_wolf_search(
    fitness: Fitness, start: np.ndarray, epochs: int, rng: np.random.Generator, clans: Clans | None
) -> Optimum:
    """CU-GWO, or with no clans plain grey wolf. Calls `fitness` for each wolf at the start and in each epoch."""
    wolves, scores = start, np.array([fitness(wolf) for wolf in start])
    leaders, leader_scores = wolves, scores
    own_best, own_scores = wolves.copy(), scores.copy()
    for epoch in range(epochs):
        best = np.argsort(leader_scores, kind="stable")[:3]
        leaders, leader_scores, remaining = leaders[best], leader_scores[best], 1 - epoch / epochs
        shape = (len(leaders), *wolves.shape)
        # Measured from the middle of the range: grey wolf's steps grow with the distance from its origin.
        distance = np.abs(rng.uniform(0, 2, shape) * (leaders[:, None] - 0.5) - (wolves - 0.5))
        moved = (leaders[:, None] - 2 * remaining * rng.uniform(-1, 1, shape) * distance).mean(axis=0)
        if clans:
            for clan in range(min(clans.count, len(wolves))):
                members = slice(clan, None, clans.count)
                best_find, centre = own_best[members][own_scores[members].argmin()], wolves[members].mean(axis=0)
                chance = rng.random((2, *moved[members].shape))
                pull = clans.alpha * chance[0] * (best_find - moved[members])
                pull += clans.beta * chance[1] * (centre - moved[members])
                moved[members] += pull + clans.step * remaining * rng.uniform(-1, 1, pull.shape)
        wolves = np.clip(moved, 0, 1)
        scores = np.array([fitness(wolf) for wolf in wolves])
        better = scores < own_scores
        own_best[better], own_scores[better] = wolves[better], scores[better]
        leaders, leader_scores = np.concatenate([leaders, wolves]), np.append(leader_scores, scores)
    return Optimum(leaders[leader_scores.argmin()], float(leader_scores.min()))
