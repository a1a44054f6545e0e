"""Gives each enum and macro the value that a C compiler would, as Python source."""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from .errors import GeneratorError, excerpt
from .expressions import Binary, Expression, Leaf, Unary, parse_expression
from .model import Macro, Registry
from .typesystem import Arithmetic, TypeSystem

INT, UINT = Arithmetic("signed", 32), Arithmetic("unsigned", 32)
LONG, ULONG = Arithmetic("signed", 64), Arithmetic("unsigned", 64)
FLOAT, DOUBLE = Arithmetic("float", 32), Arithmetic("float", 64)
OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "|": operator.or_, "^": operator.xor, "&": operator.and_, "<<": operator.lshift,
    ">>": operator.rshift, "+": operator.add, "-": operator.sub, "*": operator.mul,
    "==": operator.eq, "!=": operator.ne,
}  # fmt: skip
SIGNS: dict[str, Callable[[Any], Any]] = {"-": operator.neg, "+": operator.pos, "~": operator.inv}


class Value(NamedTuple):
    number: int | float
    type: Arithmetic


def converted(number: int | float, to: Arithmetic) -> Value:
    if to.kind == "float":
        return Value(ctypes.c_float(number).value if to.bits == 32 else float(number), to)
    wrapped = int(number) % 2**to.bits
    if to.kind == "signed" and wrapped >> (to.bits - 1):
        wrapped -= 2**to.bits
    return Value(wrapped, to if to.bits >= INT.bits else INT)


def literal(text: str) -> Value:
    lower = text.lower()
    hexadecimal = lower.startswith("0x")
    if not hexadecimal and ("." in lower or "e" in lower):
        return converted(float(lower.rstrip("fl")), FLOAT if lower.endswith("f") else DOUBLE)
    digits = lower.rstrip("ul")
    suffix = lower[len(digits) :]
    number = int(digits, 16 if hexadecimal else 8 if digits.startswith("0") else 10)
    for candidate in (INT, UINT, LONG, ULONG):
        signed = candidate.kind == "signed"
        allowed = "u" not in suffix if signed else "u" in suffix or digits.startswith("0")
        wide_enough = candidate.bits == 64 or "l" not in suffix
        if allowed and wide_enough and number < 2 ** (candidate.bits - signed):
            return Value(number, candidate)
    raise OverflowError("no C type holds it")


def common_type(left: Arithmetic, right: Arithmetic) -> Arithmetic:
    return max(left, right, key=lambda t: (t.kind == "float", t.bits, t.kind == "unsigned"))


class Evaluator:
    """Evaluates constants for a machine whose pointers have `bits` bits."""

    def __init__(self, registry: Registry, types: TypeSystem, bits: int) -> None:
        self.registry, self.types, self.bits = registry, types, bits
        self.pending: list[str] = []
        self.values = {
            "SIZE_MAX": Value(2**bits - 1, Arithmetic("unsigned", bits)),
            "INTPTR_MAX": Value(2 ** (bits - 1) - 1, Arithmetic("signed", bits)),
            "INT32_MAX": Value(2**31 - 1, INT),
        }

    def value_of(self, name: str) -> Value:
        if name in self.values:
            return self.values[name]
        if name not in self.registry.constants:
            raise GeneratorError(f"{self.pending[-1]} refers to {name}, which is not defined")
        if name in self.pending or len(self.pending) > 20:
            raise GeneratorError(f"{name} is defined in terms of itself, or too indirectly")
        self.pending.append(name)
        constant = self.registry.constants[name]
        text = constant.expression
        try:
            if constant.otherwise and not self.evaluate_text(constant.otherwise[0]).number:
                text = constant.otherwise[1]
            self.values[name] = self.evaluate_text(text)
        except (ArithmeticError, RecursionError, TypeError, ValueError) as error:
            raise GeneratorError(f"cannot evaluate {name} = {excerpt(text)}: {error}") from None
        self.pending.pop()
        return self.values[name]

    def evaluate_text(self, text: str) -> Value:
        try:
            tree = parse_expression(text, self.types.is_arithmetic)
        except GeneratorError as error:
            raise GeneratorError(f"{self.pending[-1]}: {error}") from None
        return self.evaluate(tree)

    def evaluate(self, tree: Expression) -> Value:
        if isinstance(tree, Leaf):
            return literal(tree.text) if tree.text[0].isdigit() else self.value_of(tree.text)
        if isinstance(tree, Unary):
            operand = self.evaluate(tree.operand)
            if tree.operator in SIGNS:
                return converted(SIGNS[tree.operator](operand.number), operand.type)
            kind, bits = self.types.arithmetic(tree.operator)
            return converted(operand.number, Arithmetic(kind, bits or self.bits))
        left, right = self.evaluate(tree.left), self.evaluate(tree.right)
        operate = OPERATIONS[tree.operator]
        if tree.operator in ("<<", ">>"):
            if not 0 <= right.number < left.type.bits:
                raise OverflowError("the shift is wider than its operand")
            return converted(operate(left.number, right.number), left.type)
        shared = common_type(left.type, right.type)
        result = operate(*(converted(side.number, shared).number for side in (left, right)))
        return converted(result, INT if isinstance(result, bool) else shared)


def number_source(number: int | float, hexadecimal: bool) -> str:
    if isinstance(number, float):
        return repr(number) if math.isfinite(number) else f'float("{number}")'
    return f"0x{number:X}" if hexadecimal and number >= 0 else str(number)


class Constants:
    """The registry's constants: their values on a 64-bit machine, and their Python source."""

    def __init__(self, registry: Registry, types: TypeSystem) -> None:
        self.types = types
        narrow, wide = Evaluator(registry, types, 32), Evaluator(registry, types, 64)
        self.values = {name: wide.value_of(name).number for name in registry.constants}
        self.sources: dict[str, str] = {}
        # As text, so that a NaN equals itself.
        self.on_both_widths = {
            name: f"{narrow.value_of(name).number} {value}" for name, value in self.values.items()
        }
        for name, constant in registry.constants.items():
            hexadecimal = "0x" in constant.expression or "|" in constant.expression
            on_64 = number_source(self.values[name], hexadecimal)
            on_32 = number_source(narrow.value_of(name).number, hexadecimal)
            self.sources[name] = on_64 if on_64 == on_32 else f"{on_64} if _WIDE else {on_32}"

    def __contains__(self, name: object) -> bool:
        return name in self.values

    def macro_source(self, macro: Macro, names: dict[str, str]) -> str:
        """Translate the body of a function-like macro, whose parameters are renamed by `names`."""

        def source(tree: Expression, nested: bool = True) -> str:
            if isinstance(tree, Binary):
                text = f"{source(tree.left)} {tree.operator} {source(tree.right)}"
                return f"({text})" if nested else text
            if isinstance(tree, Unary) and tree.operator in SIGNS:
                return tree.operator + source(tree.operand)
            if isinstance(tree, Leaf) and tree.text[0].isdigit():
                return number_source(literal(tree.text).number, "x" in tree.text)
            if isinstance(tree, Leaf) and (tree.text in names or tree.text in self):
                return names.get(tree.text, tree.text)
            raise ValueError("it holds a cast or an unknown name")

        try:
            return source(parse_expression(macro.expression, self.types.is_arithmetic), False)
        except (ArithmeticError, ValueError) as error:
            raise GeneratorError(f"cannot translate the macro {macro.name}: {error}") from None
