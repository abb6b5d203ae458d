"""flint's settings, which it holds for the whole process, so that one thread at a time sets them.

Threads that set nothing meanwhile work at that precision. A ball is an enclosure at any.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from flint import ctx  # noqa: TID251

_one_at_a_time = threading.RLock()


def working_precision(bits: int) -> AbstractContextManager[None]:
    """Round the midpoints of balls to this many bits."""
    return flint_setting("prec", bits)


@contextmanager
def flint_setting(name: str, value: int) -> Iterator[None]:
    """Set one for the length of the block. Other threads wait until it is back as it was."""
    with _one_at_a_time:
        earlier = getattr(ctx, name)
        try:
            setattr(ctx, name, value)
            yield
        finally:
            setattr(ctx, name, earlier)
