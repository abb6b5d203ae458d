"""Portable functions as C99."""

import ast
import re
import textwrap
from collections.abc import Mapping

from hopsym.numeric.portable.translator import MATH, Function, Translator
from hopsym.numeric.portable.workspace import Vector, Workspace

_TYPES = {"float": "double", "int": "long", "None": "void"}  # an int may have only 16 bits
_OPERATORS: dict[type, tuple[str, int]] = {
    **{ast.Or: (" || ", 1), ast.And: (" && ", 2)},
    **{ast.Eq: (" == ", 3), ast.NotEq: (" != ", 3), ast.Lt: (" < ", 3), ast.LtE: (" <= ", 3)},
    **{ast.Gt: (" > ", 3), ast.GtE: (" >= ", 3)},
    **{ast.Add: (" + ", 4), ast.Sub: (" - ", 4), ast.Mult: ("*", 5), ast.Div: ("/", 5)},
}
_UNARY, _ATOM = 6, 7
_WIDTH = 100


class CSource(Translator):
    """Every name gets the `prefix`. `outside` names the fields that C finds elsewhere.

    A function's namespace may hold C text in place of a constant.
    """

    def __init__(self, work: Workspace, prefix: str, outside: Mapping[str, str | Function]) -> None:
        super().__init__(type(work), work.sizes)
        self.work, self.prefix, self.outside = work, prefix, outside
        self._used: set[str] = set()

    def struct(self, *also: str) -> str:
        """Declare the fields that the functions so far use, and some more."""
        lines = []
        for name, kind in self.fields.items():
            if name in self._used or name in also:
                length = f"[{max(len(getattr(self.work, name)), 1)}]" if kind is Vector else ""
                lines.append(f"    {'long' if kind is int else 'double'} {name}{length};")
        return "\n".join(["typedef struct {", *lines, f"}} {self.prefix}_work;"])

    def define(self, function: Function) -> str:
        node = function.node
        self.block(node.body)
        body, changed = "\n".join(self.lines), _changed(node)
        arguments = [self._argument(n, kind, n in changed) for n, kind in function.kinds.items()]
        result = (
            "int" if function.is_public and function.result == "int" else _TYPES[function.result]
        )
        head = f"{result} {self.prefix}_{node.name}({', '.join(arguments)})"
        unread = [f"(void){name};" for name in function.kinds if not _reads(body, name)]
        comment = ast.get_docstring(node)
        return "\n".join(
            [
                *([f"/* {' '.join(comment.split())} */"] if comment else []),
                head if function.is_public else f"static {head}",
                "{",
                *(_wrapped(f"    {line}") for line in (*unread, *self.lines)),
                "}",
            ]
        )

    def _argument(self, name: str, kind: str, is_changed: bool) -> str:
        if kind == "Vector":
            return f"double {name}[]" if is_changed else f"const double {name}[]"
        return f"{_TYPES[kind]} {name}" if kind in _TYPES else f"{self.prefix}_work *{name}"

    def count(self, index: str, first: ast.expr, end: ast.expr, body: list[ast.stmt]) -> None:
        head = f"for (long {index} = {self._text(first)}; {index} < {self._text(end)}; {index}++)"
        self._nested(head, body, {index: "int"})

    def assign(self, target: ast.expr, value: ast.expr) -> None:
        declaration = ""
        if isinstance(target, ast.Name) and target.id not in self.kinds:
            kind = "int" if self._is_whole(value) else "float"
            self.kinds[target.id], declaration = kind, f"{_TYPES[kind]} "
        self.lines.append(f"{declaration}{self._text(target)} = {self._text(value)};")

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.If(test, body, otherwise):
                self._nested(f"if ({self._text(test)})", body, {})
                if otherwise:
                    self._nested("else", otherwise, {})
            case ast.While(test, body):
                self._nested(f"while ({self._text(test)})", body, {})
            case ast.Break():
                self.lines.append("break;")
            case ast.Return(value):
                self.lines.append(f"return {self._text(value)};" if value else "return;")
            case ast.Expr(value):
                self.lines.append(f"{self._text(value)};")
            case _:
                raise NotImplementedError(ast.unparse(node))

    def _nested(self, head: str, body: list[ast.stmt], names: dict[str, str]) -> None:
        """As in C, a name that is first assigned in a block ends with it."""
        outer = self.lines, self.kinds
        self.lines, self.kinds = [], self.kinds | names
        self.block(body)
        inner, (self.lines, self.kinds) = self.lines, outer
        if len(inner) == 1 and not inner[0].startswith(("if ", "for ", "while ")):
            self.lines.append(f"{head} {inner[0]}")
        elif inner:
            self.lines += [f"{head} {{", *(f"    {line}" for line in inner), "}"]

    def _text(self, node: ast.expr, least: int = 0) -> str:
        """Write an expression, in brackets if it binds less than `least`."""
        text, binding = self._written(node)
        return text if binding >= least else f"({text})"

    def _written(self, node: ast.expr) -> tuple[str, int]:
        if (value := self.constant(node)) is not None:
            return str(value), _UNARY if str(value).startswith("-") else _ATOM
        match node:
            case ast.Name(name):
                return name, _ATOM
            case ast.Attribute(attr=name) if name in self.outside:
                return str(self.outside[name]), _ATOM
            case ast.Attribute(owner, name):
                self._used.add(name)
                return f"{self._text(owner)}->{name}", _ATOM
            case ast.Subscript(array, index):
                return f"{self._text(array)}[{self._text(index)}]", _ATOM
            case ast.BinOp(left, ast.Div(), right) if self._is_whole(left) and self._is_whole(
                right
            ):
                return f"(double){self._text(left, _UNARY)}/{self._text(right, _UNARY)}", 5
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                sign, binding = _OPERATORS[type(operator)]
                return sign.join(
                    [self._text(left, binding), self._text(right, binding + 1)]
                ), binding
            case ast.BoolOp(connective, values):
                sign, binding = _OPERATORS[type(connective)]
                return sign.join(self._text(value, 3) for value in values), binding
            case ast.UnaryOp(unary, operand):
                return (
                    f"{'!' if isinstance(unary, ast.Not) else '-'}{self._text(operand, _ATOM)}",
                    _UNARY,
                )
            case ast.IfExp(test, yes, no):
                return f"{self._text(test, 1)} ? {self._text(yes, 1)} : {self._text(no)}", 0
            case ast.Call(ast.Name("int"), [operand]):
                return f"(long){self._text(operand, _ATOM)}", _UNARY
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name), operands):
                called = MATH.get(name) or f"{self.prefix}_{self._callee(name).node.name}"
                return f"{called}({', '.join(map(self._text, operands))})", _ATOM
        raise NotImplementedError(ast.unparse(node))

    def _callee(self, name: str) -> Function:
        return self.add({**self.namespace, **self.outside}[name])

    def _is_whole(self, node: ast.expr) -> bool:
        if (value := self.constant(node)) is not None:
            return isinstance(value, int)
        match node:
            case ast.Name(name):
                return self.kinds[name] == "int"
            case ast.Attribute(attr=name):
                return self.fields[name] is int
            case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult(), right) | ast.IfExp(
                _, left, right
            ):
                return self._is_whole(right) and self._is_whole(left)
            case ast.UnaryOp(ast.USub(), operand):
                return self._is_whole(operand)
            case ast.Call(ast.Name(name)):
                return name == "int" or (name not in MATH and self._callee(name).result == "int")
        return isinstance(node, ast.Compare | ast.BoolOp)


def _changed(function: ast.FunctionDef) -> set[str]:
    """Name the arrays that a function writes to, or passes on."""
    arrays: list[ast.expr] = []
    for node in ast.walk(function):
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            arrays.append(node.value)
        elif isinstance(node, ast.Call):
            arrays += node.args
    return {array.id for array in arrays if isinstance(array, ast.Name)}


def _reads(code: str, name: str) -> bool:
    return re.search(rf"(?<![\w>]){name}\b", code) is not None


def _wrapped(line: str) -> str:
    indent = " " * (len(line) - len(line.lstrip()) + 4)
    return textwrap.fill(
        line, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
