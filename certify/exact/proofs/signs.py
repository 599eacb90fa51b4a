"""The sign of a polynomial over the whole range of its atoms, by removing them one at a time from the last."""

from collections.abc import Iterator
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

from certify.exact.proofs.algebra import Atom, Poly, Scalar, atoms_in, coefficients

if TYPE_CHECKING:
    from certify.exact.proofs.field import Field

SPLITS = 4  # how often a range may be halved


class Sign(NamedTuple):
    """What is known of a value: it is never below 0, never above 0, never 0."""

    nonnegative: bool = False
    nonpositive: bool = False
    strict: bool = False

    @property
    def positive(self) -> bool:
        return self.nonnegative and self.strict

    @property
    def known(self) -> bool:
        return self.nonnegative or self.nonpositive

    def __mul__(self, other: "Sign") -> "Sign":  # type: ignore[override]
        return Sign(
            (self.nonnegative and other.nonnegative) or (self.nonpositive and other.nonpositive),
            (self.nonnegative and other.nonpositive) or (self.nonpositive and other.nonnegative),
            self.strict and other.strict,
        )

    def __add__(self, other: "Sign") -> "Sign":  # type: ignore[override]
        common = self.either(other)
        return common._replace(strict=common.known and (self.strict or other.strict))

    def either(self, other: "Sign") -> "Sign":
        """The sign of a value that has one or the other."""
        common = Sign(self.nonnegative and other.nonnegative, self.nonpositive and other.nonpositive)
        return common._replace(strict=common.known and self.strict and other.strict)


UNKNOWN, POSITIVE = Sign(), Sign(True, False, True)


def sign_of(field: "Field", poly: Poly) -> Sign:
    if (rational := poly.is_constant()) or field.is_fixed(poly):
        value = poly.leading_coefficient().p if rational else field.sample(poly)
        return Sign(bool(value >= 0), bool(value <= 0), bool(value > 0 or value < 0))
    constant, factors = poly.factor()
    sign = Sign(constant > 0, constant < 0, True)
    for factor, power in factors:
        own = field.sign(factor) if field.is_fixed(factor) else _irreducible(field, factor)
        sign *= own if power % 2 else Sign(True, False, own.strict)
    return sign


def _irreducible(field: "Field", poly: Poly) -> Sign:
    k = atoms_in(poly)[-1]
    atom, parts = field.atoms[k], [Scalar(field, part) for part in coefficients(poly, k)]
    if atom.square is not None:
        return _with_root(atom, *parts)
    best = _all_terms(parts) if atom.positive else UNKNOWN
    for sign in () if best.strict else _over_ranges(atom, parts):
        if sign.strict:
            return sign
        best = sign if sign.known else best
    return best


def _all_terms(parts: list[Scalar]) -> Sign:
    """The sign of a sum of `parts` with positive weights."""
    return reduce(lambda sign, part: sign + part.sign if sign.known else sign, parts[1:], parts[0].sign)


def _with_root(root: Atom, a: Scalar, b: Scalar) -> Sign:
    """a + b r, where r >= 0. If the terms may differ in sign, the one with the larger square decides."""
    first, second = a.sign, b.sign * Sign(True, False, root.positive)
    if (first + second).known or not (first.known or second.known):
        return first + second
    gap = (a * a - b * b * Scalar(a.field, root.square)).sign
    larger = first if gap.nonnegative and first.known else second if gap.nonpositive else UNKNOWN
    return larger._replace(strict=larger.known and gap.strict)


def _over_ranges(atom: Atom, parts: list[Scalar]) -> Iterator[Sign]:
    yield from (_beyond(parts, low, 1) for low in atom.lower)
    yield from (_beyond(parts, high, -1) for high in atom.upper)
    yield from (_between(parts, low, high, SPLITS) for low in atom.lower for high in atom.upper)
    if len(parts) > 2 and not atom.upper:
        for low in atom.lower:
            yield _beyond(parts, low + 64, 1).either(_between(parts, low, low + 64, 2 * SPLITS))


def _product(polynomial: list, constant: Scalar | int, slope: Scalar | int) -> list:
    """`polynomial` times (constant + slope y)."""
    return [constant * a + slope * b for a, b in zip([*polynomial, 0], [0, *polynomial], strict=True)]


def _beyond(parts: list[Scalar], end: Scalar, direction: int) -> Sign:
    """Put x = end + direction y, with y >= 0."""
    shifted = parts[-1:]
    for part in parts[-2::-1]:
        shifted = _product(shifted, end, direction)
        shifted[0] += part
    sign = _all_terms(shifted)
    return sign._replace(strict=sign.known and shifted[0].sign.strict)


def _between(parts: list[Scalar], low: Scalar, high: Scalar, splits: int) -> Sign:
    """Put x = (low + high y) / (1 + y), with y from 0 to infinity, and multiply by (1 + y) ** degree."""
    shifted, binomial = parts[-1:], [1]
    for part in parts[-2::-1]:
        binomial = _product(binomial, 1, 1)
        shifted = [a + part * b for a, b in zip(_product(shifted, low, high), binomial, strict=True)]
    ends = shifted[0].sign.either(shifted[-1].sign)
    if not ends.known or _all_terms(shifted).known:
        sign = _all_terms(shifted)
        return sign._replace(strict=sign.known and ends.strict)
    left = _between(parts, low, (low + high) / 2, splits - 1) if splits else UNKNOWN
    return left.either(_between(parts, (low + high) / 2, high, splits - 1)) if left.known else UNKNOWN
