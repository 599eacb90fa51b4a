"""Games whose worst-case regret is known without certify: from a dynamic programme or a closed form."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from certify import Ball, Box, Claim, Linear, Simplex


class Hedge:
    """The rate is eta / t^decay, applied to the whole past."""

    def __init__(self, d, eta, decay=0):
        self.eta, self.decay, self.total = eta, decay, np.zeros(d)

    def predict(self, t):
        rate = self.eta / t**self.decay if self.decay else self.eta
        weights = np.exp(-rate * (self.total - self.total.min()))
        return weights / weights.sum()

    def update(self, g):
        self.total += g


class Multiplicative:
    """Hedge by multiplying. In float64 a weight can underflow for good."""

    def __init__(self, d, eta):
        self.w, self.eta = np.ones(d) / d, eta

    def predict(self):
        return self.w

    def update(self, g):
        self.w = self.w * np.exp(-self.eta * g)
        self.w /= self.w.sum()


class Descent:
    def __init__(self, domain, eta):
        self.domain, self.eta, self.w = domain, eta, domain.start

    def predict(self):
        return self.w

    def update(self, g):
        self.w = self.domain.project(self.w - self.eta * g)


class LazyDescent:
    def __init__(self, d, domain, eta):
        self.domain, self.eta, self.total = domain, eta, np.zeros(d)

    def predict(self):
        return self.domain.project(-self.eta * self.total)

    def update(self, g):
        self.total += g


def hedge_worst(d, T, eta, decay=0):
    """The largest regret over losses in {0, 1}^d. A state is the sorted list of how far each expert is behind."""
    if d == 2:
        lead, value = np.arange(T + 2), np.r_[0.0, np.full(T + 1, -np.inf)]
        for t in range(1, T + 1):
            behind = np.exp(-np.logaddexp(0, eta / t**decay * lead))  # the weight of the trailing expert
            apart, closer = value + behind, value - behind
            value = np.maximum(value, np.maximum(np.r_[-np.inf, apart[:-1]], np.r_[closer[1:], -np.inf]))
        return value.max()
    letters = np.array(list(itertools.product((0, 1), repeat=d)))
    states, value = np.zeros((1, d), int), np.zeros(1)
    for t in range(1, T + 1):
        weights = np.exp(-eta / t**decay * states)
        after = np.sort(states[:, None] + letters).reshape(-1, d)
        gains = (value[:, None] + (weights / weights.sum(1, keepdims=True)) @ letters.T).ravel() - after[:, 0]
        after = after - after[:, :1]
        order = np.argsort(-gains)
        first = order[np.unique(after[order] @ (T + 1) ** np.arange(d), return_index=True)[1]]
        states, value = after[first], gains[first]
    return value.max()


def interval_worst(T, steps):
    """Projected descent on [-1, 1] with step 1 / steps, over gradients in {-1, 0, 1}, against u = -1."""
    w = np.arange(-steps, steps + 1) / steps
    value = np.where(w == 0, 0.0, -np.inf)
    for _ in range(T):
        down, up = value + w + 1, value - w - 1
        value = np.max([value, np.r_[down[1:], up[-1]], np.r_[down[0], up[:-1]]], axis=0)
    return value.max()


def ball_worst(T, eta):
    """Descent, projected or lazy, on the unit ball in two or more dimensions, for eta at most 1."""
    return 1 / (2 * eta) + eta * T / 2 if eta * T >= 1 else T - eta * T * (T - 1) / 2


@dataclass
class Game:
    name: str
    learner: Callable
    domain: object
    gradients: object
    d: int
    T: int
    eta: float
    worst: Callable[[], float]

    def claim(self, bound):
        sets = dict(domain=self.domain, losses=Linear(self.gradients))
        return Claim(self.learner, **sets, given={"eta": self.eta}, horizons=[self.T], dims=[self.d], bound=bound)


def hedge_game(d, T, eta, decay=0):
    name, learner = "Hedge, falling rate" if decay else "Hedge", partial(Hedge, decay=decay)
    return Game(name, learner, Simplex(), Box(0, 1), d, T, eta, partial(hedge_worst, d, T, eta, decay))


def ball_game(d, T, eta, lazy=False):
    name, learner = ("lazy descent, ball", LazyDescent) if lazy else ("descent, ball", Descent)
    return Game(name, learner, Ball(1), Ball(1), d, T, eta, partial(ball_worst, T, eta))


def box_game(d, T, steps):
    """The coordinates do not interact, so the worst case is d times that of the interval."""
    return Game("descent, box", Descent, Box(-1, 1), Box(-1, 1), d, T, 1 / steps, lambda: d * interval_worst(T, steps))


def games(seed):
    """Each seed draws other step sizes: from half to twice the tuned one."""
    rng = np.random.default_rng(seed)
    around = lambda eta: float(f"{eta * 2 ** rng.uniform(-1, 1):.3g}")
    experts = [(2, 3), (2, 40), (2, 700), (2, 10_000), (3, 12), (3, 60), (3, 200), (4, 25), (5, 16), (6, 10), (8, 5)]
    balls = [(2, 7), (3, 150), (16, 1000), (5, 10_000)]
    return [
        *(hedge_game(d, T, around(np.sqrt(8 * np.log(d) / T))) for d, T in experts),
        *(hedge_game(d, T, around(2 * np.sqrt(np.log(d))), 0.5) for d, T in [(2, 300), (2, 5000), (3, 50)]),
        *(ball_game(d, T, around(T**-0.5)) for d, T in balls),
        *(ball_game(d, T, around(T**-0.5), lazy=True) for d, T in [(2, 33), (8, 2000)]),
        *(box_game(d, T, round(around(np.sqrt(T)))) for d, T in [(1, 90), (1, 4000), (16, 300)]),
    ]
