"""`Space`: a reading's parameters, sets and mirror map, and the vectors that a few rounds bring about.

Vectors are combinations of basis vectors about which nothing is known but what is recorded here.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

from certify.exact.proofs.algebra import Scalar, require
from certify.exact.proofs.field import Field
from certify.exact.proofs.forms import Form, Norm, Vector, dot
from certify.exact.proofs.reading import RESERVED, Reading, evaluate

INFINITY, OWN_DUAL = "inf", "dual"  # exponents of norms, besides scalars


@dataclass
class Region:
    """Where a set is bounded, it lies within `radius` of `middle * ones` in the p-norm."""

    kind: str
    radius: Any = None
    p: Any = None
    middle: Any = 0
    diameter: Any = None


def _regions(one: Scalar) -> dict[str, Any]:
    def checked(region: Region) -> Region:
        size = region.diameter if region.radius is None else region.radius
        require(size.at_least(0), f"the {region.kind} may be empty")
        require(region.p in (None, INFINITY) or region.p.at_least(1), f"the {region.kind} may not be convex")
        return region

    return {
        "Reals": lambda: Region("Reals"),
        "Simplex": lambda: Region("Simplex", one, one),
        "Ball": lambda radius, p: checked(Region("Ball", radius, p)),
        "Box": lambda low, high: checked(Region("Box", (high - low) / 2, INFINITY, (high + low) / 2)),
        "ConvexSet": lambda diameter: checked(Region("ConvexSet", diameter=diameter)),
    }


class Space:
    """`longer` leaves out the horizons below it."""

    def __init__(self, reading: Reading, longer: int = 1) -> None:
        self.reading, self.field = reading, Field()
        self.one = self.field.number(1)
        self.names: dict[str, Any] = {"inf": INFINITY}
        self.functions = self.field.functions()
        require(list(reading.ranges)[:2] == ["d", "T"] and not set(reading.ranges) & set(RESERVED), "a name is taken")
        for name, ends in reading.ranges.items():
            low, high = (None if end is None else self.scalar(end) for end in ends)
            if name in ("d", "T"):
                require(low and low.rational and low.rational.q == 1 and low.at_least(1), f"{name} must start from 1")
                low = self.field.maximum(low, self.one * (longer if name == "T" else 1))  # type: ignore[arg-type]
                require(high is None or (high.rational and high.at_least(low)), f"the range of {name} is too short")
            self.names[name] = self.field.variable(name, low, high)
        self.d = self.names["d"]
        self.domain, self.losses = self._region(reading.domain), self._region(reading.losses)
        self.hints = self._region(reading.hints) if reading.hints else None
        self.points: list[str] = []  # the basis vectors that lie in the domain
        self.regions: dict[str, Region] = {}  # the set in which each basis vector lies
        self.calls: dict[str, tuple[str, Vector]] = {}  # the basis vectors that are argmins: the function, its argument
        self._met: dict[str, list[tuple[Vector, Any]]] = {"psi": [], "norm": []}
        self.start = Vector() if self.domain.kind in ("Ball", "Reals") else self.basis("start", self.domain)
        self.names |= {"zero": Vector(), "start": self.start}
        if self.domain.kind == "Simplex":
            self.names["ones"] = self.d * self.start
        self._choose_mirror()
        self.functions |= {name: getattr(self, name) for name in ("project", "linear_min", "step", "leader")}
        self.functions |= {"dot": dot, "psi": self.psi, "divergence": self.divergence}
        self.functions |= {"norm": lambda x, p: Norm(self.square(x, p))}
        self.functions |= {"dual_norm": lambda x: Norm(self.square(x, self.dual))}

    def _region(self, text: str) -> Region:
        region = evaluate(text, self.names, self.functions | _regions(self.one))
        require(isinstance(region, Region), "a set is expected")
        return region

    def _choose_mirror(self) -> None:
        """Each mirror map is 1-strongly convex on the domain, in the norm whose dual is `self.dual`."""
        makers: dict[str, Any] = {kind: partial(tuple, (kind, None)) for kind in ("Euclidean", "Entropy", "Own")}
        makers["PNorm"] = lambda p: ("PNorm", p)
        self.mirror, self.p = evaluate(self.reading.mirror, self.names, self.functions | makers)
        self.dual: Any = {"Euclidean": 2 * self.one, "Entropy": INFINITY, "Own": OWN_DUAL}.get(self.mirror)
        kind = self.domain.kind
        require(self.mirror != "Entropy" or kind == "Simplex", "Entropy is strongly convex only on the simplex")
        if self.mirror == "PNorm":
            convex = (self.p - 1).sign.positive and (2 - self.p).at_least(0)
            require(convex, f"PNorm(p) is 1-strongly convex only for p in (1, 2], and here p = {self.p}")
            require(kind in ("Reals", "Simplex") or (kind == "Ball" and self.domain.p == self.p), "PNorm has no step")
            self.dual = self.p / (self.p - 1)

    def value(self, text: str, kind: Any, names: dict[str, Any] | None = None) -> Any:
        """A formula's value, which must be a `Scalar`, a `Vector` or a `Form`, as `kind` says."""
        value = evaluate(text, self.names | (names or {}), self.functions)
        value = Form() + value if kind is Form and isinstance(value, Scalar) else value
        require(isinstance(value, kind), f"{text[:60]} is not a {kind.__name__.lower()}")
        return value

    def scalar(self, text: str, names: dict[str, Any] | None = None) -> Scalar:
        return self.value(text, Scalar, names)

    def basis(self, name: str, region: Region | None = None) -> Vector:
        """A new basis vector."""
        require(name not in self.regions and len(self.regions) < 100, "a vector's name is used twice")
        self.regions[name] = region or Region("Reals")
        self.points += [name] * (region is self.domain)
        return Vector([(name, self.one)])

    def inside(self, x: Vector) -> bool:
        """Whether x is a convex combination of the domain's points. The start is 0 where it is no basis vector."""
        if self.domain.kind == "Reals":
            return isinstance(x, Vector)
        rest = self.one - sum(x.terms.values())
        weights = all(name in self.points and weight.at_least(0) for name, weight in x.terms.items())
        return weights and (not rest if self.start.terms else rest.at_least(0))

    def _argmin(self, function: str, argument: Vector) -> Vector:
        for name, (known, other) in self.calls.items():
            if known == function and argument.same(other):
                return Vector([(name, self.one)])
        name = f"x{len(self.calls) + 1}"
        self.calls[name] = (function, argument)
        return self.basis(name, self.domain)

    def project(self, x: Vector) -> Vector:
        require(self.mirror == "Euclidean", "a projection is mixed with steps of another mirror map")
        if self.domain.kind == "Ball":
            require(self.domain.p in (1, 2, INFINITY), "this Ball has no projection")
        if self.domain.kind == "Simplex" and not x.terms:
            return self.start
        return x if self.inside(x) else self._argmin("project", x)

    def linear_min(self, c: Vector) -> Vector:
        require(self.mirror == "Euclidean" and self.domain.kind != "Reals", "linear_min has no meaning here")
        return self._argmin("linear_min", c + Vector())

    def leader(self, g: Vector) -> Vector:
        """The minimiser of <g, v> + psi(v). For the built-in maps the start minimises psi, by symmetry."""
        if self.mirror == "Euclidean":
            return self.project(-g)
        return self._argmin("leader", g) if g.terms or self.mirror == "Own" else self.start

    def step(self, w: Vector, g: Vector) -> Vector:
        return self.leader(g - self.gradient(w))

    def _number_of(self, x: Vector) -> int:
        """Which of the points at which psi is used x is."""
        met = self._met["psi"]
        if number := next((k for k, (known, _) in enumerate(met, 1) if x.same(known)), None):
            return number
        require(self.inside(x), "the mirror map is used at a point that may be outside the domain")
        met.append((x, None))
        return len(met)

    def gradient(self, x: Vector) -> Vector:
        """The gradient of psi, up to a vector that is orthogonal to the differences of the domain's points."""
        if self.mirror == "Euclidean":
            return x + Vector()
        # Entropy has a gradient at the start and at every step, but perhaps not at u.
        require("u" not in x.terms, "the mirror map may have no gradient at u")
        if self.mirror != "Own" and x.same(self.start):
            return Vector()
        return Vector([(f"grad{self._number_of(x)}", self.one)])

    def psi(self, x: Vector) -> Form:
        if self.mirror == "Euclidean":
            return dot(x, x) / (2 * self.one)
        if self.mirror == "PNorm":
            return self.square(x, self.p) / (2 * (self.p - 1))
        if self.mirror == "Entropy" and x.same(self.start):
            return Form() - self.field.log(self.d)
        return Form([(f"psi{self._number_of(x)}", self.one)])

    def divergence(self, a: Vector, b: Vector) -> Form:
        require(self.mirror == "Euclidean" or self.inside(a), "a divergence is from a point outside the domain")
        return self.psi(a) - self.psi(b) - dot(self.gradient(b), a - b)

    def square(self, x: Vector, p: Any) -> Form:
        """The squared p-norm. A multiple of a vector that was met before shares its name."""
        require(p in (INFINITY, OWN_DUAL) or p.at_least(1), "a norm's exponent may be below 1")
        if p == 2 or not x.terms:
            return dot(x, x)
        met, key = self._met["norm"], next(iter(x.terms))
        for k, (known, exponent) in enumerate(met):
            if known.terms.keys() == x.terms.keys() and exponent == p and known.terms[key].sign.strict:
                ratio = x.terms[key] / known.terms[key]
                if x.same(ratio * known):
                    return Form([(f"norm{k}", ratio * ratio)])
        met.append((x, p))
        return Form([(f"norm{len(met) - 1}", self.one)])

    @property
    def gradients(self) -> dict[str, Vector]:
        """The points at which psi has been used, by the names of its gradients there."""
        return {f"grad{k}": x for k, (x, _) in enumerate(self._met["psi"], 1)}

    @property
    def norms(self) -> list[tuple[Vector, Any]]:
        """The vectors whose norms have been taken, but for Euclidean ones, with the exponents."""
        return list(self._met["norm"])

    def _stretch(self, p: Any, own: Any) -> Scalar:
        """The most that the p-norm of a vector can be, as a multiple of its `own` norm."""
        inverse = lambda exponent: 0 * self.one if exponent == INFINITY else 1 / exponent
        return self.d ** self.field.maximum(inverse(p) - inverse(own), 0 * self.one) if p != own else self.one

    def longest(self, x: Vector, p: Any) -> Scalar:
        """A bound on the p-norm of x, by the triangle inequality."""
        require(p != OWN_DUAL, "nothing bounds the mirror map's own norm")
        middle = length = 0 * self.one
        for name, weight in x.terms.items():
            region = self.regions.get(name)
            if name == "start" and self.domain.kind == "Simplex":
                region = Region("Box", 0, INFINITY, 1 / self.d)
            require(region and region.radius is not None, f"nothing bounds {name}")
            assert region
            middle += weight * region.middle
            length += abs(weight) * region.radius * self._stretch(p, region.p)
        return length + abs(middle) * self._stretch(p, INFINITY)

    def farthest(self, from_start: bool) -> Scalar:
        """A bound on the squared Euclidean distance between two points of the domain."""
        domain = self.domain
        require(domain.kind != "Reals", "the domain is unbounded")
        if domain.kind == "ConvexSet":
            return domain.diameter**2
        if domain.kind == "Simplex":
            return 1 - 1 / self.d if from_start else 2 * self.one
        return (domain.radius * self._stretch(2 * self.one, domain.p) * (1 if from_start else 2)) ** 2
