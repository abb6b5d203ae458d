"""The hidden-layer and the interconnected network, each written as one Hopfield network."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import sympy as sp

from hopsym import limits
from hopsym.errors import InputError, counted, listing, located
from hopsym.model.hopfield import Hopfield
from hopsym.model.network import Network
from hopsym.model.records import Span, Training
from hopsym.model.system import System, check_system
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
        z, in terms of the original's states.
    """

    original: System
    B: sp.ImmutableMatrix
    W: sp.ImmutableMatrix
    Gamma: sp.ImmutableMatrix
    state_map: sp.ImmutableMatrix

    @property
    def extra_zeros(self) -> int:
        """How many eigenvalues, and how many zeros, the form adds at exactly 0."""
        return self.B.rows - len(self.original.states)

    @cached_property
    def network(self) -> Network:
        original = self.original.network
        assert original is not None
        measured = tuple(state + 1 for state in original.form.measured_states or ())
        matrices = (("B", self.B), ("W", self.W), ("Gamma", self.Gamma))
        if self._is_already_one:
            return replace(original, matrices=matrices)
        return Hopfield(
            neurons=self.B.rows,
            measured_neurons=None if measured[-1] == len(measured) else measured,
            feedback="full",
            matrices=matrices,
            inputs=original.inputs,
            output_names=original.output_names,
            measured_names=original.measured_names,
            activation=original.activation,
            scalable=original.scalable,
            scaling=original.scaling,
            reserved=frozenset(s.name for s in (*original.inputs, *self.original.parameters)),
        )

    @cached_property
    def system(self) -> System:
        """The form as a network, with the original's values, scaling, point and signals."""
        original, network = self.original, self.network
        if self._is_already_one:
            return replace(original, definition=network)
        used = set(symbols_in(network.entries))
        used |= {part for scaling in network.scaling for part in (scaling.offset, scaling.scale)}
        return System(
            network,
            tuple(parameter for parameter in original.parameters if parameter.symbol in used),
            _carried_point(self),
            original.sampling,
            original.training and _carried_training(self, original.training),
        )

    @cached_property
    def manifold(self) -> tuple[sp.Expr, ...]:
        """Expressions in the form's states that are 0 exactly where the two networks agree."""
        states, n = self.network.states, len(self.original.states)
        renaming = dict(zip(self.original.states, states[:n], strict=True))
        images = substitute(self.state_map[n:], renaming)
        return tuple(state - image for state, image in zip(states[n:], images, strict=True))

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
            display.formula(network),
            [Matrices(list(self._valued().items()), display.printer)],
        )
        if not self.extra_zeros:
            yield Text(f"Its neurons are {listing(self.original.states, 16)}.")
            return
        n, extra = len(self.original.states), self.extra_zeros
        rows = zip(network.states[n : n + MOST_ROWS], self.state_map[n:], strict=False)
        yield Text("The two agree only when the extra neurons start at D x + E:")
        yield Definitions(labelled(rows), display.printer)
        if extra > MOST_ROWS:
            yield indented_text([f"and {extra - MOST_ROWS:,} more rows of D x + E"])
        yield Gap()
        yield Text(
            "Each extra neuron minus its row of D x is conserved. So the form adds "
            f"{counted(extra, 'eigenvalue')} and\n{counted(extra, 'zero')} at exactly 0. "
            "Judge stability and minimum phase on the original network."
        )

    def to_dict(self) -> dict[str, Any]:
        original = self.original
        write = original.display.printer(TextPrinter, digits=None)
        in_form = TextPrinter(
            self.network.states, (), original.values, hides_pi="pi" in original.names
        )
        inputs = [self.network.dimensionless(u.name, u) for u in original.inputs]
        return {
            **{name: _written(matrix, write) for name, matrix in self._valued().items()},
            "state_map": list(map(write, self.state_map)),
            "input_map": list(map(write, inputs)),
            "neurons": [z.name for z in self.network.states],
            "manifold": list(map(in_form, self.manifold)),
            "conserved": list(map(in_form, self.conserved)),
            "extra_zeros": self.extra_zeros,
        }

    def mathematics(self) -> Iterator[Block]:
        """List the equation, its matrices and the map of states, without words."""
        display = self.original.display
        formula = Label("z' = -B z + W σ(z) + Gamma u", r"\dot z = -B z + W \sigma(z) + \Gamma u")
        yield Formula([formula, *display.scaled_inputs()])
        yield Matrices([*self._valued().items(), ("z", self.state_map)], display.printer)

    @property
    def _is_already_one(self) -> bool:
        """Then it keeps its design and its record."""
        return self.original.kind == Hopfield.kind and not self.extra_zeros

    def _valued(self) -> dict[str, sp.ImmutableMatrix]:
        return {name: self.original.valued_matrix(m) for name, m in self.network.matrices}


def hopfield_form(system: System) -> HopfieldForm:
    """Write a continuous network as z' = -B z + W σ(z) + Γ u.

    An interconnected network only has its states stacked. A hidden-layer network gains a state
    ξ = D x + E for each hidden neuron, and then

        B = [[A, 0], [D A, 0]],    W = [[0, C], [0, D C]],    Γ = [F; D F].

    Parameters
    ----------
    system : System
        A Hopfield, hidden-layer or interconnected network.

    Returns
    -------
    HopfieldForm

    Examples
    --------
    >>> import hopsym as hs
    >>> form = hs.hopfield_form(hs.hidden_layer(1, 1))
    >>> form.W
    Matrix([
    [0,    c1],
    [0, c1*d1]])
    >>> form.conserved, form.prove().verdict
    ((-d1*x1 + x2,), 'proved')
    """
    check_system(system)
    form = system.classical
    if form is None:
        raise InputError(
            "Only the hopfield, hidden-layer and interconnected kinds have a Hopfield form; "
            f"this is of kind {system.kind!r}."
        )
    if not form.has_hidden_layer:
        return HopfieldForm(system, -form.A, form.B, form.F, sp.ImmutableMatrix(system.states))

    size = form.A.rows + form.C.rows
    with located("The Hopfield form"):
        limits.check_limit(size, limits.STATES, "neurons")
        per_row = Counter(i for m in (form.A, form.B, form.F) for i, _ in m.todok())
        count = sum(per_row[j] for _, j in form.C.todok())
        limits.check_limit(count, limits.FORM_PRODUCTS, "products of weights")
    arguments = form.arguments(system.states, system.inputs)
    return HopfieldForm(
        system,
        B=_stacked(form.C, -form.A, size),
        W=_stacked(form.C, form.B, size, first_column=form.A.rows),
        Gamma=_stacked(form.C, form.F, form.F.cols),
        state_map=sp.ImmutableMatrix([*system.states, *arguments]),
    )


def _stacked(
    D: sp.ImmutableMatrix, block: sp.ImmutableMatrix, columns: int, first_column: int = 0
) -> sp.ImmutableMatrix:
    """Return [block; D block] within a wider matrix of zeros, since ξ' = D x'."""
    entries = {(i, first_column + j): entry for (i, j), entry in block.todok().items()}
    rows, terms = defaultdict(list), defaultdict(list)
    for (i, j), entry in entries.items():
        rows[i].append((j, entry))
    for (neuron, i), weight in D.todok().items():
        for j, entry in rows[i]:
            terms[block.rows + neuron, j].append(_product(weight, entry))
    entries |= {place: sp.Add(*summands) for place, summands in terms.items()}
    return sp.ImmutableMatrix.from_dok(block.rows + D.rows, columns, entries)


def _product(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """Multiply. Two symbols in order of name are what sympy would arrive at, in twice the time."""
    if a.is_Symbol and b.is_Symbol and a.name != b.name:
        return sp.Mul(*((a, b) if a.name < b.name else (b, a)), evaluate=False)
    return a * b


def _written(matrix: sp.ImmutableMatrix, write: TextPrinter) -> list[list[str]]:
    rows = [["0"] * matrix.cols for _ in range(matrix.rows)]
    for (i, j), entry in matrix.todok().items():
        rows[i][j] = write(entry)
    return rows


def _carried_point(form: HopfieldForm) -> tuple[tuple[sp.Symbol, sp.Expr], ...]:
    original = form.original
    given = dict(original.point)
    inputs = [(u, given[u]) for u in original.inputs if u in given]
    if form.extra_zeros and len(original.values) == len(original.parameters):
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
