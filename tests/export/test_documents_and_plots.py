import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

import hopsym as hs
from hopsym.export.plots import save_plot
from hopsym.results.latex_breaks import breakable

LAG = hs.equations({"y": "u - y"})
LONG = " + ".join(f"{k}.123*sin({k}*x)" for k in range(1, 14))


def awkward_system():
    x = f"tanh({LONG})/(3 + cos({LONG})) + sqrt(40 + {LONG}) + ({LONG})^3 + 2^({LONG})"
    others = {"θ": "µ", "温度": "lambda*é_ħ", "é_ħ": "abs(__)", "__": "input", "input": "E"}
    return hs.equations({"x": x} | others, parameters={"µ": 1, "lambda": "*", "E": 2e-9})


def wide_network():
    design = hs.hopfield(12)
    return design.with_values({p.name: -1.2345e-7 for p in design.parameters})


def run_on(source):
    run = hs.simulate(LAG, {"t": [0, 1], "u": [1, 1]})
    return replace(run, log=replace(run.log, source=source))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex")
@pytest.mark.parametrize(
    "make",
    [
        awkward_system,
        wide_network,
        lambda: hs.linearizing_controller(LAG, limits=(0, 1)),
        lambda: run_on(r"\undefined{ 50% $_#&~^ σ ± 温.csv"),
    ],
)
def test_a_document_compiles_and_stays_on_the_page(make, tmp_path):
    hs.to_latex(make(), tmp_path / "page.tex")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0 and b"Overfull" not in done.stdout


def test_a_long_fraction_keeps_its_meaning():
    top = " + ".join("a" * 50)
    wanted = rf"\bigl({top}\bigr)\big/\allowbreak \bigl(b + c\bigr)"
    assert breakable(rf"\frac{{{top}}}{{b + c}}") == wanted


def test_a_file_name_cannot_close_the_fence_in_a_notebook():
    fence, *inside, last = run_on("a\n```\n<b>")._repr_markdown_().splitlines()
    assert fence == f"{last}text" and last not in inside


def test_a_long_log_is_thinned_without_losing_a_spike():
    u = np.zeros(200_000)
    u[[12_345, -2]] = 5, -7
    axes = Figure().add_subplot()
    assert (
        hs.plot(hs.simulate(LAG, {"t": np.arange(len(u)) / 100, "u": u}), axes, kind="inputs")
        is axes
    )
    drawn = axes.lines[0].get_ydata()
    assert len(drawn) < 5000 and (drawn.min(), drawn.max()) == (-7, 5)


def test_a_fit_shows_measurement_model_residuals_and_learning(tmp_path):
    t = np.linspace(0, 2, 21)
    log = {"t": t, "u": np.ones(21), "y": (1 - np.exp(-3 * t)) / 3 + 0.01 * np.cos(40 * t)}
    fit = hs.fit(hs.equations({"y": "u - k*y"}, parameters={"k": "*"}), log, test=log, warmup=5)
    response, _, _, _, residuals, _, learning = hs.plot(fit, Figure().subplots(7))
    measured, modelled = (line.get_ydata() for line in response.lines)
    assert measured == pytest.approx(log["y"])
    assert residuals.lines[-1].get_ydata() == pytest.approx(measured - modelled)
    assert learning.lines[0].get_ydata() == pytest.approx(fit.history)
    save_plot(fit, tmp_path / "fit.png")
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


def test_poles_and_zeros_are_drawn_where_they_lie():
    plant = hs.equations({"x": "-x - 2*z + u", "z": "-3*z + u"}, outputs={"y": "x"})
    poles, zeros = hs.plot(plant, Figure().add_subplot(), kind="poles").lines[-2:]
    assert sorted(poles.get_xdata()) == pytest.approx([-3, -1])
    assert zeros.get_xdata() == pytest.approx([-1])


def test_a_far_zero_is_named_and_leaves_the_poles_readable():
    plant = hs.equations({"x": "z - x + u/100000", "z": "u - 3*z"}, outputs={"y": "x"})
    axes = hs.plot(plant, Figure().add_subplot(), kind="poles")
    assert -5 < axes.get_xlim()[0] < -3
    assert axes.get_legend().get_texts()[-1].get_text() == "zero at -1e+05"


def test_a_portrait_is_in_the_units_of_the_log():
    model = hs.equations({"x": "-x"}, outputs={"y": "3 + 2*x"})
    axes = hs.plot(model, Figure().add_subplot(), plant=hs.equations({"y": "3 - y"}))
    plant_line, _, model_line, _ = axes.lines
    assert axes.get_xlabel() == "y"
    assert model_line.get_ydata() == pytest.approx(plant_line.get_ydata())


def test_an_unknown_panel_lists_the_known():
    with pytest.raises(hs.InputError, match="Did you mean 'response'"):
        hs.plot(run_on("log"), kind="responses")
