"""One step and its error, in portable Python.

The step is covered several times, in ever more substeps, and the results are extrapolated to
substeps of length 0. The explicit method is Gragg's midpoint rule, and the implicit one is the
linearly implicit Euler method (Hairer and Wanner's ODEX and SEULEX).
"""

from numpy import isfinite, pow, sqrt

from hopsym.numeric.portable.translator import portable
from hopsym.numeric.solver.elimination import determinant_sign, factorise, substitute
from hopsym.numeric.solver.switching import evaluate
from hopsym.numeric.solver.work import COLUMNS, Work

ROUNDING = 16  # the most by which the method magnifies the noise of the rates
NEGLIGIBLE = 1e-32  # beside the largest state or input
FAILED = 1e30


@portable
def midpoint(s: Work, h: float, count: int) -> None:
    """Set move to the change of the state over h, by the midpoint rule."""
    part = h / count
    for i in range(s.STATES):
        s.earlier[i] = 0.0
        s.move[i] = part * s.rate[i]
        s.probe[i] = s.x[i] + s.move[i]
    for k in range(1, count):
        evaluate(s, s.t + k * part, s.probe, s.probe_rate)
        for i in range(s.STATES):
            later = s.earlier[i] + 2 * part * s.probe_rate[i]
            s.earlier[i] = s.move[i]
            s.move[i] = later
            s.probe[i] = s.x[i] + later
    evaluate(s, s.t + h, s.probe, s.probe_rate)
    for i in range(s.STATES):
        s.move[i] = (s.move[i] + s.earlier[i] + part * s.probe_rate[i]) / 2


@portable
def spread_noise(s: Work, h: float) -> None:
    """Set fog for an explicit step. The position of a mass at rest has the noise of its speed."""
    for i in range(s.STATES):
        s.fog[i] = s.noise[i]
        s.probe[i] = s.epsilon * abs(s.x[i]) + h * s.noise[i]
    if h < s.dt:  # a whole row in one step needs no such excuse
        s.rounding(s, s.probe, s.fog, s.margin)
    for i in range(s.STATES):
        s.fog[i] = h * (s.fog[i] if isfinite(s.fog[i]) else s.noise[i])


@portable
def keep_clear_of_edges(s: Work, j: int) -> None:
    """Near 0, the slope of a root changes within a distance that is small beside its base."""
    s.gaps(s, s.probe, s.probe_rate)
    worst = 0.0
    for k in range(s.SWITCHES, s.GUARDS):
        if s.first_gap[k] > 0:
            worst = max(worst, abs(s.gap[k] - s.first_gap[k]) / s.first_gap[k])
    if worst > 100 * sqrt(s.epsilon):  # then take a central difference, which is more accurate
        shorter = min(1.0, 1e-3 / worst) * (s.probe[j] - s.x[j])
        above = s.x[j] + max(shorter, s.epsilon * abs(s.x[j]) + s.tiny)
        s.probe[j] = 2 * s.x[j] - above
        evaluate(s, s.t, s.probe, s.residual)
        s.probe[j] = above
        evaluate(s, s.t, s.probe, s.probe_rate)
        for i in range(s.STATES):
            s.probe_rate[i] = s.rate[i] + (s.probe_rate[i] - s.residual[i]) / 2


@portable
def linearise(s: Work, h: float) -> None:
    """The Jacobian by differences. The order of the method does not depend on its accuracy."""
    n = s.STATES
    floor = negligible(s)
    for i in range(n):
        s.probe[i] = s.x[i]
        s.unrest[i] = abs(s.rate[i]) - ROUNDING * s.noise[i]
    for j in range(n):
        # Far enough to stand out from the noise, of which a fast state gathers less than h's worth.
        least = sqrt(s.epsilon) * abs(s.x[j]) + floor
        nudge = least + 1e4 * h * s.noise[j]
        for _ in range(8):
            s.probe[j] = s.x[j] + nudge
            evaluate(s, s.t, s.probe, s.probe_rate)
            own = abs(s.probe_rate[j] - s.rate[j]) / nudge
            enough = least + 1e4 * h * s.noise[j] / (1 + h * own)
            if not enough < nudge / 10:
                break
            nudge = enough
        if s.GUARDS:
            keep_clear_of_edges(s, j)
        for i in range(n):
            s.jacobian[i * n + j] = (s.probe_rate[i] - s.rate[i]) / (s.probe[j] - s.x[j])
            s.unrest[i] -= abs(s.jacobian[i * n + j]) * 1000 * (s.tolerance * abs(s.x[j]) + floor)
        s.probe[j] = s.x[j]


@portable
def implicit_euler(s: Work, h: float, count: int) -> None:
    """Set move to the change of the state over h, by the linearly implicit Euler method."""
    n = s.STATES
    part = h / count
    for i in range(n):
        for j in range(n):
            s.factors[i * n + j] = -part * s.jacobian[i * n + j]
        s.factors[i * n + i] += 1
        s.move[i] = 0.0
        s.probe[i] = s.x[i]
        s.fog[i] = h * s.noise[i]
    factorise(s.factors, s.pivots, n)
    for k in range(count):
        evaluate(s, s.t + (k + 1) * part, s.probe, s.probe_rate)
        substitute(s.factors, s.pivots, n, s.probe_rate)
        for i in range(n):
            s.earlier[i] = part * s.probe_rate[i]
            s.move[i] += s.earlier[i]
            s.probe[i] = s.x[i] + s.move[i]
    # The step damps the noise of a fast state, and passes some on to its neighbours.
    substitute(s.factors, s.pivots, n, s.fog)
    for i in range(n):
        s.fog[i] = abs(s.fog[i]) + min(h * s.noise[i], s.tolerance * abs(s.x[i]) / ROUNDING)


@portable
def is_solved(s: Work, h: float, count: int) -> int:
    """Whether Newton's method converges on the last substep. A Jacobian far too large stalls it."""
    if determinant_sign(s.factors, s.pivots, s.STATES) < 0:  # a growing mode was damped
        return 0
    part = h / count
    evaluate(s, s.t + h, s.probe, s.probe_rate)
    for i in range(s.STATES):
        s.residual[i] = part * s.probe_rate[i] - s.earlier[i]
        s.move[i] = s.residual[i]
    substitute(s.factors, s.pivots, s.STATES, s.move)
    for i in range(s.STATES):
        s.probe[i] += s.move[i]
    evaluate(s, s.t + h, s.probe, s.probe_rate)
    for i in range(s.STATES):
        left = part * s.probe_rate[i] - s.earlier[i] - s.move[i]
        is_stalled = abs(left - s.residual[i]) < abs(s.residual[i]) / 10
        if is_stalled and abs(left) > 100 * (s.allowed[i] + h * s.noise[i]):
            s.culprit = i
            return 0
    return 1


@portable
def negligible(s: Work) -> float:
    largest = 0.0
    for i in range(s.STATES):
        largest = max(largest, abs(s.x[i]) + abs(s.table[i]))
    for i in range(s.INPUTS):
        largest = max(largest, abs(s.u[i]))
    return NEGLIGIBLE * largest + s.tiny


@portable
def substeps(column: int, is_stiff: int) -> int:
    return 2 * column + (4 if is_stiff else 2)


@portable
def extrapolate(s: Work, column: int, is_stiff: int) -> None:
    """Add move to Neville's table, whose first row is then the best estimate."""
    n = s.STATES
    for i in range(n):
        s.table[column * n + i] = s.move[i]
    for back in range(column):
        row = column - 1 - back
        ratio = substeps(column, is_stiff) / substeps(row, is_stiff)
        weight = 1 / (ratio - 1 if is_stiff else ratio * ratio - 1)
        for i in range(row * n, row * n + n):
            s.table[i] = s.table[i + n] + weight * (s.table[i + n] - s.table[i])


@portable
def relative_error(s: Work, h: float, is_stiff: int) -> float:
    """The largest error of a state, as a multiple of what it is allowed at its own scale."""
    floor = negligible(s)
    worst = 0.0
    for i in range(s.STATES):
        move = abs(s.table[i])
        size = min(s.travel[i] + move, max(abs(s.x[i]), abs(s.x[i] + s.table[i])))
        # The noise near a pole must not excuse a long step across it.
        fog = min(
            s.fog[i], s.tolerance * floor / NEGLIGIBLE + (0.0 if is_stiff else h * s.noise[i])
        )
        allowed = s.tolerance * size + ROUNDING * fog + s.epsilon * abs(s.x[i]) + floor
        if h < 10 * s.tolerance * s.dt:
            # Under a root, a state leaves or reaches 0 with the same relative error in any step.
            allowed += s.tolerance * s.travel[i]
            is_plain = s.rate[i] == 0 or abs(s.table[i] - h * s.rate[i]) < move / 2
            if s.x[i] == 0 and is_plain and not is_stiff:
                allowed += move / 100
        # Vast columns, as from the slopes near atan2(0, 0), can agree just by their rounding.
        error = max(abs(s.table[i] - s.table[s.STATES + i]), s.epsilon * abs(s.move[i])) / allowed
        # An implicit step damps a transient that it leaps over, even one that would have grown.
        if is_stiff and h * s.unrest[i] > 100 * (move + allowed):
            error = FAILED
        if not isfinite(error + 4 * allowed / s.tolerance):
            error = FAILED
        if error > worst:
            worst = error
            s.culprit = i
        s.allowed[i] = allowed
    return worst


@portable
def conclude(s: Work, h: float, is_stiff: int, column: int, error: float) -> int:
    """Set growth, and return whether the step is accurate."""
    order = column + 1 if is_stiff else 2 * column + 1
    s.growth = max(0.1, 0.8 * pow(error + s.epsilon, -1 / order))
    if error > 1:
        return 0
    if s.IMPLICIT:
        if is_stiff:
            if not is_solved(s, h, substeps(column, is_stiff)):
                s.growth = 0.1
                return 0
    s.growth = min(5.0, s.growth * (COLUMNS - column + 1) / 2)  # spare columns allow a longer step
    return 1


@portable
def attempt(s: Work, h: float, is_stiff: int) -> int:
    """Put the change of the state over h in the table. Return whether it is accurate."""
    for i in range(s.STATES):
        s.table[i] = 0.0
    for j in range(s.JUMPS):
        s.signs[j] = s.first_signs[j]
        s.least_signs[j] = s.signs[j]
        s.most_signs[j] = s.signs[j]
    if not is_stiff:
        spread_noise(s, h)
    elif s.IMPLICIT:
        linearise(s, h)
    previous = 1 / s.tolerance
    trend = 0.0
    for column in range(COLUMNS):
        if not is_stiff:
            midpoint(s, h, substeps(column, is_stiff))
        elif s.IMPLICIT:
            implicit_euler(s, h, substeps(column, is_stiff))
        extrapolate(s, column, is_stiff)
        if column > 0:
            # Two columns can agree by chance, so an error must not fall far below its trend.
            estimate = relative_error(s, h, is_stiff)
            error = max(estimate, trend / 30)
            is_hopeless = column + 1 == COLUMNS or (column > 1 and estimate >= previous)
            if column + 1 >= s.least_columns and (error <= 1 or is_hopeless):
                return conclude(s, h, is_stiff, column, error)
            trend = estimate * min(1.0, estimate / (previous + s.tiny))
            previous = estimate
    return 0
