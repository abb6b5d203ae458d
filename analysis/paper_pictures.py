"""Where the reproductions put their pictures."""

from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

OUTPUT = Path(__file__).parent / "output"


def panels(rows, columns, height=3.2):
    """Return the axes of a new figure, as a (rows, columns) array."""
    figure = Figure(figsize=(4.2 * columns, height * rows), layout="constrained")
    return figure.subplots(rows, columns, squeeze=False)


def save(figure, name):
    OUTPUT.mkdir(exist_ok=True)
    path = OUTPUT / f"{name}.png"
    figure.savefig(path, dpi=80)
    picture = Image.open(path).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
    picture.save(path, optimize=True)  # a quarter of the size
    print(f"Wrote analysis/output/{name}.png\n", flush=True)
