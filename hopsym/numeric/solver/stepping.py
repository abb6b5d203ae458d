"""The step controller, in portable Python."""

from numpy import copysign, isfinite, sqrt

from hopsym.numeric.portable.translator import portable
from hopsym.numeric.portable.workspace import Vector
from hopsym.numeric.solver.elimination import substitute
from hopsym.numeric.solver.extrapolation import ROUNDING, attempt, negligible
from hopsym.numeric.solver.switching import (
    choose_sides,
    evaluate,
    leave_surfaces,
    longest_step,
    share_before_switch,
    time_to_switch,
)
from hopsym.numeric.solver.work import OUT_OF_DOMAIN, TOO_MANY_STEPS, UNDEFINED, Work

BAND = 32  # roundings, within which a gap is 0
MOST_CREEPING = 10_000  # minute steps in a row
MANY_ATTEMPTS = 1_000  # in one row
ATTEMPTS_IN_A_CALL = 20_000  # after which Python gets the chance to see Ctrl-C


@portable
def measure_rounding(s: Work) -> None:
    """Set noise for the rates, and band for the gaps."""
    for i in range(s.STATES):
        s.blur[i] = s.epsilon * abs(s.x[i])
    for i in range(s.INPUTS):
        s.u_blur[i] = 0.0
        for k in range(4):
            s.u_blur[i] += s.epsilon * abs(s.curve[4 * i + k])
    s.is_at_pole = 0
    s.rounding(s, s.blur, s.noise, s.margin)
    is_at_pole = s.is_at_pole
    if s.GUARDS:
        floor = negligible(s)
        for i in range(s.STATES):  # the time of a switch is rounded too
            s.doubt[i] = max(s.doubt[i], BAND * s.epsilon * (s.travel[i] + s.t * abs(s.rate[i])))
            s.blur[i] = BAND * (s.blur[i] + floor) + s.doubt[i]
        for i in range(s.INPUTS):
            s.u_blur[i] *= BAND
        s.rounding(s, s.blur, s.fog, s.band)
        if s.JUMPS:  # where a speed counts as 0, so does the way that it covers in an instant
            for i in range(s.STATES):
                s.blur[i] += sqrt(s.epsilon) * s.dt * s.fog[i]
            s.rounding(s, s.blur, s.fog, s.band)
        for i in range(s.INPUTS):
            s.u_blur[i] /= BAND
        # A state that comes to rest at an edge passes it by the error of a step.
        for j in range(s.SWITCHES, s.GUARDS):
            s.band[j] = 8 * s.band[j] + 400 * s.margin[j] * s.tolerance / s.epsilon + s.tiny
    s.is_at_pole = is_at_pole


@portable
def survey(s: Work) -> int:
    """Find the rates and the sides with which a step starts. Return 0, or why there are none."""
    s.is_sliding = 0
    for j in range(s.JUMPS):
        s.side[j] = 2.0  # none yet
        s.reach[j] = 1.0
    for rounds in range(s.JUMPS + 3):  # a gap may read another jump
        evaluate(s, s.t, s.x, s.rate)
        measure_rounding(s)
        if s.GAPS:
            s.gaps(s, s.x, s.rate)
        if s.JUMPS:
            if rounds == s.JUMPS + 2:
                break
            if choose_sides(s) == 0:
                break
        else:
            break
    if s.GUARDS:
        leave_surfaces(s)
    for j in range(s.SWITCHES, s.GUARDS):
        if s.side[j] * s.gap[j] < -s.band[j] / 4:
            s.culprit = j
            return OUT_OF_DOMAIN
    for i in range(s.STATES):
        if not isfinite(s.rate[i]):
            s.culprit = i
            return UNDEFINED
        if not isfinite(s.noise[i]):
            s.noise[i] = 0.0
    for j in range(s.GAPS):
        s.first_gap[j] = s.gap[j]
        s.first_speed[j] = s.speed[j]
    return 0


@portable
def choose_method(s: Work, h: float, longest: float) -> float:
    """Now and then, try whether the other method is the cheaper. Return the step to go on with."""
    cost = 4 + s.STATES / 2  # of an implicit step, in explicit ones
    s.attempts_since_trial += 1
    if s.attempts_since_trial < s.patience + cost or not (s.is_stiff or cost * h < longest):
        return h
    s.attempts_since_trial = 0
    # From the longest down, since the implicit method is least accurate near the fast modes.
    trial = h / cost if s.is_stiff else longest
    while s.is_stiff or trial > cost * h:
        if attempt(s, trial, 1 - s.is_stiff):
            s.is_stiff = 1 - s.is_stiff
            s.patience = 0
            s.step = trial
            return trial
        if s.is_stiff:
            break
        trial /= 8
    s.patience = int(min(2 * s.patience + cost, 16 * cost))
    return h


@portable
def watch(s: Work, t: float, x: Vector) -> None:
    """Set the gaps and their speeds. A fast state's rate is mostly error, until it is damped."""
    evaluate(s, t, x, s.probe_rate)
    if s.IMPLICIT:
        if s.is_stiff:
            substitute(s.factors, s.pivots, s.STATES, s.probe_rate)
    s.gaps(s, x, s.probe_rate)


@portable
def safe_share(s: Work, h: float) -> float:
    """The share of an accurate step that passes no switch, and nothing unseen."""
    if s.IMPLICIT:
        if s.is_stiff:
            watch(s, s.t, s.x)
            for j in range(s.GAPS):
                s.first_speed[j] = s.speed[j]
    for i in range(s.STATES):
        s.probe[i] = s.x[i] + s.table[i]
        if s.GUARDS:
            s.doubt[i] = max(s.doubt[i], 4 * abs(s.table[i] - s.table[s.STATES + i]))
    watch(s, s.t + h, s.probe)
    if h > 4 * longest_step(s):
        return 0.5
    if s.GUARDS:
        return share_before_switch(s, h)
    else:
        return 1.0


@portable
def settled(s: Work, i: int, moved: float) -> float:
    """A tank runs empty, and friction holds a mass, at exactly 0."""
    slack = s.blur[i] + 10 * s.allowed[i]
    if s.GUARDS:
        if s.x[i] == 0:
            return 0.0 if abs(moved) <= ROUNDING * s.fog[i] else moved
    else:  # only a decay, whose root an output may take, and not a swing through 0
        slack = min(slack, sqrt(s.epsilon) * abs(s.x[i]) + 10 * s.tiny)
    has_crossed = s.x[i] != 0 and moved * copysign(1.0, s.x[i]) < 0
    return 0.0 if has_crossed and abs(moved) <= slack else moved


@portable
def return_to_domain(s: Work) -> None:
    """Undo an error that took the state past an edge. If the rates take it there, that stays."""
    for _ in range(2 * s.EDGES + 1):  # since mending one edge may cross another
        evaluate(s, s.t, s.x, s.probe_rate)
        s.gaps(s, s.x, s.probe_rate)
        passed = -1
        for j in range(s.SWITCHES, s.GUARDS):
            if s.gap[j] < 0 and s.gap[j] >= -2 * s.band[j] and s.speed[j] >= 0:
                passed = j
        if passed < 0:
            return
        move_to_edge(s, passed)


@portable
def move_to_edge(s: Work, j: int) -> None:
    """Move the state that can do so most easily, within what it may be off."""
    for i in range(s.STATES):
        s.move[i] = 0.0
    s.gaps(s, s.x, s.move)
    by_inputs = s.speed[j]
    best = 0
    steepest = 0.0
    for i in range(s.STATES):
        s.move[i] = 1.0
        s.gaps(s, s.x, s.move)
        s.move[i] = 0.0
        slope = s.speed[j] - by_inputs
        s.residual[i] = s.blur[i] + s.doubt[i] + s.allowed[i]
        if abs(slope) * s.residual[i] > abs(steepest) * s.residual[best] and s.table[i] != 0:
            best = i
            steepest = slope
    if steepest != 0:
        needed = -s.gap[j] / steepest
        s.x[best] += copysign(max(abs(needed), s.epsilon * abs(s.x[best])), needed)


@portable
def advance(s: Work) -> int:
    """Move x on by dt. Return the number of steps tried or, below 0, why that failed."""
    attempts = 0
    creeping = 0
    s.t = 0.0
    s.clips_signs = 0
    for i in range(s.STATES):
        s.travel[i] = 0.0
        s.doubt[i] = 0.0
        s.table[i] = 0.0
    while s.t < s.dt:
        failure = survey(s)
        if failure:
            return failure
        if s.is_at_pole and creeping:
            return UNDEFINED
        longest = s.dt - s.t
        if s.GAPS:
            longest = min(longest, longest_step(s))
        h = longest if longest < 1.1 * s.step else s.step
        share = 0.0
        while share < 1:
            attempts += 1
            if attempts > s.most_attempts:
                return TOO_MANY_STEPS
            creeping = creeping + 1 if h < 10 * s.tolerance * s.dt else 0
            if h <= 2 * s.epsilon * s.t + s.tiny:
                return UNDEFINED
            if creeping > MOST_CREEPING:
                return TOO_MANY_STEPS if s.JUMPS else UNDEFINED
            if s.IMPLICIT:
                h = choose_method(s, h, longest)
            if s.GUARDS:  # far beyond a switch, explicit substeps can bounce to and fro, yet agree
                h = h if s.is_stiff else min(h, 1.5 * time_to_switch(s))
            if attempt(s, h, s.is_stiff):
                # A step that was cut short says little about the next.
                s.step = max(s.step, h * s.growth) if h < s.step else h * s.growth
                share = 1.0
                if s.GAPS:
                    share = safe_share(s, h)
                h *= share
                longest = h
            else:
                h *= s.growth
                s.step = h
        for i in range(s.STATES):
            s.x[i] = settled(s, i, s.x[i] + s.table[i])
            s.travel[i] += abs(s.table[i])
            if s.GUARDS:  # relays and roots can reach 0 in a finite time, by ever shorter steps
                way = s.travel[i] + s.dt * abs(s.rate[i])
                if attempts > MANY_ATTEMPTS and abs(s.x[i]) <= BAND * s.epsilon * way:
                    s.x[i] = 0.0
        s.t = s.dt if s.t + h >= s.dt * (1 - 4 * s.epsilon) else s.t + h
        if s.EDGES:
            return_to_domain(s)
    return attempts


@portable
def follow(
    s: Work, steps: Vector, curves: Vector, samples: Vector, states: Vector, first: int, rows: int
) -> int:
    """Record the state at each row, and advance it. Return the row reached."""
    attempts = 0
    row = first
    while row < rows and attempts < ATTEMPTS_IN_A_CALL:
        for i in range(s.STATES):
            states[row * s.STATES + i] = s.x[i]
        for i in range(s.SAMPLE):
            s.u[i] = samples[row * s.SAMPLE + i]
        for i in range(4 * s.INPUTS):
            s.curve[i] = curves[row * 4 * s.INPUTS + i]
        s.reset(s)
        s.dt = steps[row]
        s.outcome = advance(s)
        if s.outcome < 0:
            return row
        attempts += s.outcome
        row += 1
    return row
