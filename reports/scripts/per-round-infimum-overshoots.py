"""Replays a counterexample. Written by certify from the traced program; it needs only mpmath.

Numbers stay exact fractions for as long as they can. `certify verify` gives rigorous enclosures.
"""

from fractions import Fraction as F

from mpmath import mp

mp.prec = 256
F._mpmath_ = lambda x, *_: mp.mpf(x.numerator) / x.denominator  # lets fractions mix with mpmath's numbers


def exact(x):
    return [exact(part) for part in x] if isinstance(x, list) else mp.nan if x is None else F(x)


def flat(x):
    return [entry for part in x for entry in flat(part)] if isinstance(x, list) else [x]


def div(a, b):
    return F(1) * a / b if b else a * mp.inf


def real(x):
    return mp.mpf(x) if x.imag == 0 else mp.nan


# The witness for 'per_round_infimum_overshoots'
d = exact("1")
T_ = exact("1")
u = exact(["1"])
points = exact(["-1", "0"])
probabilities = exact(["1/2", "1/2"])
plays = exact(["1"])

# The statement: lhs <= rhs
assert T_ == 1
assert d == 1
assert -1 <= u[0] and u[0] <= 1
a1 = [max(-1 - points[0], points[0] - 1) for i in range(1)]
a2 = [max(-1 - points[1], points[1] - 1) for i in range(1)]
a3 = [a1[0], a2[0]]
assert all(a3[i] <= 0 for i in range(2))
assert all(0 <= probabilities[i] for i in range(2)) and sum(probabilities[i] for i in range(2)) == 1
assert -1 <= plays[0] and plays[0] <= 1
a4 = [[-1], [1]]
a5 = max(-1 - plays[0], plays[0] - 1) <= F("1e-9") * max(abs(a4[i][0]) for i in range(2))
a6 = [[(plays[0] - points[j]) ** 2 for j in range(2)] for i in range(1)]
lhs = [a6[0][i] - (points[i] - points[i]) ** 2 if a5 else mp.mpf("nan") for i in range(2)]
rhs = [a6[0][i] - (u[0] - points[i]) ** 2 if a5 else mp.mpf("nan") for i in range(2)]
assert all(0 < div(probabilities[i], sum(probabilities[j] for j in range(2))) for i in range(2))
assert all(a3[i] <= 0 for i in range(2))
assert not 1 == 0
lhs = flat(lhs)[0]
rhs = flat(rhs)[0]
print("lhs =", mp.nstr(real(lhs), 20))
print("rhs =", mp.nstr(real(rhs), 20))
assert lhs > rhs
print("refuted: lhs <= rhs fails on this input")
