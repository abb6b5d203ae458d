"""The zero pattern that gives each output its relative order.

An output of order r heads a chain of r states, whose depths are r, r - 1, ..., 1: the number of
integrations that separate each from the input. Other states have depth 0. The input drives only
depths 0 and 1, and a state of depth d reads only depths d - 1 and above. So no output
responds sooner than its depth, and with free weights each responds exactly then.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hopsym.errors import InputError, counted, listing


@dataclass(frozen=True)
class Chains:
    depths: tuple[int, ...]
    """The depth of each state."""
    links: tuple[int, ...] = ()
    """For each link in a chain, the depth of the state that it reads."""

    def readable(self, row: int, columns: range) -> list[int]:
        return [j for j in columns if self.depths[j] >= self.depths[row] - 1]


def plan_chains(
    blocks: Sequence[range], heads: Sequence[int], orders: Sequence[int] | None, inputs: int
) -> Chains:
    """Lay a chain from the first state of each block in `heads`.

    Each output gets a chain of its own, which gives the decoupling matrix full rank. With more
    outputs than inputs that rank is out of reach anyway, so chains may run into each other.

    Examples
    --------
    >>> plan_chains([range(i, i + 1) for i in range(4)], heads=[0], orders=[3], inputs=1).depths
    (3, 2, 1, 0)
    """
    if orders is None:
        return Chains((0,) * blocks[-1].stop)
    if max(heads) >= len(blocks):
        raise InputError(_too_few_states(orders, blocks[-1].stop))
    merging = len(orders) > inputs
    starts = [blocks[head] for head in heads]
    taken = set(heads)
    spare = [block for index, block in enumerate(blocks) if index not in taken]
    choices = [orders, [*_merged_lengths(starts, orders)]] if merging else [orders]
    for lengths in choices:
        for offered in (spare, sorted(spare, key=len, reverse=True)):
            owned = _share_blocks(starts, offered, lengths)
            if depths := _depths(blocks, owned, orders, lengths):
                longest = [max(orders)] if merging else orders
                return Chains(depths, tuple(sorted(d for r in longest for d in range(1, r))))
    raise InputError(_too_few_states(orders, blocks[-1].stop))


def _merged_lengths(starts: Sequence[range], orders: Sequence[int]) -> Iterator[int]:
    """Shorten each chain so that it ends at an output of lower order, or joins one of its own."""
    for k, order in enumerate(orders):
        gap = order - max((other for other in orders if other < order), default=0)
        yield gap if orders.index(order) == k or gap <= len(starts[k]) else 1


def _share_blocks(
    starts: Sequence[range], spare: Sequence[range], lengths: Sequence[int]
) -> list[list[range]]:
    """Give each spare block to the chain that is furthest from its length."""
    owned = [[start] for start in starts]
    missing = [length - len(start) for start, length in zip(starts, lengths, strict=True)]
    for block in spare:
        if wanting := [k for k, length in enumerate(lengths) if len(owned[k]) < length]:
            neediest = max(wanting, key=missing.__getitem__)
            owned[neediest].append(block)
            missing[neediest] -= len(block)
    return owned


def _depths(
    blocks: Sequence[range],
    owned: Sequence[Sequence[range]],
    orders: Sequence[int],
    lengths: Sequence[int],
) -> tuple[int, ...] | None:
    """Number the states along each chain. Return None if one does not reach the input."""
    depths = [0] * blocks[-1].stop
    loose_ends = set()
    for chain, depth, length in zip(owned, orders, lengths, strict=True):
        # Every block gives its first state before any gives more, since those are measured.
        inner = length - len(chain)
        for block in chain:
            used = 1 + min(inner, len(block) - 1)
            inner -= used - 1
            for offset, state in enumerate(block):
                # Left at depth 0, a state inside a deep block could not be read at all.
                spare = depth if depth > 1 else 0
                depths[state] = depth - offset if offset < used else spare
            depth -= used
        if inner:
            return None
        loose_ends.add(depth)
    # Another block can be entered only at its first state.
    return tuple(depths) if loose_ends <= {0, *(depths[block[0]] for block in blocks)} else None


def _too_few_states(orders: Sequence[int], states: int) -> str:
    if len(orders) == 1:
        return (
            f"order {orders[0]} is impossible with {counted(states, 'state')}: "
            "each order takes one state between the input and the output."
        )
    return (
        f"orders {listing(orders)} need a chain of that many states for each output, "
        f"and these {states} states cannot be shared out so. Add some, or give the matrices."
    )
