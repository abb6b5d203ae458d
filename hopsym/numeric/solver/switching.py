"""Kinks, jumps and the edges of domains, in portable Python.

A step never passes a zero of a gap, so the equations are smooth within it, as its error estimate
assumes. Where both sides of a jump push towards it, as under dry friction, the state slides along
it: the sign takes the value in [-1, 1] that holds it there (Filippov's solution).
"""

from numpy import copysign, sqrt

from hopsym.numeric.portable.translator import portable
from hopsym.numeric.portable.workspace import Vector
from hopsym.numeric.solver.elimination import factorise, substitute
from hopsym.numeric.solver.work import Work

NUDGE = 1e-3  # of a sign, to find its effect


@portable
def evaluate(s: Work, t: float, x: Vector, rate: Vector) -> None:
    """The rates at this time and state."""
    for i in range(s.INPUTS):
        at = t / s.dt
        high = s.curve[4 * i + 2] + at * s.curve[4 * i + 3]
        s.u[i] = s.curve[4 * i] + at * (s.curve[4 * i + 1] + at * high)
        if s.GAPS:
            high = 2 * s.curve[4 * i + 2] + 3 * at * s.curve[4 * i + 3]
            s.u_rate[i] = (s.curve[4 * i + 1] + at * high) / s.dt
    if s.JUMPS:
        if s.is_sliding:
            slide(s, x, rate)
            return
    s.rates(s, x, rate)


@portable
def is_between(s: Work, j: int) -> int:
    return 1 if s.shares[j] != 0 and abs(s.shares[j]) != 1 else 0


@portable
def blend(s: Work, x: Vector, rate: Vector) -> None:
    """Mix the rates on the two sides of each surface, where a sign between them would not do so."""
    for j in range(s.BLENDED):
        s.shares[j] = s.signs[j]
        s.signs[j] = -1.0 if is_between(s, j) else s.signs[j]
    for i in range(s.STATES):
        rate[i] = 0.0
    is_done = 0
    while not is_done:  # count through the corners in binary
        s.rates(s, x, s.corner_rate)
        weight = 1.0
        is_done = 1
        for j in range(s.BLENDED):
            if is_between(s, j):
                weight *= (1 + s.signs[j] * s.shares[j]) / 2
                if is_done:
                    is_done = 1 if s.signs[j] > 0 else 0
                    s.signs[j] = -s.signs[j]
        for i in range(s.STATES):
            rate[i] += weight * s.corner_rate[i]
    for j in range(s.BLENDED):
        s.signs[j] = s.shares[j]


@portable
def sliding_rates(s: Work, x: Vector, rate: Vector) -> None:
    if s.BLENDED:
        blend(s, x, rate)
    else:
        s.rates(s, x, rate)


@portable
def slide(s: Work, x: Vector, rate: Vector) -> None:
    """The rates with the signs that hold the state on its surfaces, by Newton's method."""
    n = s.JUMPS
    for _ in range(6 + 2 * n):
        sliding_rates(s, x, rate)
        s.gaps(s, x, rate)
        for j in range(s.BLENDED):  # a sign is truly 0 only while nothing moves its gap
            if s.signs[j] == 0 and s.speed[j] != 0:
                s.signs[j] = copysign(1.0, s.speed[j])
                sliding_rates(s, x, rate)
                s.gaps(s, x, rate)
        for i in range(s.STATES):
            s.held_rate[i] = rate[i]
            s.hold[i] = 0.0
        for j in range(n):
            is_saturated = s.signs[j] * copysign(1.0, s.speed[j]) >= s.reach[j]
            s.slip[j] = s.speed[j]
            s.correction[j] = 0.0 if s.side[j] != 0 or is_saturated else 1.0
        for j in range(s.BLENDED):
            s.correction[j] = 0.0 if s.signs[j] == 0 else s.correction[j]
        for k in range(n):
            nudge = copysign(NUDGE, -s.signs[k])
            if s.correction[k] != 0:
                kept = s.signs[k]
                s.signs[k] = kept + nudge
                sliding_rates(s, x, rate)
                s.gaps(s, x, rate)
                s.signs[k] = kept
                for i in range(s.STATES):
                    s.hold[i] += abs(rate[i] - s.held_rate[i]) / NUDGE
            for j in range(n):
                effect = (s.slip[j] - s.speed[j]) / nudge
                s.grip[j * n + k] = effect if s.correction[j] * s.correction[k] != 0 else 0.0
            # A sign that repels, has no effect or repeats another goes to the side it is pushed to.
            own = abs(s.grip[k * n + k]) * (1 + sqrt(s.epsilon))
            s.grip[k * n + k] = own + s.epsilon * abs(s.slip[k]) + s.tiny
        for j in range(n):
            s.correction[j] *= s.slip[j]
        factorise(s.grip, s.grip_pivots, n)
        substitute(s.grip, s.grip_pivots, n, s.correction)
        change = 0.0
        for j in range(n):
            moved = max(-s.reach[j], min(s.reach[j], s.signs[j] + s.correction[j]))
            change = max(change, abs(moved - s.signs[j]))
            s.signs[j] = s.tiny if moved == 0 and s.signs[j] != 0 and j < s.BLENDED else moved
        if change <= s.tolerance:
            break
    sliding_rates(s, x, rate)
    for i in range(s.STATES):  # so that a mass at rest does not creep by rounding
        rate[i] = 0.0 if abs(rate[i]) <= 4 * s.epsilon * s.hold[i] else rate[i]
    for j in range(n):
        s.least_signs[j] = min(s.least_signs[j], s.signs[j])
        s.most_signs[j] = max(s.most_signs[j], s.signs[j])


@portable
def choose_sides(s: Work) -> int:
    """Put each jump on the side of its gap, or on its surface. Return how many signs changed."""
    changed = 0
    s.is_sliding = 0
    for j in range(s.JUMPS):
        band = 4 * s.band[j] if s.side[j] == 0 else s.band[j]  # which the signs themselves change
        side = copysign(1.0, s.gap[j]) if abs(s.gap[j]) > band else 0.0
        if side != s.side[j]:
            changed += 1
            s.side[j] = side
            s.signs[j] = side
        if side == 0:
            s.is_sliding = 1
    return changed


@portable
def leave_surfaces(s: Work) -> None:
    """A gap at 0 takes the side that it is heading for, unless a sign holds it."""
    s.is_sliding = 0
    for j in range(s.JUMPS):
        if s.side[j] == 0 and abs(s.signs[j]) == 1 and s.signs[j] * s.speed[j] * s.dt > s.band[j]:
            s.side[j] = s.signs[j]
        if s.side[j] == 0:
            s.is_sliding = 1
        s.first_signs[j] = s.signs[j]
        s.reach[j] = 1.0 if abs(s.signs[j]) == 1 or s.clips_signs else 100.0
    for j in range(s.JUMPS, s.SWITCHES):
        heading = s.gap[j] if abs(s.gap[j]) > s.band[j] else s.speed[j]
        s.side[j] = copysign(1.0, heading) if heading != 0 else 0.0
    for j in range(s.SWITCHES, s.GUARDS):
        s.side[j] = 0.0 if s.ignores_edges else 1.0


@portable
def longest_step(s: Work) -> float:
    """The time in which no sine turns by more than a radian, and no bend or pulse is passed.

    An error estimate cannot see what lies between the points that it samples.
    """
    longest = s.dt
    for j in range(s.GUARDS, s.GAPS):
        room = 1.0 if j < s.PHASES else 2 + abs(s.gap[j]) / 2
        if abs(s.speed[j]) * longest > room:
            longest = room / abs(s.speed[j])
    return longest


@portable
def time_to_switch(s: Work) -> float:
    """The time in which a gap would close at its present speed."""
    soonest = s.dt
    for j in range(s.SWITCHES):
        closing = -s.side[j] * s.first_speed[j]
        if closing * soonest > abs(s.first_gap[j]) + s.band[j]:
            soonest = (abs(s.first_gap[j]) + s.band[j]) / closing
    return soonest


@portable
def share_before_switch(s: Work, h: float) -> float:
    """The share of the step just tried that passes no zero of a gap."""
    share = 1.0
    for j in range(s.GUARDS):
        if s.side[j] * s.gap[j] < -s.band[j]:
            share = min(share, share_on_side(s, j, h))
    # Only now, since one gap may have a kink where another crosses.
    for j in range(s.GUARDS):
        if share == 1 and s.side[j] != 0:
            share = share_on_side(s, j, h)
    for j in range(s.JUMPS):
        if s.reach[j] > 1 and h > 10 * s.tolerance * s.dt:
            share = min(share, share_held(s, j))
        elif abs(s.signs[j]) > 1 + sqrt(s.tolerance):  # at once, so there is no breakaway to find
            s.clips_signs = 1
            s.reach[j] = 1.0
            share = min(share, 0.9)  # try again, with a sign that stops at 1
    return share


@portable
def share_held(s: Work, j: int) -> float:
    """The share of the step before a sliding sign passes 1, and the state breaks away."""
    slack = sqrt(s.tolerance)  # the error is of second order in it
    if abs(s.signs[j]) > 1 + slack:
        first = s.first_signs[j] * copysign(1.0, s.signs[j])
        return (1 + slack / 2 - first) / (abs(s.signs[j]) - first)
    # It may have broken away between two samples.
    peak = max(s.most_signs[j], -s.least_signs[j])
    if peak > abs(s.signs[j]):
        peak += (s.most_signs[j] - s.least_signs[j]) / 20
    return 0.5 if peak > 1 + slack else 1.0


@portable
def share_on_side(s: Work, j: int, h: float) -> float:
    """Follow a gap by the cubic through its values and speeds at the ends of the step."""
    first = s.side[j] * s.first_gap[j]
    last = s.side[j] * s.gap[j]
    c = s.side[j] * s.first_speed[j] * h
    end_slope = s.side[j] * s.speed[j] * h
    a = 2 * (first - last) + c + end_slope
    b = last - first - c - a
    if last < -s.band[j]:
        aim = (min(first, 0.0) - s.band[j]) / 2
        low = 0.0
        high = 1.0
        while high - low > 4 * s.epsilon * high + s.tiny:
            at = (low + high) / 2
            if first + at * (c + at * (b + at * a)) > aim:
                low = at
            else:
                high = at
        return min(high, 1 - 4 * s.epsilon)
    # It may have crossed and come back. If so, stop where it is lowest and look.
    if b * b > 3 * a * c and (b > 0 or a != 0):
        root = sqrt(b * b - 3 * a * c)
        at = -c / (b + root) if b > 0 else (root - b) / (3 * a)
        doubt = at * at * (1 - at) * (1 - at) * (abs(c) + abs(end_slope)) / 4
        lowest = first + at * (c + at * (b + at * a)) - doubt
        if at < 1 and at * h > 8 * s.epsilon * s.dt and lowest < -s.band[j]:
            return at
    return 1.0
