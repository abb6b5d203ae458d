"""The errors that hopsym raises, and help in wording them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches

is_command_line = ContextVar("is_command_line", default=False)

_FLAGS = {"columns": "column"}


class InputError(ValueError):
    """Bad input. Each line of the message names one cause and its place."""


class NotReachedError(RuntimeError):
    """The input was sound, but something required of the result does not hold."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place`, such as a file or a key, in front of each line of an `InputError`."""
    try:
        yield
    except InputError as error:
        lines = (f"{place}: {line}" for line in str(error).splitlines())
        raise InputError("\n".join(lines)) from None


class Problems:
    """Gathers input errors, so that one run reports them all."""

    most = 30

    def __init__(self) -> None:
        self.messages: list[str] = []

    def add(self, place: str, message: str) -> None:
        """Record an error, or give up on input that is wrong throughout: hints take a search."""
        if len(self.messages) == self.most:
            raise InputError("\n".join([*self.messages, "... and more errors."]))
        self.messages.append(f"{place}: {message}")

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Record an `InputError` raised in the block, and carry on after it."""
        try:
            yield
        except InputError as error:
            self.add(place, str(error))

    def raise_any(self) -> None:
        if self.messages:
            raise InputError("\n".join(self.messages))


def option(name: str, value: object = None) -> str:
    """Write an option as the user would: as a keyword, or as a flag on the command line.

    Examples
    --------
    >>> option("warmup", 5), option("require", "stable"), option("polish", True)
    ('warmup=5', "require='stable'", 'polish=True')
    """
    if not is_command_line.get():
        return f"`{name}`" if value is None else f"{name}={value!r}"
    flag = "--" + _FLAGS.get(name, name).replace("_", "-")
    if isinstance(value, dict):
        return " ".join(f"{flag} {key}={item}" for key, item in value.items())
    return flag if value is None or value is True else f"{flag} {value}"


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join items for a message, cutting a long list short.

    Examples
    --------
    >>> listing(["a", "b", "c"]), listing(range(5), most=2)
    ('a, b and c', '0, 1 and 3 more')
    """
    words = [str(item) for item in items]
    if len(words) > most:
        words[most:] = [f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    """Return "1 state" or "2 states"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(found: object, most: int = 60) -> str:
    """Show what was found, on one short line."""
    text = repr(found) if isinstance(found, str) else " ".join(str(found).split())
    return text if len(text) <= most else text[: most - 3] + "..."


def suggestion(name: str, valid: Sequence[str]) -> str:
    """Return a sentence that offers the valid name nearest to `name`, or lists them."""
    by_folded = {choice.casefold(): choice for choice in valid}
    if close := get_close_matches(name[:100].casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    return f"The choices are {listing(valid, most=20)}." if valid else "There are none."
