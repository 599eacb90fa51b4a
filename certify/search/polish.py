"""Gradient ascent on every number of one candidate. Extreme points are not always the worst."""

import numpy as np

from certify.search.arena import Arena, Candidate
from certify.search.vectors import WIDTH
from certify.search.rollout import Batch
from certify.trace.errors import Untraceable


def slopes(arena: Arena, genes: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The value of each lane, and its gradients in the genes (lanes, p) and the rows (lanes, T, n)."""
    T, rollout, lanes = arena.T, arena.rollout, len(genes)
    values = {"genes": np.ascontiguousarray(genes.T), "T": np.full(lanes, float(T))}
    if rollout:
        buffers = rollout.start(genes, values["T"], history=T + 1)
        states, buffers["row"] = buffers["state"], np.ascontiguousarray(np.moveaxis(rows, 0, -1))
        rollout.loop.run(T, buffers | {"state": states[:-1], "next": states[1:]})
        values = arena.respond(values | {"state": states[-1], **{name: buffers[name] for name in rollout.runs}})
    out = arena.objective.slopes.once(values)
    full = lambda name, like: np.array(np.broadcast_to(out.get(name, 0.0), like.shape), order="C")
    of_genes, of_rows = full("d.genes", values["genes"]), np.zeros((T, rows.shape[2], lanes))
    if rollout:
        loop, setup = rollout.backwards
        carried = {"d.state": full("d.state", states[-1])[None], "d.fixed": np.zeros_like(buffers["fixed"])}
        back = {
            "fixed": buffers["fixed"],
            "state": states[-2::-1],
            "row": buffers["row"][::-1],
            "new.d.row": of_rows[::-1],
        }
        back |= {f"d.{name}": full(f"d.{name}", buffers[name])[::-1] for name in rollout.runs}
        loop.run(T, back | carried | {f"new.{name}": value for name, value in carried.items()}, start=T, step=-1)
        of_genes += setup.once(values | {name: value[0] for name, value in carried.items()})["d.genes"]
    return np.where(out["worst"] <= 0, out["value"], np.nan) + np.zeros(lanes), of_genes.T, np.moveaxis(of_rows, -1, 0)


def polish(arena: Arena, candidate: Candidate, seconds: float) -> Candidate:
    """Projected L-BFGS. The lanes try several step lengths at once."""
    if arena.scene.as_run or arena.T * arena.alphabet.size > 400_000:
        return candidate
    try:
        each = arena.seconds(WIDTH) + len(arena.objective.slopes.program.nodes) * 2.5e-6 + arena.objective.slopes.cost * 1.5e-8
        each += arena.T * arena.alphabet.size * 2e-7
        if arena.rollout and each < seconds / 3:
            each += arena.rollout.backwards[0].seconds(arena.T, 2 * WIDTH)
    except Untraceable:  # an operation without a derivative
        return candidate
    p = len(candidate.genes)
    parts = lambda points: (points[:, :p], points[:, p:].reshape(len(points), *candidate.rows.shape))
    x, value, slope = np.r_[candidate.genes, candidate.rows.ravel()], -np.inf, np.empty(0)
    points, reach, failures = np.tile(x, (WIDTH, 1)), 1.0, 0
    pairs: list[tuple[np.ndarray, np.ndarray]] = []
    for _ in range(int(seconds / each) if each < seconds / 3 else 0):
        arena.tally.seconds += each
        values, of_genes, of_rows = slopes(arena, *parts(points))
        lane = int(np.argmax(np.nan_to_num(values, nan=-np.inf)))
        if values[lane] > value + 1e-15 * abs(values[lane]):
            new = np.nan_to_num(np.r_[of_genes[lane], of_rows[lane].ravel()], nan=0, posinf=0, neginf=0)
            if len(slope):
                pairs = [*pairs[-7:], (points[lane] - x, slope - new)]
            x, value, slope, reach, failures = points[lane], values[lane], new, 1.0, 0
        elif failures == 2 or not len(slope):
            break
        else:
            pairs, reach, failures = [], 1e-4**failures, failures + 1
        with np.errstate(all="ignore"):
            direction = np.nan_to_num(_direction(x, slope, pairs))
        points = np.clip(x + reach * 4.0 ** (1 - np.c_[:WIDTH]) * direction, -1, 1)
    batch = Batch.dense(*parts(x[None]))
    polished = arena.candidate(batch, 0, arena.score(batch)[0])
    return polished if polished.score > candidate.score else candidate


def _direction(x: np.ndarray, slope: np.ndarray, pairs: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The two-loop recursion, on the coordinates that are not pressed against the cube's faces."""
    free = x * np.sign(slope) < 1
    direction = slope * free
    pairs = [(s * free, y * free) for s, y in pairs]
    pairs = [(s, y) for s, y in pairs if s @ y > 1e-10 * np.sqrt((s @ s) * (y @ y))]
    if not pairs:
        return direction / np.abs(direction).max() / 2
    weights = []
    for s, y in reversed(pairs):
        weights.append(s @ direction / (s @ y))
        direction = direction - weights[-1] * y
    direction *= pairs[-1][0] @ pairs[-1][1] / (pairs[-1][1] @ pairs[-1][1])
    for (s, y), weight in zip(pairs, reversed(weights), strict=True):
        direction += s * (weight - y @ direction / (s @ y))
    return direction
