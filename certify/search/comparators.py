"""How the adversary picks the comparator once the run is known."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from certify.exact.game import Game
from certify.search.alphabet import Block
from certify.search.choosing import MANY_STEPS, Comparator, Referee, anchors, toward
from certify.search.hindsight import Hindsight, Values
from certify.search.intervals import WorstInterval
from certify.search.switching import WorstSequence
from certify.trace.arrays import Traced, variable
from certify.trace.elementwise import where
from certify.trace.scene import Scene


class BestInHindsight(Comparator):
    """Linear losses, and a bound that does not read u."""

    def __init__(self, scene: Scene) -> None:
        self.domain = scene.sets.domain

    def trace(self, genes: Mapping[str, Traced]) -> dict[str, Traced]:
        return {"u": self.domain.linear_min(variable("sum.g", self.domain.shape))}


class Anchored(Comparator):
    """The genes choose an anchor near which the best u tends to be, and the gradient moves u from there."""

    def __init__(self, scene: Scene) -> None:
        self.scene, domain = scene, scene.sets.domain
        self.blocks = anchors(scene) | {"nudge": Block(domain.shape[0], domain.shape[0], ())}

    def trace(self, genes: Mapping[str, Traced]) -> dict[str, Traced]:
        key = ("anchored", genes["nudge"].node)  # the same at every horizon
        if key not in self.scene.made:
            self.scene.made[key] = self._point(genes).node
        return {"u": Traced(self.scene.made[key])}

    def _point(self, genes: Mapping[str, Traced]) -> Traced:
        domain, anchor, reach = self.scene.sets.domain, genes["anchor"][0], genes["reach"][0]
        pull = variable("sum.g", domain.shape)
        greedy = toward(domain.start, domain.linear_min(pull) if domain.bounded else -pull, reach, domain.bounded)
        played = where(anchor < 0.4, variable("last.w", domain.shape), variable("sum.w", domain.shape) / variable("T"))
        u = where(anchor <= 0, greedy, where(anchor < 0.7, played, domain.place(genes["free"])))
        scale = domain.size if domain.bounded else abs(u).max() + 1e-6
        return domain.retract(u + scale * genes["nudge"])


class Fitted(Anchored):
    """Non-linear losses. The last look descends from the anchor to the point of least loss."""

    def __init__(self, scene: Scene, game: Game) -> None:
        super().__init__(scene)
        self.game = game

    @cached_property
    def referee(self) -> Referee:
        with self.scene.tracing():
            return Referee(Hindsight(self.scene, self.game))

    def improve(self, values: Values, chosen: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        whole = np.array([[0]]), np.array([[len(values["run.loss"])]])
        best = self.referee.hindsight.descend(values, *whole, chosen["u"][:, None], MANY_STEPS)[:, 0]
        # A bound that grows with u may be tightest on the way there.
        return self.referee.better(values, chosen, {"u": best + np.linspace(0, 1, 8, False) * (chosen["u"] - best)})


def comparator_for(scene: Scene, game: Game) -> Comparator:
    """Call while tracing."""
    regret = getattr(scene.statement, "regret", "static")
    if regret == "interval":
        return WorstInterval(scene, game)
    if "u" not in game.final.inputs:
        return Comparator()
    if regret == "dynamic":
        return WorstSequence(scene, game)
    if not scene.loss.linear and {"run.loss", "run.z"} <= game.final.inputs.keys():
        return Fitted(scene, game)
    reads_u = scene.asks_for("u") or "u" in game.final.only(["rhs", "assumed"]).inputs
    plain = scene.loss.linear and scene.sets.domain.bounded and getattr(scene.statement, "quantity", None) is None
    return BestInHindsight(scene) if plain and not reads_u else Anchored(scene)
