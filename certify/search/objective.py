"""The programs that score a candidate: its parameters, its rounds, its comparator and both sides, joined up."""

from collections.abc import Mapping
from functools import cached_property

from certify.exact.game import Game, named
from certify.exact.program import Program, extract
from certify.search import score
from certify.search.alphabet import Alphabet, Block
from certify.search.choosing import RESULTS
from certify.search.comparators import comparator_for
from certify.search.folding import fold
from certify.search.loop import Loop
from certify.search.rollout import Rollout, parameters
from certify.trace.arrays import Traced, lift, variable
from certify.trace.elementwise import where
from certify.trace.gradient import gradient
from certify.trace.rebinding import tracing
from certify.trace.scene import Scene
from certify.trace.stage import Stage

_SCORES = ("closeness", "shortfall", "worst")


def _parameters(
    scene: Scene, others: Mapping[str, Block]
) -> tuple[Alphabet, dict[str, Traced], dict[str, int], Program]:
    """The genes; each block of them; each parameter in terms of them; and a program for the free parameters."""
    blocks, placed = parameters(scene)
    genes = Alphabet(blocks | dict(others))
    parts = {name: variable("genes", (genes.size,))[part] for name, part in genes.slices.items()}
    inputs = {f"gene.{name}": part.node for name, part in parts.items()}
    known = scene.graph.inline(extract(scene.graph.nodes, placed), inputs)
    return genes, parts, known, extract(scene.graph.nodes, {name: known[name] for name in blocks})


class Objective:
    """Its programs read "genes", "T", what the rollout gives, and what the comparator responds.

    `given` gives the free parameters; `shared` what the comparator needs; `final` the comparator, both sides and the
    scores; `scoring` the scores alone.
    """

    def __init__(self, scene: Scene, game: Game, wary: bool) -> None:
        self.scene, self.game = scene, game
        self.rollout: Rollout | None = None
        nodes = scene.graph.nodes
        with scene.tracing():
            self.comparator = comparator_for(scene, game)
            key: tuple[object, ...] = ("parameters", *self.comparator.blocks.items())
            if key not in scene.made:
                scene.made[key] = _parameters(scene, self.comparator.blocks)
            self.genes, parts, known, self.given = scene.made[key]
            chosen = self.comparator.trace(parts)
            outputs = {name: value.node for name, value in chosen.items()}
            if game.rounds:
                read = set(game.final.inputs).union(*map(scene.graph.reads, outputs.values()))
                needs = frozenset(name for name in read if name.startswith(RESULTS)) | self.comparator.needs
                key = (needs, wary, self.genes.size)
                if key not in scene.made:
                    scene.made[key] = Rollout(scene, game.rounds, self.genes, known, needs, wary and not scene.as_run)
                self.rollout = scene.made[key]
                known = known | scene.made[key].results
                shared = {name: i for name, i in known.items() if name in needs or name in self.given.outputs}
                self.shared = extract(nodes, shared)
            outputs = scene.graph.inline(extract(nodes, outputs), known)
            self.final = extract(nodes, outputs | self._scores(known | outputs, wary))
        self.scoring = Loop(self.final.only(_SCORES))
        self.alphabet = self.rollout.alphabet if self.rollout else Alphabet({})

    def _scores(self, inputs: dict[str, int], wary: bool) -> dict[str, int]:
        final = self.game.final.only(("lhs", "rhs", "size", "assumed"))
        graph, noise = self.scene.graph, score.NOISE
        if wary or self.scene.as_run or self.scene.scope.options.as_run:  # there is no second search to fall back on
            out, noise = {name: Traced(i) for name, i in graph.inline(final, {}).items()}, 1000 * noise
            error = score.rounding_error(out["lhs"]) + score.rounding_error(out["rhs"])
            final = self.scene.program(out | {"size": out["size"] + error / noise})
        lhs, rhs, size, assumed = map(Traced, graph.inline(final, inputs).values())
        closeness = score.closeness(lhs, rhs, size, self.game.relation, noise)
        scores = (closeness.node, score.shortfall(assumed).node, inputs.get("worst", lift(-1).node))
        return {**dict(zip(_SCORES, scores, strict=True)), "lhs": lhs.node, "rhs": rhs.node}

    @staticmethod
    def of(stage: Stage, T: int, wary: bool) -> "Objective":
        """Horizons whose sides are the same, once their sums are folded into the rounds, share one."""
        scene, game = stage.game(T)
        key: object = id(game)
        if named("run.", game.final.inputs) and getattr(scene.statement, "regret", None) == "static":
            with tracing(scene.graph):
                game, key = fold(game, T)
        if (key, wary) not in scene.made:
            scene.made[key, wary] = Objective(scene, game, wary)
        return scene.made[key, wary]

    @cached_property
    def sides(self) -> Loop:
        return Loop(self.final.only(("lhs", "rhs")))

    @cached_property
    def slopes(self) -> Loop:
        """The score, with a penalty for unmet assumptions in place of a cliff, and its gradient "d.X"."""
        scoring = self.scoring.program
        with self.scene.tracing():
            out = {name: Traced(i) for name, i in self.scene.graph.inline(scoring, {}).items()}
            value = out["closeness"] - 1e3 * where(out["shortfall"] > 0, out["shortfall"] + 1e-6, 0)
            names = [name for name in scoring.inputs if name in ("genes", "state") or name.startswith("run.")]
            wrt = [variable(name, scoring.nodes[scoring.inputs[name]].shape).node for name in names]
            slopes = {f"d.{name}": slope for name, slope in zip(names, gradient({value.node: 1}, wrt), strict=True)}
            return Loop(self.scene.program({"value": value, "worst": out["worst"], **slopes}))
