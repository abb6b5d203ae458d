import numpy as np
import pytest

import hopsym as hs

control = pytest.importorskip("control")


@pytest.mark.parametrize("states", [1, 2])
@pytest.mark.parametrize("inputs", [0, 1, 2])
@pytest.mark.parametrize("outputs", [0, 1, 2])
def test_a_linearisation_has_the_systems_sizes(states, inputs, outputs):
    names, signals = ["u", "v"][:inputs], ["y", "z"][:outputs]
    dynamics = {f"x{k}": " + ".join([f"-sin({k}*x{k})", *names]) for k in range(1, states + 1)}
    system = hs.equations(dynamics, inputs=names, outputs={"y": "x1", "z": "3*x1"})
    linear = hs.to_control(system, linearize=True, signals=signals)
    assert (linear.input_labels, linear.output_labels) == (names, signals)
    assert (linear.B.shape, linear.D.shape) == ((states, inputs), (outputs, inputs))
    assert sorted(-linear.poles().real) == [1, 2][:states]


def test_a_linearisation_without_inputs_runs_from_a_state():
    linear = hs.to_control(hs.equations({"y": "-sin(2*y)"}), linearize=True)
    time = np.linspace(0, 1, 5)
    assert control.initial_response(linear, time, 1).y[0] == pytest.approx(np.exp(-2 * time))


@pytest.mark.parametrize("outputs", [0, 1])
def test_a_linearisation_without_states_is_a_gain(outputs):
    law = hs.linearizing_controller(hs.equations({"y": "u - y"}), poles=-3, integral=False)
    linear = hs.to_control(law, linearize=True, signals=["u"][:outputs])
    assert linear.nstates == 0 and linear.D.tolist() == [[3, -2]][:outputs]
