import re

import numpy as np
import pytest
import sympy as sp

import hopsym as hs
from hopsym.model.records import Span
from hopsym.results.blocks import Definitions, Label
from hopsym.results.latex import as_math
from hopsym.results.text import as_text
from hopsym.symbolic.reader import expression

KEYS = {"inputs": ["torque"], "outputs": ["h1"]}  # h1 is also the name of a hidden neuron


def equation(right):
    return [Definitions([(Label.of("y"), Label(right, right))], lambda style: style())]


def read_equations(text):
    """Return the sides of each equation that is printed before the matrices."""
    body = re.sub(r"\n +([-+] )", r" \1", text.split("In matrices")[0])
    return [line.strip().split(" = ") for line in body.splitlines()[1:] if line]


@pytest.mark.parametrize(
    "build",
    [
        lambda: hs.hopfield(7, **KEYS),
        lambda: hs.hidden_layer(2, 9, **KEYS),
        lambda: hs.interconnected([2, 3], activation="logistic", **KEYS),
        lambda: hs.locally_recurrent([2, 2], nu=0.5, **KEYS),
    ],
)
def test_the_printed_equations_evaluate_to_the_systems_own(build):
    system, draw = build(), np.random.default_rng(0).uniform
    system = system.with_values({p.name: round(draw(-1, 1), 2) for p in system.parameters})
    system = system.with_scaling({"torque": (0.3, 1.7), "h1": (-4, 2.5)})
    point = {s: sp.Float(draw(-1, 1)) for s in (*system.states, *system.inputs)}
    known, printed = {s.name: value for s, value in point.items()}, {}
    for left, right in read_equations(str(system)):
        parsed = expression(right, known)
        assert left not in printed
        printed[left] = parsed.xreplace({s: known[s.name] for s in parsed.free_symbols})
        known.setdefault(left, printed[left])

    suffix = "(k+1)" if system.dt else "'"
    expected = {f"{x}{suffix}": f for x, f in zip(system.states, system.dynamics, strict=True)}
    for left, right in (expected | system.signals).items():
        assert printed[left] == pytest.approx(right.xreplace(system.values | point))
    assert max(map(len, str(system).splitlines())) <= 100


def test_a_locally_recurrent_network_writes_each_sigmoid_once():
    system = hs.locally_recurrent([3, 2, 2])
    assert str(system).count("tanh(") == system._repr_latex_().count(r"\tanh") == 7


@pytest.mark.parametrize(
    "build",
    [
        lambda: hs.hopfield(40),
        lambda: hs.hidden_layer(10, 50),
        lambda: hs.interconnected([8] * 5),
        lambda: hs.locally_recurrent([25, 20]),
    ],
)
def test_a_large_network_fits_on_a_screen(build):
    system = build()
    assert len(str(system).splitlines()) < 40
    assert "to_dict()" in str(system)
    assert len(as_math(system.display.page())) < 2000


def test_starts_and_bounds_of_weights_are_listed():
    text = str(hs.hopfield(2, parameters={"b1": {"start": 2, "min": 0}}))
    assert "b1 = free, starts at 2, at least 0" in text


def test_a_long_sum_is_broken_between_its_terms():
    total = " + ".join(f"w{k}*tanh(x{k} - 1)" for k in range(30))
    lines = as_text(equation(total)).splitlines()
    assert " ".join(line.strip() for line in lines) == f"y = {total}"
    assert all(line.endswith(")") and len(line) <= 100 for line in lines)


def test_latex_is_broken_only_outside_brackets():
    term = r"w\,\tanh\left(x - 1\right) + \frac{u - 1}{2}"
    lines = as_math(equation(" + ".join([term] * 20))).splitlines()[1:-1]
    assert len(lines) > 3
    for line in lines:
        assert (line.count(r"\left"), line.count("{")) == (line.count(r"\right"), line.count("}"))
    assert "".join(lines).count("tanh") == 20


def test_tied_entries_are_worked_out_once_they_have_values():
    system = hs.hopfield(1, matrices={"W": ["2*a + a*a"], "B": ["a"]}).with_values({"a": 0.5})
    assert "1.25*tanh(x1)" in str(system)
    assert "W = [ 1.25 ]" in str(system)


def test_a_run_is_noted_only_well_beyond_the_range_of_training():
    span = Span("level", 0, 4, 10)
    assert span.range_notes(np.array([-0.9, np.nan, 10.9]), "level") == []
    (note,) = span.range_notes(np.array([-1.1, np.nan, 3]), "level")
    assert "from -1.1 to 3, and there from 0 to 10" in note


@pytest.mark.parametrize("size", [1, 2, 12])
@pytest.mark.parametrize("signals", [["y"], ["y", "z"]])
def test_no_weight_of_a_lure_network_pushes_another_name_aside(size, signals):
    for inputs in (["d1"], ["d1", "d2"]):
        system = hs.lure(size, size, inputs=inputs, outputs=signals)
        neurons = [name.name for name, _ in system.network.named_equations()[0]]
        assert neurons == [f"h{k + 1}" for k in range(size)]
        assert not [name for name in system.names if name.endswith("_")]
