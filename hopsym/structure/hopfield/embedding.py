"""Any continuous network, written as one Hopfield network."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial

import sympy as sp

from hopsym import limits
from hopsym.errors import InputError, located
from hopsym.model.forms import LureForm, selection
from hopsym.model.system import System, check_system
from hopsym.structure.hopfield.form import HopfieldForm


def hopfield_form(system: System) -> HopfieldForm:
    """Write a continuous network as z' = -B z + W σ(z) + Γ u.

    An interconnected network only has its states stacked. A hidden-layer network gains a state
    ξ = D x + E for each hidden neuron, and then

        B = [[A, 0], [D A, 0]],    W = [[0, C], [0, D C]],    Γ = [F; D F].

    A Lur'e network does the same, and its outputs become a readout of the neurons. If its inputs
    enter a neuron, they first become states, which their rates drive.

    Parameters
    ----------
    system : System
        A Lur'e, Hopfield, hidden-layer or interconnected network.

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
    form = system.lure
    if form is None or form.dt:
        found = "is discrete" if system.network else "is given by equations"
        raise InputError(f"Only a continuous network has a Hopfield form, and this {found}.")
    leading: list[sp.Expr] = list(system.states)
    readout: tuple[sp.ImmutableMatrix, ...]
    if not form.has_hidden_layer:
        readout = () if form.measured_states else (form.H, form.J, form.D)
        return HopfieldForm(system, -form.A, form.B, form.F, sp.ImmutableMatrix(leading), readout)
    if form.G.todok():
        assert system.network is not None
        leading += [system.network.dimensionless(u.name, u) for u in system.inputs]
        form = _with_inputs_as_states(form)

    size = form.A.rows + form.C.rows
    with located("The Hopfield form"):
        limits.check_limit(size, limits.STATES, "neurons")
        per_row = Counter(i for m in (form.A, form.B, form.F) for i, _ in m.todok())
        count = sum(per_row[j] for _, j in form.C.todok())
        limits.check_limit(count, limits.FORM_PRODUCTS, "products of weights")
    arguments = form.arguments(leading, ())
    unread = partial(sp.ImmutableMatrix.zeros, form.H.rows)
    readout = form.H.row_join(unread(form.C.rows)), unread(form.A.rows).row_join(form.J), form.D
    return HopfieldForm(
        system,
        B=_stacked(form.C, -form.A, size),
        W=_stacked(form.C, form.B, size, first_column=form.A.rows),
        Gamma=_stacked(form.C, form.F, form.F.cols),
        state_map=sp.ImmutableMatrix([*leading, *arguments]),
        readout=() if system.classical else readout,
    )


def _with_inputs_as_states(form: LureForm) -> LureForm:
    (n, m), zeros = form.F.shape, sp.ImmutableMatrix.zeros
    return replace(
        form,
        A=form.A.row_join(form.F).col_join(zeros(m, n + m)),
        B=form.B.col_join(zeros(m, form.B.cols)),
        C=form.C.row_join(form.G),
        F=zeros(n, m).col_join(selection(range(m), m)),
        G=zeros(*form.G.shape),
        H=form.H.row_join(form.D),
        D=zeros(*form.D.shape),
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
