r"""Formulas that TeX can break across lines.

TeX breaks a formula after a plus or a minus, but never inside braces or \left and \right. So long
fractions, roots, powers and brackets are rewritten without those.
"""

import re
from dataclasses import dataclass, field

_TOKEN = re.compile(r"\\(?:left|right)[^A-Za-z\\]|\\[A-Za-z]+|\\.|.", re.DOTALL)
# A product breaks only as a last resort.
_PENALTIES = {",": r"\allowbreak ", r"\,": r"\rarely ", r"\cdot": r"\rarely "}
_LONGEST = 40  # visible characters in one unbroken piece


@dataclass
class _Group:
    opening: str
    items: list["_Group | str"] = field(default_factory=list)
    closing: str = ""
    width: int = 0

    def __str__(self) -> str:
        return self.opening + "".join(map(str, self.items)) + self.closing


def breakable(formula: str) -> str:
    r"""Return the same mathematics, in pieces that are short enough for a line.

    Examples
    --------
    >>> print(breakable(r"\frac{1}{2}"), breakable(rf"\sqrt{{{'a' * 50}}}")[-16:])
    \frac{1}{2} aaaa\bigr)^{1/2}
    """
    stack = [_Group("")]
    for token in _TOKEN.findall(formula):
        if token == "{" or re.fullmatch(r"\\left\W", token):
            stack.append(_Group(token))
        elif token == "}" or re.fullmatch(r"\\right\W", token):
            group = stack.pop()
            group.closing = token
            stack[-1].items.append(group)
            stack[-1].width += group.width + (0 if token == "}" else 2)
        else:
            stack[-1].items.append(token)
            stack[-1].width += token not in " ^_"
    return _opened(stack[0])


def _opened(group: _Group) -> str:
    pieces, waiting = [], group.items[::-1]
    while waiting:
        item = waiting.pop()
        if isinstance(item, _Group):
            pieces.append(_group(item))
        elif item in (r"\frac", r"\sqrt", "^"):
            parts = [waiting.pop() for _ in range(2 if item == r"\frac" else 1)]
            pieces.append(_construct(item, parts))
        elif item[0] == "\\" and item[1:].isalpha() and waiting and _is_braced(waiting[-1]):
            pieces.append(f"{item}{waiting.pop()}")  # a command keeps its argument
        elif item == "_":
            pieces.append(f"_{waiting.pop()}")
        else:
            pieces.append(item + _PENALTIES.get(item, ""))
    return "".join(pieces)


def _is_braced(item: _Group | str) -> bool:
    return isinstance(item, _Group) and item.opening == "{"


def _group(group: _Group) -> str:
    if group.width <= _LONGEST or r"\begin" in group.items:
        return str(group)
    if group.opening == "{":
        return _opened(group)
    return rf"\bigl{group.opening[-1]}{_opened(group)}\bigr{group.closing[-1]}"


def _construct(command: str, parts: list[_Group | str]) -> str:
    groups = [part for part in parts if isinstance(part, _Group)]
    if all(group.width <= _LONGEST for group in groups):
        return command + "".join(map(str, parts))
    first, *rest = (rf"\bigl({_opened(group)}\bigr)" for group in groups)
    if command == r"\frac":
        return rf"{first}\big/\allowbreak {rest[0]}"
    return f"{first}^{{1/2}}" if command == r"\sqrt" else rf"\mathbin{{\uparrow}}{first}"
