import re
import runpy

import nbformat
from nbclient import NotebookClient


def test_fifteen_lines_settle_the_true_plant_for_five_seeds(examples, capsys):
    script = examples / "manipulator" / "control.py"
    runpy.run_path(str(script))
    printed = capsys.readouterr().out
    errors = [float(error) for error in re.findall(r"final error (\S+)", printed)]
    assert len(script.read_text().splitlines()) <= 15
    assert printed.count("Minimum phase at the point: proved") == 5
    assert printed.count("within 2%") == len(errors) == 10 and max(errors) < 0.01


def test_the_notebook_runs_and_shows_equations_and_pictures(examples):
    folder = examples / "manipulator"
    notebook = nbformat.read(folder / "control.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert sum("image/png" in data for data in shown) == 3
    assert any(r"\mathrm{torque} &=" in data.get("text/markdown", "") for data in shown)
