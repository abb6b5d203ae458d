"""Inputs whose gain a fit cannot have learned."""

from hopsym.errors import listing
from hopsym.model.system import System
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.walk import symbols_in


def unexcited_inputs(system: System) -> dict[str, float]:
    """Return each input that never moved in training, unless the spec gives its gain."""
    spans = system.spans
    still = [u for u in system.inputs if u in spans and not spans[u].width]
    if still and not system.network:
        fitted = {p.symbol for p in system.free_parameters}
        equations = (*system.equations.dynamics, *system.signals.values())
        gains = [pair for equation in equations for pair in gradient(equation, still).items()]
        learned = {u for u, gain in gains if fitted.intersection(symbols_in([gain]))}
        still = [u for u in still if u in learned]
    return {u.name: spans[u].min for u in still}


def unexcited_text(inputs: dict[str, float]) -> str:
    values = listing(f"{name} was always {value:g}" for name, value in inputs.items())
    return f"{values} in training, and an input that never moved has no known gain"
