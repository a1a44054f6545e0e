"""Works out integer constant expressions, as in an `#if` or the length of an array."""

import operator
import re
from collections.abc import Callable, Mapping, Sequence

from .tokens import DOUBT, UncertainError

Value = int | None  # None is a number that is not known

INTEGER = re.compile(r"(?i)(0x[\da-f]+|0[0-7]*|[1-9]\d*)([ul]*)")
LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
PRECEDENCE = {sign: level for level, signs in enumerate(LEVELS) for sign in signs.split()}
UNARY: dict[str, Callable[[int], int]] = {
    "-": operator.neg, "+": operator.pos, "~": operator.invert, "!": operator.not_,
}  # fmt: skip
BINARY: dict[str, Callable[[int, int], int]] = {
    "|": operator.or_, "^": operator.xor, "&": operator.and_, "==": operator.eq, "!=": operator.ne,
    "<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge,
    "<<": operator.lshift, ">>": operator.rshift, "+": operator.add, "-": operator.sub,
    "*": operator.mul, "/": operator.floordiv, "%": operator.mod,
    "&&": lambda a, b: bool(a and b), "||": lambda a, b: bool(a or b),
}  # fmt: skip


def evaluate(tokens: Sequence[str], constants: Mapping[str, Value]) -> Value:
    """None wherever the value could depend on the width or the sign of a type."""
    expression = Expression(tokens, constants)
    try:
        value = expression.conditional()
    except UncertainError:
        return None
    return None if expression.rest else value


class Expression:
    def __init__(self, tokens: Sequence[str], constants: Mapping[str, Value]) -> None:
        self.rest, self.constants = list(tokens)[::-1], constants
        is_unsigned = any(token[0].isdigit() and "u" in token.lower() for token in tokens)
        self.least = 0 if is_unsigned else -(2**31)

    def take(self, expected: str | None = None) -> str:
        if not self.rest or expected not in (None, self.rest[-1]):
            raise UncertainError
        return self.rest.pop()

    def in_range(self, value: Value) -> Value:
        return int(value) if value is not None and self.least <= value < 2**31 else None

    def conditional(self) -> Value:
        condition = self.binary(0)
        if self.rest[-1:] != ["?"]:
            return condition
        self.take()
        if_true = self.conditional()
        self.take(":")
        if_false = self.conditional()
        return None if condition is None else if_true if condition else if_false

    def binary(self, lowest: int) -> Value:
        left = self.operand()
        while self.rest and PRECEDENCE.get(self.rest[-1], -1) >= lowest:
            sign = self.take()
            left = self.in_range(apply(sign, left, self.binary(PRECEDENCE[sign] + 1)))
        return left

    def operand(self) -> Value:
        token = self.take()
        if token == "(":
            value = self.conditional()
            self.take(")")
            return value
        if token in UNARY:
            value = self.operand()
            return None if value is None else self.in_range(UNARY[token](value))
        if found := INTEGER.fullmatch(token):
            digits = found[1].lower()
            return self.in_range(int(digits, 16 if "x" in digits else 8 if digits < "1" else 10))
        if token == DOUBT or token.isidentifier():
            return self.in_range(self.constants.get(token))
        raise UncertainError


def apply(sign: str, left: Value, right: Value) -> Value:
    if sign == "&&" and 0 in (left, right):
        return 0
    if sign == "||" and (left or right):
        return 1
    if left is None or right is None:
        return None
    if sign in ("/", "%") and (left < 0 or right <= 0):  # C rounds otherwise than Python
        return None
    if sign in ("<<", ">>") and not 0 <= right < 32:
        return None
    return BINARY[sign](left, right)
