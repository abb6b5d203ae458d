"""The command group. A command imports the API inside its function, so that --help is instant."""

from importlib import import_module
from typing import Any

import click

from hopsym.cli.common import BAD_INPUT, INTERRUPTED, REFUTED
from hopsym.errors import InputError, NotReachedError

# In the order of a project's work. Each is defined in the module of its name.
_COMMANDS = ["show", "check", "fit", "simulate", "compare", "control", "export"]


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, NotReachedError) as error:
            click.echo(f"Error: {error}".replace("\n", "\n       "), err=True)
            ctx.exit(BAD_INPUT if isinstance(error, InputError) else REFUTED)
        except KeyboardInterrupt:  # click would exit with 1, which here means refuted
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)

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
