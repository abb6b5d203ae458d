"""A Hopfield form: its matrices, the network that they make, and how it is shown."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import sympy as sp

from hopsym.errors import counted, listing
from hopsym.model.forms import selection
from hopsym.model.hidden_layer import HiddenLayer
from hopsym.model.hopfield import Hopfield
from hopsym.model.network import Network
from hopsym.model.parameters import delay_name
from hopsym.model.records import Span, Training
from hopsym.model.state_space import NeuralStateSpace
from hopsym.model.system import System
from hopsym.results.blocks import (
    MOST_ROWS,
    Block,
    Definitions,
    Formula,
    Gap,
    Heading,
    Label,
    Matrices,
    Text,
    indented_text,
    labelled,
    sections,
)
from hopsym.results.result import Result
from hopsym.rigour.equivalence import prove_by_chain_rule
from hopsym.rigour.verdicts import Finding
from hopsym.symbolic.calculus import gradient
from hopsym.symbolic.names import symbol, unused
from hopsym.symbolic.printer import TextPrinter
from hopsym.symbolic.walk import substitute, symbols_in


@dataclass(frozen=True, repr=False)
class HopfieldForm(Result):
    """z' = -B z + W σ(z) + Γ u, which moves with the `original` when z starts at `state_map`.

    As in any network, the entries are in terms of the weights, and u is dimensionless. For
    numbers, use `system.matrix("W", valued=True)`.

    Attributes
    ----------
    original : System
    B, W, Gamma : sympy.ImmutableMatrix
    state_map : sympy.ImmutableMatrix
        z, in terms of the original's states and, if they enter a neuron, its inputs. The form is
        then driven by the rates of the dimensionless inputs, and its relative order is one more.
    readout : tuple of sympy.ImmutableMatrix
        H, J and D of y = H z + J σ(z) + D u. Empty where the measured signals are neurons.
    """

    original: System
    B: sp.ImmutableMatrix
    W: sp.ImmutableMatrix
    Gamma: sp.ImmutableMatrix
    state_map: sp.ImmutableMatrix
    readout: tuple[sp.ImmutableMatrix, ...] = ()

    @property
    def extra_zeros(self) -> int:
        """How many eigenvalues, and how many zeros, the hidden neurons add at exactly 0."""
        return self.B.rows - len(self._kept)

    @property
    def takes_rates(self) -> bool:
        """Whether the inputs have become states, since they enter a neuron."""
        return bool(self.original.lure and self.original.lure.G.todok())

    @cached_property
    def network(self) -> Network:
        original = self.original.network
        assert original is not None
        matrices = (("B", self.B), ("W", self.W), ("Gamma", self.Gamma))
        if self._is_already_one:
            return replace(original, matrices=matrices)
        inputs, size, weights = self._inputs, self.B.rows, self.original.without_delays().parameters
        scaled = {*original.measured_names, *(u.name for u in inputs.values())}
        common: dict[str, Any] = {
            "inputs": tuple(inputs.values()),
            "disturbances": tuple(inputs[u] for u in original.disturbances),
            "output_names": original.output_names,
            "measured_names": original.measured_names,
            "activation": original.activation,
            "feedback": "full",
            "scalable": original.scalable,
            "scaling": tuple(scaling for scaling in original.scaling if scaling.signal in scaled),
            "reserved": frozenset(s.name for s in (*inputs.values(), *weights)),
        }
        if self.readout:
            zeros = sp.ImmutableMatrix.zeros
            inner = selection(range(size), size), zeros(size, len(inputs)), zeros(size, 1)
            filled = zip(
                "ABCGdFHJD", (-self.B, self.W, *inner, self.Gamma, *self.readout), strict=True
            )
            return NeuralStateSpace(
                state_count=size, neurons=size, matrices=tuple(filled), **common
            )
        measured = tuple(state + 1 for state in original.form.measured_states or ())
        chosen = None if measured == tuple(range(1, len(measured) + 1)) else measured
        return Hopfield(neurons=size, measured_neurons=chosen, matrices=matrices, **common)

    @cached_property
    def system(self) -> System:
        """The form as a network, with the original's values, scaling, point and signals."""
        original, network = self.original, self.network
        if self._is_already_one:
            return replace(original, definition=network)
        used = {*symbols_in(network.entries), *dict(original.dead_times).values()}
        used |= {part for scaling in network.scaling for part in (scaling.offset, scaling.scale)}
        measured = [pair for pair in original.sampling.columns if pair[0] in original.measured]
        of_rates: dict[str, Any] = {"hold": "zero-order", "columns": tuple(measured)}
        training = None if self.takes_rates else original.training
        kept = (p for p in original.parameters if p.symbol in used)
        return System(
            network,
            tuple(replace(p, symbol=self._delays.get(p.symbol, p.symbol)) for p in kept),
            _carried_point(self),
            replace(original.sampling, **of_rates) if self.takes_rates else original.sampling,
            training and _carried_training(self, training),
            tuple((self._inputs[u], self._delays[delay]) for u, delay in original.dead_times),
        )

    @cached_property
    def manifold(self) -> tuple[sp.Expr, ...]:
        """Expressions in the form's states that are 0 exactly where the two networks agree."""
        form, states, n = self.original.lure, self.network.states, len(self.original.states)
        assert form is not None
        if not self.extra_zeros:
            return ()
        images = form.arguments(states[:n], states[n : len(self._kept)])
        return tuple(z - image for z, image in zip(states[len(self._kept) :], images, strict=True))

    @cached_property
    def conserved(self) -> tuple[sp.Expr, ...]:
        """ξ - D x, which keeps its first value whatever the input. On the manifold that is E."""
        return tuple(e.as_independent(*self.network.states, as_Add=True)[1] for e in self.manifold)

    def prove(self) -> Finding:
        """Check the matrices against the original's own equations, by the chain rule."""
        return prove_by_chain_rule(self.original, self.network, list(self.state_map))

    def blocks(self) -> Iterator[Block]:
        display, network = self.original.display, self.network
        yield from sections(
            [Heading(f"Hopfield form with {counted(len(network.states), 'neuron')}")],
            self._formula() if self.readout else display.formula(network),
            [Matrices(list(self._valued().items()), display.printer)],
            display.delay_notes(),
        )
        if len(network.states) == len(self.original.states):
            yield Text(f"Its neurons are {listing(self.original.states, 16)}.")
            return
        n, extra = len(self.original.states), self.extra_zeros
        added, linear, letter = len(network.states) - n, "D x", "E"
        if self.original.kind != HiddenLayer.kind:
            linear, letter = "C x + G u", "d"
        rows = zip(network.states[n : n + MOST_ROWS], self.state_map[n:], strict=False)
        starts = f"u and {linear} + {letter}" if self.takes_rates else f"{linear} + {letter}"
        yield Text(f"The two agree only when the extra neurons start at {starts}:")
        yield Definitions(labelled(rows), display.printer)
        if added > MOST_ROWS:
            yield indented_text([f"and {added - MOST_ROWS:,} more rows of {linear} + {letter}"])
        yield Gap()
        which = "hidden" if self.takes_rates else "extra"
        yield Text(
            f"Each {which} neuron minus its row of {linear} is conserved. So the form adds "
            f"{counted(added, 'eigenvalue')} and\n{counted(extra, 'zero')} at exactly 0. "
            "Judge stability and minimum phase on the original network."
        )

    def to_dict(self) -> dict[str, Any]:
        original = self.original
        write = original.display.printer(TextPrinter, digits=None)
        in_form = TextPrinter(
            self.network.states, (), original.values, hides_pi="pi" in original.names
        )
        assert original.network is not None
        inputs = [original.network.dimensionless(u.name, u) for u in original.inputs]
        return {
            **{name: _written(matrix, write) for name, matrix in self._valued().items()},
            "state_map": list(map(write, self.state_map)),
            "input_map": list(map(write, inputs)),
            "neurons": [z.name for z in self.network.states],
            "manifold": list(map(in_form, self.manifold)),
            "conserved": list(map(in_form, self.conserved)),
            **({"takes_rates": True} if self.takes_rates else {}),
            "extra_zeros": self.extra_zeros,
        }

    def mathematics(self) -> Iterator[Block]:
        """List the equation, its matrices and the map of states, without words."""
        display = self.original.display
        formula = Label("z' = -B z + W σ(z) + Gamma u", r"\dot z = -B z + W \sigma(z) + \Gamma u")
        yield Formula(
            [*(self._equations() if self.readout else [formula]), *display.scaled_inputs()]
        )
        yield Matrices([*self._valued().items(), ("z", self.state_map)], display.printer)
        yield from display.delay_notes()

    @property
    def _is_already_one(self) -> bool:
        """Then it keeps its design and its record."""
        return self.original.kind == Hopfield.kind and not self.extra_zeros

    @property
    def _kept(self) -> tuple[sp.Symbol, ...]:
        """The original's variables that are the leading neurons."""
        return (*self.original.states, *(self.original.inputs if self.takes_rates else ()))

    @cached_property
    def _inputs(self) -> dict[sp.Symbol, sp.Symbol]:
        """The form's input for each of the original's."""
        original = self.original
        taken = {*original.names, *original.logged_names, *original.outputs}
        rates = {u: symbol(unused(f"{u}_rate", taken)) for u in original.inputs}
        return rates if self.takes_rates else {u: u for u in original.inputs}

    @cached_property
    def _delays(self) -> dict[sp.Symbol, sp.Symbol]:
        """The form's dead time for each of the original's. A spec names it after its input."""
        taken, late = self.original.without_delays().names, self.original.dead_times
        return {delay: symbol(delay_name(self._inputs[u].name, taken)) for u, delay in late}

    def _equations(self) -> list[Label]:
        text, latex = ("u'", r"\dot u") if self.takes_rates else ("u", "u")
        direct = "" if self.takes_rates else " + D u"
        return [
            Label(
                f"z' = -B z + W σ(z) + Gamma {text}",
                rf"\dot z = -B z + W \sigma(z) + \Gamma {latex}",
            ),
            Label(f"y = H z + J σ(z){direct}", rf"y = H z + J \sigma(z){direct}"),
        ]

    def _formula(self) -> list[Block]:
        display = self.original.display
        introduction, _ = display.formula()
        return [introduction, Formula(self._equations())]

    def _valued(self) -> dict[str, sp.ImmutableMatrix]:
        matrices = {"B": self.B, "W": self.W, "Gamma": self.Gamma}
        matrices |= zip("HJ" if self.takes_rates else "HJD", self.readout, strict=False)
        return {name: self.original.valued_matrix(m) for name, m in matrices.items()}


def _written(matrix: sp.ImmutableMatrix, write: TextPrinter) -> list[list[str]]:
    rows = [["0"] * matrix.cols for _ in range(matrix.rows)]
    for (i, j), entry in matrix.todok().items():
        rows[i][j] = write(entry)
    return rows


def _carried_point(form: HopfieldForm) -> tuple[tuple[sp.Symbol, sp.Expr], ...]:
    original = form.original
    given = dict(original.point)
    inputs = [(u, given[u]) for u in original.inputs if u in given and not form.takes_rates]
    if form.extra_zeros and not original.unvalued:
        # The form has an equilibrium for every bias, so it must be told which one is meant.
        from hopsym.operating_point.point import operating_point  # slow to import

        given = dict(operating_point(original).values)
    images = substitute(list(form.state_map), given | original.values)
    states = zip(form.network.states, images, strict=True)
    return (*((z, value) for z, value in states if value.is_number), *inputs)


def _carried_training(form: HopfieldForm, training: Training) -> Training:
    """Carry the ranges of the states across. For ξ they are outer bounds."""
    named = {span.name: span for span in training.states}
    spans = {x: named[x.name] for x in form.original.states if x.name in named}
    carried = []
    for z, image in zip(form.network.states, form.original.valued(form.state_map), strict=True):
        if image.free_symbols <= spans.keys():
            terms = [(float(slope), spans[x]) for x, slope in gradient(image, spans).items()]
            ends = [sorted((k * span.min, k * span.mean, k * span.max)) for k, span in terms]
            bias = float(image.as_independent(*spans, as_Add=True)[0])
            carried.append(Span(z.name, *(bias + sum(end[i] for end in ends) for i in range(3))))
    return replace(training, states=tuple(carried))
