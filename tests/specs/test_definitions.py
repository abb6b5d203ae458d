from itertools import permutations

import pytest
import sympy as sp

import hopsym as hs

PARTS = {"drop": "supply - level", "flow": "k*u*drop", "supply": "5 + sin(level)"}
CONSTANTS = {"parameters": {"k": 2}}


@pytest.mark.parametrize("order", list(permutations(PARTS)))
def test_definitions_in_any_order_mean_the_equations_written_out(order):
    named = hs.equations(
        {"level": "flow - level"},
        definitions={name: PARTS[name] for name in order},
        outputs={"y": "drop^2"},
        **CONSTANTS,
    )
    plain = hs.equations(
        {"level": "k*u*(5 + sin(level) - level) - level"},
        outputs={"y": "(5 + sin(level) - level)^2"},
        **CONSTANTS,
    )
    assert (named.inputs, named.outputs) == (plain.inputs, plain.outputs)
    assert (named.dynamics - plain.dynamics).expand() == sp.zeros(1)
    places = [str(named).index(f"{name} = ") for name in ("supply", "drop", "flow")]
    assert places == sorted(places)


def test_rates_definitions_and_outputs_may_read_an_output():
    system = hs.equations(
        {"p": "u - half"}, definitions={"half": "e/2"}, outputs={"square": "e^2", "e": "p - 2"}
    )
    (p,), (u,) = system.states, system.inputs
    assert sp.expand(system.dynamics[0]) == u - p / 2 + 1
    assert system.outputs == {"square": (p - 2) ** 2, "e": p - 2}
    assert str(system).count("e = p - 2") == 1


def test_an_output_with_the_name_of_a_state_does_not_hide_it():
    system = hs.equations({"x": "-x"}, outputs={"x": "2*x"})
    assert system.dynamics[0] == -system.states[0]


def test_a_definition_may_be_measured():
    system = hs.equations({"x": "-x"}, definitions={"power": "x^2"}, measured=["power"])
    assert system.measured == {"power": system.states[0] ** 2}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"definitions": {"a": "a + 1"}}, "a reads a. Solve"),
        ({"definitions": {"a": "b", "b": "c", "c": "a"}}, "a reads b reads c reads a"),
        ({"definitions": {"a": "y"}, "outputs": {"y": "a + x"}}, "a reads y reads a"),
        ({"definitions": {"a": 1, "x": 2}}, "'x' is already declared in dynamics"),
        ({"definitions": {"a": "gain*x"}}, "definitions.a: 'gain' is not a declared"),
        ({"definitions": {"a": "x"}, "outputs": {"a": "2*x"}}, "outputs.a: .* another meaning"),
        ({"definitions": {"a": "1/b", "b": "k - 2"}, **CONSTANTS}, "definitions.a: .*zero"),
    ],
)
def test_a_definition_that_makes_no_sense_is_refused(keys, message):
    with pytest.raises(hs.InputError, match=message):
        hs.equations({"x": "a"}, **keys)


@pytest.mark.parametrize(
    "keys",
    [
        {"definitions": PARTS},
        {"definitions": PARTS, "measured": ["flow", "level"]},
        {"definitions": PARTS, "outputs": {"drop": "drop", "flow": PARTS["flow"]}},
        {"definitions": {"flow": "k*u*error"}, "outputs": {"error": "3 - level"}},
    ],
)
def test_definitions_are_saved_by_name(tmp_path, keys):
    system, path = hs.equations({"level": "flow"}, **keys, **CONSTANTS), tmp_path / "tank.toml"
    hs.save(system, path)
    assert hs.load(path) == system
    assert 'level = "flow"' in path.read_text()
