import json

import pytest


@pytest.fixture
def plant(examples):
    return examples / "manipulator" / "plant.toml"


def test_control_prints_a_law_that_holds_the_arm(command, plant, tmp_path):
    files = ["--plot", tmp_path / "loop.png", "-o", tmp_path / "law.c"]
    options = ["--target", 1.2, "--poles", "-3+1j,-3-1j", "--no-integral", "--json"]
    done = command("control", plant, "--plant", plant, *options, *files)
    keys = json.loads(done.stdout)
    assert done.exit_code == 0 and keys["final_error"][0] < 1e-6
    assert keys["law"] == {"torque": "20*angle_target - 20*angle - 6*speed + 19.6*sin(angle)"}
    assert "controller_outputs" in (tmp_path / "law.c").read_text()
    assert (tmp_path / "loop.png").stat().st_size > 1000


def test_a_missed_target_exits_with_1(command, plant):
    done = command("control", plant, "--target", "angle=1.2", "--limits", "-5,5")
    assert done.exit_code == 1 and "does not settle" in done.stdout


def test_a_plant_that_does_not_settle_exits_with_1_without_a_target(command, plant, tmp_path):
    (stuck := tmp_path / "stuck.toml").write_text(plant.read_text().replace("0.5*", "0*"))
    assert command("control", plant, "--plant", stuck).exit_code == 1


@pytest.mark.parametrize(("hidden", "status"), [("z + x", 1), ("x - z^3", 3)])
def test_a_refusal_says_whether_it_is_certain(command, tmp_path, hidden, status):
    spec = tmp_path / "plant.toml"
    spec.write_text(
        f'kind = "equations"\n[dynamics]\nx = "z + u"\nz = "{hidden}"\n[outputs]\ny = "x"'
    )
    done = command("control", spec)
    assert done.exit_code == status and "minimum phase" in done.stderr


@pytest.mark.parametrize("option", ["--target=a", "--target=1,2", "--target=nan", "--limits=3"])
def test_a_bad_option_exits_with_2(command, plant, option):
    assert command("control", plant, option).exit_code == 2


@pytest.mark.parametrize(("language", "mark"), [("c", "model_step"), ("latex", r"\end{document}")])
def test_export_writes_the_file(command, plant, tmp_path, language, mark):
    assert command("export", plant, "--to", language, "-o", tmp_path / "out").exit_code == 0
    assert mark in (tmp_path / "out").read_text()


def test_c_of_an_unfitted_network_names_the_remedy(command, examples):
    done = command("export", examples / "manipulator" / "hopfield.toml", "--to", "c")
    assert done.exit_code == 2 and "Fit the system first" in done.stderr
