"""hopsym show"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import hopsym as hs
from hopsym.cli.common import FILE, echo_json, json_option

if TYPE_CHECKING:
    from hopsym.model.system import System


@click.command()
@click.argument("file", type=FILE)
@click.option("--latex", is_flag=True, help="Print LaTeX for math mode.")
@json_option
def show(file: Path, latex: bool, as_json: bool) -> None:
    """Print a system's equations and matrices."""
    from hopsym.model.display import system_latex

    system = hs.load(file)
    if as_json:
        echo_json(_keys(system))
    else:
        click.echo(system_latex(system, matrices=True) if latex else system)


def _keys(system: "System") -> dict[str, Any]:
    from hopsym.model.display import printer_for
    from hopsym.symbolic.printer import TextPrinter

    write = printer_for(system, TextPrinter, digits=None)
    states = [state.name for state in system.states]
    return {
        "kind": system.kind,
        "parameters": len(system.free_parameters),
        "dt": float(system.dt),
        "states": states,
        "inputs": [u.name for u in system.inputs],
        "dynamics": dict(zip(states, map(write, system.equations.dynamics), strict=True)),
        "outputs": {name: write(output) for name, output in system.outputs.items()},
        "measured": {name: write(signal) for name, signal in system.measured.items()},
    }
