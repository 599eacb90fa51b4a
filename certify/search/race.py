"""A second, longer look at the closest calls of a survey."""

from collections.abc import Iterable

import numpy as np

from certify.search.score import UNMET
from certify.search.survey import Key, Survey


def _score(survey: Survey, key: Key) -> float:
    return np.round(survey.cells[key].score, 9)


def _ranked(survey: Survey, keys: Iterable[Key]) -> list[Key]:
    """The most promising first: a cell gets credit for how little it has been searched. A plain equality comes last,
    since it cannot be improved unless the statement fails, and it may hide a failure elsewhere."""

    def promise(key: Key) -> tuple[bool, float]:
        score, arena = _score(survey, key), survey.cells[key].arena
        unknown = min(arena.seconds(64) / (arena.tally.seconds + 1e-9), 1) ** 0.5
        return abs(score - 1) > 1e-6, score + 0.5 * unknown * np.clip(min(1.02 - score, score), 0, 1)

    return sorted(sorted(keys), key=promise, reverse=True)


def _or_longer(survey: Survey, key: Key) -> Key:
    """A ratio that peaks at a middling horizon may only look so because the longest is hard to search. So the
    longest gets as much time."""
    longest = max(other for other in survey.cells if other[1:] == key[1:])
    spent = lambda key: survey.cells[key].arena.tally.seconds
    return longest if key[0] >= 30 and spent(longest) < spent(key) else key


def _improve(survey: Survey, key: Key, seconds: float) -> None:
    """Start again from the best other horizon in this dimension, and the best other dimension at this horizon."""
    cell, before = survey.cells[key], survey.cells[key].score
    for axis in (1, 0):
        line = [other for k, other in survey.cells.items() if (k[axis], k[2]) == (key[axis], key[2]) and k != key]
        if line:
            cell.inherit(max(line, key=lambda other: other.score))
    cell.refine(seconds)
    cell.gain = cell.score - before if before > UNMET else 0
    survey.review(key, seconds)


def second_look(survey: Survey, horizons: list[int], dims: list[int], seconds: float) -> None:
    """The closest call at each horizon; and the lowest dimension at the longest, which is quick to search and passes
    its findings upward."""
    planned = _ranked(survey, (key for key in survey.cells if key[0] in horizons and key[1] in dims))
    closest = {key[0]: key for key in reversed(planned)}
    lowest = [key for key in planned if key[:2] == (horizons[-1], dims[0])]
    weights = {key: (key[0] + 3) ** 0.4 for key in sorted({*closest.values(), *lowest[:1]})}
    for key, weight in weights.items():
        if len(weights) > 1 and not survey.failure:
            _improve(survey, key, seconds * weight / sum(weights.values()))


def race(survey: Survey, turns: int, seconds: float) -> None:
    """Long turns for the most promising cells. The highest score gets the last."""
    for _ in range(turns - 1):
        if not survey.failure:
            _improve(survey, _or_longer(survey, _ranked(survey, survey.cells)[0]), seconds / turns)
    _improve(survey, min(survey.cells, key=lambda key: (-_score(survey, key), key)), seconds / turns)


def close_in(survey: Survey, turns: int, seconds: float) -> None:
    """Go on with a near miss, or with any call whose last gain was a fair part of what it still lacks."""
    for turn in range(2 * turns):
        key = _ranked(survey, survey.cells)[0]
        cell, lacking = survey.cells[key], 1 - survey.cells[key].score
        if not survey.failure and lacking > 1e-6 and (cell.gain > 0.1 * lacking or (lacking < 0.05 and turn < 2)):
            _improve(survey, _or_longer(survey, key), seconds)
