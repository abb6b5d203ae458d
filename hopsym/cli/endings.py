"""How a command ends. Left to themselves, Python and click give every mishap the status 1."""

import errno
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from hopsym.cli.common import BAD_INPUT, CRASHED, INTERRUPTED, REFUTED
from hopsym.errors import InputError, NotReachedError


@contextmanager
def ending() -> Iterator[None]:
    """Turn whatever is raised into a message and an exit status."""
    try:
        yield
    except (click.exceptions.Exit, SystemExit):
        raise
    except BaseException as error:  # a panic in a library written in Rust is no Exception
        with suppress(OSError):
            _explain(error)
        _close_broken_streams()
        raise click.exceptions.Exit(_status(error)) from None


def _status(error: BaseException) -> int:
    match error:
        case click.ClickException():
            return error.exit_code
        case NotReachedError():
            return REFUTED
        case InputError() | OSError():
            return BAD_INPUT
        case KeyboardInterrupt() | click.Abort():
            return INTERRUPTED
    return CRASHED


def _explain(error: BaseException) -> None:
    match error:
        case click.ClickException():
            error.show()
        case KeyboardInterrupt() | click.Abort():
            click.echo("Interrupted.", err=True)
        case InputError() | NotReachedError():
            _complain(str(error))
        case OSError(errno=errno.EPIPE):  # a reader such as head has seen enough
            pass
        case OSError():
            _complain(f"{error.filename or 'reading or writing'}: {error.strerror or error}.")
        case MemoryError():
            _complain("there is not enough memory.")
        case _ if sys.flags.dev_mode:
            traceback.print_exception(error)
        case _:
            _complain(f"a fault in hopsym: {error!r}.\nSet PYTHONDEVMODE=1 to see where it arose.")


def _complain(message: str) -> None:
    click.echo(f"Error: {message}".replace("\n", "\n       "), err=True)


def _close_broken_streams() -> None:
    """Python would try again to flush them as it exits, complain, and change the status."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                stream.close()
