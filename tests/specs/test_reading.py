import re
from pathlib import Path

import numpy as np
import pytest
import sympy as sp

import hopsym as hs
from hopsym import limits

SPEC = """\
# Prüfstand
kind = "equations"
inputs = ["µ"]

[parameters]
k = { start = 0.1, min = 0, max = inf }

[dynamics]
"θ" = "-k*θ + µ"
"""


@pytest.fixture
def load(tmp_path):
    def load_text(content):
        path = tmp_path / "spec.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return hs.load(path)

    return load_text


@pytest.mark.parametrize(
    "content",
    [
        SPEC,
        SPEC.encode("utf-8-sig"),
        SPEC.encode("utf-16"),
        SPEC.encode("utf-16-le"),
        SPEC.replace("\n", "\r\n"),
        SPEC.replace("\n", "\r"),
        SPEC.replace('"θ"', "θ"),
    ],
    ids=["plain", "byte-order mark", "utf-16", "no mark", "windows", "old mac", "bare key"],
)
def test_a_spec_means_the_same_however_it_was_saved(load, content):
    bounded = {"k": {"start": sp.Rational(1, 10), "min": 0}}
    assert load(content) == hs.equations({"θ": "µ - θ*k"}, inputs=["µ"], parameters=bounded)


def test_one_run_reports_every_error(load):
    with pytest.raises(hs.InputError) as error:
        load("""
            kind = "equations"
            sample_tim = 0.1
            hold = "linaer"
            measured = ["angel"]
            parameters = { g = { strat = 1 }, k = { min = 2, max = 1 }, c = { start = true } }
            dynamics = { angle = "sped", speed = "2angle", load = true }
            point = { angl = 0 }
        """)
    report = dict(line.split(": ", 2)[1:] for line in str(error.value).splitlines())
    expected = {
        "sample_tim": "Did you mean 'sample_time'?",
        "hold": "'linaer'",
        "measured": "Did you mean 'angle'?",
        "parameters.g": "Did you mean 'start'?",
        "parameters.k": "min must be below max",
        "parameters.c": "start must be a number",
        "dynamics.angle": "Did you mean 'speed'?",
        "dynamics.speed": "2*x",
        "dynamics.load": "expected a number",
        "point.angl": "Did you mean 'angle'?",
    }
    assert report.keys() == expected.keys()
    assert all(expected[key] in report[key] for key in expected)


def test_a_spec_that_is_wrong_throughout_gets_a_short_report():
    with pytest.raises(hs.InputError, match=r"more errors\.$") as error:
        hs.equations({f"x{i}": f"z{i}" for i in range(200)})
    assert len(str(error.value).splitlines()) == 31


HOPFIELD = 'kind = "hopfield"\nneurons = 2\n'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "kind: it is missing"),
        ('kind = "Hopfield"', "Did you mean 'hopfield'"),
        ('kind = "hopfield"\nnuerons = 2', "(?s)neurons: this key is missing.*mean 'neurons'"),
        ('kind = "hopfield"\nneurons = "2"', "neurons: expected a whole number, but found '2'"),
        ("kind = hopfield", "line 1.*'kind = hopfield'.*quotes"),
        (HOPFIELD + "neurons = 3\n", "line 3.*only once"),
        (HOPFIELD + "format = 2", "reads format 1, not 2"),
        (HOPFIELD + 'inputs = "u"', "inputs: expected a list"),
        (HOPFIELD + 'inputs = ["motor torque"]', r"not a name.*\[columns\]"),
        (HOPFIELD + 'inputs = ["y"]', "'y' is already declared in inputs"),
        (HOPFIELD + "sample_time = 0", "sample_time: it must be above 0"),
        (HOPFIELD + "matrices.w = [1, 2]", "matrices.w: .*Did you mean 'W'"),
        (HOPFIELD + "matrices.W = [[1, 2], [3]]", r"2 rows of 2, but row 2 is \[3\]"),
        (HOPFIELD + "matrices.W = [[1, nan], [3, 4]]", "row 1, column 2: NaN is not a finite"),
        (HOPFIELD + "matrices.W = [[1, false], [3, 4]]", "row 1, column 2: expected"),
        (HOPFIELD + "parameters.w13 = 1", "parameters.w13: no matrix uses it"),
        (HOPFIELD + "parameters.b1.min = 0\nvalues.b1 = -1", "values.b1: -1 is below its min"),
        (HOPFIELD + 'columns.z = "Z"', "columns.z: 'z' is not an input"),
        (("# ü\n" + HOPFIELD).encode("cp1252"), "line 1 is not UTF-8"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param(b"#" * (limits.SPEC_BYTES + 1), "larger than the limit", id="large"),
    ],
)
def test_an_error_names_the_file_the_place_and_the_remedy(load, content, message):
    with pytest.raises(hs.InputError, match=message) as error:
        load(content)
    assert all("spec.toml: " in line for line in str(error.value).splitlines())


@pytest.mark.parametrize(
    ("build", "arguments"),
    [
        (hs.hopfield, [2001]),
        (hs.hopfield, [10**12]),
        (hs.hopfield, [2000]),
        (hs.hidden_layer, [2, 2001]),
        (hs.interconnected, [[2000, 1]]),
        (hs.locally_recurrent, [[1000, 1]]),
        (hs.equations, [{f"x{i}": 0 for i in range(2001)}]),
    ],
)
def test_sizes_beyond_the_limits_are_refused(build, arguments):
    with pytest.raises(hs.InputError, match="limit"):
        build(*arguments)


def test_entries_are_free_fixed_shared_or_tied():
    network = hs.hopfield(
        2, matrices={"B": ["*", 0.1], "W": [["a", "-a"], [0, "a"]], "Gamma": np.array([0, 1.0])}
    )
    b1, a = (parameter.symbol for parameter in network.free_parameters)
    assert network.matrix("B") == sp.diag(b1, sp.Rational(1, 10))
    assert network.matrix("W") == sp.Matrix([[a, -a], [0, a]])
    assert network.matrix("Gamma") == sp.Matrix([0, 1])


def test_a_shared_name_is_not_confused_with_a_generated_one():
    network = hs.hopfield(2, matrices={"W": [["w12", "*"], [0, "x1"]]})
    assert len(set(network.names)) == len(network.names)
    assert network.matrix("W")[0, 0] != network.matrix("W")[0, 1]


def test_every_spec_in_the_manual_loads(load):
    manual = (Path(__file__).parents[2] / "docs" / "specs.md").read_text(encoding="utf-8")
    kinds = {load(spec).kind for spec in re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)}
    assert len(kinds) == 6


def test_an_output_named_after_a_state_does_not_hide_the_default_input():
    plant = hs.equations({"y": "z + u", "z": "-z + y"}, outputs={"y": "y"})
    assert [u.name for u in plant.inputs] == ["u"]
