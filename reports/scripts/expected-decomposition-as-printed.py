"""Replays a counterexample. Written by certify from the traced program; it needs only mpmath.

Numbers stay exact fractions for as long as they can. `certify verify` gives rigorous enclosures.
"""

from fractions import Fraction as F

from mpmath import mp

mp.prec = 256
F._mpmath_ = lambda x, *_: mp.mpf(x.numerator) / x.denominator  # lets fractions mix with mpmath's numbers


def exact(x):
    return [exact(part) for part in x] if isinstance(x, list) else mp.nan if x is None else F(x)


def tame(x):  # a fraction that has grown long becomes a float of mp.prec bits
    if isinstance(x, list):
        return [tame(part) for part in x]
    return real(x) if isinstance(x, F) and x.denominator.bit_length() > 4096 else x


def div(a, b):
    return F(1) * a / b if b else a * mp.inf


def prod(factors):
    product = F(1)
    for factor in factors:
        product = tame(product * factor)
    return product


def real(x):
    return mp.mpf(x) if x.imag == 0 else mp.nan


# The witness for 'expected_decomposition_as_printed'
d = exact("1")
T_ = exact("2")
u = exact(["-1"])
points = exact(["1", "1"])
probabilities = exact(["9/10", "1/10"])
plays = exact(["-1", "1", "1"])

# The statement: lhs <= rhs
assert T_ == 2
assert d == 1
assert -1 <= u[0] and u[0] <= 1
a1 = [max(-1 - points[0], points[0] - 1) for i in range(1)]
a2 = [max(-1 - points[1], points[1] - 1) for i in range(1)]
a3 = [a1[0], a2[0]]
assert all(a3[i] <= 0 for i in range(2))
assert all(0 <= probabilities[i] for i in range(2)) and sum(probabilities[i] for i in range(2)) == 1
a4 = [max(-1 - plays[0], plays[0] - 1) for i in range(1)]
a5 = [max(-1 - plays[1], plays[1] - 1) for i in range(1)]
a6 = [max(-1 - plays[2], plays[2] - 1) for i in range(1)]
a7 = [a4[0], a5[0], a6[0]]
assert all(a7[i] <= 0 for i in range(3))
a8 = [div(probabilities[i], sum(probabilities[j] for j in range(2))) for i in range(2)]
a9 = [[-1], [1]]
a10 = [F("1e-9") * max(abs(a9[j][0]) for j in range(2)) for i in range(1)]
a11 = all(max(-1 - plays[i], plays[i] - 1) <= a10[0] for i in range(3))
a12 = [[a8[0], a8[0]], [a8[0], a8[1]], [a8[1], a8[0]], [a8[1], a8[1]]]
a13 = [[div(probabilities[i], sum(probabilities[k] for k in range(2))) for j in range(1)] for i in range(2)]
a14 = [a13[0][0] * (plays[0] - points[0]) ** 2 + a13[1][0] * (plays[0] - points[1]) ** 2 for i in range(4)]
a15 = [[plays[1], plays[1], plays[2], plays[2]]]
a16 = [a13[0][0] * (a15[0][i] - points[0]) ** 2 + a13[1][0] * (a15[0][i] - points[1]) ** 2 for i in range(4)]
a17 = [[a14[0], a14[1], a14[2], a14[3]], [a16[0], a16[1], a16[2], a16[3]]]
lhs = sum(sum(a17[j][i] for j in range(2)) / F("2") * prod(a12[i][j] for j in range(2)) for i in range(4)) if a11 else mp.mpf("nan")
a18 = [[points[0], points[0], points[1], points[1]]]
a19 = [[(plays[0] - a18[0][j]) ** 2 for j in range(4)] for i in range(1)]
a20 = [[points[0], points[1], points[0], points[1]]]
a21 = [[(a15[0][j] - a20[0][j]) ** 2 for j in range(4)] for i in range(1)]
a22 = [[(u[0] - a18[0][j]) ** 2 for j in range(4)] for i in range(1)]
a23 = [[(u[0] - a20[0][j]) ** 2 for j in range(4)] for i in range(1)]
a24 = [[a19[0][0], a19[0][1], a19[0][2], a19[0][3]], [a21[0][0], a21[0][1], a21[0][2], a21[0][3]]]
a25 = [[a22[0][0], a22[0][1], a22[0][2], a22[0][3]], [a23[0][0], a23[0][1], a23[0][2], a23[0][3]]]
a26 = [a13[0][0] * (u[0] - points[0]) ** 2 + a13[1][0] * (u[0] - points[1]) ** 2 for i in range(1)]
rhs = sum(div(a26[0] + sum(a24[j][i] - a25[j][i] for j in range(2)) - sum(a24[j][i] - a17[j][i] - (a25[j][i] - a26[0]) for j in range(2)), T_) * prod(a12[i][j] for j in range(2)) for i in range(4)) if a11 else mp.mpf("nan")
assert all(0 < a8[i] for i in range(2))
assert all(a3[i] <= 0 for i in range(2))
assert not 1 == 0
print("lhs =", mp.nstr(real(lhs), 20))
print("rhs =", mp.nstr(real(rhs), 20))
assert lhs > rhs
print("refuted: lhs <= rhs fails on this input")
