"""The options of the commands that fit, made from the fields of `Options`."""

from collections.abc import Callable
from dataclasses import fields

import click

from hopsym.cli.common import FILE
from hopsym.cli.log_options import Command, log_options
from hopsym.numeric import WARMUP
from hopsym.training.options import Options

warmup_option = click.option(
    "--warmup",
    type=click.IntRange(min=0),
    default=WARMUP,
    metavar="N",
    help="Leading rows that set the initial state, and are not scored.",
)


def training_options(*names: str) -> Callable[[Command], Command]:
    """Add the named options, or else all, with those for test logs and for reading logs."""
    return lambda command: _with_options(command, names)


def _with_options(command: Command, names: tuple[str, ...]) -> Command:
    for option in reversed([f for f in fields(Options) if f.name in names or not names]):
        kind, methods = option.metadata["kind"], option.metadata["methods"]
        multiple = isinstance(option.default, tuple)
        meaning = option.metadata["help"] + (" May be repeated." if multiple else "")
        command = click.option(
            f"--{option.name.replace('_', '-')}",
            type=click.Choice(kind) if isinstance(kind, tuple) else kind,
            default=option.default,
            is_flag=kind is bool,
            multiple=multiple,
            help="".join(f"{method}: " for method in methods) + meaning,
        )(command)
    test = click.option(
        "--test", type=FILE, multiple=True, help="A log that is only scored. May be repeated."
    )
    return test(warmup_option(log_options(command)))
