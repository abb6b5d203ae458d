"""The one type that every builder makes and every analysis, trainer and export takes."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import sympy as sp

from hopsym.errors import InputError, listing, located, quoted, suggestion
from hopsym.model.display import Display
from hopsym.model.equations import Equations
from hopsym.model.forms import FilterForm, LureForm
from hopsym.model.learned import LearnedFunction
from hopsym.model.network import Network
from hopsym.model.parameters import Parameter, Role, Scaling
from hopsym.model.plant import Plant
from hopsym.model.records import Sampling, Span, Training
from hopsym.results.latex import as_math
from hopsym.results.text import as_text
from hopsym.symbolic.names import ByName, symbol, unused
from hopsym.symbolic.numbers import exact
from hopsym.symbolic.printer import TextPrinter
from hopsym.symbolic.reader import ExpressionLike, expression
from hopsym.symbolic.walk import substitute, substitute_matrix, symbols_in


@dataclass(frozen=True, repr=False)
class System:
    """A plant, a network, its zero dynamics or a closed loop: x' = F(x, u), y = H(x, u).

    When `dt` is positive, F gives the next state. Inputs and outputs are in the log's units.
    Parameters stay symbols in the equations, with their `values` apart, so a fitted model still
    shows its structure. Get one from `load`, or from a builder such as `equations`.

    Attributes
    ----------
    kind : str
        "equations", "lure", "hopfield", "hidden-layer", "interconnected" or "locally-recurrent".
    states, inputs : tuple of sympy.Symbol
        In order. They are real, and so differ from a plain `Symbol` of the same name.
    dynamics : sympy.ImmutableMatrix
        F, as a column.
    parameters : tuple of Parameter
    point : tuple of (sympy.Symbol, sympy.Expr)
        The states and inputs of the operating point, as far as the spec gives them.
    sampling : Sampling
        How logs are read: the spec's `hold`, `time`, `sample_time` and `columns`.
    training : Training or None
        For a fitted model: the method, seed, sample time, penalty and ranges of the data.
    dead_times : tuple of (sympy.Symbol, sympy.Symbol)
        Each late input, with the parameter by which it is late. F and H take it as it arrives.
    definition : Equations, Plant or Network
        What the equations are built from.

    Examples
    --------
    >>> import hopsym as hs
    >>> network = hs.hopfield(2, relative_order=2)
    >>> network.dynamics[0]
    -b1*x1 + w11*tanh(x1) + w12*tanh(x2)
    >>> network.with_values({"gamma2": 0.5}).matrix("Gamma", valued=True).T
    Matrix([[0, 1/2]])
    """

    definition: Equations | Plant | Network
    parameters: tuple[Parameter, ...] = ()
    point: tuple[tuple[sp.Symbol, sp.Expr], ...] = ()
    sampling: Sampling = field(default_factory=Sampling)
    training: Training | None = None
    dead_times: tuple[tuple[sp.Symbol, sp.Symbol], ...] = ()

    @property
    def network(self) -> Network | None:
        return self.definition if isinstance(self.definition, Network) else None

    @property
    def plant(self) -> Plant | None:
        return self.definition if isinstance(self.definition, Plant) else None

    @property
    def learned(self) -> tuple[LearnedFunction, ...]:
        return self.plant.learned if self.plant else ()

    @property
    def lure(self) -> LureForm | None:
        form = self.network.form if self.network else None
        return form if isinstance(form, LureForm) else None

    @property
    def continuous_lure(self) -> LureForm | None:
        return None if self.dt else self.lure

    @property
    def classical(self) -> LureForm | None:
        """The Lur'e form, if it `is_classical`."""
        return self.lure if self.lure and self.lure.is_classical else None

    @property
    def filters(self) -> FilterForm | None:
        form = self.network.form if self.network else None
        return form if isinstance(form, FilterForm) else None

    @property
    def equations(self) -> Equations:
        return self.definition.equations

    @property
    def kind(self) -> str:
        return self.definition.kind

    @property
    def states(self) -> tuple[sp.Symbol, ...]:
        return self.definition.states

    @property
    def inputs(self) -> tuple[sp.Symbol, ...]:
        return self.definition.inputs

    @property
    def disturbances(self) -> tuple[sp.Symbol, ...]:
        """The inputs that are measured but cannot be set."""
        return self.definition.disturbances

    @cached_property
    def controls(self) -> tuple[sp.Symbol, ...]:
        """The other inputs, to which relative order, zero dynamics and control refer."""
        return tuple(u for u in self.inputs if u not in self.disturbances)

    @property
    def clock(self) -> sp.Symbol | None:
        """The time, if the equations read it. It is then the last input, and a disturbance."""
        return self.definition.clock

    @property
    def delays(self) -> dict[str, float | None]:
        """The dead time of each late input; None until it is fitted. One of 0 is listed too."""
        values = self.values if self.dead_times else {}
        return {u.name: float(values[p]) if p in values else None for u, p in self.dead_times}

    @property
    def is_delayed(self) -> bool:
        return any(delay != 0 for delay in self.delays.values())

    def without_delays(self) -> Self:
        """Return a copy whose inputs act at once, for a solver that delays them itself."""
        if not self.dead_times:
            return self
        unused = {parameter for _, parameter in self.dead_times}
        if not self.network:
            unused -= set(symbols_in([*self.equations.dynamics, *self.signals.values()]))
        kept = tuple(p for p in self.parameters if p.symbol not in unused)
        return replace(self, parameters=kept, dead_times=())

    @property
    def dt(self) -> sp.Expr:
        """The time between steps; 0 for a continuous system."""
        return self.definition.dt

    @cached_property
    def dynamics(self) -> sp.ImmutableMatrix:
        return sp.ImmutableMatrix(len(self.states), 1, self.equations.dynamics)

    @property
    def outputs(self) -> dict[str, sp.Expr]:
        """The signals that relative order, zero dynamics and control refer to."""
        return dict(self.definition.outputs)

    @property
    def measured(self) -> dict[str, sp.Expr]:
        """The signals that a fit compares with the log."""
        return dict(self.definition.measured)

    @property
    def signals(self) -> dict[str, sp.Expr]:
        """The outputs, then the other measured signals."""
        return self.outputs | self.measured

    @property
    def free_parameters(self) -> tuple[Parameter, ...]:
        """The weights that a fit chooses, whether or not one has."""
        return tuple(parameter for parameter in self.parameters if parameter.free)

    @property
    def values(self) -> dict[sp.Symbol, sp.Expr]:
        """The exact value of each parameter that has one."""
        return {p.symbol: p.value for p in self.parameters if p.value is not None}

    @property
    def unvalued(self) -> list[Parameter]:
        """The parameters of the equations that have no value. A dead time is none of them."""
        return [p for p in self.without_delays().parameters if p.value is None]

    @property
    def names(self) -> list[str]:
        """The names of the states, inputs, parameters and definitions."""
        defined = dict(self.plant.definitions) if self.plant else ()
        return [s.name for s in (*self.states, *self.inputs, *self.parameters, *defined)]

    @property
    def logged_names(self) -> list[str]:
        """The names of the inputs, then of the measured signals: the columns of a log."""
        measured = self.network.measured_names if self.network else self.measured
        return [*(u.name for u in self.inputs), *measured]

    @property
    def point_inputs(self) -> dict[sp.Symbol, sp.Expr]:
        """The inputs at the operating point: as given, else the mean in training, else 0."""
        fitted = self.training if self.network else None
        means = {span.name: exact(span.mean) for span in (fitted.signals if fitted else ())}
        given = dict(self.point)
        return {u: given.get(u, means.get(u.name, sp.S.Zero)) for u in self.inputs}

    @property
    def point_controls(self) -> dict[sp.Symbol, sp.Expr]:
        return {u: value for u, value in self.point_inputs.items() if u in self.controls}

    @property
    def spans(self) -> dict[sp.Symbol, Span]:
        """The range in training of each state and input that has one."""
        if not self.training:
            return {}
        groups = (self.states, self.training.states), (self.inputs, self.training.signals)
        named = [(variables, {span.name: span for span in spans}) for variables, spans in groups]
        return {
            v: spans[v.name] for variables, spans in named for v in variables if v.name in spans
        }

    @property
    def display(self) -> Display:
        return Display(self.definition, self.parameters, self.training is not None, self.dead_times)

    def matrix(self, name: str, *, valued: bool = False) -> sp.ImmutableMatrix:
        """Return one of a network's matrices, with known values written in if `valued`."""
        matrices = dict(self.network.matrices) if self.network else {}
        if name not in matrices:
            raise InputError(f"There is no matrix {name!r}. {suggestion(name, list(matrices))}")
        return self.valued_matrix(matrices[name]) if valued else matrices[name]

    def valued(self, expressions: Iterable[sp.Expr]) -> list[sp.Expr]:
        """Write the known values into expressions, exactly."""
        return substitute(list(expressions), self.values)

    def valued_matrix(self, matrix: sp.ImmutableMatrix) -> sp.ImmutableMatrix:
        return substitute_matrix(matrix, self.values)

    def require_values(self, purpose: str) -> None:
        if missing := [p.name for p in self.parameters if p.value is None]:
            raise InputError(
                f"{purpose} needs a value for {listing(missing)}. "
                "Fit the system first, or write numbers in the spec."
            )

    def with_values(self, values: ByName[ExpressionLike]) -> Self:
        """Return a copy with these values, keyed by the parameters' names or symbols."""
        parameters = {parameter.name: parameter for parameter in self.parameters}
        for key, value in values.items():
            name = key.name if isinstance(key, sp.Symbol) else key
            if name not in parameters:
                hint = suggestion(str(name), list(parameters))
                raise InputError(f"{quoted(name)} is not a parameter. {hint}")
            with located(name):
                number = expression(value)
                if parameters[name].role == Role.DELAY and number < 0:
                    raise InputError("a dead time cannot be negative.")
                parameters[name] = replace(parameters[name], value=number)
        return replace(self, parameters=tuple(parameters.values()))

    def with_scaling(self, signals: Mapping[str, tuple[Any, Any]]) -> Self:
        """Return a copy of an unscaled network, with an (offset, scale) for each named signal."""
        assert self.network is not None and not self.network.scaling
        taken = set(self.names)
        scalings, parameters = [], list(self.parameters)
        for signal, values in signals.items():
            for role, value in zip((Role.OFFSET, Role.SCALE), values, strict=True):
                name = symbol(unused(f"{signal}_{role}", taken))
                parameters.append(Parameter(name, expression(value), free=False, role=role))
            scalings.append(Scaling(signal, parameters[-2].symbol, parameters[-1].symbol))
        parameters.sort(key=lambda p: p.role == Role.DELAY)  # last, as when a model is loaded
        network = replace(self.network, scaling=tuple(scalings))
        return replace(self, definition=network, parameters=tuple(parameters))

    def to_dict(self) -> dict[str, Any]:
        """Return the equations as exact text, in JSON's types."""
        write = self.display.printer(TextPrinter, digits=None)
        states = [state.name for state in self.states]
        return {
            "kind": self.kind,
            "parameters": len(self.free_parameters),
            "dt": float(self.dt),
            "states": states,
            "inputs": [u.name for u in self.inputs if u != self.clock],
            "disturbances": [u.name for u in self.disturbances if u != self.clock],
            "delays": self.delays,
            "dynamics": dict(zip(states, map(write, self.equations.dynamics), strict=True)),
            "outputs": {name: write(output) for name, output in self.outputs.items()},
            "measured": {name: write(signal) for name, signal in self.measured.items()},
        }

    def __str__(self) -> str:
        return as_text(self.display.blocks())

    def __repr__(self) -> str:
        return f"<System: {self.display.headline}>"

    def _repr_latex_(self) -> str:
        return f"$${as_math(self.display.mathematics(matrices=False))}$$"


def check_system(given: object) -> None:
    """Refuse what a caller passed in place of a system, and say how to get one from it."""
    if isinstance(given, System):
        return
    found = "None" if given is None else type(given).__name__
    if isinstance(given, str | os.PathLike):
        raise InputError(f"{quoted(given)} is not a System. hopsym.load reads one from a file.")
    if isinstance(getattr(given, "system", None), System):
        raise InputError(f"Expected a System, not {found}. Pass its `.system`.")
    raise InputError(
        f"Expected a System, not {found}. hopsym.load and builders such as hopsym.equations "
        "return one."
    )
