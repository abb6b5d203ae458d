import re
import runpy

import nbformat
from nbclient import NotebookClient


def test_fifteen_lines_settle_the_true_plant(examples, capsys):
    script = examples / "manipulator" / "control.py"
    runpy.run_path(str(script), {"range": lambda seeds: [seeds - 1]})  # the notebook has seed 0
    printed = capsys.readouterr().out
    errors = [float(error) for error in re.findall(r"final error (\S+)", printed)]
    assert len(script.read_text().splitlines()) <= 15
    assert printed.count("minimum phase: proved (at the point)") == 1
    assert printed.count("within 2%") == len(errors) == 2 and max(errors) < 0.01


def test_the_notebook_runs_and_shows_equations_and_pictures(examples, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    folder = examples / "manipulator"
    notebook = nbformat.read(folder / "control.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert sum("image/png" in data for data in shown) == 3
    assert any(r"\mathrm{torque} &=" in data.get("text/markdown", "") for data in shown)
