import json

import pytest

import hopsym as hs

PLANTS = {
    "lagging": {"x": "v - x", "v": "u - v", "z": "x - 2*z"},
    "inverse": {"x": "u - x - 2*z", "z": "u - z"},
    "marginal": {"x": "u - x", "z": "x - z^3"},
    "singular": {"x": "v^2", "v": "u"},
    "unproved": {"x": "v + (atan(x) - asin(x/sqrt(1 + x^2)))*u", "v": "u"},
}


@pytest.fixture
def check(command, tmp_path):
    def run(system, *options):
        if isinstance(system, str):
            system = hs.equations(PLANTS[system], outputs={"y": "x"})
        hs.save(system, tmp_path / "system.toml")
        return command("check", tmp_path / "system.toml", *options)

    return run


def test_json_has_the_documented_keys(check):
    keys = json.loads(check("lagging", "--json").stdout)
    order, zeros, stability = keys["relative_order"], keys["zero_dynamics"], keys["stability"]
    assert (order["orders"], order["proved"], order["defined_at_point"]) == ([2], True, True)
    assert order["decoupling"] == [["1"]] and zeros["eigenvalues"] == [[-2, 0]]
    assert zeros["minimum_phase"] == zeros["globally_stable"] == "proved"
    assert zeros["evidence"]["verdict"] == "proved" and zeros["evidence"]["certificate"]["test"]
    assert {stability[claim] for claim in ("locally_stable", "stable", "contracting")} == {"proved"}


@pytest.mark.parametrize(
    ("plant", "options", "status"),
    [
        ("inverse", [], 0),
        (
            "lagging",
            ["--relative-order", 2, "--require", "minimum-phase", "--require", "stable"],
            0,
        ),
        ("lagging", ["--relative-order", 3], 1),
        ("singular", ["--relative-order", 2], 1),
        ("unproved", ["--relative-order", 2], 3),
        ("inverse", ["--require", "minimum-phase"], 1),
        ("marginal", ["--require", "minimum-phase"], 3),
        ("marginal", ["--require", "minimum-phase", "--relative-order", 2], 1),
        ("lagging", ["--relative-order", "two"], 2),
        ("lagging", ["--relative-order", "2,2"], 2),
    ],
)
def test_the_exit_status_gates_a_design(check, plant, options, status):
    assert check(plant, *options).exit_code == status
    assert check(plant, *options, "--json").exit_code == status


def test_more_outputs_than_inputs_are_gated_one_by_one(check):
    assert check(hs.equations({"x": "v", "v": "u"}), "--relative-order", "2,1").exit_code == 0


def test_the_summary_explains_the_path(check):
    text = check("lagging", "--chain", "--normal-form", "--ranks").stdout
    for line in (
        "u -> v -> x -> y",
        "z' = -2*z",
        "y'' = ",
        "eta1' = ",
        "Accessibility rank: 3 of 3",
    ):
        assert line in text


@pytest.mark.parametrize(
    ("system", "orders"),
    [
        (hs.hopfield(4, relative_order=2), [2]),
        (hs.hidden_layer(3, 3, relative_order=2), [2]),
        (hs.interconnected([2, 2], measured=["a", "b"], outputs=["a", "b"]), [1, 1]),
        (hs.locally_recurrent([3, 2]), [0]),
        (hs.equations({"x": "-x"}), [None]),
    ],
    ids=lambda value: getattr(value, "kind", ""),
)
def test_every_kind_gets_an_answer_before_it_is_fitted(check, system, orders):
    keys = json.loads(check(system, "--json", "--normal-form", "--chain").stdout)
    assert keys["relative_order"]["orders"] == orders and keys["relative_order"]["proved"]
    assert keys["zero_dynamics"]["minimum_phase"] == "unknown"
    assert check(system).exit_code == 0
