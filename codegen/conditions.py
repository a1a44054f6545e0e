"""Turns the expressions of annotations into code for one command."""

import ast
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .constants import Constants
from .errors import GeneratorError, excerpt, nearest

BUILTINS = ("abs", "any", "len", "max", "min")
IN_LINE = ("is_address", "several", "sizeof")
# Beside this package both in a checkout and once installed.
RULES = Path(__file__).resolve().parent.parent / "clraw" / "_runtime" / "rules.py"


@cache
def functions() -> list[str]:
    """All that an expression may call."""
    module = ast.parse(RULES.read_bytes())
    (listed,) = (node.value for node in module.body if isinstance(node, ast.Assign))  # __all__
    return [*BUILTINS, *IN_LINE, *ast.literal_eval(listed)]


@dataclass(frozen=True)
class Condition:
    code: str
    parameters: frozenset[str]


class Inapplicable(Exception):
    """The expression needs a parameter or a constant that this command or registry lacks."""


class Translator(ast.NodeTransformer):
    def __init__(self, parameters: Collection[str], constants: Constants) -> None:
        self.parameters, self.constants = parameters, constants
        self.used: set[str] = set()
        self.loop_variables: set[str] = set()

    def lacks(self, node: ast.expr) -> bool:
        is_constant = isinstance(node, ast.Name) and node.id.startswith("CL_")
        return is_constant and ast.unparse(node) not in self.constants

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        # No bit and no property name is 0, so 0 stands in for those; a value to compare has no
        # stand-in.
        for side in (node.left, *node.comparators):
            for value in side.elts if isinstance(side, ast.Tuple) else [side]:
                if self.lacks(value):
                    raise Inapplicable(ast.unparse(value))
        return self.generic_visit(node)

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        self.loop_variables |= {ast.unparse(loop.target) for loop in node.generators}
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = ast.unparse(node.func)
        if name not in functions():
            raise GeneratorError(f"an annotation cannot call {name}{nearest(name, functions())}")
        if node.keywords or not node.args or (name in IN_LINE and node.args[1:]):
            raise GeneratorError(f"{excerpt(ast.unparse(node))} has the wrong arguments")
        if name == "sizeof":
            if size := self.constants.types.size_source(ast.unparse(node.args[0])):
                return ast.parse(size, mode="eval").body
            raise GeneratorError(f"{excerpt(ast.unparse(node))} names no type of a known size")
        if name == "several":  # bits; in line, as it is asked of every buffer's flags
            bits = ast.Call(ast.Attribute(self.visit(node.args[0]), "bit_count"), [], [])
            return ast.Compare(bits, [ast.Gt()], [ast.Constant(1)])
        if name == "is_address":  # in line too, to spare a buffer the call
            kind = ast.Call(ast.Name("type"), [self.visit(node.args[0])], [])
            return ast.Compare(kind, [ast.IsNot()], [ast.Name("memoryview")])
        function = ast.Name(name if name in BUILTINS else f"_rules.{name}")
        return ast.Call(function, [self.visit(argument) for argument in node.args], [])

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if self.lacks(node):
            return ast.Constant(0)
        if node.id in self.parameters:
            self.used.add(node.id)
        elif not (node.id.startswith("CL_") or node.id in {"POINTER_SIZE", *self.loop_variables}):
            raise Inapplicable(node.id)
        return node


def translate(text: str, parameters: Collection[str], constants: Constants) -> Condition:
    try:
        tree = ast.parse(f"({text})", mode="eval").body
        if isinstance(tree, ast.Tuple):  # as an empty text is too
            raise SyntaxError
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise GeneratorError(
            f"the annotation {excerpt(text)} is not an expression in Python's syntax"
        ) from None
    translator = Translator(parameters, constants)
    code = ast.unparse(translator.visit(tree))
    # unparse brackets every `not` and every generator, which only makes them harder to read.
    for node in ast.walk(ast.parse(code)):
        inner = ast.unparse(node)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            for operator in ("and", "or"):
                code = code.replace(f" {operator} ({inner})", f" {operator} {inner}")
        elif isinstance(node, ast.GeneratorExp):
            code = code.replace(f"({inner})", inner)
    return Condition(code, frozenset(translator.used))


def keeping_fault(code: str) -> str:
    """`code`, with its value, or that of the last operand of its `and`, kept as `_fault`."""
    tree = ast.parse(code, mode="eval").body
    if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And):
        tree.values[-1] = ast.NamedExpr(ast.Name("_fault"), tree.values[-1])
        return ast.unparse(tree)
    return f"_fault := {code}"
