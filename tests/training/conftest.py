import numpy as np
import pytest

import hopsym as hs
from analysis.plants import manipulator_log


@pytest.fixture(scope="session")
def train():
    return manipulator_log(7)


@pytest.fixture(scope="session")
def unseen():
    return manipulator_log(8)


@pytest.fixture(scope="session")
def noisy():
    """The angle alone, with noise of 0.005 rad."""
    log = manipulator_log(9, rows=300)
    angle = log["angle"] + np.random.default_rng(0).normal(0, 0.005, 300)
    return {"t": log["t"], "u": log["torque"], "y": angle}


@pytest.fixture(scope="session")
def spec(examples):
    return lambda name: hs.load(examples / "manipulator" / f"{name}.toml")


@pytest.fixture(scope="session")
def pendulum():
    """Build the manipulator's equations, by default with every parameter free."""

    def build(**parameters):
        return hs.equations(
            {"y": "speed", "speed": "-g*sin(y) - c*speed + k*u"},
            parameters={"g": "*", "c": "*", "k": "*"} | parameters,
            outputs={"y": "y"},
        )

    return build
