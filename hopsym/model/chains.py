"""The zero pattern that gives each output its relative order.

An output of order r heads a chain of r states, whose depths are r, r - 1, ..., 1: the number of
integrations that separate each from the input. Other states have depth 0. The input drives only
depths 0 and 1, and a state of depth d reads only depths d - 1 and above. With one output this
leaves a single shortest path, so the order is the same at every state.
"""

from collections.abc import Sequence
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

    Examples
    --------
    >>> plan_chains([range(i, i + 1) for i in range(4)], heads=[0], orders=[3], inputs=1).depths
    (3, 2, 1, 0)
    """
    depths = [0] * blocks[-1].stop
    if orders is None:
        return Chains(tuple(depths))
    links = []
    for order, owned in zip(orders, _share_blocks(blocks, heads, orders), strict=True):
        # First states come first, since they are the measured ones.
        spare = order - len(owned)
        depth = order
        for block in owned:
            length = 1 + min(spare, len(block) - 1)
            spare -= length - 1
            for offset, state in enumerate(block):
                # Left at depth 0, a state inside a deep block could not be read at all.
                depths[state] = depth - offset if offset < length else depth * (depth > 1)
            links += [d - 1 for d in range(depth, depth - length, -1) if d > 1]
            depth -= length
        # Only with more outputs than inputs may a chain finish along another one.
        if depth and len(orders) <= inputs:
            raise InputError(_too_few_states(orders, len(depths)))
    if not set(range(1, max(orders) + 1)) <= set(depths):
        raise InputError(_too_few_states(orders, len(depths)))
    return Chains(tuple(depths), tuple(sorted(links)))


def _share_blocks(
    blocks: Sequence[range], heads: Sequence[int], orders: Sequence[int]
) -> list[list[range]]:
    """Give each spare block to the chain that is furthest from its length."""
    owned = [[blocks[head]] for head in heads]
    for index, block in enumerate(blocks):
        wanting = [k for k, order in enumerate(orders) if len(owned[k]) < order]
        if wanting and index not in heads:
            owned[max(wanting, key=lambda k: orders[k] - sum(map(len, owned[k])))].append(block)
    return owned


def _too_few_states(orders: Sequence[int], states: int) -> str:
    if len(orders) == 1:
        return (
            f"order {orders[0]} is impossible with {counted(states, 'state')}: "
            "each order takes one state between the input and the output."
        )
    return (
        f"orders {listing(orders)} need a chain of that many states for each output, "
        f"and these {states} states cannot be shared out so. Add neurons."
    )
