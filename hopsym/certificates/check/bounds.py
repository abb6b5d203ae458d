"""How fast a contracting network forgets its start, and how much it amplifies a change of input."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any, Literal

import numpy as np
from flint import arb, arb_mat

from hopsym.certificates.check import lmis
from hopsym.certificates.check.evidence import (
    MalformedError,
    is_negative,
    loop_balls,
    lyapunov_form,
    multiplier,
    numbers,
)
from hopsym.certificates.check.global_tests import certifies
from hopsym.certificates.check.lmis import BallMatrix
from hopsym.model.system import System
from hopsym.results.blocks import Block, Text, VerdictLine
from hopsym.results.result import Result, plain
from hopsym.rigour.arrays import as_balls
from hopsym.rigour.balls import ball
from hopsym.rigour.lure import LureField
from hopsym.rigour.verdicts import UNKNOWN, Evidence


@dataclass(frozen=True, repr=False)
class Bound(Result):
    """A proved lower bound on the rate or upper bound on the gain; or None, with the reason."""

    quantity: Literal["contraction rate", "incremental gain"]
    value: float | None
    reason: str
    certificate: Evidence | None = None

    def blocks(self) -> Iterator[Block]:
        if self.value is None:
            yield VerdictLine(self.quantity, UNKNOWN, self.reason)
            return
        is_rate = self.quantity == "contraction rate"
        side, rounding = ("least", ROUND_FLOOR) if is_rate else ("most", ROUND_CEILING)
        shown = Context(prec=4, rounding=rounding).create_decimal_from_float(self.value)
        yield Text(f"{self.quantity}: at {side} {float(shown):g} ({self.reason})")

    def to_dict(self) -> dict[str, Any]:
        return plain(vars(self))


def checked_rate(lure: LureField, certificate: Evidence) -> Bound | None:
    if certificate["test"] != "circle" or not certifies(lure, certificate):
        return None
    reason = "trajectories meet like exp(-rate t)"
    return Bound("contraction rate", certificate["rate"], reason, certificate)


def checked_gain(system: System, lure: LureField, certificate: Evidence) -> Bound | None:
    (n, m), inputs = lure.B.shape, len(system.inputs)
    if system.unvalued:
        return None
    try:
        P, T = lyapunov_form(certificate, n), multiplier(certificate, "T", m)
        gain = arb(float(numbers(certificate, "gain")))
    except MalformedError:
        return None
    ports = list(map(BallMatrix, port_matrices(system, lure)))
    bound = BallMatrix(as_balls(np.eye(inputs)) * gain * gain)
    if not (gain > 0 and is_negative(lmis.gain(loop_balls(lure), ports, P, T, bound))):
        return None
    reason = "in L2, from the inputs to the outputs"
    return Bound("incremental gain", certificate["gain"], reason, certificate)


def port_matrices(system: System, lure: LureField) -> list[arb_mat]:
    """Return F, G, H, J and D for `lmis.gain`, from inputs to outputs in the log's units."""
    network, form = system.network, system.lure
    assert network is not None and form is not None
    scales = {s.signal: ball(system.values[s.scale]) for s in network.scaling}
    (n, m), rows = lure.B.shape, network.output_positions
    columns: list[list[Any]] = [[1] * n, [form.activation.height] * m]
    columns.append([1 / scales.get(u.name, arb(1)) for u in system.inputs])
    ports = [lure.F.dense, lure.G.dense]
    for matrix, factors in zip((form.H, form.J, form.D), columns, strict=True):
        ports.append(port := arb_mat(len(rows), len(factors)))
        for (i, j), entry in system.valued_matrix(matrix).todok().items():
            if i in rows:
                port[rows.index(i), j] = (
                    ball(entry) * factors[j] * scales.get(network.measured_names[i], 1)
                )
    return ports
