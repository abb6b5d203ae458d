"""Portable functions as LLVM assembly. It is written as text, which llvmlite.ir is slow at."""

import ast
import struct
from collections.abc import Mapping
from itertools import count

from hopsym.numeric.portable.translator import MATH, Function, Translator
from hopsym.numeric.portable.workspace import Workspace

Value = tuple[str, str]
"""A type, and a register or a constant."""

_TYPES = {"float": "double", "int": "i64", "None": "void"}
_ARITHMETIC = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div"}
_ORDER = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne"}
_INTRINSICS = ("fabs", "sqrt", "copysign")


class Assembly(Translator):
    """Only sizes of 0 need be given. The others are then read at run time."""

    def __init__(self, workspace: type[Workspace], sizes: Mapping[str, int]) -> None:
        super().__init__(workspace, sizes)
        self._slots = {name: slot for slot, name in enumerate(self.fields)}
        self._numbers = count()
        self._declarations: set[str] = set()
        self._exits: list[str] = []
        self._fixed: dict[str, Value] = {}
        """The arguments, loop indices, sizes and arrays of the function at hand."""
        self._entry: list[str] = []

    def __str__(self) -> str:
        return "\n".join([*sorted(self._declarations), *self.texts.values()])

    def define(self, function: Function) -> str:
        caller = self._fixed, self._entry
        self._fixed = {n: (_TYPES.get(kind, "ptr"), f"%{n}") for n, kind in function.kinds.items()}
        self._entry, result = [], _TYPES[function.result]
        head = f"{function.node.name}({', '.join(map(' '.join, self._fixed.values()))})"
        self.block(function.node.body)
        end = "ret void" if result == "void" else "unreachable"
        lines = [f"define {result} @{head} {{", *self._entry, *self.lines, end, "}"]
        self._fixed, self._entry = caller
        return "\n".join(lines)

    def count(self, index: str, first: ast.expr, end: ast.expr, body: list[ast.stmt]) -> None:
        before, top, again, after = (f"%block.{next(self._numbers)}" for _ in range(4))
        (_, low), (_, high) = self._value(first), self._value(end)
        self.lines += [f"br label {before}", f"{before[1:]}:"]
        _, is_inside = self._emit("i1", f"icmp slt i64 {low}, {high}")
        self.lines += [f"br i1 {is_inside}, label {top}, label {after}", f"{top[1:]}:"]
        _, now = self._fixed[index] = self._emit(
            "i64", f"phi i64 [{low}, {before}], [{top}.next, {again}]"
        )
        self.kinds[index] = "int"
        self._exits.append(after[1:])
        self.block(body)
        self._exits.pop()
        self.lines += [f"br label {again}", f"{again[1:]}:", f"{top}.next = add i64 {now}, 1"]
        _, is_inside = self._emit("i1", f"icmp slt i64 {top}.next, {high}")
        self.lines += [f"br i1 {is_inside}, label {top}, label {after}", f"{after[1:]}:"]
        del self._fixed[index], self.kinds[index]

    def assign(self, target: ast.expr, value: ast.expr) -> None:
        result = self._value(value)
        if isinstance(target, ast.Name) and target.id not in self.kinds:
            self.kinds[target.id] = result[0]
            self._entry.append(f"%{target.id}.at = alloca {result[0]}")
        kind, place = self._place(target)
        self.lines.append(f"store {kind} {self._as(kind, result)}, ptr {place}")

    def statement(self, node: ast.stmt) -> None:
        yes, no, after = (f"block.{next(self._numbers)}" for _ in range(3))
        match node:
            case ast.If(test, body, otherwise):
                self._branch(test, yes, no if otherwise else after)
                self.block(body)
                if otherwise:
                    self.lines += [f"br label %{after}", f"{no}:"]
                    self.block(otherwise)
                self.lines += [f"br label %{after}", f"{after}:"]
            case ast.While(test, body):
                # The test is repeated below the body, which saves a jump in each round.
                self._branch(test, yes, after)
                self._exits.append(after)
                self.block(body)
                self._exits.pop()
                again = self._as("i1", self._value(test))
                self.lines += [f"br i1 {again}, label %{yes}, label %{after}", f"{after}:"]
            case ast.Break():
                self.lines += [f"br label %{self._exits[-1]}", f"{after}:"]
            case ast.Return(value):
                result = " ".join(self._value(value)) if value else "void"
                self.lines += [f"ret {result}", f"{after}:"]
            case ast.Expr(value):
                self._value(value)
            case _:
                raise NotImplementedError(ast.unparse(node))

    def _branch(self, test: ast.expr, yes: str, no: str) -> None:
        condition = self._as("i1", self._value(test))
        self.lines += [f"br i1 {condition}, label %{yes}, label %{no}", f"{yes}:"]

    def _emit(self, kind: str, instruction: str) -> Value:
        name = f"%v.{next(self._numbers)}"
        self.lines.append(f"{name} = {instruction}")
        return kind, name

    def _place(self, node: ast.expr) -> Value:
        """Return the type of a variable, and its address."""
        if isinstance(node, ast.Name):
            return self.kinds[node.id], f"%{node.id}.at"
        if isinstance(node, ast.Subscript):
            base, offset = self._value(node.value)[1], self._value(node.slice)[1]
            return self._emit("double", f"getelementptr double, ptr {base}, i64 {offset}")
        assert isinstance(node, ast.Attribute)
        kind = {float: "double", int: "i64"}.get(self.fields[node.attr], "ptr")
        base, slot = self._value(node.value)[1], self._slots[node.attr]
        return self._emit(kind, f"getelementptr double, ptr {base}, i64 {slot}")

    def _unchanging(self, node: ast.Attribute) -> Value:
        """Load a size, or the address of an array or a function, once on entry."""
        if (key := f".{node.attr}") not in self._fixed:
            lines, self.lines = self.lines, self._entry
            kind, place = self._place(node)
            self._fixed[key] = self._emit(kind, f"load {kind}, ptr {place}")
            self.lines = lines
        return self._fixed[key]

    def _value(self, node: ast.expr) -> Value:
        if (number := self.constant(node)) is not None:
            return (
                ("double", _bits(number)) if isinstance(number, float) else ("i64", f"{number:d}")
            )
        match node:
            case ast.Name(name) if name in self._fixed:
                return self._fixed[name]
            case ast.Attribute(attr=name) if name.isupper() or self.fields[name] not in (
                int,
                float,
            ):
                return self._unchanging(node)
            case ast.Name() | ast.Attribute() | ast.Subscript():
                kind, place = self._place(node)
                return self._emit(kind, f"load {kind}, ptr {place}")
            case ast.BinOp(left, operator, right):
                kind, a, b = self._alike(left, right, floats=isinstance(operator, ast.Div))
                name = _ARITHMETIC[type(operator)]
                return self._emit(kind, f"{name if kind == 'i64' else 'f' + name} {kind} {a}, {b}")
            case ast.Compare(left, [comparison], [right]):
                kind, a, b = self._alike(left, right)
                order = _ORDER[type(comparison)]
                whole = f"icmp {order if order in ('eq', 'ne') else 's' + order}"
                real = "fcmp une" if order == "ne" else f"fcmp o{order}"
                return self._emit("i1", f"{whole if kind == 'i64' else real} {kind} {a}, {b}")
            case ast.BoolOp(connective, values):  # all are evaluated, so none may have an effect
                name = "and" if isinstance(connective, ast.And) else "or"
                first, *rest = (self._as("i1", self._value(value)) for value in values)
                for other in rest:
                    _, first = self._emit("i1", f"{name} i1 {first}, {other}")
                return "i1", first
            case ast.UnaryOp(ast.Not(), operand):
                return self._emit("i1", f"xor i1 {self._as('i1', self._value(operand))}, true")
            case ast.UnaryOp(ast.USub(), operand):
                return self._value(ast.BinOp(ast.Constant(-1), ast.Mult(), operand))
            case ast.IfExp(test, left, right):
                kind, a, b = self._alike(left, right)
                return self._select(self._as("i1", self._value(test)), kind, a, b)
            case ast.Call(ast.Name("int"), [operand]):
                return self._emit("i64", f"fptosi {' '.join(self._value(operand))} to i64")
            case ast.Call(ast.Name(name), operands) if name in MATH:
                return self._math(
                    MATH[name], [self._as("double", self._value(o)) for o in operands]
                )
            case ast.Call():
                return self._call(node)
        raise NotImplementedError(ast.unparse(node))

    def _call(self, node: ast.Call) -> Value:
        if isinstance(node.func, ast.Attribute):  # a function of the workspace
            arguments = ", ".join(" ".join(self._value(argument)) for argument in node.args)
            self.lines.append(f"call void {self._value(node.func)[1]}({arguments})")
            return "void", ""
        callee = self.add(self.namespace[node.func.id])  # type: ignore[attr-defined]
        kinds = [_TYPES.get(kind, "ptr") for kind in callee.kinds.values()]
        pairs = zip(kinds, node.args, strict=True)
        arguments = ", ".join(f"{kind} {self._as(kind, self._value(a))}" for kind, a in pairs)
        result = _TYPES[callee.result]
        call = f"call {result} @{callee.node.name}({arguments})"
        if result != "void":
            return self._emit(result, call)
        self.lines.append(call)
        return result, ""

    def _math(self, name: str, operands: list[str]) -> Value:
        if name == "isfinite":
            size = self._math("fabs", operands)[1]
            return self._emit("i1", f"fcmp olt double {size}, {_bits(float('inf'))}")
        if name in ("fmin", "fmax"):
            a, b = operands
            _, test = self._emit("i1", f"fcmp {'olt' if name == 'fmin' else 'ogt'} double {b}, {a}")
            return self._select(test, "double", b, a)
        name = f"llvm.{name}.f64" if name in _INTRINSICS else name
        self._declarations.add(f"declare double @{name}({', '.join('double' for _ in operands)})")
        arguments = ", ".join(f"double {operand}" for operand in operands)
        return self._emit("double", f"call double @{name}({arguments})")

    def _select(self, test: str, kind: str, a: str, b: str) -> Value:
        return self._emit(kind, f"select i1 {test}, {kind} {a}, {kind} {b}")

    def _alike(self, left: ast.expr, right: ast.expr, floats: bool = False) -> tuple[str, str, str]:
        a, b = self._value(left), self._value(right)
        kind = "double" if floats or "double" in (a[0], b[0]) else "i64"
        return kind, self._as(kind, a), self._as(kind, b)

    def _as(self, wanted: str, value: Value) -> str:
        kind, name = value
        if kind == wanted:
            return name
        if (kind, wanted) == ("i64", "double"):
            is_constant = not name.startswith("%")
            return (
                _bits(float(name))
                if is_constant
                else self._emit(wanted, f"sitofp i64 {name} to double")[1]
            )
        if (kind, wanted) == ("i64", "i1"):
            return self._emit(wanted, f"icmp ne i64 {name}, 0")[1]
        raise TypeError(f"A {kind} cannot stand for a {wanted}.")


def _bits(number: float) -> str:
    return f"0x{struct.pack('>d', number).hex()}"
