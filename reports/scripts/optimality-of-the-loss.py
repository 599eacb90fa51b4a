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


def flat(x):
    return [entry for part in x for entry in flat(part)] if isinstance(x, list) else [x]


def div(a, b):
    return F(1) * a / b if b else a * mp.inf


def sqrt(x):  # exact where the answer is a fraction
    guess = isinstance(x, (int, F)) and F(*(int(mp.sqrt(abs(n))) for n in x.as_integer_ratio()))
    return F(guess) if guess**2 == x else real(mp.sqrt(x))


def real(x):
    return mp.mpf(x) if x.imag == 0 else mp.nan


# The witness for 'optimality_of_the_loss'
T = exact("1")
d = exact("1")
eta = exact("1")
u = exact(["-1"])
losses = []
losses += exact([["8e-7"]])

# The learner, round by round
state1 = [0 for i in range(1)]
run_g = []
for t, z in zip(map(F, range(1, 2)), losses):
    g = z
    w = state1
    loss = z[0] * state1[0]
    a1 = [state1[0] - eta * z[0] for i in range(1)]
    next0 = [a1[0] * div(1, max(sqrt(a1[0] ** 2), 1)) for i in range(1)]
    outside = sqrt(state1[0] ** 2) - 1 - F("1e-9")
    assert outside <= 0  # the play is in the domain
    assert sqrt(z[0] ** 2) <= 1
    run_g.append(z)
    state1 = tame(next0)

# The statement: lhs <= rhs
assert d == 1
rhs = 0
assert F("1/100") <= eta and eta <= 10
lhs = [run_g[0][0] * (state1[0] - u[0]) for i in range(1)]
assert sqrt(u[0] ** 2) <= 1
assert T == 1
lhs = flat(lhs)[0]
print("lhs =", mp.nstr(real(lhs), 20))
print("rhs =", mp.nstr(real(rhs), 20))
assert lhs > rhs
print("refuted: lhs <= rhs fails on this input")
