import json
import shutil
import subprocess

import numpy as np
import pytest
import sympy as sp

import hopsym as hs
from hopsym.symbolic.names import symbol
from hopsym.symbolic.reader import expression

NETWORKS = ["hopfield", "hidden-layer", "interconnected"]


@pytest.mark.parametrize("is_fitted", [False, True])
@pytest.mark.parametrize("name", NETWORKS)
def test_the_json_of_a_hopfield_form_stands_alone(command, examples, tmp_path, name, is_fitted):
    system, draw = hs.load(examples / f"manipulator/{name}.toml"), np.random.default_rng(0).normal
    if is_fitted:
        system = system.with_values({p.name: draw() for p in system.parameters})
        system = system.with_scaling({"torque": (0.3, 1.7), "angle": (1, 2)})
    hs.save(system, tmp_path / "model.toml")
    keys = json.loads(command("show", tmp_path / "model.toml", "--hopfield-form", "--json").stdout)
    names = [*keys["states"], *keys["inputs"], *([] if is_fitted else system.names)]

    def read(texts):
        return sp.Matrix(
            np.vectorize(lambda text: expression(text, names), "O")(np.array(texts, "O"))
        )

    B, W, Gamma, z, u = (read(keys[key]) for key in ("B", "W", "Gamma", "state_map", "input_map"))
    rate = z.jacobian(list(map(symbol, keys["states"]))) * read(list(keys["dynamics"].values()))
    assert (rate + B * z - W * z.applyfunc(sp.tanh) - Gamma * u).expand().is_zero_matrix
    assert keys["equivalence"] == "proved"
    assert keys["extra_zeros"] == len(keys["conserved"]) == len(z) - len(keys["states"])


def test_the_extra_zeros_are_explained(command, examples):
    text = command("show", examples / "manipulator/hidden-layer.toml", "--hopfield-form").stdout
    assert "x5 = d31*x1 + d32*x2 + e3" in text
    assert "3 zeros at exactly 0" in text


def test_a_plant_has_no_hopfield_form(command, examples):
    result = command("show", examples / "manipulator/plant.toml", "--hopfield-form")
    assert result.exit_code == 2
    assert "plant.toml: Only a continuous network" in result.stderr


@pytest.mark.parametrize(("picture", "status"), [("a.svg", 0), ("a.dot", 2), ("no/a.png", 2)])
def test_the_graph_is_written_or_refused(command, examples, tmp_path, picture, status):
    result = command("show", examples / "manipulator/plant.toml", "--graph", tmp_path / picture)
    assert result.exit_code == status
    assert len(list(tmp_path.iterdir())) == (status == 0)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_latex_compiles(command, examples, tmp_path):
    hs.save(hs.locally_recurrent([2, 1]), tmp_path / "small.toml")
    hs.save(hs.locally_recurrent([20, 9]).with_scaling({"u": (1, 2)}), tmp_path / "large.toml")
    files = [examples / f"manipulator/{name}.toml" for name in NETWORKS]
    blocks = [command("show", file, "--latex", "--hopfield-form").stdout for file in files]
    blocks += [command("show", f, "--latex").stdout for f in (*files, *tmp_path.iterdir())]
    assert all(block.startswith(r"\begin{aligned}") for block in blocks)
    body = "".join(rf"\[{block}\]" for block in blocks)
    preamble = r"\documentclass{article}\usepackage{amsmath}"
    (tmp_path / "all.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    run = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "all.tex"]
    assert subprocess.run(run, cwd=tmp_path, capture_output=True, check=False).returncode == 0
