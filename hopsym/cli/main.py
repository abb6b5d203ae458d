"""The command group. A command imports the API inside its function, so that --help is instant."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from hopsym.cli.endings import ending
from hopsym.errors import is_command_line

# In the order of a project's work. Each is defined in the module of its name.
_COMMANDS = ["show", "check", "identify", "fit", "simulate", "compare", "control", "export"]


class _Commands(click.Group):
    def make_context(self, *args: Any, **keywords: Any) -> click.Context:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows lacks σ
        with ending():  # --help and --version print from here
            return super().make_context(*args, **keywords)

    def invoke(self, ctx: click.Context) -> Any:
        before = is_command_line.set(True)
        try:
            with ending():
                return super().invoke(ctx)
        finally:
            is_command_line.reset(before)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        return getattr(import_module(f"hopsym.cli.{cmd_name}"), cmd_name)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="hopsym")
def main() -> None:
    """Print, analyse, train and certify recurrent network models of plants."""
