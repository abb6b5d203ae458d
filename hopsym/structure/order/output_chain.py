"""An output's derivatives, down to the one in which an input appears."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import sympy as sp

from hopsym.errors import InputError, listing, quoted, suggestion
from hopsym.model.system import System, check_system
from hopsym.results.blocks import Block, Definitions, Indented, Label, indented_text
from hopsym.results.result import Result
from hopsym.structure.graph.dependence import dependence
from hopsym.structure.lie import advanced
from hopsym.structure.order.search import output_order
from hopsym.structure.summaries import fits, readable, written
from hopsym.symbolic.walk import substitute, symbols_in


@dataclass(frozen=True, repr=False)
class OutputChain(Result):
    """y, y', ..., y^(r), or y(k), ..., y(k+r). Only the last depends on an input.

    Attributes
    ----------
    system : System
    output : str
    expressions : tuple of sympy.Expr
        In the system's states, inputs and parameters.
    """

    system: System
    output: str
    expressions: tuple[sp.Expr, ...]

    def blocks(self) -> Iterator[Block]:
        too_long = Label.words("(too long to show)")
        shown = (
            readable(self.system, y) if fits(y, factor=30) else too_long for y in self.expressions
        )
        rows = [(self._label(k), y) for k, y in enumerate(shown)]
        yield Definitions(rows, self.system.display.summary_printer)
        still = set(self.system.disturbances) & set(symbols_in(self.expressions[:-1])) - {
            self.system.clock
        }
        if still:
            yield indented_text([f"This takes {listing(sorted(map(str, still)))} as constant."])
        yield Indented(self.system.display.delay_notes())

    def to_dict(self) -> dict[str, Any]:
        texts = written(self.system, self.expressions)
        return {self._label(k).text: text for k, text in enumerate(texts)}

    def _label(self, k: int) -> Label:
        text, latex = Label.of(self.output)
        if self.system.dt:
            shift = f"(k+{k})" if k else "(k)"
            return Label(text + shift, latex + shift)
        if k < 4:
            return Label(text + "'" * k, f"{{{latex}}}" + "'" * k)
        return Label(f"{text}^({k})", f"{{{latex}}}^{{({k})}}")


def output_chain(system: System, output: str | None = None) -> OutputChain:
    """Differentiate or shift an output until an input appears.

    Where an input stands in an earlier link only to cancel, its value at the point replaces it.

    Parameters
    ----------
    system : System
    output : str, optional
        The name of an output. By default, the first.

    Returns
    -------
    OutputChain

    Raises
    ------
    InputError
        If no input reaches the output, or a derivative grows too long.

    Examples
    --------
    >>> import hopsym as hs
    >>> hs.output_chain(hs.equations({"x": "v", "v": "u - sin(x)"}, outputs={"y": "x"}))
        y = x
       y' = v
      y'' = -sin(x) + u
    """
    check_system(system)
    graph = dependence(system)
    name = next(iter(graph.outputs)) if output is None else output
    if name not in graph.outputs:
        raise InputError(f"{quoted(name)} is not an output. {suggestion(name, [*graph.outputs])}")
    order = output_order(graph, name).order
    if order is None:
        raise InputError(f"No input reaches {name}, so its chain of derivatives has no end.")
    dynamics = dict(zip(graph.equations, graph.pruned(graph.equations.values()), strict=True))
    chain = graph.pruned([graph.outputs[name]])
    for _ in range(order):
        chain[-1:] = substitute(chain[-1:], system.point_controls)
        chain.append(advanced(chain[-1], dynamics, discrete=bool(system.dt)))
    return OutputChain(system, name, tuple(chain))
