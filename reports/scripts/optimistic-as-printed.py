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


def real(x):
    return mp.mpf(x) if x.imag == 0 else mp.nan


# The witness for 'optimistic_as_printed'
T = exact("1")
d = exact("1")
eta = exact("1/4")
u = exact(["1/2"])
losses = []
losses += exact([["-1"]])
hints = []
hints += exact([["-1"]])

# The learner, round by round
state0 = [0 for i in range(1)]
sum_loss = 0
sum_g = 0
run_w = []
run_g = []
run_m = []
for t, z, m in zip(map(F, range(1, 2)), losses, hints):
    g = z
    a1 = [state0[0] - eta * m[0] for i in range(1)]
    w = [a1[0] * div(1, max(sqrt(a1[0] ** 2), 1)) for i in range(1)]
    loss = z[0] * w[0]
    a2 = [state0[0] - eta * z[0] for i in range(1)]
    next0 = [a2[0] * div(1, max(sqrt(a2[0] ** 2), 1)) for i in range(1)]
    outside = sqrt(w[0] ** 2) - 1 - F("1e-9")
    assert outside <= 0  # the play is in the domain
    assert sqrt(z[0] ** 2) <= 1
    assert sqrt(m[0] ** 2) <= 1
    sum_loss = plus(sum_loss, loss)
    sum_g = plus(sum_g, z)
    run_w.append(w)
    run_g.append(z)
    run_m.append(m)
    state0 = tame(next0)

# The statement: lhs <= rhs
assert d == 1
assert F("1/100") <= eta and eta <= 10
lhs = sum_loss - sum_g[0] * u[0]
rhs = div((u[0] - run_w[0][0]) ** 2 / F("2"), eta) + eta / F("2") * sqrt((run_g[0][0] - run_m[0][0]) ** 2) ** 2
assert sqrt(u[0] ** 2) <= 1
assert T == 1
print("lhs =", mp.nstr(real(lhs), 20))
print("rhs =", mp.nstr(real(rhs), 20))
assert lhs > rhs
print("refuted: lhs <= rhs fails on this input")
