import os
import pickle
import subprocess
import sys
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hopsym as hs

FLOATS = st.floats(allow_nan=False, allow_infinity=False)
CONSTANTS = FLOATS | st.sampled_from([0, 1, -3, 10**20, "1/3", "-pi/2", "sqrt(2)"])
DECLARATIONS = CONSTANTS | st.sampled_from(["*", {"start": 0.1}, {"min": "-1/3", "max": 2}])
NAMES = ["E", "I", "lambda", "pi", "θ", "µ", "x1", "w11", "b1", "Öl", "sin", "u_offset"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("specs") / "model.toml"


@st.composite
def plants(draw):
    a, b, u, k, c, out, *_ = draw(st.permutations(NAMES))
    timing = st.sampled_from([{}, {"dt": 0.1}, {"dt": "1/3"}, {"hold": "cubic", "sample_time": 2}])
    return hs.equations(
        {a: f"-({b} + 1)*{k}/3/({a} - acos(-1))", b: f"{c}*abs({a})^0.37 - max({u}, 0.1)"},
        inputs=[u],
        outputs=draw(st.sampled_from([None, {out: f"{a} - {u}"}])),
        measured=draw(st.sampled_from([None, [b, a]])),
        parameters={k: draw(DECLARATIONS), c: draw(DECLARATIONS)},
        point={a: "acos(-1)/2", u: draw(FLOATS)},
        time=draw(st.none() | st.text()),
        columns={u: draw(st.text() | st.just('a"\n[\n  b,\n]\nθ = 1'))},
        **draw(timing),
    )


@st.composite
def networks(draw):
    u, y, z, shared, *_ = draw(st.permutations([name for name in NAMES if name != "pi"]))
    entries = st.just("*") | CONSTANTS | st.sampled_from([shared, f"-{shared}/3"])
    square = [[shared, draw(entries)], [draw(entries), draw(entries)]]
    keys = {
        "inputs": [u],
        "outputs": [y],
        "measured": draw(st.sampled_from([[y], [z, y]])),
        "activation": draw(st.sampled_from(["tanh", "logistic"])),
        "parameters": {shared: draw(DECLARATIONS)},
        "scaling": draw(st.booleans()),
    }
    lure = keys | {"feedback": draw(st.sampled_from(["diagonal", "full"]))}
    elsewhere = {"measured": [y], "measured_neurons": [2]}
    builders = [
        lambda: hs.hopfield(2, matrices={"W": square}, **lure),
        lambda: hs.hopfield(3, relative_order=2, matrices={"B": [shared, "*", 1]}, **lure),
        lambda: hs.hopfield(2, matrices={"W": square}, **lure | elsewhere),
        lambda: hs.hidden_layer(2, 2, matrices={"D": square}, hold="linear", **lure),
        lambda: hs.interconnected([2, 1], matrices={"B": [shared, 1, "*"]}, **lure),
        lambda: hs.locally_recurrent([2, 1], matrices={"a1": square}, nu=0.5, dt=0.1, **keys),
    ]
    return draw(st.sampled_from(builders))()


@st.composite
def models(draw):
    system = draw(plants() | networks())
    free = system.free_parameters
    system = system.with_values({p.name: draw(st.floats(0, 2) if p.max else FLOATS) for p in free})
    if system.network:
        signals = [system.inputs[0].name, *system.network.measured_names]
        scales = st.tuples(FLOATS, st.floats(1e-300, 1e300))
        system = system.with_scaling({name: draw(scales) for name in signals})
    return system


@settings(max_examples=120)
@given(system=plants() | networks() | models())
def test_a_saved_system_loads_as_the_same_system(path, system):
    hs.save(system, path)
    loaded, text = hs.load(path), path.read_text(encoding="utf-8")
    assert loaded == system == pickle.loads(pickle.dumps(system))
    assert loaded.equations == system.equations
    assert tomllib.loads(text)["format"] == 1
    hs.save(loaded, path)
    assert path.read_text(encoding="utf-8") == text


@given(low=FLOATS, step=st.floats(1e-300, 1e300), seed=st.integers(0, 2**64))
def test_the_training_record_is_kept_exactly(path, low, step, seed):
    spans = {"θ": {"min": low, "mean": low, "max": low}}
    record = {"method": "lm", "seed": seed, "sample_time": step, "penalty": 0.1}
    system = hs.hopfield(1, inputs=["θ"], training=record | {"signals": spans, "states": {}})
    hs.save(system, path)
    assert hs.load(path).training == system.training
    assert hs.load(path).training.signals[0].min == low


def test_any_heading_and_a_huge_number_are_saved_as_plain_toml(path):
    heading = "".join(map(chr, range(256))) + "\u2028水😀"
    hs.save(hs.hopfield(1, columns={"u": heading}, matrices={"B": [10**20]}), path)
    keys = tomllib.loads(path.read_text(encoding="utf-8"))
    assert keys["columns"]["u"] == heading
    assert repr(keys["matrices"]["B"]) == "[1e+20]"


def test_a_new_process_saves_the_same_bytes(path, examples):
    hs.save(hs.load(examples / "manipulator" / "interconnected.toml"), path)
    before = path.read_bytes()
    script = "import sys, hopsym as hs; hs.save(hs.load(sys.argv[1]), sys.argv[1])"
    environment = os.environ | {"PYTHONHASHSEED": "7", "LC_ALL": "C"}
    subprocess.run([sys.executable, "-c", script, path], check=True, env=environment)
    assert path.read_bytes() == before


def test_zero_dynamics_are_saved_with_their_point(path):
    network = hs.hopfield(3, relative_order=1, point={"u": 1})
    weights = {p.name: 0.1 * (k % 5 + 1) for k, p in enumerate(network.free_parameters)}
    zero = hs.zero_dynamics(network.with_values(weights)).system
    assert [x.name for x, _ in zero.point[:2]] == ["x2", "x3"]
    hs.save(zero, path)
    names = ["x1", "x2", "drive"]
    expected = [(name, value) for name, (_, value) in zip(names, zero.point, strict=True)]
    assert [(x.name, value) for x, value in hs.load(path).point] == expected
