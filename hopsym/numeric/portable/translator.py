"""What the translations into LLVM and into C share: names, constants and which code is live."""

import ast
import inspect
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar

from hopsym.numeric.portable.workspace import Workspace

Routine = TypeVar("Routine", bound=Callable[..., Any])

MATH = {
    **{name: name for name in ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh")},
    **{name: name for name in ("tanh", "exp", "log", "sqrt", "pow", "copysign", "isfinite")},
    **{"atan2": "atan2", "abs": "fabs", "min": "fmin", "max": "fmax"},
}
"""From the name in numpy or Python to that in C. Do not rely on what min and max do with NaN."""


class Function(NamedTuple):
    node: ast.FunctionDef
    namespace: Mapping[str, Any]
    """Where its constants and the functions that it calls are looked up."""
    is_public: bool = False

    @property
    def kinds(self) -> dict[str, str]:
        """The type of each argument: "float", "int", "Vector" or the workspace's."""
        return {a.arg: a.annotation.id for a in self.node.args.args}  # type: ignore[union-attr]

    @property
    def result(self) -> str:
        return getattr(self.node.returns, "id", "None")


def functions_in(source: str, namespace: Mapping[str, Any]) -> dict[str, Function]:
    nodes = ast.parse(source).body
    return {n.name: Function(n, namespace) for n in nodes if isinstance(n, ast.FunctionDef)}


def portable(function: Routine) -> Routine:
    """Mark a function as portable, and read its source while that is sure to be unchanged."""
    _functions_of(function.__module__)
    return function


def _parsed(function: Callable[..., Any]) -> Function:
    return _functions_of(function.__module__)[function.__name__]


@cache
def _functions_of(module: str) -> dict[str, Function]:
    return functions_in(inspect.getsource(sys.modules[module]), vars(sys.modules[module]))


class Translator(ABC):
    """Translates functions, and all that they call, for a workspace of which `sizes` are known."""

    def __init__(self, workspace: type[Workspace], sizes: Mapping[str, int]) -> None:
        self.fields, self.sizes = workspace.fields, sizes
        self.texts: dict[str, str] = {}
        """The code of each function, after that of its callees."""
        self.namespace: Mapping[str, Any] = {}
        self.kinds: dict[str, str] = {}
        """The types of the names in the function at hand."""
        self.lines: list[str] = []

    @abstractmethod
    def define(self, function: Function) -> str: ...

    def add(self, wanted: Callable[..., Any] | Function) -> Function:
        function = wanted if isinstance(wanted, Function) else _parsed(wanted)
        if function.node.name not in self.texts:
            caller = self.namespace, self.kinds, self.lines
            self.namespace, self.kinds, self.lines = function.namespace, function.kinds, []
            self.texts[function.node.name] = self.define(function)
            self.namespace, self.kinds, self.lines = caller
        return function

    def constant(self, node: ast.expr) -> Any:
        """Return the value of a number, a module's constant or a size, and otherwise None."""
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name) and node.id not in self.kinds:
            return self.namespace.get(node.id)
        return self.sizes.get(node.attr) if isinstance(node, ast.Attribute) else None

    def block(self, statements: list[ast.stmt]) -> None:
        """Translate statements, except those that can never run."""
        for node in statements:
            if isinstance(node, ast.If) and (test := self.constant(node.test)) is not None:
                self.block(node.body if test else node.orelse)
            elif isinstance(node, ast.For):
                first, end = [ast.Constant(0), *node.iter.args][-2:]  # type: ignore[attr-defined]
                if (last := self.constant(end)) is None or last != self.constant(first):
                    self.count(node.target.id, first, end, node.body)  # type: ignore[attr-defined]
            elif isinstance(node, ast.AugAssign):
                self.assign(node.target, ast.BinOp(node.target, node.op, node.value))
            elif isinstance(node, ast.Assign):
                self.assign(node.targets[0], node.value)
            elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
                self.statement(node)

    @abstractmethod
    def count(self, index: str, first: ast.expr, end: ast.expr, body: list[ast.stmt]) -> None: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: ast.expr) -> None: ...

    @abstractmethod
    def statement(self, node: ast.stmt) -> None:
        """Translate `if`, `while`, `break`, `return` or a call."""
