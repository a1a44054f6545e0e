"""Parses C constant expressions into trees. Nothing here, or after it, runs text as code."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from .declarations import IDENTIFIER
from .errors import GeneratorError, excerpt

TOKEN = re.compile(
    r"\s*(0[xX][0-9a-fA-F]+[uUlL]*|[0-9]+\.?[0-9]*(?:[eE][-+]?[0-9]+)?[fFuUlL]*"
    rf"|{IDENTIFIER}|<<|>>|==|!=|[-+*~|&^()])"
)
PRECEDENCE = {"|": 1, "^": 2, "&": 3, "==": 4, "!=": 4, "<<": 5, ">>": 5, "+": 6, "-": 6, "*": 7}
MAX_TOKENS = 200  # keeps every walk of a tree far from Python's recursion limit


@dataclass(frozen=True)
class Leaf:
    text: str  # a number or a name


@dataclass(frozen=True)
class Unary:
    operator: str  # a sign, "~", or the type of a cast
    operand: Expression


@dataclass(frozen=True)
class Binary:
    left: Expression
    operator: str
    right: Expression


Expression = Leaf | Unary | Binary


class Parser:
    def __init__(self, text: str, is_type: Callable[[str], bool]) -> None:
        self.text = text
        self.is_type = is_type
        self.tokens: list[str] = TOKEN.findall(text)
        if "".join(self.tokens) != "".join(text.split()) or len(self.tokens) > MAX_TOKENS:
            raise self.error()

    def error(self) -> GeneratorError:
        return GeneratorError(f"cannot read the C expression {excerpt(self.text)}")

    def peek(self) -> str:
        return self.tokens[0] if self.tokens else ""

    def take(self, expected: str | None = None) -> str:
        if not self.tokens or expected not in (None, self.peek()):
            raise self.error()
        return self.tokens.pop(0)

    def binary(self, weakest: int = 1) -> Expression:
        left = self.unary()
        while PRECEDENCE.get(self.peek(), 0) >= weakest:
            operator = self.take()
            left = Binary(left, operator, self.binary(PRECEDENCE[operator] + 1))
        return left

    def unary(self) -> Expression:
        token = self.take()
        if token in ("-", "+", "~"):
            return Unary(token, self.unary())
        if token == "(" and self.is_type(self.peek()):
            cast = self.take()
            self.take(")")
            return Unary(cast, self.unary())
        if token == "(":
            inner = self.binary()
            self.take(")")
            return inner
        if token in PRECEDENCE or token == ")":
            raise self.error()
        return Leaf(token)


def parse_expression(text: str, is_type: Callable[[str], bool]) -> Expression:
    parser = Parser(text, is_type)
    tree = parser.binary()
    if parser.tokens:
        raise parser.error()
    return tree
