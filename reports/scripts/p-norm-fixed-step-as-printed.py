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


def plus(total, x):
    if isinstance(x, list):
        return [plus(total and total[k], part) for k, part in enumerate(x)]
    return tame(total + x)


def div(a, b):
    return F(1) * a / b if b else a * mp.inf


def sqrt(x):  # exact where the answer is a fraction
    guess = isinstance(x, (int, F)) and F(*(int(mp.sqrt(abs(n))) for n in x.as_integer_ratio()))
    return F(guess) if guess**2 == x else real(mp.sqrt(x))


def pow(x, y):  # exact where the answer is a fraction
    if x == 0 or x == 1 or y == 0:
        return F(1) if x == 1 or y == 0 else F(0) if y > 0 else mp.inf
    if isinstance(x, (int, F)) and isinstance(y, (int, F)) and abs(y) <= 2048 and y.denominator <= 64:
        guess = F(*(int(mp.nint(mp.root(abs(n), y.denominator))) for n in x.as_integer_ratio()))
        if y.denominator == 1 or guess**y.denominator == x:
            return tame((F(x) if y.denominator == 1 else guess) ** y.numerator)
    return real(real(x) ** real(y))


def real(x):
    return mp.mpf(x) if x.imag == 0 else mp.nan


# The witness for 'p_norm_fixed_step_as_printed'
T = exact("1")
d = exact("1")
p = exact("2")
eta = exact("2")
R = exact("1/2")
u = exact(["-1"])
losses = []
losses += exact([["4/7"]])

# The learner, round by round
state2 = [0 for i in range(1)]
sum_loss = 0
sum_g = 0
for t, z in zip(map(F, range(1, 2)), losses):
    a1 = div(p, p - 1)
    g = z
    w = state2
    loss = z[0] * state2[0]
    a2 = pow(pow(abs(state2[0]), p), div(1, p))
    a3 = [a2 * (1 if 0 < state2[0] else (-1 if state2[0] < 0 else state2[0] * 0)) * pow(div(abs(state2[0]), a2 if 0 < a2 else 1), p - 1) for i in range(1)]
    a4 = [-(p - 1) * (eta * z[0] - div(a3[0], p - 1)) for i in range(1)]
    a5 = pow(pow(abs(a4[0]), a1), div(1, a1))
    next0 = [a5 * (1 if 0 < a4[0] else (-1 if a4[0] < 0 else a4[0] * 0)) * pow(div(abs(a4[0]), a5 if 0 < a5 else 1), a1 - 1) for i in range(1)]
    outside = 0 * state2[0] - F("1e-9")
    assert outside <= 0  # the play is in the domain
    assert pow(pow(abs(z[0]), a1), div(1, a1)) <= sqrt(R)
    sum_loss = plus(sum_loss, loss)
    sum_g = plus(sum_g, z)
    state2 = tame(next0)

# The statement: lhs <= rhs
assert d == 1
assert F("11/10") <= p and p <= 2
assert F("1/100") <= eta and eta <= 10
assert F("1/10") <= R and R <= 10
lhs = sum_loss - sum_g[0] * u[0]
rhs = div(div(pow(pow(abs(u[0]), p), div(1, p)) ** 2, 2 * (p - 1)), eta) + eta * T * R ** 2 / F("2")
assert 0 * u[0] <= 0
print("lhs =", mp.nstr(real(lhs), 20))
print("rhs =", mp.nstr(real(rhs), 20))
assert lhs > rhs
print("refuted: lhs <= rhs fails on this input")
