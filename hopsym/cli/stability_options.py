"""The stability results that `hopsym check` adds on request."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

import hopsym as hs
from hopsym.certificates.budget import DEFAULT_SECONDS
from hopsym.cli.common import FILE

if TYPE_CHECKING:
    from hopsym.certificates.report import Stability
    from hopsym.model.system import System

Command = TypeVar("Command", bound=Callable[..., Any])

_OPTIONS = [
    click.option("--rate", is_flag=True, help="Prove a contraction rate."),
    click.option("--gain", is_flag=True, help="Prove a bound on the incremental L2 gain."),
    click.option("--equilibria", is_flag=True, help="List the equilibria at the point's input."),
    click.option(
        "--region", is_flag=True, help="Prove a region of attraction for each stable one."
    ),
    click.option(
        "--portrait",
        type=FILE,
        metavar="PICTURE",
        help="Draw the equilibria and their regions on a phase portrait.",
    ),
    click.option(
        "--seconds",
        type=click.FloatRange(min=0, min_open=True),
        default=DEFAULT_SECONDS,
        help="Time budget for stability. What it cuts short is unknown.",
    ),
]


def stability_options(command: Command) -> Command:
    """Add the options. Collect them as `**options`, and hand them to `run_stability`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def run_stability(
    system: "System", *, portrait: Path | None = None, region: bool = False, **options: Any
) -> "Stability":
    """Run `stability` with the options, and draw the picture if one is asked for."""
    if portrait is None:
        return hs.stability(system, region=region, **options)

    from matplotlib.figure import Figure

    from hopsym.export.phase_portraits import draw_stability
    from hopsym.export.pictures import save_picture

    system.require_values("A phase portrait")
    result = hs.stability(system, region=True, **options)
    figure = Figure(figsize=(6.4, 5.6), layout="constrained")
    draw_stability(figure.add_subplot(), system, result)
    save_picture(figure, portrait)
    return result
